"""The language's numbers and dtypes, and the conversions between them.

A weak number is a Python int or float, a bool is a Python bool, and a typed number is a NumPy scalar.
"""

from __future__ import annotations

import math
import sys
import warnings
from typing import Any

import numpy as np

from .._dtypes import ML_DTYPES

Kind = Any  # The class of a number: int, float, bool or a NumPy scalar type.

INTEGER_LIMITS: dict[Kind, tuple[int, int]] = {int: (-(1 << 63), (1 << 63) - 1)} | {
    kind: (int(np.iinfo(kind).min), int(np.iinfo(kind).max))
    for kind in (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
}
try:
    import ml_dtypes
except ImportError:
    ADDED: dict[str, Kind] = dict.fromkeys(ML_DTYPES)
else:
    ADDED = {name: getattr(ml_dtypes, name) for name in ML_DTYPES}
HALVES: set[Kind] = {np.float16, *filter(None, ADDED.values())}  # Half precision or less.
# For those that ml_dtypes may round twice, by way of float32: the digits, and the exponent of the least subnormal.
GRIDS = {ADDED["bfloat16"]: (8, -133), ADDED["float8_e4m3fn"]: (4, -9), ADDED["float8_e5m2"]: (3, -16)}
TYPED_FLOATS: set[Kind] = {np.float32, np.float64, *HALVES}
TYPED_INTEGERS: set[Kind] = set(INTEGER_LIMITS) - {int}
FLOATS: set[Kind] = {float, *TYPED_FLOATS}
NUMBERS: set[Kind] = {bool, *INTEGER_LIMITS, *FLOATS}


class Saturated(int):
    """What `int` gives for a constant float past 64 bits. Other constants, and floats, meet its exact value."""

    exact: int


class Dtype:
    """A dtype, which is also the cast to it. There is one object for each name."""

    def __init__(self, name: str, kind: Kind) -> None:
        self.name, self._kind = name, kind

    @property
    def kind(self) -> Kind:
        if self._kind is None:
            raise RuntimeError(f"interpreting {self.name} needs the ml_dtypes package")
        return self._kind

    def __call__(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.ndim:
            return value.astype(self.kind)
        is_unrounded = getattr(value, "kind", None) is self.kind  # A cast to its own type does not end a sum.
        return value if is_unrounded else convert(value, self.kind)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


DTYPES = {
    name: Dtype(name, kind)
    for name, kind in {
        **{kind.__name__: kind for kind in TYPED_INTEGERS | TYPED_FLOATS},
        "bool": bool,
        "complex64": np.complex64,
        "complex128": np.complex128,
        **ADDED,
    }.items()
}
# NumPy has two classes for some 64-bit integers, and `dtype.name` is slow.
KIND_OF_ELEMENT: dict[Kind, Kind] = {kind: kind for kind in NUMBERS} | {
    np.dtype(code).type: DTYPES[np.dtype(code).name].kind for code in "?iIlLqQ"
}


def dtype_of(value: Any) -> Dtype:
    """The dtype that a name, a dtype, or the builtin `int` or `float` stands for."""
    if isinstance(value, Dtype):
        return value
    if value is weak_complex:
        return DTYPES["complex128"]
    if value is weak_int or value is weak_float:
        return DTYPES["int64" if value is weak_int else "float64"]
    return DTYPES[value if value in DTYPES else np.dtype(value).name]


def number(value: Any) -> Any:
    """The value as one of NUMBERS. A tensor of rank 0 serves as a scalar."""
    if type(value) in NUMBERS:
        return value
    if isinstance(value, np.ndarray):
        value = value[()]
    if isinstance(value, complex | np.complexfloating):
        return value
    if not isinstance(value, int | np.generic):  # A sum that is not yet rounded.
        return value.kind(float(value))
    return int(value) if isinstance(value, int) else KIND_OF_ELEMENT[type(value)](value)


def wrap(value: int, kind: Kind) -> Any:
    low, high = INTEGER_LIMITS[kind]
    return kind(value if low <= value <= high else (value - low) % (high - low + 1) + low)


def wrap_and_warn(value: int, kind: Kind) -> Any:
    """For an integer that the kernel did not ask to wrap. The warning names the kernel's line."""
    low, high = INTEGER_LIMITS[kind]
    if low <= value <= high:
        return kind(value)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(f"integer overflow: the result wraps in {np.dtype(kind).name}", RuntimeWarning, stacklevel=level)
    return wrap(value, kind)


def saturate(value: float, kind: Kind) -> Any:
    low, high = INTEGER_LIMITS[kind]
    return kind(0 if math.isnan(value) else low if value <= low else high if value >= high else int(value))


def float_rounded_to_odd(value: int) -> float:
    """Keeps a trace of the dropped bits, so that rounding the result to a narrower type is still one rounding."""
    excess = max(abs(value).bit_length() - 53, 0)
    kept = (abs(value) >> excess) | (abs(value) % (1 << excess) != 0)
    return math.copysign(math.ldexp(kept, excess), value)


def round_float(value: float, kind: Kind) -> Any:
    if kind in GRIDS and value and abs(value) < 2.0**128:
        digits, least = GRIDS[kind]
        step = 2.0 ** max(math.frexp(value)[1] - digits, least)
        value = math.copysign(round(value / step) * step, value)
    return kind(value)


def convert(value: Any, kind: Kind) -> Any:
    """A cast: integers wrap, floats saturate to integers, and there is one rounding at most."""
    if type(value) is kind and kind is not int:
        return value
    value = value.exact if type(value) is Saturated and kind in FLOATS else number(value)
    if kind in (bool, np.complex64, np.complex128):
        return kind(value)
    if type(value) in FLOATS:
        return round_float(float(value), kind) if kind in FLOATS else saturate(float(value), kind)
    if kind not in FLOATS:
        return wrap(int(value), kind)
    whole = int(value)
    exact = kind in (float, np.float64) or abs(whole) <= 1 << 53
    return round_float(float(whole) if exact else float_rounded_to_odd(whole), kind)


def adopt(value: Any, kind: Kind) -> Any:
    """A conversion that the kernel does not spell out."""
    return wrap_and_warn(value, kind) if type(value) is int and kind in INTEGER_LIMITS else convert(value, kind)


def weak_int(value: Any) -> Any:
    return convert(value, int)


def weak_float(value: Any) -> Any:
    return float(value) if isinstance(value, str) else convert(value, float)


def weak_complex(*parts: Any) -> Any:
    return complex(*map(number, parts))


def unify(left: Any, right: Any) -> tuple[Any, Any]:
    """Two operands of arithmetic in the one type that it is done in."""
    first, second = type(number(left)), type(number(right))
    kind: Kind
    if first is not second and not {first, second} & {bool, int, float}:
        kind = promote(first, second).kind
    elif first in TYPED_FLOATS or second in TYPED_FLOATS:
        kind = first if first in TYPED_FLOATS else second
    elif float in (first, second):
        kind = float
    else:
        kind = first if first in TYPED_INTEGERS else second if second in TYPED_INTEGERS else int
    return adopt(left, kind), adopt(right, kind)


def promote(first: Any, second: Any) -> Dtype:
    names = {dtype_of(first).name, dtype_of(second).name}
    if float8 := sorted(name for name in names if name.startswith("float8")):
        other = (names - {float8[0]} or names).pop()
        if other in (float8[0], "bool", "int8", "uint8", "bfloat16"):
            return DTYPES["bfloat16" if other == "bfloat16" else float8[0]]
        return promote("float32", "float32" if other in float8 else other)
    if "bfloat16" not in names:
        return dtype_of(np.result_type(*names))
    if names == {"bfloat16", "float16"}:
        return DTYPES["float32"]
    wider = np.result_type("float16", *names - {"bfloat16"})
    return DTYPES["bfloat16" if wider == np.float16 else wider.name]
