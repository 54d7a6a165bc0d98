"""Half-precision sums, which are kept in float32 and rounded once.

Whether a loop is such a sum depends on which elements its accesses may share, so the compiler says which operations
are left unrounded, and until which loop ends. Their results carry the float32 value through variables and tensors.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from .values import HALVES, KIND_OF_ELEMENT, Kind, convert

Span = tuple[int, ...]  # The line and column where it starts and, for an operation, where it ends.
Place = tuple[str, Span]  # With the calls that lead to it.


@dataclass(slots=True)
class Run:
    """One run of a loop that keeps sums unrounded."""

    is_over: bool = False
    addresses: set[int] = field(default_factory=set)


class Unrounded:
    """To anything but the next step of its sum, it is the rounded number."""

    kind: ClassVar[Kind]

    def __init__(self, wide: Any, run: Run) -> None:
        self.wide, self.run = wide, run

    @property
    def dtype(self) -> Any:
        return np.dtype(self.kind)

    def __float__(self) -> float:
        return float(convert(self.wide, self.kind))

    def __bool__(self) -> bool:
        return bool(float(self))

    def __repr__(self) -> str:
        return str(convert(self.wide, self.kind))


UNROUNDED = {kind: type("Unrounded", (Unrounded,), {"kind": kind}) for kind in HALVES}
KIND_OF_ELEMENT.update({carrier: kind for kind, carrier in UNROUNDED.items()})


def read_place(text: str) -> Place:
    calls, _, span = text.rpartition("/")
    return calls, tuple(map(int, span.split(":")))


@functools.lru_cache(maxsize=1024)
def calls_in(path: str) -> str:
    return re.sub(r"/#\d+", "", path)


def address_of(tensor: Any, index: tuple[int, ...]) -> int:
    return int(tensor.ctypes.data + sum(map(operator.mul, index, tensor.strides)))


class Sums:
    def __init__(self, remarks: Iterable[tuple[str, int, str]]) -> None:
        self.owners: dict[Place, tuple[Place, int]] = {}  # For an operation: the loop, and which axis of a `grid`.
        self.axes: dict[Place, set[int]] = {}
        for text in (text for topic, _, text in remarks if topic == "unrounded"):
            operation, loop, axis = text.split()
            calls, span = read_place(loop)
            self.owners[read_place(operation)] = (calls, span[:2]), int(axis)
            self.axes.setdefault((calls, span[:2]), set()).add(int(axis))
        self.spans = {span for _, span in (*self.owners, *self.axes)}
        self.runs: dict[tuple[Place, int], Run] = {}
        self.stored: dict[int, Unrounded] = {}  # By address.

    def watch(self, path: str, span: Span, steps: Iterable[Any]) -> Iterator[Any]:
        loop = calls_in(path), span
        outer: dict[int, Any] = dict.fromkeys(self.axes.get(loop, ()))  # For each axis, where the earlier ones are.
        try:
            for step in steps:
                for axis, before in outer.items():
                    outer[axis] = step[:axis] if axis else ()
                    if outer[axis] != before:
                        self.finish(loop, axis)
                        self.runs[loop, axis] = Run()
                yield step
        finally:
            for axis in outer:
                self.finish(loop, axis)

    def finish(self, loop: Place, axis: int) -> None:
        if run := self.runs.pop((loop, axis), None):
            run.is_over = True
            for address in run.addresses:
                self.stored.pop(address, None)

    def apply(self, path: str, span: Span, operation: Callable[[Any, Any], Any], *operands: Any) -> Any:
        owner = self.owners.get((calls_in(path), span))
        run = owner and self.runs.get(owner)
        operands = tuple(
            self.load(each, ()) if type(each) is np.ndarray and not each.ndim else each for each in operands
        )
        kind = next((kind for each in operands if (kind := KIND_OF_ELEMENT.get(type(each))) in HALVES), None)
        if not run or not kind:
            return operation(*operands)
        wide = (
            each.wide if isinstance(each, Unrounded) and not each.run.is_over else np.float32(convert(each, kind))
            for each in operands
        )
        return UNROUNDED[kind](operation(*wide), run)

    def load(self, tensor: Any, index: tuple[int, ...]) -> Any:
        return self.stored.get(address_of(tensor, index), tensor[index]) if self.stored else tensor[index]

    def store(self, value: Any, tensor: Any, index: tuple[int, ...]) -> None:
        """Notes a store to a half-precision tensor, whose memory has the rounded value."""
        if isinstance(value, Unrounded) and not value.run.is_over:
            value.run.addresses.add(address := address_of(tensor, index))
            self.stored[address] = value
        elif self.stored:
            self.stored.pop(address_of(tensor, index), None)
