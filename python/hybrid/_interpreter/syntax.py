"""Questions about a kernel's syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from .machine import Site

REDUCTIONS: dict[type[ast.operator], str] = {ast.Add: "sum", ast.Sub: "sum", ast.Mult: "product"}


def site_of(what: str, node: ast.expr | ast.arg) -> Site:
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


def as_update(node: ast.AST) -> tuple[ast.expr, ast.operator, ast.expr] | None:
    """The target, operator and operand of `x += e`, `x = x + e` or `x = e + x`; likewise for - and *."""
    if isinstance(node, ast.AugAssign) and type(node.op) in REDUCTIONS:
        return node.target, node.op, node.value
    if not (isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.value, ast.BinOp)):
        return None
    target, value = node.targets[0], node.value
    if type(value.op) not in REDUCTIONS:
        return None

    def is_target(side: ast.expr) -> bool:
        return type(side) is type(target) and ast.unparse(side) == ast.unparse(target)

    if is_target(value.left):
        return target, value.op, value.right
    return (target, value.op, value.left) if is_target(value.right) and not isinstance(value.op, ast.Sub) else None


def scalar_accumulators(loop: ast.For, is_serial: Callable[[ast.For], bool]) -> list[ast.Name]:
    """The targets of this loop's updates to scalars that it touches in no other way."""

    def uses(node: ast.AST, in_order: bool) -> Iterator[tuple[ast.Name, str]]:
        update = as_update(node)
        if update and isinstance(update[0], ast.Name) and not in_order:
            yield update[0], REDUCTIONS[type(update[1])]
            yield from uses(update[2], in_order)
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
