"""The intrinsics that depend on their arguments alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from .arrays import Native, also_on_arrays, is_array, to_integer
from .operators import OPERATORS, arithmetic, unary, width_of
from .values import (
    DTYPES,
    FLOATS,
    NUMBERS,
    convert,
    dtype_of,
    number,
    promote,
    round_float,
    unify,
    weak_complex,
    weak_float,
    weak_int,
)

Function = Callable[..., Any]


def real(on_float64: Function) -> Function:
    """Computed in float64 and rounded once. A weak integer gives a weak float."""

    def apply(value: Any) -> Any:
        kind = type(number(value))
        return round_float(float(on_float64(convert(value, np.float64))), kind if kind in FLOATS else float)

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
    kind = int if type(number(value)) is bool else type(number(value))
    return kind((int(value) % (1 << width_of(kind))).bit_count())


def fma(*operands: Any) -> Any:
    """Computed as a fraction and rounded once."""
    kind = type(functools.reduce(lambda model, operand: unify(model, operand)[0], operands, 0.0))
    x, y, z = (float(convert(operand, kind)) for operand in operands)
    if not (math.isfinite(x) and math.isfinite(y)):
        return kind(x * y + z)
    if not math.isfinite(z):
        return kind(z)
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    try:
        nearest = float(exact) if exact else x * y + z  # That gives a zero its sign.
    except OverflowError:
        return kind(math.inf if exact > 0 else -math.inf)
    if kind not in (float, np.float64) and nearest != exact and nearest / math.ulp(nearest) % 2 == 0:
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)  # Odd, so it is never a tie.
    return round_float(nearest, kind)


def extreme(direction: int) -> Function:
    """max for 1 and min for -1. NaN wins, and -0.0 is less than 0.0."""

    def of_two(left: Any, right: Any) -> Any:
        if type(left) is not type(right) or type(left) not in NUMBERS:
            left, right = unify(left, right)
        if left == right:
            return left if math.copysign(1, left) == direction else right
        return left if left != left or (left > right if direction > 0 else left < right) else right

    return lambda *values: functools.reduce(of_two, values[0] if len(values) == 1 else values)


def reduction(on_numbers: Function, on_arrays: Function) -> Function:
    """NumPy's `min` or `max`, which a kernel may also give two numbers."""
    native = Native(on_arrays)
    return lambda first, *rest, **keywords: (
        native(first, *rest, **keywords) if is_array(first) or not rest else on_numbers(first, *rest)
    )


def round_to_places(x: Any, decimals: Any = None) -> Any:
    return rounding(np.rint)(x) if decimals is None else type(number(x))(np.round(number(x), int(decimals)))


def logarithm(x: Any, base: Any = None) -> Any:
    return real(np.log)(x) if base is None else OPERATORS["Div"](logarithm(x), logarithm(base))


def outside_domain(function: Function, at_poles: float) -> Function:
    def apply(value: Any) -> Any:
        try:
            return function(value)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.copysign(math.inf, value if at_poles != at_poles else 1) if value == 0 else at_poles

    return apply


def bitcast(x: Any, dtype: Any) -> Any:
    return number(np.array(number(x)).view(dtype_of(dtype).kind))


def total(items: Any, start: Any = 0) -> Any:
    return functools.reduce(OPERATORS["Add"], items, start)


def float_power(x: Any, y: Any) -> Any:
    return OPERATORS["Pow"](x if {type(number(x)), type(number(y))} & FLOATS else weak_float(x), y)


REAL_FUNCTIONS = "exp sqrt tanh sin cos tan expm1 log1p log2 exp2 log10 sinh cosh cbrt".split()
INVERSES = "sin cos tan sinh cosh tanh".split()
ELEMENTWISE: dict[str, Any] = {
    **{f"a{name}": real(getattr(np, f"arc{name}")) for name in INVERSES},
    **{name: real(getattr(np, name)) for name in REAL_FUNCTIONS},
    **{name: rounding(getattr(np, name)) for name in ("floor", "ceil", "trunc")},
    "round": round_to_places,
    "log": logarithm,
    "erfc": real(math.erfc),
    "gamma": real(outside_domain(math.gamma, math.nan)),
    "lgamma": real(outside_domain(math.lgamma, math.inf)),
    "erf": real(math.erf),
    "rsqrt": real(lambda value: 1 / np.sqrt(value)),
    "sigmoid": real(sigmoid),
    "atan2": arithmetic(None, lambda y, x: np.arctan2(np.float64(y), np.float64(x))),
    "power": OPERATORS["Pow"],
    "fma": fma,
    "ceil_div": arithmetic(lambda left, right: -(-left // right), lambda left, right: -(-left // right)),
    "isnan": lambda value: type(number(value)) in FLOATS and math.isnan(number(value)),
    "isinf": lambda value: type(number(value)) in FLOATS and math.isinf(number(value)),
    "isfinite": lambda value: type(number(value)) not in FLOATS or math.isfinite(number(value)),
    "abs": unary(abs),
    "sign": unary(sign),
    "popcount": popcount,
    "minimum": extreme(-1),
    "maximum": extreme(1),
    "cast": lambda x, dtype: dtype_of(dtype)(x),
    "bitcast": bitcast,
}
NUMPY_NAMES = {**{f"a{name}": f"arc{name}" for name in (*INVERSES, "tan2")}, "popcount": ""}
FUNCTIONS: dict[str, Any] = {
    **DTYPES,
    **{
        name: also_on_arrays(each, getattr(np, NUMPY_NAMES.get(name, name), None) if name != "cast" else None)
        for name, each in ELEMENTWISE.items()
    },
    "min": extreme(-1),
    "max": extreme(1),
    "len": len,
    "int": weak_int,
    "float": weak_float,
    "complex": weak_complex,
    "promote": promote,
    "sum": total,
    "any": any,
    "all": all,
    "tuple": tuple,
    "list": tuple,
    "divmod": lambda x, y: (OPERATORS["FloorDiv"](x, y), OPERATORS["Mod"](x, y)),
    "math.pow": float_power,
}
FUNCTIONS |= {f"math.{name}": to_integer(FUNCTIONS[name]) for name in ("floor", "ceil", "trunc")}
FUNCTIONS |= {f"numpy.{name}": reduction(FUNCTIONS[name], getattr(np, name)) for name in ("min", "max")}
FUNCTIONS |= {f"numpy.{name}": Native(getattr(np, name)) for name in ("sum", "any", "all")}

# What `math`, NumPy and the builtins call them.
OTHER_NAMES = {
    **{theirs: ours for ours, theirs in NUMPY_NAMES.items()},
    "absolute": "abs",
    "fabs": "abs",
    "pow": "power",
    "rint": "round",
    "around": "round",
    "promote_types": "promote",
    "prange": "parallel",
    "bitwise_count": "popcount",
    "bool_": "bool",
    "vec": "vectorize",
}
