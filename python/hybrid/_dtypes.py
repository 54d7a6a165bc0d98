"""Dtypes by name, whichever library they come from."""

import functools
import re
from typing import Any

import numpy as np

FLOATS = ("float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2")
ML_DTYPES = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}  # NumPy has them from ml_dtypes. With their bytes.
COMPLEXES = ("complex64", "complex128")
INEXACT = (*FLOATS, *COMPLEXES)
"""The dtypes that have gradients."""
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
_NAMES = frozenset(("bool", *INTEGERS, *INEXACT))


def dtype_name(value: Any) -> str | None:
    """NumPy's name for a dtype of NumPy, PyTorch, JAX, MindSpore or hybrid.lang, or for a name. Otherwise None."""
    if isinstance(value, str) and str(value) in _NAMES:
        return str(value)
    if isinstance(value, np.dtype):
        return _name_of(value)
    if type(value).__module__.partition(".")[0] in ("torch", "mindspore"):
        # They print as "torch.float32", "Float32" and "Tensor[Float32]".
        name = re.sub(r"^torch\.|^tensor\[|\]$", "", str(value).lower())
    elif isinstance(value, str | type):
        try:
            name = np.dtype(value).name
        except (TypeError, ValueError):
            return None
    else:
        name = getattr(value, "_hybrid_dtype", "")
    return name if name in _NAMES else None


@functools.cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name in ML_DTYPES:
        import ml_dtypes

        name = getattr(ml_dtypes, name).__name__  # The import registers it with NumPy.
    return np.dtype(name)


def item_bytes(name: str) -> int:
    return ML_DTYPES.get(name) or np.dtype(name).itemsize
