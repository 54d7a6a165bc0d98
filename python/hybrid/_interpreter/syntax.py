"""Questions about a kernel's syntax tree."""

from __future__ import annotations

import ast

from .machine import Site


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


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def assigned_names(statements: list[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def local_names(function: ast.FunctionDef) -> set[str]:
    return assigned_names(function.body) | {parameter.arg for parameter in parameters_of(function)}
