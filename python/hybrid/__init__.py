"""Compile tensor operators written as plain Python loops."""

import importlib as _importlib
import types as _types

from hybrid import _openmp  # noqa: F401
from hybrid._deferred import synchronize
from hybrid._explanation import Explanation, Loop
from hybrid._frameworks.imports import offer_operators as _offer_operators
from hybrid._kernel import CacheInfo, Kernel, cache_info, from_source, kernel
from hybrid._library import Library, load
from hybrid._mlir import from_mlir
from hybrid._native import HintWarning
from hybrid._native import version as __version__
from hybrid._seeds import seed
from hybrid._sharding import ShardingWarning
from hybrid._tuning import Dropped, Tuning

__all__ = [
    "CacheInfo",
    "Dropped",
    "Explanation",
    "HintWarning",
    "Kernel",
    "Library",
    "Loop",
    "ShardingWarning",
    "Tuning",
    "__version__",
    "cache_info",
    "from_mlir",
    "from_source",
    "kernel",
    "load",
    "seed",
    "synchronize",
]

_offer_operators()


def __getattr__(name: str) -> _types.ModuleType:
    """`hybrid.ops` and `hybrid.mindspore` are imported when they are first used."""
    if name not in ("ops", "mindspore"):
        raise AttributeError(f"module 'hybrid' has no attribute {name!r}")
    return _importlib.import_module(f"hybrid.{name}")
