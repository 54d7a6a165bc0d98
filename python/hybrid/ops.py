"""What `mindspore.ops` offers for custom operators, for NumPy, PyTorch, JAX and CuPy arrays."""

import os

from hybrid._custom import Custom
from hybrid._custom.registration import CustomRegOp, DataType, custom_info_register
from hybrid._kernel import kernel

__all__ = ["Custom", "CustomRegOp", "DataType", "custom_info_register", "get_include", "kernel", "ms_kernel"]

ms_kernel = kernel


def get_include() -> str:
    """The folder that holds `custom_aot_extra.h`, for building an aot library by hand."""
    return os.path.join(os.path.dirname(__file__), "include")
