"""What one element of a tensor is, in terms of the elements of tensors that are in memory."""

import dataclasses
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

TYPES = {
    torch.bool: "i1",
    torch.uint8: "i8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
Shape = tuple[int, ...]


class Unsupported(Exception):
    """The operator is left to PyTorch."""


@dataclasses.dataclass(frozen=True, eq=False)
class Buffer:
    """A tensor that exists when the program runs."""

    shape: Shape
    strides: Shape
    dtype: torch.dtype
    device: torch.device


class Leaf(NamedTuple):
    """Reads a buffer, with a stride for each axis of the value that it is a part of."""

    buffer: Buffer
    strides: Shape
    offset: int = 0

    @property
    def dtype(self) -> torch.dtype:
        return self.buffer.dtype


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    text: str
    """MLIR, with `{0}` and so on for the operands. If it is empty, this is a copy."""
    dtype: torch.dtype
    operands: tuple["Expression", ...] = ()


Expression = Leaf | Operation


@dataclasses.dataclass(frozen=True)
class Value:
    shape: Shape
    expression: Expression


class Nest(NamedTuple):
    """Writes a value to a buffer. The axes along which the target's stride is 0 are combined."""

    value: Value
    target: Leaf
    combiner: Callable[[Expression, Expression], Expression] | None = None
    start: float = 0
    is_product: bool = False


def parts(expression: Expression, found: dict[Expression, None] | None = None) -> dict[Expression, None]:
    """Each once, operands first."""
    found = {} if found is None else found
    if expression not in found:
        for operand in expression.operands if isinstance(expression, Operation) else ():
            parts(operand, found)
        found[expression] = None
    return found


def leaves(expression: Expression) -> list[Leaf]:
    return [part for part in parts(expression) if isinstance(part, Leaf)]


def with_leaves(expression: Expression, replace: Callable[[Leaf], Leaf]) -> Expression:
    new: dict[Expression, Expression] = {}
    for part in parts(expression):
        if isinstance(part, Leaf):
            new[part] = replace(part)
        else:
            new[part] = Operation(part.text, part.dtype, tuple(new[operand] for operand in part.operands))
    return new[expression]


def computed_in(dtype: torch.dtype) -> torch.dtype:
    """A half is rounded only where it is stored or cast to."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def is_unsigned(dtype: torch.dtype) -> bool:
    return dtype in (torch.bool, torch.uint8)


def constant(number: Any, dtype: torch.dtype) -> Expression:
    if not isinstance(number, int | float):
        raise Unsupported
    if dtype == torch.bool:
        return Operation(f"arith.constant {'true' if number else 'false'}", dtype)
    if not dtype.is_floating_point:
        if not torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max:
            raise Unsupported
        return Operation(f"arith.constant {int(number)} : {TYPES[dtype]}", dtype)
    rounded = torch.tensor(float(number), dtype=torch.float64, device="cpu").to(dtype).item()
    bits = struct.pack(">d" if dtype == torch.float64 else ">f", rounded).hex()
    return cast(Operation(f"arith.constant 0x{bits} : {TYPES[computed_in(dtype)]}", computed_in(dtype)), dtype)


def apply(name: str, *operands: Expression) -> Expression:
    """An operation that gives the type of its last operand."""
    places = ", ".join(f"{{{position}}}" for position in range(len(operands)))
    return Operation(f"{name} {places} : {TYPES[operands[-1].dtype]}", operands[-1].dtype, operands)


def compare(relation: str, x: Expression, y: Expression) -> Expression:
    if x.dtype.is_floating_point:
        name = f"cmpf {'u' if relation == 'ne' else 'o'}{relation}"
    else:
        name = f"cmpi {'' if relation in ('eq', 'ne') else 'u' if is_unsigned(x.dtype) else 's'}{relation}"
    return Operation(f"arith.{name}, {{0}}, {{1}} : {TYPES[x.dtype]}", torch.bool, (x, y))


def cast(x: Expression, dtype: torch.dtype) -> Expression:
    if x.dtype == dtype:
        return x
    if dtype == torch.bool:
        return compare("ne", x, constant(0, x.dtype))
    if TYPES[x.dtype] == TYPES[dtype]:
        return Operation("", dtype, (x,))
    if dtype == torch.uint8 and x.dtype.is_floating_point:
        return cast(cast(x, torch.int64), dtype)
    if computed_in(dtype) != dtype and x.dtype != torch.float32:
        return cast(cast(x, torch.float32), dtype)
    sign, widens = "ui" if is_unsigned(x.dtype) else "si", x.dtype == torch.bool or dtype.itemsize > x.dtype.itemsize
    if x.dtype.is_floating_point:
        name = "fptosi" if not dtype.is_floating_point else "extf" if widens else "truncf"
    else:
        name = f"{sign}tofp" if dtype.is_floating_point else f"ext{sign}" if widens else "trunci"
    return Operation(f"arith.{name} {{0}} : {TYPES[x.dtype]} to {TYPES[dtype]}", dtype, (x,))
