"""Runs a kernel's text as CPython does, on NumPy arrays. It uses nothing of hybrid's, and shares no fault."""

import functools
import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
from case import UnfitError

DTYPES = [
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64", "bool"),
]
LOOPS = ("range", "serial", "parallel", "vectorize", "reduce", "unroll", "const_range")
FLOATS = (float, np.floating, ml_dtypes.bfloat16)


class Cast:
    """A dtype's name, which also converts. A float saturates in an integer dtype, and NaN gives 0."""

    def __init__(self, name):
        self.dtype = np.dtype(name)

    def __call__(self, x):
        if self.dtype.kind not in "iu":
            return self.dtype.type(x)
        limits = np.iinfo(self.dtype)
        if isinstance(x, FLOATS):
            return self.dtype.type(0 if x != x else int(min(max(float(x), limits.min), limits.max)))
        return self.dtype.type((int(x) - limits.min) % (1 << limits.bits) + limits.min)


def extreme(function, sign):
    """NaN wins, and -0.0 is below 0.0."""

    def of_two(x, y):
        result = function(x, y)
        if x == 0 and y == 0 and isinstance(result, FLOATS):
            result = type(result)(x if math.copysign(1, x) == sign else y)
        return result if isinstance(x, np.generic) or isinstance(y, np.generic) else result.item()

    return lambda *values: functools.reduce(of_two, values)


def keeping_type(function):
    """NumPy would make a typed number of a Python one."""
    return lambda x: function(x) if isinstance(x, np.generic) else type(x)(function(x))


def fma(x, y, z):
    kind = type(x * y + z)
    x, y, z = (float(kind(each)) for each in (x, y, z))
    if not all(map(math.isfinite, (x, y, z))):
        return kind(z if math.isfinite(x) and math.isfinite(y) else x * y + z)
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    if exact == 0:
        return kind(x * y + z)
    # Rounded in one step, to the grid of the result's own exponent.
    limits = ml_dtypes.finfo(kind)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    size = round(abs(exact) / step) * step
    return kind((math.inf if size > float(limits.max) else float(size)) * (1 if exact > 0 else -1))


class Maths:
    """A maths function may be 4 ULP off, so its result can be rounded to a whole number only away from a tie."""

    latest = None

    def function(self, on_float64):
        def apply(x):
            self.latest = type(x)(on_float64(np.float64(x)))
            return self.latest

        return apply

    def round(self, x):
        if x is self.latest and abs(x % 1 - 0.5) <= 8 * np.spacing(abs(x)):
            raise UnfitError("near a tie")
        return keeping_type(np.rint)(x) if isinstance(x, FLOATS) else x


def zeros(shape, dtype="float32"):
    return np.zeros(shape, getattr(dtype, "dtype", dtype))


def built_ins():
    maths = Maths()
    return {
        **{name: Cast(name) for name in DTYPES},
        **dict.fromkeys(LOOPS, range),
        **{name: keeping_type(getattr(np, name)) for name in ("floor", "ceil", "trunc", "sign", "sqrt")},
        **{name: maths.function(getattr(np, name)) for name in ("exp", "exp2", "log", "sin", "tanh")},
        **{name: getattr(math, name) for name in ("isnan", "isinf", "isfinite")},
        "round": maths.round,
        "min": extreme(np.minimum, -1),
        "max": extreme(np.maximum, 1),
        "fma": fma,
        "ceil_div": lambda x, y: x // y + (x % y != 0),
        "grid": lambda shape: itertools.product(*map(range, shape)),
        "output_tensor": zeros,
        "allocate": zeros,
    }


def run(source, arguments, names=None):
    """`source` is text or compiled code. Where Python raises an error, it has no answer to compare with."""
    names = names or built_ins()
    exec(source, names)
    try:
        with np.errstate(all="ignore"):
            return names["sample"](*arguments)
    except (ArithmeticError, AssertionError, IndexError, NameError, TypeError, ValueError) as error:
        raise UnfitError(f"Python's {type(error).__name__}") from None
