"""What `Kernel.tune` returns, and its progress bar."""

import collections
import contextlib
import numbers
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hybrid import _frameworks
from hybrid._kernel_operator import KernelOperator
from hybrid._operator import Arguments, with_dtype_names

DEFAULT_SECONDS = 60.0
_BAR_COLUMNS = 10


class Dropped(NamedTuple):
    """A candidate that was refused, failed, was slow, or gave another result."""

    change: str
    """What set it apart from the schedule that it came from."""
    reason: str
    """Starts with "refused: ", "failed: ", "slow: " or "differs: "."""
    schedule: str


@dataclass(frozen=True, repr=False)
class Tuning:
    """The best schedule that a search found."""

    schedule: str
    seconds: float
    """The time of one run with it. Infinite if the search ended before the default's first run did."""
    default_seconds: float
    """The same with the planner's schedule."""
    tried: int
    """How many different codes were run, the default among them."""
    interrupted: bool
    """Whether Ctrl-C ended the search."""
    summary: str
    dropped: tuple[Dropped, ...]

    def __repr__(self) -> str:
        kinds = collections.Counter(each.reason.partition(":")[0] for each in self.dropped)
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        return f"<Tuning: {self.summary}{counts and '; dropped '}{counts}>"


@contextlib.contextmanager
def _progress_bar(name: str, seconds: float) -> Iterator[Callable[[float, str], None] | None]:
    """A function that draws it, if standard error is a terminal. The bar is wiped at the end."""
    stream = sys.stderr
    if stream is None or not stream.isatty():
        yield None
        return
    try:
        columns = os.get_terminal_size(stream.fileno()).columns or 80
    except (OSError, ValueError):
        columns = 80

    def show(elapsed: float, summary: str) -> None:
        filled = int(_BAR_COLUMNS * elapsed / seconds) if elapsed < seconds else _BAR_COLUMNS
        line = f"{name} [{'#' * filled:<{_BAR_COLUMNS}}] {elapsed:.0f}/{seconds:g} s  {summary}"
        print(f"\r{line[: columns - 1]}\x1b[K", end="", file=stream, flush=True)

    try:
        yield show
    finally:
        print("\r\x1b[K", end="", file=stream, flush=True)


def tune(kernel: KernelOperator, args: Arguments, seconds: object) -> Tuning:
    """`args` has an object for each parameter."""
    if not isinstance(seconds, numbers.Real):
        raise TypeError(f"seconds= must be a number, not {type(seconds).__name__}")
    stream = 0
    if framework := _frameworks.find(args, kernel):
        stream = framework.memory_of(next(each for each in args if _frameworks.name_of(each))).stream()
        args = with_dtype_names(args)
    with _progress_bar(kernel._title(), float(seconds)) as show:
        found = kernel._refresh().tune(args, float(seconds), kernel._threads, stream, show)
    return Tuning(*found[:6], tuple(map(Dropped._make, found[6])))
