"""Registers our operators with PyTorch as soon as both are imported, since `torch.export.load` looks them up."""

import contextlib
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from hybrid._frameworks import too_old


def _register() -> None:
    # Neither import may fail for this. The first call that is given tensors tries again, and reports what is wrong.
    with contextlib.suppress(Exception):
        if not too_old("torch"):
            importlib.import_module("hybrid._frameworks.torch")


class _Loader:
    """Loads PyTorch with its own loader, which is all that the module ever sees."""

    def __init__(self, loader: Any, finder: "_Finder") -> None:
        self._loader, self._finder = loader, finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(self._finder)
        _register()


class _Finder:
    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self)
        return spec  # type: ignore[no-any-return]


def offer_operators() -> None:
    if "torch" not in sys.modules:
        sys.meta_path.insert(0, _Finder())
    else:
        _register()
