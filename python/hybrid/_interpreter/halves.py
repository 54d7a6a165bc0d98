"""Half-precision reductions, which are kept in float32 and rounded once.

A loop keeps an accumulator wide if it touches it only by updates of one operator, and if neither it nor a loop between
it and the update is `serial`. The outermost such loop rounds when it ends. For a scalar, the syntax tree shows which
loop that is. A tensor's element has many names, so its updates are logged and replayed when something else touches it.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .values import HALVES, convert

Native = Callable[[Any, Any], Any]


@dataclass(slots=True)
class Accumulator:
    kind: Any
    value: Any  # A float32.
    read_at: int = 0
    steps: tuple[tuple[Native, Any], ...] = ()  # For a tensor's element, the operators and operands since its read.

    def after(self, native: Native, operand: Any) -> Accumulator:
        operand = np.float32(convert(operand, self.kind))
        steps = (*self.steps, (native, operand)) if self.read_at else ()
        return Accumulator(self.kind, native(self.value, operand), self.read_at, steps)

    def __repr__(self) -> str:
        return str(self.value)


def widen(value: Any) -> Any:
    return Accumulator(type(value), np.float32(value)) if type(value) in HALVES else value


def narrow(value: Any) -> Any:
    return convert(value.value, value.kind) if type(value) is Accumulator else value


class Update(NamedTuple):
    native: Native
    operand: Any
    time: int
    loops: tuple[int, ...]  # When each loop around it began, outermost first, out to the nearest `serial` one.


@dataclass(slots=True)
class Element:
    tensor: Any
    index: tuple[int, ...]
    touched_at: int = 0  # By anything but the updates in `log`.
    written_at: int = 0
    before: Any = None  # Its value before those updates.
    running: Any = None  # And after them, unrounded. Memory follows it, for `print` and the debugger.
    log: list[Update] = field(default_factory=list)


class Ledger:
    """Every access to an element of a half-precision tensor, by address."""

    def __init__(self) -> None:
        self.now = itertools.count(1).__next__
        self.running: list[tuple[int, ...]] = [()]  # For each running loop, what an Update in it has as `loops`.
        self.elements: dict[int, Element] = {}
        self.addresses: dict[int, tuple[Any, int]] = {}

    def watch(self, steps: Iterable[Any], is_serial: bool) -> Iterator[Any]:
        self.running.append(() if is_serial else (*self.running[-1], self.now()))
        yield from steps
        self.running.pop()

    def element(self, tensor: Any, index: tuple[int, ...]) -> Element:
        if id(tensor) not in self.addresses:
            if len(self.addresses) > 100:  # Views come and go.
                self.addresses.clear()
            self.addresses[id(tensor)] = tensor, tensor.ctypes.data
        address = self.addresses[id(tensor)][1] + sum(map(operator.mul, index, tensor.strides))
        element = self.elements.get(address)
        if element is None:
            element = self.elements[address] = Element(tensor, index)
        return element

    def touch(self, tensor: Any, index: tuple[int, ...], writes: bool) -> None:
        element = self.element(tensor, index)
        self.settle(element)
        element.touched_at = self.now()
        if writes:
            element.written_at = element.touched_at

    def update(self, tensor: Any, index: tuple[int, ...], result: Accumulator) -> None:
        element = self.element(tensor, index)
        if element.written_at > result.read_at:  # A helper in the operand stored to it.
            self.touch(tensor, index, writes=True)
            tensor[index] = narrow(result)
            return
        if element.log and (element.log[-1].native is operator.mul) != (result.steps[0][0] is operator.mul):
            time = element.log[-1].time
            self.settle(element)
            element.touched_at = time
        if not element.log:
            element.before = tensor[index]
            element.running = np.float32(element.before)
        element.written_at = self.now()
        for native, operand in result.steps:
            element.log.append(Update(native, operand, element.written_at, self.running[-1]))
            element.running = native(element.running, operand)
        tensor[index] = element.running

    def settle(self, element: Element) -> None:
        """Replays the log. A loop that ran at the touch before it, or that still runs, was no reduction."""
        if not element.log:
            return
        unfinished = {start for loops in self.running for start in loops}

        def owner(update: Update) -> object:
            whole = (start for start in update.loops if start > element.touched_at and start not in unfinished)
            return next(whole, object())

        value = element.before
        for _, updates in itertools.groupby(element.log, owner):
            wide = np.float32(value)
            for update in updates:
                wide = update.native(wide, update.operand)
            value = convert(wide, type(value))
        element.tensor[element.index] = value
        element.log.clear()

    def finish(self) -> None:
        for element in self.elements.values():
            self.settle(element)
