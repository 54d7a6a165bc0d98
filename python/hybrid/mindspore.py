"""Custom operators for MindSpore networks."""

import functools
import inspect
from typing import Any

from hybrid import ops
from hybrid._frameworks.mindspore import Primitive, resolver_of
from hybrid.ops import CustomRegOp, DataType, custom_info_register, kernel, ms_kernel

__all__ = ["Custom", "CustomRegOp", "DataType", "custom_info_register", "kernel", "ms_kernel"]


class Custom(Primitive):
    """A `mindspore.ops.Custom` that runs hybrid's code. It takes the arguments of `hybrid.ops.Custom`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._operator = ops.Custom(*args, **kwargs)
        super().__init__(resolver_of(self._operator))

    __init__.__signature__ = inspect.signature(ops.Custom.__init__)  # type: ignore[attr-defined]

    def __call__(self, *inputs: Any) -> Any:
        return self._operator(*inputs)

    def __reduce__(self) -> tuple[object, ...]:
        args, kwargs = self._operator._made_with
        return functools.partial(Custom, *args, **kwargs), ()
