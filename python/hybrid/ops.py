"""What `mindspore.ops` offers for custom operators, for NumPy, PyTorch, JAX and CuPy arrays."""

import os
from collections.abc import Callable, Mapping
from typing import Any, overload

from hybrid._custom import Custom
from hybrid._custom.registration import CustomRegOp, DataType, custom_info_register
from hybrid._kernel import Kernel
from hybrid._kernel import kernel as _kernel

__all__ = ["Custom", "CustomRegOp", "DataType", "custom_info_register", "get_include", "kernel", "ms_kernel"]


@overload
def kernel(
    fn: Callable[..., Any], reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Kernel: ...


@overload
def kernel(
    fn: None = None, reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Callable[[Callable[..., Any]], Kernel]: ...


def kernel(
    fn: Callable[..., Any] | None = None, reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Kernel | Callable[[Callable[..., Any]], Kernel]:
    """`hybrid.kernel`, with MindSpore's subset as its language unless `compile_attrs` or a given kernel has another."""
    if not isinstance(fn, Kernel) and isinstance(compile_attrs, Mapping | None):
        compile_attrs = {"language": "mindspore", **(compile_attrs or {})}
    return _kernel(fn, reg_info, compile_attrs)


ms_kernel = kernel


def get_include() -> str:
    """The folder that holds `custom_aot_extra.h`, for building an aot library by hand."""
    return os.path.join(os.path.dirname(__file__), "include")
