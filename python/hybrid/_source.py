"""Finding the text that a Python function was compiled from."""

import ast
import contextlib
import dis
import functools
import inspect
import linecache
import os
import sys
import time
import warnings
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import NamedTuple

from hybrid import _native


class Source(NamedTuple):
    """Python text, indented as it was found."""

    text: str
    file: str
    first_line: int

    def parse(self, name: str | None) -> _native.Function:
        """The function of that name, or the last one."""
        file = self.file.encode(errors="replace")
        return _native.Function(self.text.encode(errors="surrogatepass"), file, self.first_line, name)


class MlirSource(Source):
    """A module's text or bytecode, with one character for each byte."""

    def parse(self, name: str | None) -> _native.Function:
        return _native.Function(self.text.encode("latin-1"), self.file.encode(), self.first_line, name, True)


class _FileLines(NamedTuple):
    lines: list[str]
    may_be_newer: bool
    """The file was saved while this process ran, so perhaps after the function was defined."""


_started = time.time()
_known: weakref.WeakKeyDictionary[FunctionType, tuple[CodeType, Source | _FileLines]] = weakref.WeakKeyDictionary()


def _bodies_of_magics() -> Iterator[str]:
    """IPython keeps a cell under `%%time` or the like as one call, with its body as a string. Latest first."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    for entry in reversed([*linecache.cache.values()] if shell else []):
        if shell and len(entry) == 4 and entry[2] and entry[2][0].startswith("get_ipython().run_cell_magic("):
            with contextlib.suppress(SyntaxError, ValueError):
                *_, body = ast.literal_eval(entry[2][0].partition("run_cell_magic")[2])
                yield shell.transform_cell(body)


def _lines_without_file(code: CodeType) -> list[str]:
    """Of a function typed at the prompt of a Python that keeps them, or under one of IPython's cell magics."""
    if hasattr(linecache, "_getlines_from_code") and (kept := linecache._getlines_from_code(code)):
        return list(kept)
    bodies = (text for text in _bodies_of_magics() if code.co_name in text and code in _code_in(text))
    return next(bodies, "").splitlines(keepends=True)


def _read_file(function: FunctionType) -> _FileLines:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__) or _lines_without_file(function.__code__)
    # A notebook's cell has lines in the cache, but no time; a debugger may have written a file of the same name.
    entry = linecache.cache.get(file, ())
    modified = entry[1] if len(entry) == 4 else None
    return _FileLines(lines, modified is not None and modified >= _started and os.path.exists(file))


def capture(function: FunctionType) -> Source | _FileLines:
    """Holds on to the function's file as it is now, so that a later edit changes nothing. It cannot fail."""
    code, found = _known.get(function, (None, None))
    if found is None or code is not function.__code__:
        found = _read_file(function)
        _known[function] = function.__code__, found
    return found


def remember(function: FunctionType, source: Source) -> None:
    """Supplies the text of a function that came from another process."""
    _known[function] = function.__code__, source


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


@functools.lru_cache(maxsize=4)
def _code_in(text: str) -> list[CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_nested_code(compile(text, "<source>", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return []


def source_of(function: FunctionType) -> Source:
    """The function's definition, decorators included."""
    found = capture(function)
    if isinstance(found, Source):
        return found
    code = function.__code__
    place = f"{code.co_filename}:{code.co_firstlineno}:1: error:"
    if code.co_name == "<lambda>":
        raise TypeError(f"{place} a lambda cannot be compiled; write it with 'def'")
    if len(found.lines) < code.co_firstlineno and not found.may_be_newer:
        raise ValueError(f"{place} Python has no source for '{code.co_name}'; pass its text to hybrid.from_source")
    if found.may_be_newer and code not in _code_in("".join(found.lines)):
        raise ValueError(
            f"{place} the file has changed since '{code.co_name}' was defined; "
            "reload its module, or pass the function's text to hybrid.from_source"
        )
    text = "".join(inspect.getblock(found.lines[code.co_firstlineno - 1 :]))
    source = Source(text, code.co_filename, code.co_firstlineno)
    remember(function, source)
    return source


def closure_of(function: FunctionType) -> dict[str, object]:
    """The free variables that have a value."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            values[name] = cell.cell_contents
    return values


def loaded_names(function: FunctionType) -> dict[str, bool]:
    """Each name whose value is loaded from outside or as an attribute, and whether a dot ever follows it."""
    names: dict[str, bool] = {}
    latest = None
    for code in _nested_code(function.__code__):
        for instruction in dis.get_instructions(code):
            if instruction.opname == "EXTENDED_ARG":
                continue
            is_attribute = instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if is_attribute and latest is not None:
                names[latest] = True
            latest = None
            if is_attribute or instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                latest = f".{instruction.argval}" if is_attribute else instruction.argval
                names.setdefault(latest, False)
    return names
