"""Looking through decorators, where that cannot change a function's result."""

import ast
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from hybrid._source import closure_of, source_of

_MAX_WRAPPERS = 100


def _definition(function: FunctionType) -> ast.FunctionDef | None:
    try:
        text = source_of(function).text
        module = ast.parse(f"if True:\n{text}" if text[:1].isspace() else text)
    except (TypeError, ValueError, SyntaxError):
        return None
    return next((node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)), None)


def _always_run(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that are under no loop or condition."""
    for statement in body:
        yield statement
        if isinstance(statement, ast.With) or (isinstance(statement, ast.Try) and not statement.handlers):
            yield from _always_run(statement.body)


def _forwarding_calls(wrapper: FunctionType, parameters: ast.arguments) -> set[str]:
    passed = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
    passed += [f"*{parameters.vararg.arg}"] if parameters.vararg else []
    passed += [f"**{parameters.kwarg.arg}"] if parameters.kwarg else []
    wrapped = vars(wrapper)["__wrapped__"]
    return {f"{name}({', '.join(passed)})" for name, value in closure_of(wrapper).items() if value is wrapped}


def _forwards(wrapper: FunctionType) -> bool:
    """Whether it only passes its arguments on and the result back, as one that logs or times does."""
    definition = _definition(wrapper)
    if definition is None or wrapper.__defaults__ or wrapper.__kwdefaults__:
        return False
    calls = _forwarding_calls(wrapper, definition.args)
    nodes = list(ast.walk(definition))
    returns = [node for node in nodes if isinstance(node, ast.Return)]
    carriers = [
        statement
        for statement in _always_run(definition.body)
        if isinstance(statement, ast.Return | ast.Assign) and statement.value and ast.unparse(statement.value) in calls
    ]
    if len(returns) != 1 or len(carriers) != 1 or returns[0] not in _always_run(definition.body):
        return False
    stored = [
        ast.unparse(node).partition("[")[0]
        for node in nodes
        if isinstance(node, ast.Name | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    ]
    if any(isinstance(node, ast.arg) and node.arg in stored for node in nodes):
        return False
    if isinstance(carriers[0], ast.Return):
        return True
    result = ast.unparse(carriers[0].targets[0])
    return stored.count(result) == 1 and ast.unparse(returns[0]) == f"return {result}"


def unwrap(value: Any) -> Any:
    """The function to compile in place of a decorated one.

    A wrapper that is an object, as `staticmethod`, `functools.cache` and `numba.njit` make, is trusted to keep the
    meaning. One written in Python is dropped only if it forwards the call. Any other is itself what gets compiled.
    """
    for _ in range(_MAX_WRAPPERS):
        is_wrapper = hasattr(value, "__wrapped__") and not isinstance(value, MethodType)
        if not is_wrapper or (isinstance(value, FunctionType) and not _forwards(value)):
            break
        value = value.__wrapped__
    return value
