"""Tells the front end what a kernel's globals and closures hold, and records guards that notice a change."""

import builtins
import enum
import math
import sys
from collections.abc import Collection
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from hybrid import _native, lang
from hybrid._source import Source, loaded_names, source_of
from hybrid._wrappers import unwrap

_LIBRARIES = (builtins, math, np, lang)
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


def intrinsic_name(value: object) -> str | None:
    """The name under which math, NumPy, hybrid.lang or the builtins offer this very function."""
    name = getattr(value, "__name__", None) if callable(value) else None
    if isinstance(name, str) and any(vars(library).get(name) is value for library in _LIBRARIES):
        return name
    return None


def _is_value(value: object) -> bool:
    return isinstance(value, _VALUES) or (isinstance(value, type) and issubclass(value, np.generic))


def _is_helper(value: object) -> bool:
    return isinstance(value, _native.Dispatcher) or (callable(value) and isinstance(unwrap(value), FunctionType))


def hides_intrinsic(value: object, is_dotted: bool) -> bool:
    """Whether a global with an intrinsic's name takes its place. A logger called `log` does not."""
    return is_dotted or _is_value(value) or _is_helper(value) or intrinsic_name(value) is not None


class Resolver:
    """Reads each outside name once, so all the code that is compiled through it sees the same values."""

    def __init__(self, function: FunctionType) -> None:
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

    def _read(self, holder: Any, name: str, is_item: bool = False) -> Any:
        try:
            value = dict.get(holder, name, _native.MISSING) if is_item else getattr(holder, name)
        except (AttributeError, ValueError):
            value = _native.MISSING
        value = _snapshot(value)
        self.guards.append((holder, name, is_item, value))
        return value

    def _look_up(self, scope: _Scope, name: str) -> _Symbol | None:
        if not scope.is_function:
            value = self._read(scope.holder, name)
        elif name in (free := scope.holder.__code__.co_freevars):
            value = self._read(scope.holder.__closure__[free.index(name)], "cell_contents")
        else:
            value = self._read(scope.holder.__globals__, name, is_item=True)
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
        if any(value is library for library in _LIBRARIES):
            return _Symbol(_Kind.LIBRARY)
        if name := intrinsic_name(value):
            return _Symbol(_Kind.INTRINSIC, name)
        if _is_helper(value):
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
