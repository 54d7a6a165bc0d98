"""Inductor replays its CUDA graphs with no call to the kernels in them, so it is made to raise their faults."""

import functools
import sys
from typing import Any

from hybrid import _native


@functools.cache
def _watch(manager: Any) -> None:
    replay = manager._run

    @functools.wraps(replay)
    def run(*args: Any, **kwargs: Any) -> Any:
        _native.raise_deferred()
        return replay(*args, **kwargs)

    manager._run = run


def watch_replays() -> None:
    """For a call from a compiled graph, on a GPU."""
    manager = getattr(sys.modules.get("torch._inductor.cudagraph_trees"), "CUDAGraphTreeManager", None)
    if hasattr(manager, "_run"):
        _watch(manager)
