"""Tells the front end what a kernel's globals and closures hold, and records guards that notice a change."""

import builtins
import cmath
import enum
import math
import sys
from collections.abc import Collection, Mapping
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from hybrid import _native, lang
from hybrid._source import Source, loaded_names, source_of
from hybrid._wrappers import unwrap

_VALUES = (NoneType, int, float, str, tuple, list, np.generic, np.dtype, lang.Dtype)
_MAX_DEPTH = 101  # One more than the library takes, so that a list which holds itself is refused there.


class _Kind(enum.IntEnum):
    """HySymbolKind."""

    VALUE = 0
    LIBRARY = 1
    INTRINSIC = 2
    NAMESPACE = 3
    FUNCTION = 4
    UNSUPPORTED = 5
    BIG_INT = 6
    PARAMETER = 7


class _Symbol(NamedTuple):
    kind: _Kind
    payload: object = None
    scope: int = 0
    defaults: tuple[object, ...] = ()


class _Scope(NamedTuple):
    holder: Any
    """A function, or an object whose attributes are read."""
    is_function: bool
    names: dict[str, bool]
    """`loaded_names` of the function that asks."""


class Input(NamedTuple):
    """Where an outside value is found."""

    holder: Any
    name: str
    is_item: bool

    def read(self) -> Any:
        try:
            return (
                dict.get(self.holder, self.name, _native.MISSING) if self.is_item else getattr(self.holder, self.name)
            )
        except (AttributeError, ValueError):
            return _native.MISSING


def defaults_of(function: FunctionType) -> dict[str, object]:
    code = function.__code__
    positional = zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    return dict(positional) | (function.__kwdefaults__ or {})


def _snapshot(value: object, depth: int = 0) -> object:
    if not isinstance(value, tuple | list):
        return value
    items = tuple(_snapshot(item, depth + 1) for item in value) if depth < _MAX_DEPTH else ()
    is_frozen = isinstance(value, tuple) and len(items) == len(value) and all(map(lambda a, b: a is b, items, value))
    return value if is_frozen else items


def record(names: tuple[str, ...], *items: object) -> object:
    """In a kernel that stands for a call with a named tuple or a dataclass, it puts that together again."""
    raise RuntimeError("'record' has a meaning only inside a kernel")


def _libraries() -> dict[str, Any]:
    """Those that need an import of their own count only once the program has made it."""
    imported = {"random": sys.modules.get("numpy.random"), "numba": sys.modules.get("numba")}
    always = {"builtins": builtins, "math": math, "cmath": cmath, "numpy": np, "lang": lang}
    return always | {name: library for name, library in imported.items() if library}


def library_name(value: object) -> str | None:
    return next((name for name, library in _libraries().items() if library is value), None)


def intrinsic_name(value: object) -> str | None:
    """The library that offers this very function, a dot, and its name there."""
    name = getattr(value, "__name__", None) if callable(value) else None
    if not isinstance(name, str):
        return None
    return next(
        (f"{owner}.{name}" for owner, library in _libraries().items() if vars(library).get(name) is value), None
    )


def _is_value(value: object) -> bool:
    return isinstance(value, _VALUES) or (isinstance(value, type) and issubclass(value, np.generic))


def is_helper(value: object) -> bool:
    return isinstance(value, _native.Dispatcher) or (callable(value) and isinstance(unwrap(value), FunctionType))


def hides_intrinsic(value: object, is_dotted: bool) -> bool:
    """Whether a global with an intrinsic's name takes its place. A logger called `log` does not."""
    return is_dotted or _is_value(value) or is_helper(value) or intrinsic_name(value) is not None


class Resolver:
    """Reads each outside name once, so all the code that is compiled through it sees the same values."""

    def __init__(self, function: FunctionType, inputs: Mapping[tuple[int, str], str] | None = None) -> None:
        """`inputs` names the parameter that stands for an outside value, by its holder's `id` and its name there."""
        self._inputs = inputs or {}
        self.guards: list[tuple[object, str, bool, object]] = []
        self.scopes = {1: _Scope(function, True, loaded_names(function))}
        self._symbols: dict[tuple[int, str], _Symbol | None] = {}
        self._helpers: dict[FunctionType, _Symbol] = {}
        self.sources: dict[object, tuple[Source, str | None]] = {}
        """The text and name of each parsed helper."""

    def __call__(self, scope: int, name: str) -> _Symbol | None:
        if (scope, name) not in self._symbols:
            self._symbols.setdefault((scope, name), self._look_up(self.scopes[scope], sys.intern(name)))
        return self._symbols[scope, name]

    def guard(self, place: Input) -> Any:
        value = _snapshot(place.read())
        self.guards.append((*place, value))
        return value

    def _read(self, holder: Any, name: str) -> Any:
        return self.guard(Input(holder, name, False))

    def _look_up(self, scope: _Scope, name: str) -> _Symbol | None:
        if not scope.is_function:
            place = Input(scope.holder, name, False)
        elif name in (free := scope.holder.__code__.co_freevars):
            place = Input(scope.holder.__closure__[free.index(name)], "cell_contents", False)
        else:
            place = Input(scope.holder.__globals__, name, True)
        if parameter := self._inputs.get((id(place.holder), place.name)):
            return _Symbol(_Kind.PARAMETER, parameter)
        value = self.guard(place)
        is_dotted = scope.names.get(name if scope.is_function else f".{name}", False)
        if value is _native.MISSING:
            return None
        if scope.is_function and name in lang.__all__ and not hides_intrinsic(value, is_dotted):
            return None
        return self._describe(value, scope, is_dotted)

    def _describe(self, value: Any, scope: _Scope, is_dotted: bool) -> _Symbol:
        if type(value) is int and not -(1 << 63) <= value < 1 << 63:
            return _Symbol(_Kind.BIG_INT, f"{value:x}")
        has_fields = isinstance(value, enum.Enum) or (isinstance(value, tuple) and hasattr(value, "_fields"))
        if _is_value(value) and not (is_dotted and has_fields):
            return _Symbol(_Kind.VALUE, value)
        if name := library_name(value):
            return _Symbol(_Kind.LIBRARY, name)
        if name := "binding.record" if value is record else intrinsic_name(value):
            return _Symbol(_Kind.INTRINSIC, name)
        if is_helper(value):
            return self._describe_helper(value)
        is_record = is_dotted or not (callable(value) or isinstance(value, Collection))
        if is_record and not isinstance(value, np.ndarray):
            return _Symbol(_Kind.NAMESPACE, scope=self._add_scope(_Scope(value, False, scope.names)))
        return _Symbol(_Kind.UNSUPPORTED, f"of type '{type(value).__name__}'")

    def _describe_helper(self, value: Any) -> _Symbol:
        if isinstance(value, _native.Dispatcher) and not hasattr(value, "__wrapped__"):
            kernel: Any = value
            if kernel._source.text:
                self.sources[kernel._parsed] = kernel._source, kernel._name
            return _Symbol(_Kind.FUNCTION, kernel._parsed)
        function = unwrap(value)
        if function.__code__.co_name == "<lambda>":
            return _Symbol(_Kind.UNSUPPORTED, "a lambda")
        if function not in self._helpers:
            parsed = source_of(function).parse(self._read(function, "__code__").co_name)
            self.sources[parsed] = source_of(function), function.__code__.co_name
            if self._read(function, "__defaults__") is not None or function.__kwdefaults__:
                self._read(function, "__kwdefaults__")
            given = defaults_of(function)
            defaults = tuple(_snapshot(given.get(name)) for name in parsed.parameters)
            scope = self._add_scope(_Scope(function, True, loaded_names(function)))
            self._helpers.setdefault(function, _Symbol(_Kind.FUNCTION, parsed, scope, defaults))
        return self._helpers[function]

    def _add_scope(self, scope: _Scope) -> int:
        """Numbers a scope by its address, which no two threads can disagree about."""
        self.scopes[id(scope)] = scope
        return id(scope)
