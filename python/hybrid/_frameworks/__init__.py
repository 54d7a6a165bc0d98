"""Finds the framework that a call's tensors belong to. Its module here is imported only then.

Each module has `call(operator, args)` and `memory_of(tensor)`. One whose `call` asks for an outline also has
`read_sizes(tensor)`, which gives the integers in a vector, or None if a tracer or a batch hides them.
"""

import importlib
import re
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

# The module of each framework, and the classes of its tensors.
_CLASSES = {
    "torch": ("Tensor", "fx.Proxy"),
    "jax": ("Array", "core.Tracer"),
    "mindspore": ("Tensor",),
    "cupy": ("ndarray",),
}
_OLDEST = {"torch": ("PyTorch", 2, 9), "jax": ("JAX", 0, 10)}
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


def exporter_of(value: object) -> Any:
    """For the extension: what makes a DLPack capsule of a framework's tensor, more cheaply than its own method."""
    return sys.modules["torch"]._C._to_dlpack if name_of(value) == "torch" else None


def too_old(name: str) -> str | None:
    """What to tell the user if that framework, which has been imported, lacks what we use."""
    title, *oldest = _OLDEST.get(name, ("",))
    found = str(getattr(sys.modules[name], "__version__", "of no known version"))
    if list(map(int, re.findall(r"\d+", found)[:2])) >= oldest:
        return None
    needed = f"{title} {oldest[0]}.{oldest[1]}"
    return f"hybrid needs {needed} or later, but this is {title} {found}; upgrade it, or pass NumPy arrays"


def find(args: Iterable[object], operator: Any) -> ModuleType | None:
    found = None
    for value in args:
        for item in value if isinstance(value, (list, tuple)) else (value,):
            name = name_of(item)
            if name and found and name != found:
                raise TypeError(f"'{operator._title()}' was given tensors of both {found} and {name}")
            found = name or found
    if found and found not in _modules:
        if message := too_old(found):
            raise ImportError(message)
        _modules[found] = importlib.import_module(f"{__name__}.{found}")
    return _modules[found] if found else None
