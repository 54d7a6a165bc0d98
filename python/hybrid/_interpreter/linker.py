"""Finds what outside names mean, and makes a runnable function of each kernel and helper."""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
import math
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import lang
from .._kernel import Kernel
from .._outside import hides_intrinsic, intrinsic_name, library_name, record
from .._source import Source, loaded_names, source_of
from .._wrappers import unwrap
from .arrays import Libraries, Native, from_numpy
from .functions import FUNCTIONS, OTHER_NAMES
from .machine import Machine, Site
from .rewrite import PREFIX, Rewriter
from .syntax import assigned_names, local_names
from .values import KIND_OF_ELEMENT, Dtype, dtype_of, number

Scope = Callable[[str], Any]  # Raises KeyError for a name that it does not bind.
LIBRARIES = ("builtins", "math", "cmath", "numba", "numpy", "ml_dtypes", "hybrid", "mindspore")
PURE_BUILTINS: dict[str, Any] = {f.__name__: f for f in (abs, min, max, len, round, pow, int, float)}
LIBRARY_CONSTANTS = {name: getattr(math, name) for name in ("pi", "e", "tau", "inf", "nan")}


@dataclass
class Library:
    """A module such as `math`, whose attributes are the intrinsics."""

    name: str


@dataclass
class Helper:
    tree: ast.FunctionDef
    source: Source
    scope: Scope
    original: Any = None  # The Python function, if there is one.
    runnable: Any = None


def is_library(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in LIBRARIES


def parse(source: Source) -> list[ast.stmt]:
    """With the lines and columns of the file, though the text may be an indented part of it."""
    text = source.text.removeprefix("\ufeff")
    try:
        return ast.increment_lineno(ast.parse(text, source.file), source.first_line - 1).body
    except IndentationError:
        wrapper = ast.increment_lineno(ast.parse("if True:\n" + text, source.file), source.first_line - 2).body[0]
        assert isinstance(wrapper, ast.If)
        return wrapper.body


def statements_of(body: list[Any]) -> Iterator[ast.stmt]:
    """Those of one scope, in order, the ones under `if`, `try` and the like included."""
    for statement in body:
        yield statement
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for block in ("body", "orelse", "finalbody"):
                yield from statements_of(getattr(statement, block, []))


def name_of_ufunc(function: Any) -> str:
    return next(name for name, known in FUNCTIONS.items() if known is function)


def no_names(name: str) -> Any:
    raise KeyError(name)


class Linker:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.libraries = Libraries()
        self.helpers: dict[int, Helper] = {}
        self.named_tuples: dict[int, tuple[Any, Any]] = {}  # Each plain tuple that stands for one, and the original.
        self.sources: dict[types.CodeType, Source] = {}
        machine.operations.update(attribute=self.attribute, call=self.call)

    # Outside values

    def intrinsic(self, name: str) -> Any:
        return self.machine.intrinsics[OTHER_NAMES.get(name, name)]

    def has_intrinsic(self, name: str) -> bool:
        return OTHER_NAMES.get(name, name) in self.machine.intrinsics

    def meaning(self, value: Any) -> Any:
        """What a value from the host program is inside a kernel."""
        if isinstance(value, tuple | list):
            items = tuple(map(self.meaning, value))
            if hasattr(value, "_fields"):
                self.named_tuples[id(items)] = items, value
            return items
        if type(value) in KIND_OF_ELEMENT or isinstance(value, int):
            return number(value)
        if isinstance(value, np.ndarray):
            return np.asarray(value)
        if value is record:
            return self.record
        if isinstance(value, float):
            return float(value)
        if isinstance(value, lang.Dtype):
            return dtype_of(value.__name__)
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            return dtype_of(value)
        library, _, name = (intrinsic_name(value) or "").partition(".")
        return self.library_member(library, name) if name else value

    def record(self, names: tuple[str, ...], *items: Any) -> Any:
        self.named_tuples[id(items)] = items, types.SimpleNamespace(**dict(zip(names, items, strict=True)))
        return items

    def library_member(self, library: str, name: str) -> Any:
        if name in LIBRARY_CONSTANTS:
            return LIBRARY_CONSTANTS[name]
        is_plain = library not in ("cmath", "random") and self.has_intrinsic(name)
        if self.has_intrinsic(f"{library}.{name}") or is_plain:
            return self.intrinsic(f"{library}.{name}" if self.has_intrinsic(f"{library}.{name}") else name)
        if library != "random" and name in ("lang", "ops", "random"):
            return Library(name)
        return self.libraries.find(library, name)

    def member(self, owner: Any, name: str) -> Any:
        if library := owner.name if isinstance(owner, Library) else library_name(owner):
            return self.library_member(library, name)
        if isinstance(owner, Dtype):
            return owner if name == "type" else getattr(np.dtype(owner.kind), name)
        if isinstance(owner, Native) or self.machine.is_intrinsic(owner):
            function = owner.function if isinstance(owner, Native) else getattr(np, name_of_ufunc(owner))
            return Native(getattr(function, name))
        if type(owner) in (bool, int, float, complex) and not hasattr(owner, name):
            owner = np.asarray(owner)[()]
        found = getattr(owner, name)
        if not isinstance(owner, np.ndarray | np.generic | complex | float | int):
            return found
        return owner.reshape(-1) if name == "flat" else Native(found) if callable(found) else from_numpy(found)  # type: ignore[union-attr]

    def attribute(self, owner: Any, name: str) -> Any:
        _, owner = self.named_tuples.get(id(owner), (None, owner))
        return self.meaning(self.member(owner, name))

    def function_scope(self, function: Any) -> Scope:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        dotted = loaded_names(function)

        def find(name: str) -> Any:
            try:
                value = cells[name].cell_contents if name in cells else function.__globals__[name]
            except ValueError:
                raise KeyError(name) from None
            if name in lang.__all__ and not hides_intrinsic(value, dotted.get(name, False)):
                raise KeyError(name)
            return value

        return find

    def text_scope(self, body: list[ast.stmt], source: Source, outer: Scope) -> Scope:
        """The constants, imports and functions among these statements. No other host code runs."""
        statements = list(statements_of(body))

        @functools.cache
        def find(name: str, end: int = len(statements)) -> Any:
            for place in reversed(range(end)):
                statement = statements[place]
                if isinstance(statement, ast.FunctionDef) and statement.name == name:
                    return self.text_helper(statement, source, find)
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    for alias in statement.names:
                        if (alias.asname or alias.name.partition(".")[0]) == name:
                            return self.imported(statement, alias.name)
                elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and statement in body:
                    if statement.value and name in assigned_names([statement]):
                        return self.evaluate(statement, name, functools.partial(find, end=place))
            return outer(name)

        return find

    def imported(self, statement: ast.Import | ast.ImportFrom, name: str) -> Any:
        if isinstance(statement, ast.ImportFrom):
            return (
                self.library_member((statement.module or "").partition(".")[0], name)
                if is_library(statement.module)
                else no_names(name)
            )
        if name == "pdb":
            return importlib.import_module(name)
        return Library(name.partition(".")[0]) if is_library(name) else no_names(name)

    def evaluate(self, statement: ast.stmt, name: str, scope: Scope) -> Any:
        """Runs one assignment under Python's own rules, where only constants and maths functions have names."""
        maths = {key: value for key, value in vars(math).items() if not key.startswith("_")}
        library = types.SimpleNamespace(**self.machine.intrinsics | maths)
        names = {
            key: library if isinstance(value, Library) else value
            for key, value in self.names_for([statement], scope, PURE_BUILTINS).items()
        }
        if isinstance(statement, ast.AnnAssign) and statement.value:
            statement = ast.copy_location(ast.Assign([statement.target], statement.value), statement)
        try:
            exec(compile(ast.Module([statement], []), "<constant>", "exec"), {"__builtins__": {}}, names)
        except Exception:  # Host code, which the checker has shown that the kernel does not need.
            raise KeyError(name) from None
        return names[name]

    # Functions

    def helper(self, value: Any) -> Helper:
        if isinstance(value, Helper):
            return value
        if id(value) not in self.helpers:
            original: Any = value._function if isinstance(value, Kernel) else unwrap(value)
            source = value._source if isinstance(value, Kernel) else source_of(original)
            body = parse(source)
            if original is None:
                self.helpers[id(value)] = self.find_function(value.__name__, body, source, no_names)
            else:
                tree = next(node for node in body if isinstance(node, ast.FunctionDef))
                self.helpers[id(value)] = Helper(tree, source, self.function_scope(original), original)
        return self.helpers[id(value)]

    def text_helper(self, tree: ast.FunctionDef, source: Source, scope: Scope) -> Helper:
        return self.helpers.setdefault(id(tree), Helper(tree, source, scope))

    def find_function(self, name: str, body: list[ast.stmt], source: Source, outer: Scope) -> Helper:
        scope = self.text_scope(body, source, outer)
        inner = [node for node in statements_of(body) if isinstance(node, ast.FunctionDef | ast.ClassDef)][::-1]
        for node in inner:
            if isinstance(node, ast.FunctionDef) and node.name == name:
                return self.text_helper(node, source, scope)
        for node in inner:
            if any(isinstance(nested, ast.FunctionDef) and nested.name == name for nested in ast.walk(node)):
                return self.find_function(name, node.body, source, scope)
        raise KeyError(name)

    def names_for(self, parts: list[Any], scope: Scope, preferred: dict[str, Any]) -> dict[str, Any]:
        used = {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
        names = {}
        for name in used:
            try:
                names[name] = scope(name)
            except KeyError:
                if name in preferred:
                    names[name] = preferred[name]
                elif self.has_intrinsic(name):
                    names[name] = self.intrinsic(name)
                elif name in ("math", "cmath", "np", "numpy"):
                    names[name] = Library("numpy" if name == "np" else name)
        return names

    def runnable(self, helper: Helper) -> Any:
        if helper.runnable:
            return helper.runnable
        tree, original = helper.tree, helper.original
        if original:
            tree.args.defaults, tree.args.kw_defaults = [], [None] * len(tree.args.kwonlyargs)
        hidden = local_names(tree)
        found = self.names_for([*tree.body, tree.args], helper.scope, {})
        names = {name: self.meaning(value) for name, value in found.items()}

        def host_value(node: ast.expr) -> Any:
            if isinstance(node, ast.Attribute):
                return self.member(host_value(node.value), node.attr)
            if isinstance(node, ast.Name) and node.id not in hidden:
                return found[node.id]
            raise KeyError(node)

        def outside_value(node: ast.expr) -> Any:
            try:
                return self.meaning(host_value(node))
            except (KeyError, AttributeError):
                return None

        rewriter = Rewriter(self.machine, outside_value)
        module = ast.Module([rewriter.function(tree)], [])
        names.update(rewriter.constants)
        names.update({PREFIX + name: operation for name, operation in self.machine.operations.items()})
        names["__builtins__"] = builtins
        made: dict[str, Any] = {}
        exec(compile(ast.fix_missing_locations(module), helper.source.file, "exec", dont_inherit=True), names, made)
        function = helper.runnable = made[tree.name]
        if original:
            function.__defaults__ = self.meaning(original.__defaults__)
            function.__kwdefaults__ = {k: self.meaning(v) for k, v in (original.__kwdefaults__ or {}).items()}
        self.sources[function.__code__] = helper.source
        return function

    def call(self, site: Site, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if function == self.record:
            return self.record(*arguments)
        if self.machine.is_intrinsic(function):
            return self.machine.exact(("exact", *site[1:]), function)(*arguments, **keywords)
        return self.machine.inline(site, self.runnable(self.helper(function)), arguments, keywords)
