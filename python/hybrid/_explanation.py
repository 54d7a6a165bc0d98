"""What `Kernel.explain` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Loop:
    """What became of one loop in the source."""

    line: int
    variable: str
    parallel: bool
    """Whether it runs on threads."""
    vectorized: int
    """The number of vector lanes, or 0."""
    tile: int
    """The iterations in a cache tile, or 0."""
    reason: str
    """Why it is not parallel or not vectorised. May be empty."""


class Explanation:
    """Prints as the kernel's source, with what happened to each loop and the checks left at run time."""

    def __init__(self, table: str, loops: list[Loop]) -> None:
        self._table = table
        self.loops = loops

    def __repr__(self) -> str:
        return self._table.rstrip("\n")
