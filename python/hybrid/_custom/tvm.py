"""The `tvm` that an akg function sees. Many names here hide Python's own, which are reached through `builtins`."""

import builtins
import functools
import math
import sys
import textwrap
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from hybrid._custom import expressions as _e
from hybrid._custom.expressions import Code, Expr
from hybrid._custom.tracing import INDENT, Buffer, IrBuilder, Program, Tensor, loop_header, read_shape

te = tir = expr = sys.modules[__name__]
ir_builder = SimpleNamespace(create=IrBuilder)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"hybrid's tvm has no {name!r}; docs/custom.md lists what an akg function may use")


# Tensors


def compute(shape: Any, fcompute: Callable[..., Any], name: str = "compute", tag: str = "", attrs: Any = None) -> Any:
    program, shape = Program.current(), read_shape(shape)
    variables = [program.variable("i") for _ in shape]
    body = fcompute(*variables)
    is_several = isinstance(body, list | tuple)
    tensors = []
    for value in body if is_several else [body]:
        code = _e.settled(_e.code_of(value))
        buffer = program.allocate(shape, code.type, name)
        store = _e.join("{} = {}", "", buffer.element(variables), code)
        program.write(_nest([loop_header(each, 0, size) for each, size in zip(variables, shape, strict=True)], store))
        tensors.append(Tensor(buffer.name, shape, code.type))
    return tuple(tensors) if is_several else tensors[0]


def extern(
    shape: Any,
    inputs: Sequence[Tensor],
    fcompute: Callable[..., Any],
    name: str = "extern",
    dtype: Any = None,
    **_: Any,
) -> Any:
    is_several = isinstance(shape, list | tuple) and builtins.any(isinstance(each, list | tuple) for each in shape)
    shapes = shape if is_several else [shape]
    if dtype is None and len({each.dtype for each in inputs}) != 1:
        raise ValueError("tvm.extern needs a dtype, unless all its inputs have the same one")
    dtypes = dtype if isinstance(dtype, list | tuple) else [dtype or inputs[0].dtype] * len(shapes)
    if len(dtypes) != len(shapes):
        raise ValueError(f"tvm.extern was given {len(shapes)} shapes, but {len(dtypes)} dtypes")
    outputs = [Program.current().allocate(*each, name) for each in zip(shapes, dtypes, strict=True)]
    fcompute([Buffer(each.name, each.shape, each.dtype) for each in inputs], list(outputs))
    tensors = [Tensor(each.name, each.shape, each.dtype) for each in outputs]
    return tensors[0] if len(tensors) == 1 else tensors


def _nest(headers: Sequence[Code], body: Code) -> Code:
    text = "\n".join((*body.setup, body.text))
    for header in reversed(headers):
        text = "\n".join((*header.setup, header.text, textwrap.indent(text, INDENT)))
    return Code(text, "")


# Reductions


class _Axis(Expr):
    def __init__(self, name: str, low: Any, high: Any) -> None:
        super().__init__(Program.current().variable(name).code)
        self.header = loop_header(self, low, high)
        self.var = self


def reduce_axis(dom: tuple[Any, Any], name: str = "k") -> Expr:
    return _Axis(name, *dom)


def _extreme(dtype: str, sign: int) -> Any:
    if _e.is_float(dtype):
        return sign * math.inf
    return sign > 0 if dtype == "bool" else int(np.iinfo(dtype).max if sign > 0 else np.iinfo(dtype).min)


def _reducer(combine: Callable[[Any, Any], Any], identity: Callable[[str], Any]) -> Callable[..., Any]:
    def reduce(expr: Any, axis: Any = None, where: Any = None, init: Any = None, *more: Any) -> Any:
        axes = list(axis) if isinstance(axis, list | tuple) else [axis]
        if not builtins.all(isinstance(each, _Axis) for each in axes):
            if axis is None or isinstance(axis, list | tuple):
                raise TypeError("a reduction needs axis=, made by tvm.reduce_axis")
            return functools.reduce(combine, (each for each in (expr, axis, where, init, *more) if each is not None))
        term = _e.settled(_e.code_of(expr))
        total = Expr(Code(Program.current().fresh("total"), term.type))
        start = _e.cast(_e.code_of(identity(term.type) if init is None else init), term.type)
        step = _e.join("{} = {}", "", total.code, _e.cast(combine(total, Expr(term)).code, term.type))
        guards = [] if where is None else [_e.join("if {}:", "", _e.code_of(where))]
        loops = _nest([each.header for each in axes] + guards, step)
        return Expr(total.code._replace(setup=(*start.setup, f"{total} = {start.text}\n{loops.text}")))

    return reduce


sum = _reducer(lambda a, b: a + b, lambda dtype: 0)
max = _reducer(functools.partial(_e.call, "max"), lambda dtype: _extreme(dtype, -1))
min = _reducer(functools.partial(_e.call, "min"), lambda dtype: _extreme(dtype, 1))

# Scalars


def const(value: Any, dtype: Any = None) -> Expr:
    return Expr(_e.code_of(value)) if dtype is None else Expr(_e.code_of(value)).astype(dtype)


def max_value(dtype: Any) -> Expr:
    name = _e.read_dtype(dtype)
    largest = float.fromhex("0x1.fep127") if name == "bfloat16" else _e.is_float(name) and float(np.finfo(name).max)
    return const(largest or _extreme(name, 1), name)


def min_value(dtype: Any) -> Expr:
    name = _e.read_dtype(dtype)
    return -max_value(name) if _e.is_float(name) else const(_extreme(name, -1), name)


def _connective(word: str) -> Callable[..., Expr]:
    def connect(first: Any, *others: Any) -> Expr:
        codes = (_e.cast(_e.code_of(each), "bool") for each in (first, *others))
        return Expr(functools.reduce(functools.partial(_e.infix, word), codes))

    return connect


all, any = _connective("and"), _connective("or")
if_then_else = Select = _e.choose
div = truncdiv = _e.divide


def floordiv(a: Any, b: Any) -> Any:
    return const(a) // b


def floormod(a: Any, b: Any) -> Any:
    return const(a) % b


def truncmod(a: Any, b: Any) -> Expr:
    rest = abs(a) % abs(b)
    return _e.choose(const(a) < 0, -rest, rest)


indexdiv, indexmod, fmod = floordiv, floormod, truncmod


def _function(name: str, needs_float: bool = True, result: str | None = None) -> Callable[..., Expr]:
    return functools.partial(_e.call, name, needs_float=needs_float, result=result)


exp, exp2, expm1, log, log2, log1p = map(_function, ("exp", "exp2", "expm1", "log", "log2", "log1p"))
sqrt, rsqrt, power, erf, sigmoid = map(_function, ("sqrt", "rsqrt", "power", "erf", "sigmoid"))
sin, cos, tan, tanh, atan, atan2 = map(_function, ("sin", "cos", "tan", "tanh", "atan", "atan2"))
abs, floor, ceil, trunc, round = (_function(name, False) for name in ("abs", "floor", "ceil", "trunc", "round"))
isnan, isinf, isfinite = (_function(name, result="bool") for name in ("isnan", "isinf", "isfinite"))
popcount = _function("popcount", False)
