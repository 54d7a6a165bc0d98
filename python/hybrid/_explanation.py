"""What `Kernel.explain` returns."""

from dataclasses import dataclass, field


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
    advice: str = field(default="", compare=False)
    """If it is left slow, an edit that would help. May be empty."""


class Explanation:
    """Prints as the kernel's source, with what happened to each loop and the checks left at run time.

    Each of its counts is for one call, and is `math.inf` where it depends on data.
    """

    def __init__(
        self, table: str, loops: list[Loop], temporary_bytes: float = 0, launches: float = 0, waits: float = 0
    ) -> None:
        self._table = table
        self.loops = loops
        self.temporary_bytes = temporary_bytes
        """The most that the call holds at once, beyond registers, stacks and shared memory."""
        self.launches = launches
        """The kernels that it starts on a GPU."""
        self.waits = waits
        """The times that the host waits for the GPU."""

    def __repr__(self) -> str:
        return self._table.rstrip("\n")
