"""ATen's elementwise operators. A rule takes operands that have been brought to one dtype."""

import functools
from collections.abc import Callable

import torch

from hybrid._torch_backend.expressions import Expression, Unsupported, apply, compare, constant, is_unsigned

Rule = Callable[..., Expression]


def _by_dtype(floats: str = "", signed: str = "", unsigned: str = "", bools: str = "") -> Rule:
    def rule(*operands: Expression) -> Expression:
        dtype = operands[0].dtype
        integers = unsigned or signed if is_unsigned(dtype) else signed
        name = floats if dtype.is_floating_point else bools if dtype == torch.bool else integers
        if not name:
            raise Unsupported
        return apply(name, *operands)

    return rule


add = _by_dtype("arith.addf", "arith.addi", bools="arith.ori")
subtract = _by_dtype("arith.subf", "arith.subi")
multiply = _by_dtype("arith.mulf", "arith.muli", bools="arith.andi")
divide = _by_dtype("arith.divf")
maximum = _by_dtype("arith.maximumf", "arith.maxsi", "arith.maxui", "arith.ori")
minimum = _by_dtype("arith.minimumf", "arith.minsi", "arith.minui", "arith.andi")
_exclusive_or = _by_dtype(signed="arith.xori", bools="arith.xori")


def _scaled(rule: Rule) -> Rule:
    return lambda x, y, alpha=1: rule(x, y if alpha == 1 else multiply(y, constant(alpha, y.dtype)))


def _negate(x: Expression) -> Expression:
    return apply("arith.negf", x) if x.dtype.is_floating_point else subtract(constant(0, x.dtype), x)


def _reciprocal(x: Expression) -> Expression:
    return divide(constant(1, x.dtype), x)


def _divide(x: Expression, y: Expression, rounding_mode: str | None = None) -> Expression:
    if rounding_mode:
        raise Unsupported
    return divide(x, y)


def _invert(x: Expression) -> Expression:
    return _exclusive_or(x, constant(255 if is_unsigned(x.dtype) else -1, x.dtype))


def _sign(x: Expression) -> Expression:
    zero = constant(0, x.dtype)
    positive = apply("arith.select", compare("gt", x, zero), constant(1, x.dtype), zero)
    return (
        positive
        if is_unsigned(x.dtype)
        else apply("arith.select", compare("lt", x, zero), constant(-1, x.dtype), positive)
    )


_MATHS = "acos acosh asin asinh atan atan2 atanh ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 rsqrt"

# By the name of the ATen operator, whatever its overload. These compute in the dtype of their result.
ARITHMETIC: dict[str, Rule] = {
    **{name: _by_dtype(f"math.{name}") for name in f"{_MATHS} sin sinh sqrt tan tanh trunc".split()},
    "abs": lambda x: x if is_unsigned(x.dtype) else _by_dtype("math.absf", "math.absi")(x),
    "add": _scaled(add),
    "bitwise_and": _by_dtype(signed="arith.andi", bools="arith.andi"),
    "bitwise_not": _invert,
    "bitwise_or": _by_dtype(signed="arith.ori", bools="arith.ori"),
    "bitwise_xor": _exclusive_or,
    "div": _divide,
    "logical_and": multiply,
    "logical_not": _invert,
    "logical_or": add,
    "logical_xor": _exclusive_or,
    "maximum": maximum,
    "minimum": minimum,
    "mul": multiply,
    "neg": _negate,
    "pow": _by_dtype("math.powf"),
    "reciprocal": _reciprocal,
    "relu": lambda x: maximum(x, constant(0, x.dtype)),
    "round": _by_dtype("math.roundeven"),
    "sgn": _sign,
    "sigmoid": lambda x: _reciprocal(add(constant(1, x.dtype), apply("math.exp", _negate(x)))),
    "sign": _sign,
    "sub": _scaled(subtract),
}

# These compute in the common dtype of their operands.
COMPARISONS: dict[str, Rule] = {
    **{name: functools.partial(compare, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "isnan": lambda x: compare("ne", x, x),
}
