"""For benchmarks that time functions side by side in one process."""

import argparse
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any


def best_times(functions: Sequence[Callable[..., Any]], arguments: Sequence[Any], seconds: float) -> list[float]:
    """The functions take turns, so that all meet the same noise."""
    best = [float("inf")] * len(functions)
    for each in functions:
        each(*arguments)
    stop = time.perf_counter() + seconds
    while time.perf_counter() < stop:
        for place, each in enumerate(functions):
            start = time.perf_counter()
            each(*arguments)
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def read_options(description: str | None, names: Collection[str]) -> tuple[list[str], float]:
    """The names that the command line chooses, or all of them, and the seconds for each."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--seconds", type=float, default=1, help="for each name")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"nothing is named {', '.join(sorted(unknown))}")
    return options.names or list(names), options.seconds
