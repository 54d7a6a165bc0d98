"""The names that a kernel may use, for editors and linters.

A kernel needs no import. These mean something only inside one: called from ordinary Python, they raise an error.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Dtype",
    "Tensor",
    "allocate",
    "atan",
    "atan2",
    "attr",
    "bfloat16",
    "bitcast",
    "block_realize",
    "cast",
    "ceil",
    "ceil_div",
    "complex64",
    "complex128",
    "const_range",
    "cos",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "floor",
    "fma",
    "grid",
    "int8",
    "int16",
    "int32",
    "int64",
    "isfinite",
    "isinf",
    "isnan",
    "log",
    "log1p",
    "log2",
    "output_tensor",
    "parallel",
    "popcount",
    "power",
    "promote",
    "reduce",
    "rsqrt",
    "serial",
    "sigmoid",
    "sign",
    "sin",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unroll",
    "vec",
    "vectorize",
]

_Number = TypeVar("_Number")


def _outside_kernel(name: str) -> NoReturn:
    raise RuntimeError(f"'{name}' has a meaning only inside a kernel; call the kernel, or its .interpret")


class _Intrinsic:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any) -> Any:
        _outside_kernel(self.__name__)

    def __repr__(self) -> str:
        return f"hybrid.lang.{self.__name__}"

    def __reduce__(self) -> str:
        return self.__name__


class Dtype(_Intrinsic):
    """An element type. Calling it casts a number."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._hybrid_dtype = name


_AnyDtype = Dtype | str | np.dtype[Any] | type


class Tensor(Protocol):
    """A kernel's view of an array, for annotations."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class _Loop(Protocol):
    def __call__(self, start_or_stop: int, stop: int = ..., step: int = ..., /) -> Iterable[int]: ...


class _Unary(Protocol):
    def __call__(self, x: _Number, /) -> _Number: ...


def output_tensor(shape: Sequence[int], dtype: _AnyDtype = "float32") -> NDArray[Any]:
    """A tensor of zeros that the kernel must return."""
    _outside_kernel("output_tensor")


def allocate(shape: Sequence[int], dtype: _AnyDtype = "float32", scope: str = "global") -> NDArray[Any]:
    """A temporary tensor of zeros. `scope` is ignored."""
    _outside_kernel("allocate")


def grid(shape: Sequence[int], /) -> Iterable[tuple[int, ...]]:
    """A nest of loops over every index of a shape."""
    _outside_kernel("grid")


def cast(x: Any, dtype: _AnyDtype, /) -> Any:
    """The number in another type."""
    _outside_kernel("cast")


def bitcast(x: Any, dtype: _AnyDtype, /) -> Any:
    """The same bits as a number of another type, of equal width."""
    _outside_kernel("bitcast")


def promote(first: _AnyDtype, second: _AnyDtype, /) -> Dtype:
    """The wider of two types."""
    _outside_kernel("promote")


int8 = Dtype("int8")
int16 = Dtype("int16")
int32 = Dtype("int32")
int64 = Dtype("int64")
uint8 = Dtype("uint8")
uint16 = Dtype("uint16")
uint32 = Dtype("uint32")
uint64 = Dtype("uint64")
float8_e4m3fn = Dtype("float8_e4m3fn")
float8_e5m2 = Dtype("float8_e5m2")
float16 = Dtype("float16")
bfloat16 = Dtype("bfloat16")
float32 = Dtype("float32")
float64 = Dtype("float64")
complex64 = Dtype("complex64")
complex128 = Dtype("complex128")

serial: _Loop = _Intrinsic("serial")
parallel: _Loop = _Intrinsic("parallel")
vectorize: _Loop = _Intrinsic("vectorize")
vec: _Loop = _Intrinsic("vec")
reduce: _Loop = _Intrinsic("reduce")
unroll: _Loop = _Intrinsic("unroll")
const_range: _Loop = _Intrinsic("const_range")

log: _Unary = _Intrinsic("log")
exp: _Unary = _Intrinsic("exp")
sqrt: _Unary = _Intrinsic("sqrt")
tanh: _Unary = _Intrinsic("tanh")
floor: _Unary = _Intrinsic("floor")
rsqrt: _Unary = _Intrinsic("rsqrt")
erf: _Unary = _Intrinsic("erf")
sin: _Unary = _Intrinsic("sin")
cos: _Unary = _Intrinsic("cos")
atan: _Unary = _Intrinsic("atan")
expm1: _Unary = _Intrinsic("expm1")
ceil: _Unary = _Intrinsic("ceil")
trunc: _Unary = _Intrinsic("trunc")
sign: _Unary = _Intrinsic("sign")
sigmoid: _Unary = _Intrinsic("sigmoid")
log1p: _Unary = _Intrinsic("log1p")
log2: _Unary = _Intrinsic("log2")
exp2: _Unary = _Intrinsic("exp2")
tan: _Unary = _Intrinsic("tan")
popcount: _Unary = _Intrinsic("popcount")

isnan: Callable[[Any], bool] = _Intrinsic("isnan")
isinf: Callable[[Any], bool] = _Intrinsic("isinf")
isfinite: Callable[[Any], bool] = _Intrinsic("isfinite")

power: Callable[[Any, Any], Any] = _Intrinsic("power")
atan2: Callable[[Any, Any], Any] = _Intrinsic("atan2")
fma: Callable[[Any, Any, Any], Any] = _Intrinsic("fma")
ceil_div: Callable[[Any, Any], Any] = _Intrinsic("ceil_div")

attr: Callable[..., AbstractContextManager[None]] = _Intrinsic("attr")
block_realize: Callable[..., AbstractContextManager[None]] = _Intrinsic("block_realize")
