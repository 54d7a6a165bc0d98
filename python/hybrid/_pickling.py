"""Sends a function that another process cannot import: its code, its source and the outside values that it names."""

import importlib
import marshal
import sys
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

from hybrid._native import Dispatcher
from hybrid._source import Source, closure_of, loaded_names, remember, source_of
from hybrid._wrappers import unwrap


def is_importable(value: Any) -> bool:
    """Whether the module and name of a function or a kernel lead to it, in any process."""
    found = sys.modules.get(value.__module__) if value.__module__ not in ("__main__", "__mp_main__") else None
    for part in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is value


class _Rebuilt:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call


def _rebuild_function(
    code: bytes,
    source: Source,
    names: dict[str, Any],
    defaults: tuple[Any, ...] | None,
    keywords: dict[str, Any] | None,
) -> FunctionType:
    loaded = marshal.loads(code)
    cells = tuple(CellType(names.pop(name)) if name in names else CellType() for name in loaded.co_freevars)
    function = FunctionType(loaded, names, None, defaults, cells)
    function.__kwdefaults__ = keywords
    remember(function, source)
    return function


def _outside_values(function: FunctionType) -> dict[str, object]:
    free = function.__code__.co_freevars
    values = {
        name: function.__globals__[name]
        for name in ("__name__", *loaded_names(function))
        if name in function.__globals__ and name not in free
    }
    return values | closure_of(function)


def pack_function(function: FunctionType) -> object:
    """Something that unpickles as a function with the same meaning as this one has now."""
    names = {name: _pack(value) for name, value in _outside_values(function).items()}
    code = marshal.dumps(function.__code__)
    return _Rebuilt(_rebuild_function, code, source_of(function), names, function.__defaults__, function.__kwdefaults__)


def _pack(value: object) -> object:
    if isinstance(value, ModuleType):
        return _Rebuilt(importlib.import_module, value.__name__)
    is_decorated = callable(value) and hasattr(value, "__wrapped__") and not isinstance(value, Dispatcher)
    if (is_decorated or isinstance(value, FunctionType)) and not is_importable(value):
        function = unwrap(value)
        return pack_function(function) if isinstance(function, FunctionType) else function
    return value
