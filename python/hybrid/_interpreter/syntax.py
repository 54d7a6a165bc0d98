"""Questions about a kernel's syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .machine import Site

REDUCTIONS: dict[type[ast.operator], str] = {ast.Add: "sum", ast.Sub: "sum", ast.Mult: "product"}


def site_of(what: str, node: ast.expr | ast.stmt | ast.arg) -> Site:
    return what, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def literal_value(node: ast.expr) -> int | float | None:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return node.value  # type: ignore[return-value]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        value = literal_value(node.operand)
        return -value if value is not None and isinstance(node.op, ast.USub) else value
    return None


def is_debugging(node: ast.AST) -> bool:
    """A statement that compiled code skips, and that runs here as plain Python."""
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return False
    name = ast.unparse(node.value.func)
    return name in ("print", "breakpoint") or name.endswith(".set_trace")


class Update(NamedTuple):
    target: ast.expr
    way: str  # A value of REDUCTIONS.
    operands: list[ast.expr]
    old: ast.expr  # Where the target is read.


def as_update(node: ast.AST) -> Update | None:
    """`x += e`, `x = x - e`, `x = e * x`, or a chain of one kind, such as `x = a + x - b`."""
    if isinstance(node, ast.AugAssign) and type(node.op) in REDUCTIONS:
        return Update(node.target, REDUCTIONS[type(node.op)], [node.value], node.target)
    if not (isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.value, ast.BinOp)):
        return None
    target, way = node.targets[0], REDUCTIONS.get(type(node.value.op))

    def follow(part: ast.expr, operands: list[ast.expr]) -> Update | None:
        if not isinstance(part, ast.BinOp) or REDUCTIONS.get(type(part.op)) != way:
            is_target = type(part) is type(target) and ast.unparse(part) == ast.unparse(target)
            return Update(target, way, operands, part) if way and is_target else None
        on_left = follow(part.left, [*operands, part.right])
        return on_left or (None if isinstance(part.op, ast.Sub) else follow(part.right, [*operands, part.left]))

    return follow(node.value, []) if way else None


def scalar_accumulators(loop: ast.For, is_serial: Callable[[ast.For], bool]) -> list[ast.Name]:
    """The targets of this loop's updates to scalars that it touches in no other way."""

    def uses(node: ast.AST, in_order: bool) -> Iterator[tuple[ast.Name, str]]:
        update = as_update(node)
        if update and isinstance(update.target, ast.Name) and not in_order:
            yield update.target, update.way
            for operand in update.operands:
                yield from uses(operand, in_order)
        elif isinstance(node, ast.Name):
            yield node, "other"
        elif not is_debugging(node):
            for child in ast.iter_child_nodes(node):
                yield from uses(child, in_order or (isinstance(node, ast.For) and is_serial(node)))

    found = list(uses(loop, False))
    ways: dict[str, set[str]] = {}
    for name, way in found:
        ways.setdefault(name.id, set()).add(way)
    return [name for name, way in found if way != "other" and len(ways[name.id]) == 1]


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def assigned_names(statements: list[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def local_names(function: ast.FunctionDef) -> set[str]:
    return assigned_names(function.body) | {parameter.arg for parameter in parameters_of(function)}
