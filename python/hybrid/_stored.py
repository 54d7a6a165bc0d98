"""A kernel as data, so that a traced graph can carry it to another process. docs/pytorch.md describes the format.

Reading it executes nothing: the texts go to the compiler's own parser, and outside names have become plain values.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hybrid import _native, lang
from hybrid._dtypes import dtype_name, numpy_dtype
from hybrid._operator import STORED_FORMAT
from hybrid._outside import Resolver, _Kind, _Symbol
from hybrid._source import MlirSource, Source

Json = Any
_KERNEL_SCOPE = 1
_MAX_SCOPES = 256


class NotStorable(Exception):
    """It has a meaning only in this process."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, OverflowError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"a hybrid operator in this program is damaged: {error!r}") from None


def check_format(found: object) -> None:
    if found != STORED_FORMAT:
        raise RuntimeError(
            f"this program stores a hybrid operator in format {found!r}, but hybrid {_native.version} reads only "
            f"format {STORED_FORMAT}; upgrade hybrid, or export the model again"
        )


def write_value(value: Any) -> Json:
    if value is None or type(value) in (bool, int, str):
        return value
    if value is _native.MISSING:
        return {"default": None}
    if isinstance(value, np.generic) and (name := dtype_name(value.dtype)) and not isinstance(value, str):
        return {"scalar": [name, value.tobytes().hex()]}
    if isinstance(value, float):
        return {"float": value.hex()}
    if isinstance(value, int | str):
        return int(value) if isinstance(value, int) else str.__str__(value)
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        return list(map(write_value, value))
    is_dtype = isinstance(value, np.dtype | lang.Dtype) or (isinstance(value, type) and issubclass(value, np.generic))
    if is_dtype and (name := dtype_name(value)):
        return {"dtype": name}
    raise NotStorable


def read_value(data: Json) -> Any:
    match data:
        case None | int() | str():
            return data
        case list():
            return tuple(map(read_value, data))
        case {"default": None}:
            return _native.MISSING
        case {"float": str(text)}:
            return float.fromhex(text)
        case {"scalar": [str(name), str(digits)]} if dtype_name(name) == name:
            return np.frombuffer(bytes.fromhex(digits), numpy_dtype(name))[0]
        case {"dtype": str(name)} if dtype_name(name) == name:
            return vars(lang).get(name) or np.dtype(name)
    raise ValueError(f"{data!r} is not a value")


def write_source(source: Source, name: str | None) -> Json:
    language = "mlir" if isinstance(source, MlirSource) else "python"
    return {"language": language, "function": name, "file": source.file, "line": source.first_line, "text": source.text}


def read_source(data: Json) -> tuple[Source, str | None]:
    kind = {"python": Source, "mlir": MlirSource}[data["language"]]
    return kind(data["text"], data["file"], data["line"]), data["function"]


def _read_every_name(resolver: Resolver) -> dict[int, dict[str, _Symbol]]:
    """Whatever the kernel could ask for, with any arguments. A helper may read attributes of what it is passed."""
    found: dict[int, dict[str, _Symbol | None]] = {_KERNEL_SCOPE: {}}
    while True:
        scopes = {number: resolver.scopes[number] for number in found}
        attributes = sorted({name[1:] for each in scopes.values() for name in each.names if name[0] == "."})
        questions = [
            (number, name)
            for number, scope in scopes.items()
            for name in (scope.names if scope.is_function else attributes)
            if name[0] != "." and name not in found[number]
        ]
        if not questions:
            return {number: {name: each for name, each in names.items() if each} for number, names in found.items()}
        for number, name in questions:
            try:
                symbol = found[number][name] = resolver(number, name)
            except Exception:  # The kernel itself may never ask.
                raise NotStorable from None
            if symbol and symbol.scope:
                found.setdefault(symbol.scope, {})
            if len(found) > _MAX_SCOPES:
                raise NotStorable


def write_scopes(resolver: Resolver) -> Json:
    """A list of the outside names of the kernel, and then of each helper, module or object that it reaches."""
    found = _read_every_name(resolver)
    numbers = {0: 0} | {scope: number for number, scope in enumerate(found, _KERNEL_SCOPE)}

    def write(symbol: _Symbol) -> Json:
        is_function = symbol.kind == _Kind.FUNCTION
        if is_function and symbol.payload not in resolver.sources:
            raise NotStorable
        payload = write_source(*resolver.sources[symbol.payload]) if is_function else write_value(symbol.payload)
        return [symbol.kind.name.lower(), payload, numbers[symbol.scope], write_value(symbol.defaults)]

    return [{name: write(symbol) for name, symbol in names.items()} for names in found.values()]


class StoredResolver:
    """Answers the front end from what `write_scopes` gave."""

    def __init__(self, scopes: Json) -> None:
        self._symbols = {
            (number, name): self._read(*symbol)
            for number, names in enumerate(scopes, _KERNEL_SCOPE)
            for name, symbol in names.items()
        }

    def __call__(self, scope: int, name: str) -> _Symbol | None:
        return self._symbols.get((scope, name))

    @staticmethod
    def _read(kind: str, payload: Json, scope: int, defaults: Json) -> _Symbol:
        if _Kind[kind.upper()] != _Kind.FUNCTION:
            return _Symbol(_Kind[kind.upper()], read_value(payload), int(scope))
        source, name = read_source(payload)
        return _Symbol(_Kind.FUNCTION, source.parse(name), int(scope), tuple(read_value(defaults)))


def write_mapping(values: Mapping[str, Any]) -> Json:
    return {name: write_value(value) for name, value in values.items()}


def read_mapping(data: Json) -> dict[str, Any]:
    return {name: read_value(value) for name, value in data.items()}
