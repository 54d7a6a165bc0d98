"""Finds the framework that a call's tensors belong to. Its module here is imported only then.

Each module has `call(operator, args)` and `memory_of(tensor)`.
"""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

# The module of each framework, and the classes of its tensors.
_CLASSES = {"torch": ("Tensor",), "jax": ("Array", "core.Tracer"), "mindspore": ("Tensor",), "cupy": ("ndarray",)}
_MAX_TYPES = 1024

_names: dict[type, str | None] = {}
_modules: dict[str, ModuleType] = {}


def _is_instance(value: object, module: str, path: str) -> bool:
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return isinstance(found, type) and isinstance(value, found)


def name_of(value: object) -> str | None:
    """None for anything but a framework's tensor."""
    try:
        return _names[type(value)]
    except KeyError:
        if len(_names) >= _MAX_TYPES:
            _names.clear()
        name = next(
            (name for name, paths in _CLASSES.items() if any(_is_instance(value, name, p) for p in paths)), None
        )
        _names[type(value)] = name
        return name


def find(args: Iterable[object], operator: Any) -> ModuleType | None:
    found = None
    for value in args:
        for item in value if isinstance(value, (list, tuple)) else (value,):
            name = name_of(item)
            if name and found and name != found:
                raise TypeError(f"'{operator._title()}' was given tensors of both {found} and {name}")
            found = name or found
    if found and found not in _modules:
        _modules[found] = importlib.import_module(f"{__name__}.{found}")
    return _modules[found] if found else None
