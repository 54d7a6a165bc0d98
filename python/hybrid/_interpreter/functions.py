"""The intrinsics that depend on their arguments alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .operators import OPERATORS, arithmetic, unary, width_of
from .values import DTYPES, FLOATS, NUMBERS, dtype_of, number, promote, round_float, unify, weak_float, weak_int

Function = Callable[..., Any]


def real(on_float64: Function) -> Function:
    """Computed in float64 and rounded once. A weak integer gives a weak float."""

    def apply(value: Any) -> Any:
        value = number(value)
        return round_float(float(on_float64(np.float64(value))), type(value) if type(value) in FLOATS else float)

    return apply


def rounding(on_float64: Function) -> Function:
    on_floats = real(on_float64)
    return lambda value: on_floats(value) if type(number(value)) in FLOATS else OPERATORS["UAdd"](value)


def sigmoid(value: Any) -> Any:
    small = np.exp(-abs(value))
    return (1 if value >= 0 else small) / (1 + small)


def sign(value: Any) -> Any:
    return value if value != value else type(value)(int(value > 0) - int(value < 0))


def popcount(value: Any) -> Any:
    value = OPERATORS["UAdd"](value)
    return type(value)((int(value) % (1 << width_of(type(value)))).bit_count())


def extreme(direction: int) -> Function:
    """max for 1 and min for -1. NaN wins, and -0.0 is less than 0.0."""

    def of_two(left: Any, right: Any) -> Any:
        if type(left) is not type(right) or type(left) not in NUMBERS:
            left, right = unify(left, right)
        if left == right:
            return left if math.copysign(1, left) == direction else right
        return left if left != left or (left > right if direction > 0 else left < right) else right

    return lambda *values: functools.reduce(of_two, values[0] if len(values) == 1 else values)


REAL_FUNCTIONS = "log exp sqrt tanh sin cos tan expm1 log1p log2 exp2".split()
FUNCTIONS: dict[str, Any] = {
    **DTYPES,
    **{name: real(getattr(np, name)) for name in REAL_FUNCTIONS},
    **{name: rounding(getattr(np, name)) for name in ("floor", "ceil", "trunc")},
    "round": rounding(np.rint),
    "atan": real(np.arctan),
    "erf": real(math.erf),
    "rsqrt": real(lambda value: 1 / np.sqrt(value)),
    "sigmoid": real(sigmoid),
    "atan2": arithmetic(None, lambda y, x: np.arctan2(np.float64(y), np.float64(x))),
    "power": OPERATORS["Pow"],
    "ceil_div": arithmetic(lambda left, right: -(-left // right), lambda left, right: -(-left // right)),
    "isnan": lambda value: math.isnan(number(value)),
    "isinf": lambda value: math.isinf(number(value)),
    "isfinite": lambda value: math.isfinite(number(value)),
    "abs": unary(abs),
    "sign": unary(sign),
    "popcount": popcount,
    "min": extreme(-1),
    "max": extreme(1),
    "len": len,
    "int": weak_int,
    "float": weak_float,
    "cast": lambda x, dtype: dtype_of(dtype)(x),
    "promote": promote,
}

# What `math`, NumPy and the builtins call them.
OTHER_NAMES = {
    "arctan": "atan",
    "arctan2": "atan2",
    "absolute": "abs",
    "fabs": "abs",
    "pow": "power",
    "rint": "round",
    "around": "round",
    "minimum": "min",
    "maximum": "max",
    "bitwise_count": "popcount",
    "bool_": "bool",
    "vec": "vectorize",
}
