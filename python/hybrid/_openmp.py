"""Loads a conda environment's OpenMP runtime before our library can bring in another.

A process has only one, and the environment's other packages may need symbols that an older one lacks.
"""

import os
import sys

_NAME = "libgomp.so.1"


def _prefer_environment() -> None:
    """A virtual environment may have been made from a conda one."""
    prefixes = [sys.prefix, *([sys.base_prefix] if os.path.isdir(f"{sys.base_prefix}/conda-meta") else [])]
    path = next(filter(os.path.exists, (f"{prefix}/lib/{_NAME}" for prefix in prefixes)), None)
    if path is None:
        return
    import ctypes

    for library, mode in (_NAME, os.RTLD_NOLOAD), (path, os.RTLD_LOCAL):
        try:
            ctypes.CDLL(library, mode)
        except OSError:
            continue
        return


_prefer_environment()
