"""Evaluates the compiler's formulas for a kernel's result sizes, on integers or on a framework's symbols."""

import json
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

Result = tuple[tuple[Any, ...], str, int, int]
"""Shape, dtype, the parameter that is returned or -1, and the first result that is the same tensor."""


class NoFormula(Exception):
    """The sizes follow only from real numbers."""


def _extreme(name: str, plain: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """PyTorch's forms of min and max do not fix which of two symbols is the larger."""

    def choose(a: Any, b: Any) -> Any:
        is_torch = any(type(value).__module__ == "torch" for value in (a, b))
        return getattr(sys.modules["torch"], name)(a, b) if is_torch else plain(a, b)

    return choose


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.floordivsi": operator.floordiv,
    "arith.minsi": _extreme("sym_min", min),
    "arith.maxsi": _extreme("sym_max", max),
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.select": lambda condition, a, b: a if condition else b,
    "arith.index_cast": lambda value: value,
    "arith.index_castui": lambda value: value * 1,
    **{f"arith.cmpi{n}": getattr(operator, name) for n, name in enumerate(("eq", "ne", "lt", "le", "gt", "ge"))},
}


def _evaluate(formula: Any, args: Sequence[Any]) -> Any:
    match formula:
        case int():
            return formula
        case ["size", parameter, axis]:
            return args[parameter].shape[axis]
        case ["number", parameter] if not isinstance(args[parameter], float) and hasattr(args[parameter], "__index__"):
            return args[parameter] if type(args[parameter]).__module__ != "numpy" else int(args[parameter])
        case [name, *operands] if name in _OPERATIONS:
            return _OPERATIONS[name](*(_evaluate(operand, args) for operand in operands))
    raise NoFormula


class Formulas:
    """Reads what `_native.Function.formulas` gives."""

    def __init__(self, text: str) -> None:
        self._results, self.written, self.is_tuple, self.fixed, cuts = json.loads(text)
        self.cuts: dict[int, int] = dict(cuts)
        """From each result of which only a corner counts, to the hidden one that has its shape."""

    def results(self, args: Sequence[Any]) -> list[Result]:
        return [(self._shape(sizes, args), dtype, argument, first) for sizes, dtype, argument, first in self._results]

    def results_of_any_size(self, size: int) -> list[Result]:
        """With `size` for each one that is no constant."""
        return [
            (tuple(n if isinstance(n, int) else size for n in sizes), dtype, argument, first)
            for sizes, dtype, argument, first in self._results
        ]

    @staticmethod
    def _shape(sizes: list[Any], args: Sequence[Any]) -> tuple[Any, ...]:
        try:
            shape = tuple(_evaluate(size, args) for size in sizes)
        except ZeroDivisionError:
            raise NoFormula from None
        # Compiled code has the message for such a size.
        if any(isinstance(size, int) and not 0 <= size < 2**40 for size in shape):
            raise NoFormula
        return shape
