"""Python's own rules for integers, at the places where the checker folded constants that 64 bits would get wrong."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from .functions import FUNCTIONS
from .values import Saturated, saturate

Function = Callable[..., Any]

ON_INTEGERS: dict[str, Function] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "USub": operator.neg,
    "Invert": operator.invert,
    **dict.fromkeys(("Pow", "power"), operator.pow),
    "ceil_div": lambda left, right: -(-left // right),
    "abs": abs,
    "min": min,
    "max": max,
}
ON_FLOATS_TOO: dict[str, Function] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}


def truncate(value: Any) -> Any:
    if isinstance(value, int):
        return value
    saturated = Saturated(saturate(float(value), int))
    saturated.exact = int(value)
    return saturated


def exact_version(name: str, usual: Function) -> Function:
    """Of the operator or intrinsic of that name."""
    if name in ("UAdd", "int", "floor", "ceil", "trunc", "round"):
        return truncate
    native = ON_INTEGERS.get(name) or ON_FLOATS_TOO.get(name)
    kinds = (int, bool, float) if name in ON_FLOATS_TOO else (int, bool)

    def apply(*operands: Any) -> Any:
        plain = [operand.exact if type(operand) is Saturated else operand for operand in operands]
        return native(*plain) if native and all(type(operand) in kinds for operand in plain) else usual(*operands)

    return apply


def name_of_intrinsic(function: Any) -> str | None:
    name = next((name for name, known in FUNCTIONS.items() if known is function), None)
    return name and name.rpartition(".")[2].removesuffix("imum")
