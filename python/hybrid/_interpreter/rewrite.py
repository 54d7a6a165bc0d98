"""Turns each operator, access and assignment into a call to the Machine, at the same place in the source."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable
from typing import Any

from .machine import Machine, Site
from .syntax import is_debugging, literal_value, parameters_of, site_of

PREFIX = "_hybrid_"


def call(operation: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(PREFIX + operation, ast.Load()), list(arguments), []), at)


def read(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr, at: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), at)


def constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


class Rewriter(ast.NodeTransformer):
    def __init__(self, machine: Machine, outside_value: Callable[[ast.expr], Any]) -> None:
        """`outside_value` gives what a name from outside the function holds, with any dots after it; else None."""
        self.machine = machine
        self.outside_value = outside_value
        self.numbers = itertools.count()
        self.constants: dict[str, Any] = {}  # Globals that the rewritten code needs.

    def temporary(self) -> str:
        return f"{PREFIX}{next(self.numbers)}"

    def typed(self, value: ast.expr, site: Site, at: ast.AST) -> ast.expr:
        return call("typed", at, value, constant(site)) if site in self.machine.typed_sites else value

    def operate(self, operator: ast.AST, at: ast.expr | ast.stmt, *operands: ast.expr) -> ast.Call:
        name, site = type(operator).__name__, site_of("exact", at)
        result = call(name, at, *operands)
        if site in self.machine.typed_sites:
            result.func = call("exact", at, constant(site), result.func, constant(name))
        if site[1:] in self.machine.sums.spans and len(operands) == 2:
            return call("unrounded", at, constant(site[1:]), result.func, *operands)
        return result

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body

    def function(self, node: ast.FunctionDef) -> ast.FunctionDef:
        """Changes the tree in place."""
        entry = []
        for parameter in parameters_of(node):
            parameter.annotation = None
            site = site_of("assignment", parameter)
            if site in self.machine.typed_sites:
                entry.append(assign(parameter.arg, self.typed(read(parameter.arg), site, parameter), parameter))
        node.decorator_list, node.returns = [], None
        self.generic_visit(node.args)
        node.body = entry + self.block(node.body)
        return node

    # Expressions

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self.operate(node.op, node, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if literal_value(node) is not None:
            return node
        return self.operate(node.op, node, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        links: list[ast.expr] = []
        left = self.visit(node.left)
        for count, (relation, operand) in enumerate(zip(node.ops, node.comparators, strict=True), 1):
            right, name = self.visit(operand), self.temporary()
            if count < len(node.ops):
                right = ast.NamedExpr(ast.Name(name, ast.Store()), right)
            links.append(self.operate(relation, node, left, right))
            left = read(name)
        return links[0] if len(links) == 1 else ast.copy_location(ast.BoolOp(ast.And(), links), node)

    def visit_IfExp(self, node: ast.IfExp | ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        return self.typed(node, site_of("choice", node), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self.visit_IfExp(node)

    def visit_List(self, node: ast.List) -> ast.AST:
        return self.generic_visit(ast.copy_location(ast.Tuple(node.elts, node.ctx), node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (value := self.outside_value(node)) is not None:
            name = self.temporary()
            self.constants[name] = value
            return ast.copy_location(read(name), node)
        if node.attr == "shape":
            return self.generic_visit(node)
        return call("attribute", node, self.visit(node.value), constant(node.attr))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        is_intrinsic = self.machine.is_intrinsic(self.outside_value(node.func))
        self.generic_visit(node)
        if not is_intrinsic or site_of("exact", node) in self.machine.typed_sites:
            node.args = [constant(site_of("result", node)), node.func, *node.args]
            node.func = read(PREFIX + "call")
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        loaded = call("load", node, self.visit(node.value), self.whole_index(node.slice))
        return self.typed(loaded, site_of("choice", node), node)

    def whole_index(self, node: ast.expr) -> ast.expr:
        """A list is one index, an array of positions."""
        return ast.Tuple([self.index(node)], ast.Load()) if isinstance(node, ast.List) else self.index(node)

    def index(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Tuple | ast.List):
            return ast.Tuple([self.index(part) for part in node.elts], ast.Load())
        if isinstance(node, ast.Slice):
            parts = (node.lower, node.upper, node.step)
            return call("slice", node, *(self.visit(part) if part else constant(None) for part in parts))
        return call("from_end", node, node) if (literal_value(node) or 0) < 0 else self.visit(node)

    # Statements

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return node if is_debugging(node) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        """Unlike Python's own, it survives `python -O`."""
        failure = ast.Expr(call("fail", node, *([node.msg] if node.msg else [])))
        return ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), self.visit(node.test)), [failure], []), node)

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        made = node.exc if isinstance(node.exc, ast.Call) else ast.Call(node.exc or constant(None), [], [])
        name = ast.unparse(made.func).rpartition(".")[2]
        return ast.copy_location(ast.Expr(call("throw", node, constant(name), *made.args)), node)

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        return self.block(node.body)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        if node.value is None:
            return [ast.copy_location(ast.Pass(), node)]
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        if len(node.targets) == 1:
            return self.stored(node.targets[0], self.visit(node.value), node)
        name = self.temporary()
        first = assign(name, self.visit(node.value), node)
        return [first, *(statement for target in node.targets for statement in self.stored(target, read(name), node))]

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        if isinstance(node.target, ast.Name):
            value = self.operate(node.op, node, read(node.target.id), self.visit(node.value))
            return self.stored(node.target, call("update", node, read(node.target.id), value), node)
        return self.updated(node.target, node.op, node.value, node)

    def updated(self, target: Any, operator: ast.operator, operand: ast.expr, at: ast.stmt) -> list[ast.stmt]:
        tensor, index = self.temporary(), self.temporary()
        old = call("load", target, read(tensor), read(index))
        new = self.operate(operator, at, old, self.visit(operand))
        return [
            assign(tensor, self.visit(target.value), at),
            assign(index, self.whole_index(target.slice), at),
            ast.copy_location(ast.Expr(call("store", target, new, read(tensor), read(index))), at),
        ]

    def stored(self, target: Any, value: ast.expr, at: ast.stmt) -> list[ast.stmt]:
        if isinstance(target, ast.Name):
            return [assign(target.id, self.typed(value, site_of("assignment", target), at), at)]
        if isinstance(target, ast.Subscript):
            store = call("store", target, value, self.visit(target.value), self.whole_index(target.slice))
            return [ast.copy_location(ast.Expr(store), at)]
        if isinstance(target, ast.Starred):
            return self.stored(target.value, call("tuple", at, value), at)
        if not isinstance(target, ast.Tuple | ast.List):  # In an arm that the checker dropped.
            return [ast.copy_location(ast.Pass(), at)]
        pattern = ast.Tuple([], ast.Store())
        statements: list[ast.stmt] = [ast.copy_location(ast.Assign([pattern], call("elements", at, value)), at)]
        for part in target.elts:
            name = ast.Name(self.temporary(), ast.Store())
            pattern.elts.append(ast.Starred(name, ast.Store()) if isinstance(part, ast.Starred) else name)
            statements += self.stored(part, read(name.id), at)
        return statements

    def visit_For(self, node: ast.For) -> ast.stmt:
        function = self.outside_value(node.iter.func) if isinstance(node.iter, ast.Call) else None
        span = node.lineno, node.col_offset
        target, node.target = node.target, ast.Name(item := self.temporary(), ast.Store())
        self.generic_visit(node)
        node.body[:0] = self.stored(target, read(item), node)
        if function not in (self.machine.loop, self.machine.grid):
            node.iter = call("iterate", node.iter, node.iter)
        if span in self.machine.sums.spans:
            node.iter = call("summing", node.iter, constant(span), node.iter)
        return node
