"""Calls with an array whose size nothing limits beforehand: a result `np.empty(count)`, or a buffer that doubles.

Compiled code makes such memory before it knows the size. So the flat kernel of `_expansion.py` gets an integer, a room,
for each such axis. A run that finds one too small stops, and the call is made again with more.
"""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from hybrid._operator import Arguments, is_tensor

_UNLIMITED = "error: nothing limits the shape of"
_EXCEEDED = re.compile(r"a size of (\d+) exceeds room (\d+),")
_FIRST_SIZE, _FIRST_COUNT, _MAX_COUNT, _MAX_REMEMBERED = 16, 2, 32, 64
_CALLS_REMEMBERED = 256  # So that one large result does not slow every later call.

_P = ParamSpec("_P")
_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


class _Latest(threading.local):
    sizes: list[int] = []  # noqa: RUF012


_latest = _Latest()


def name_of_room(number: int) -> str:
    return f"room_{number}_"


def _outline(value: Any) -> object:
    if isinstance(value, tuple | list):
        return tuple(map(_outline, value))
    return tuple(value.shape) if is_tensor(value) else value if isinstance(value, int) else None


class Rooms:
    """Those of one kernel. Calls with the same shapes and integers start from what the last one needed."""

    def __init__(self, most: int = _MAX_COUNT) -> None:
        self.count, self._most = 0, most
        self._sizes: dict[object, list[int]] = {}
        self._calls = 0

    def sizes_for(self, args: Arguments, can_repeat: bool) -> list[int]:
        self._calls += 1
        key = (self.count, _outline(args), self._calls // _CALLS_REMEMBERED)
        sizes = self._sizes.get(key) or [_FIRST_SIZE] * self.count
        self._sizes = dict([*self._sizes.items(), (key, sizes)][-_MAX_REMEMBERED:])
        _latest.sizes = sizes = sizes if can_repeat else []
        return sizes

    def begin(self, error: Exception) -> bool:
        """True if the error is the want of a room, and there are now some."""
        if not self._most or not isinstance(error, ValueError) or _UNLIMITED not in str(error):
            return False
        self.count = self.count or _FIRST_COUNT
        return True

    def mend(self, error: Exception) -> bool:
        """True if the call may now succeed."""
        if not self.count:
            return self.begin(error)
        if self.begin(error) and _latest.sizes and self.count < self._most:
            self.count *= 2
            return True
        found = _EXCEEDED.search(str(error))
        if not found:
            _latest.sizes[:] = [_FIRST_SIZE] * len(_latest.sizes)  # They may be more than there is memory for.
            return False
        size, number = map(int, found.groups())
        _latest.sizes[number] = min(max(size + size // 4, 4 * _latest.sizes[number]), 2**63 - 1)
        return True


def finds_room(
    method: Callable[Concatenate[_Owner, _P], _Result],
) -> Callable[Concatenate[_Owner, _P], _Result]:
    """For a method that writes no argument, of something that has `_rooms`."""

    @functools.wraps(method)
    def repeat(owner: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> _Result:
        while True:
            try:
                return method(owner, *args, **kwargs)
            except (ValueError, MemoryError) as error:
                if not owner._rooms.mend(error):
                    raise

    return repeat


def undone_if_short(run: Callable[[], Any], written: list[Any]) -> Any:
    """Leaves the written arguments as they were if the run finds a room too small."""
    saved = [each.clone() if hasattr(each, "clone") else each.copy() for each in written]
    try:
        return run()
    except MemoryError:
        for each, copy in zip(written, saved, strict=True):
            each[...] = copy
        raise
