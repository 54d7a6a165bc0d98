"""`mindspore.ops`, with hybrid's own names for custom operators in place of MindSpore's."""

from typing import Any as _Any

from mindspore import ops as _theirs

from hybrid._frameworks.mindspore import Custom
from hybrid.ops import CustomRegOp, DataType, custom_info_register, kernel, ms_kernel

__all__ = ["Custom", "CustomRegOp", "DataType", "custom_info_register", "kernel", "ms_kernel"]

# MindSpore's compiler reads a module's dictionary, so it would not find what only `__getattr__` gave.
globals().update({name: value for name, value in vars(_theirs).items() if name[0] != "_" and name not in __all__})
__all__ += [name for name in _theirs.__all__ if name not in __all__ and name in globals()]


def __getattr__(name: str) -> _Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_theirs, name)
