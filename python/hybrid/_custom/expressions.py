"""TVM's scalar expressions, each held as its text in the kernel language."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hybrid._dtypes import FLOATS, dtype_name, item_bytes

# Weak types, as in the language, and what TVM calls them.
_WEAK = {"int": "int32", "float": "float32"}

# How tightly each form binds, as in Python.
_BINDING = {"or": 1, "and": 2, "<": 4, "<=": 4, ">": 4, ">=": 4, "==": 4, "!=": 4, "|": 5, "^": 6, "&": 7}
_BINDING |= {"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "//": 10, "%": 10}
_COMPARISON, _ATOM = 4, 20


class Code(NamedTuple):
    text: str
    type: str
    binding: int = _ATOM
    setup: tuple[str, ...] = ()
    """Statements that must run first: the loops of a reduction."""


def read_dtype(dtype: Any) -> str:
    name = dtype_name(_WEAK.get(dtype, dtype) if isinstance(dtype, str) else dtype)
    if name is None:
        raise TypeError(f"{dtype!r} is not a dtype")
    return name


def is_float(kind: str) -> bool:
    return kind == "float" or kind in FLOATS


def code_of(value: Any) -> Code:
    if isinstance(value, Expr):
        return value.code
    if isinstance(value, np.generic):
        return cast(code_of(value.item()), read_dtype(value.dtype))
    if isinstance(value, bool):
        return Code(str(value), "bool")
    if isinstance(value, int):
        return Code(f"{value:d}" if value >= 0 else f"({value:d})", "int")
    if isinstance(value, float):
        return Code(f"({value!r})" if math.isfinite(value) else f"float('{value}')", "float")
    advice = "; index it to get an element" if hasattr(value, "shape") else ""
    raise TypeError(f"a tvm expression cannot hold a {type(value).__name__}{advice}")


def join(text: str, kind: str, *parts: Code, binding: int = _ATOM) -> Code:
    """`text` with the parts in its braces. A reduction that several of them use runs once."""
    setup = tuple(dict.fromkeys(statement for part in parts for statement in part.setup))
    return Code(text.format(*(part.text for part in parts)), kind, binding, setup)


def cast(code: Code, dtype: str) -> Code:
    return code if code.type == dtype else join(f"{dtype}({{}})", dtype, code)


def settled(code: Code) -> Code:
    """With the dtype that TVM gives a Python number."""
    return cast(code, _WEAK.get(code.type, code.type))


def _common_type(a: str, b: str) -> str:
    if {a, b} == {"float16", "bfloat16"}:
        return "float32"
    a, b = sorted(
        (a, b), key=lambda kind: (is_float(kind), kind != "bool", kind not in _WEAK and item_bytes(kind), kind)
    )
    return "float32" if b == "float" and a not in (*_WEAK, "bool") else b


def unify(*values: Any) -> list[Code]:
    """The values in one type. Where TVM converts silently, the language wants a cast."""
    codes = [code_of(value) for value in values]
    kind = codes[0].type
    for code in codes:
        kind = _common_type(kind, code.type)
    return [join(f"{kind}({{}})", kind, code) if code.type != kind else code for code in codes]


def _within(code: Code, binding: int) -> Code:
    return code if code.binding >= binding else join("({})", code.type, code)


def infix(symbol: str, a: Code, b: Code) -> Code:
    binding = _BINDING[symbol]
    kind = "bool" if binding <= _COMPARISON else "int" if a.type == "bool" and symbol not in "&|^" else a.type
    left = _within(a, binding + (binding == _COMPARISON))
    return join(f"{{}} {symbol} {{}}", kind, left, _within(b, binding + 1), binding=binding)


def choose(condition: Any, then: Any, otherwise: Any) -> "Expr":
    a, b = unify(then, otherwise)
    return Expr(join("({} if {} else {})", a.type, a, code_of(condition), b))


def divide(a: Any, b: Any) -> "Expr":
    """Integers are divided as in C."""
    x, y = unify(a, b)
    if is_float(x.type):
        return Expr(infix("/", x, y))
    top, bottom = Expr(x), Expr(y)
    return choose((top < 0) == (bottom < 0), top // bottom, Expr(join("ceil_div({}, {})", x.type, x, y)))


def _binary(symbol: str, is_reflected: bool = False) -> Callable[["Expr", Any], "Expr"]:
    def apply(self: "Expr", other: Any) -> "Expr":
        return Expr(infix(symbol, *(unify(other, self) if is_reflected else unify(self, other))))

    return apply


def _both(symbol: str) -> tuple[Callable[["Expr", Any], "Expr"], Callable[["Expr", Any], "Expr"]]:
    return _binary(symbol), _binary(symbol, is_reflected=True)


class Expr:
    """What a user's function computes with."""

    __array_ufunc__ = None  # A NumPy scalar on the left leaves the operation to this class.

    def __init__(self, code: Code) -> None:
        self.code = code

    @property
    def dtype(self) -> str:
        return _WEAK.get(self.code.type, self.code.type)

    def astype(self, dtype: Any) -> "Expr":
        return Expr(cast(self.code, read_dtype(dtype)))

    __add__, __radd__ = _both("+")
    __sub__, __rsub__ = _both("-")
    __mul__, __rmul__ = _both("*")
    __floordiv__, __rfloordiv__ = _both("//")
    __mod__, __rmod__ = _both("%")
    __and__, __rand__ = _both("&")
    __or__, __ror__ = _both("|")
    __xor__, __rxor__ = _both("^")
    __lshift__, __rlshift__ = _both("<<")
    __rshift__, __rrshift__ = _both(">>")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    equal = _binary("==")
    __hash__ = object.__hash__

    def __truediv__(self, other: Any) -> "Expr":
        return divide(self, other)

    def __rtruediv__(self, other: Any) -> "Expr":
        return divide(other, self)

    def __pow__(self, other: Any) -> "Expr":
        return call("power", self, other)

    def __neg__(self) -> "Expr":
        return Expr(join("(-{})", self.code.type, _within(self.code, _ATOM)))

    def __invert__(self) -> "Expr":
        return Expr(join("(not {})" if self.dtype == "bool" else "(~{})", self.code.type, _within(self.code, _ATOM)))

    def __abs__(self) -> "Expr":
        return call("abs", self)

    def __bool__(self) -> bool:
        raise TypeError("a tvm expression has no value yet; use tvm.if_then_else, tvm.all, tvm.any or ib.if_scope")

    def __repr__(self) -> str:
        return self.code.text


def call(name: str, *values: Any, needs_float: bool = False, result: str | None = None) -> Expr:
    codes = unify(*values)
    if needs_float and not is_float(codes[0].type):
        codes = [cast(code, "float32") for code in codes]
    return Expr(join(f"{name}({', '.join(['{}'] * len(codes))})", result or codes[0].type, *codes))
