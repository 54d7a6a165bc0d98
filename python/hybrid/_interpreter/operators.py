"""Python's operators under the language's number rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import also_on_arrays, is_array, refusing_zero, summing_in_float32
from .values import (
    FLOATS,
    HALVES,
    INTEGER_LIMITS,
    KIND_OF_ELEMENT,
    TYPED_FLOATS,
    TYPED_INTEGERS,
    convert,
    number,
    round_float,
    unify,
    wrap,
    wrap_and_warn,
)

Binary = Callable[[Any, Any], Any]
LOWEST, HIGHEST = INTEGER_LIMITS[int]


def ring_operator(native: Binary) -> Binary:
    """For + - and *, where NumPy's floats already round as the language does."""

    def apply(left: Any, right: Any) -> Any:
        kind = type(left)
        if kind is type(right):
            if kind is int:
                result = native(left, right)
                return result if LOWEST <= result <= HIGHEST else wrap_and_warn(result, int)
            if kind in FLOATS:
                return native(left, right)
            if kind in TYPED_INTEGERS:
                return wrap_and_warn(native(int(left), int(right)), kind)
        if kind in (tuple, str) or type(right) is tuple:
            return native(left, right)
        return apply(*unify(left, right))

    return apply


def arithmetic(on_integers: Callable[[int, int], int] | None, on_floats: Binary) -> Binary:
    """`on_integers` is exact, and its result wraps. `on_floats` works in NumPy's float32 or float64."""

    def apply(left: Any, right: Any) -> Any:
        if not on_integers and not (kinds := {type(number(left)), type(number(right))}) & FLOATS:
            left, right = (convert(side, float if kinds & {int, bool} else np.float64) for side in (left, right))
        left, right = unify(left, right)
        kind = type(left)
        if kind not in FLOATS and on_integers:
            return wrap_and_warn(on_integers(int(left), int(right)), kind)
        working: Any = np.float32 if kind is np.float32 or kind in HALVES else np.float64
        return round_float(float(on_floats(working(left), working(right))), kind if kind in FLOATS else float)

    return apply


def integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError("an integer cannot be raised to a negative power; cast it to a float first")
    if abs(base) < 2 or exponent <= 64:
        return int(base**exponent)
    return pow(base, exponent, 1 << 64) + (1 << 64)  # The same low bits, and as surely too large.


def bitwise(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        left, right = number(left), number(right)
        if type(left) is int and type(right) is int:
            return wrap_and_warn(native(left, right), int)
        return native(left, right) if type(left) is type(right) else native(*unify(left, right))

    return apply


def width_of(kind: Any) -> int:
    low, high = INTEGER_LIMITS[kind]
    return (high - low).bit_length()


def shift(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        count, left = int(right), unify(left, type(number(right))(0))[0]
        width = width_of(type(left))
        shifted = native(int(left), count if 0 <= count < width else width)
        return wrap_and_warn(shifted, int) if type(left) is int else wrap(shifted, type(left))  # As in NumPy.

    return apply


def comparison(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if type(left) is int and type(right) is int:
            return native(left, right)
        if not all(type(side) in KIND_OF_ELEMENT or isinstance(side, int | np.ndarray) for side in (left, right)):
            return native(left, right)  # Tuples, dtypes and strings.
        kinds = {type(number(left)), type(number(right))}
        if not kinds & FLOATS:
            return native(int(left), int(right))
        if kinds & TYPED_FLOATS and kinds & {int, float, bool}:
            left, right = unify(left, right)
        return native(convert(left, float), convert(right, float))

    return apply


def unary(native: Callable[[Any], Any], fit: Callable[[int, Any], Any] = wrap_and_warn) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        value = number(value)
        kind = type(value)
        return native(value) if kind in FLOATS else fit(native(int(value)), int if kind is bool else kind)

    return apply


def widest_power(base: Any, exponent: Any) -> Any:
    try:
        return math.pow(base, exponent)  # NumPy would take a power of 0.5 for a square root, which differs at -inf.
    except (ValueError, OverflowError):
        return np.power(np.float64(base), np.float64(exponent))


def contains(item: Any, items: Any) -> bool:
    return bool(item in items) if is_array(items) else any(OPERATORS["Eq"](item, other) for other in items)


# By the name of each one's class in `ast`.
ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "Add": ring_operator(operator.add),
    "Sub": ring_operator(operator.sub),
    "Mult": ring_operator(operator.mul),
    "Div": arithmetic(None, operator.truediv),
    "FloorDiv": arithmetic(operator.floordiv, operator.floordiv),
    "Mod": arithmetic(operator.mod, operator.mod),
    "Pow": arithmetic(integer_power, widest_power),
    "BitAnd": bitwise(operator.and_),
    "BitOr": bitwise(operator.or_),
    "BitXor": bitwise(operator.xor),
    "LShift": shift(operator.lshift),
    "RShift": shift(operator.rshift),
    "Eq": comparison(operator.eq),
    "NotEq": comparison(operator.ne),
    "Lt": comparison(operator.lt),
    "LtE": comparison(operator.le),
    "Gt": comparison(operator.gt),
    "GtE": comparison(operator.ge),
    "UAdd": unary(operator.pos),
    "USub": unary(operator.neg),
    "Invert": unary(operator.invert, wrap),
}
ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "FloorDiv": refusing_zero(np.floor_divide),
    "Mod": refusing_zero(np.mod),
    "Pow": np.power,
    "BitAnd": np.bitwise_and,
    "BitOr": np.bitwise_or,
    "BitXor": np.bitwise_xor,
    "LShift": np.left_shift,
    "RShift": np.right_shift,
    "Eq": np.equal,
    "NotEq": np.not_equal,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "UAdd": np.positive,
    "USub": np.negative,
    "Invert": np.invert,
}
OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: also_on_arrays(ON_NUMBERS[name], ON_ARRAYS[name]) for name in ON_NUMBERS},
    "MatMult": summing_in_float32(np.matmul),
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": contains,
    "NotIn": lambda item, items: not contains(item, items),
    "Not": operator.not_,
}
