"""Compile tensor operators written as plain Python loops."""

from hybrid._explanation import Explanation, Loop
from hybrid._kernel import CacheInfo, Kernel, cache_info, from_source, kernel
from hybrid._native import HintWarning
from hybrid._native import version as __version__

__all__ = [
    "CacheInfo",
    "Explanation",
    "HintWarning",
    "Kernel",
    "Loop",
    "__version__",
    "cache_info",
    "from_source",
    "kernel",
]
