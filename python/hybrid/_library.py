"""Built libraries, as kernels."""

import os
from typing import Any, NoReturn

from hybrid import _native
from hybrid._formulas import NoFormula
from hybrid._kernel import Kernel
from hybrid._source import Source


class _LibrarySource(Source):
    """Names a library by its path. It has no text."""

    def parse(self, name: str | None) -> _native.Function:
        for function in _native.load_library(os.fsencode(self.file)):
            if function.name() == name:
                return function
        raise ValueError(f"'{self.file}' no longer has a kernel '{name}'")


class _LoadedKernel(Kernel):
    """A kernel that has code for the signatures that it was built for, and no source."""

    def interpret(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a built library's kernel has no source to interpret")

    def _formulas(self, args: object) -> NoReturn:
        raise NoFormula

    def __reduce__(self) -> tuple[object, ...]:
        return _LoadedKernel, (self._origin, self._name)


class Library:
    """What `load` gives. Each kernel is an attribute, and `dir` lists them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        source = _LibrarySource("", os.path.abspath(os.fsdecode(path)), 1)
        for function in _native.load_library(os.fsencode(path)):
            kernel = vars(self)[function.name()] = _LoadedKernel(source, function.name())
            kernel._syntax = function

    def __getattr__(self, name: str) -> Kernel:
        raise AttributeError(f"the library has no kernel '{name}'; it has {', '.join(vars(self))}")

    def __dir__(self) -> list[str]:
        return list(vars(self))

    def __repr__(self) -> str:
        return f"<hybrid library of {', '.join(vars(self))}>"


def load(path: str | os.PathLike[str]) -> Library:
    """Opens a shared library that `hybrid build` or `Kernel.export` wrote. Nothing is compiled."""
    return Library(path)
