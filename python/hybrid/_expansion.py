"""Calls whose inputs compiled code cannot take as they are.

That code takes tensors and numbers, one to a parameter. A list of tensors, a record, a function, a complex number, a
global array or a random seed goes through a kernel that is written here, which takes the parts and calls the user's:

    def step(weights_0, weights_1, config_rate):
        return step_((weights_0, weights_1), record_(("rate",), config_rate))
"""

import dataclasses
import keyword
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from hybrid import _native
from hybrid._operator import Arguments, is_tensor
from hybrid._outside import Input, intrinsic_name, is_helper, library_name, record
from hybrid._rooms import name_of_room
from hybrid._seeds import draw_seed
from hybrid._source import Source, loaded_names, remember, source_of
from hybrid._wrappers import unwrap

SEED = "random_seed"
_MAX_DEPTH = 20
_TRACED = ("Tracer", "FakeTensor", "FunctionalTensor")

Layout = int | None | tuple["Layout", ...]
"""Positions in a flat sequence, nested as the user sees them."""


class Needs(NamedTuple):
    """What a kernel reads besides its arguments."""

    inputs: tuple[Input, ...] = ()
    seed: bool = False


def _is_input(value: object) -> bool:
    return is_tensor(value) or isinstance(value, complex | np.complexfloating)


def _outside_names(function: FunctionType) -> Iterator[tuple[Input, bool]]:
    free = function.__code__.co_freevars
    for name, is_dotted in loaded_names(function).items():
        if name in free and function.__closure__:
            yield Input(function.__closure__[free.index(name)], "cell_contents", False), is_dotted
        elif not name.startswith("."):
            yield Input(function.__globals__, name, True), is_dotted


def find_needs(function: FunctionType, guard: Callable[[Input], object]) -> Needs:
    """Follows the helpers too. `guard` is told of each, since another might need something else."""
    inputs: dict[tuple[int, str], Input] = {}
    pending, seed = [function], False
    for current in pending:
        names = loaded_names(current)
        seed |= ".random" in names
        for place, is_dotted in _outside_names(current):
            value = place.read()
            seed |= library_name(value) == "random" or (intrinsic_name(value) or "").startswith("random.")
            members = (
                []
                if not is_dotted or is_tensor(value) or library_name(value)
                else [name for name in names if name[0] == "."]
            )
            for each in (place, *(Input(value, name[1:], False) for name in members)):
                if _is_input(found := each.read()):
                    inputs[id(each.holder), each.name] = each
                elif is_helper(found) and not intrinsic_name(found):
                    guard(each)
                    helper = unwrap(found)
                    pending += [helper] if isinstance(helper, FunctionType) and helper not in pending else []
    return Needs(tuple(inputs.values()), seed)


def _fields(value: Any) -> tuple[str, ...] | None:
    if isinstance(value, tuple):
        return getattr(value, "_fields", None)
    return (
        tuple(field.name for field in dataclasses.fields(value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type) and not is_tensor(value)
        else None
    )


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type) and not hasattr(value, "_hybrid_dtype")


def _has_parts(value: Any, depth: int = 0) -> bool:
    if depth > _MAX_DEPTH:
        return False
    if _fields(value) is not None or _is_function(value) or isinstance(value, complex | np.complexfloating):
        return True
    return isinstance(value, tuple | list) and any(is_tensor(item) or _has_parts(item, depth + 1) for item in value)


class Expansion:
    """The text of the flat kernel for one call, and its arguments."""

    def __init__(self, function: _native.Function, given: Arguments) -> None:
        self.name = function.name()
        self.parameters: list[str] = []
        self.arguments: list[Any] = []
        self.functions: dict[str, Any] = {}
        self.inputs: dict[tuple[int, str], str] = {}
        self.layout: list[Layout] = []
        self._taken = {*function.parameters, self.name}
        self._callee, self._record = self._fresh(f"{self.name}_"), self._fresh("record_")
        self._passed = []
        by_name = False
        for position, (name, value) in enumerate(zip(function.parameters, given, strict=True)):
            by_name |= value is _native.MISSING or position >= function.positional_count
            text, layout = ("", None) if value is _native.MISSING else self._take(name, value, 0)
            self.layout.append(layout)
            self._passed += [f"{name}={text}" if by_name else text] if text else []

    def _fresh(self, name: str) -> str:
        while name in self._taken or keyword.iskeyword(name):
            name += "_"
        self._taken.add(name)
        return name

    def _add(self, name: str, value: Any) -> tuple[str, Layout]:
        self.parameters.append(name)
        self.arguments.append(value)
        return name, len(self.arguments) - 1

    def _take(self, name: str, value: Any, depth: int) -> tuple[str, Layout]:
        if not _has_parts(value, depth):
            return self._add(name, value)
        if isinstance(value, complex | np.complexfloating):
            parts = ", ".join(
                self._add(self._fresh(f"{name}_{part}"), getattr(value, part))[0] for part in ("real", "imag")
            )
            return f"{type(value).__name__}(complex({parts}))" if isinstance(
                value, np.generic
            ) else f"complex({parts})", None
        fields = _fields(value)
        if fields is None and _is_function(value):
            self.functions[name] = value
            return name, None
        items = {field: getattr(value, field) for field in fields} if fields is not None else dict(enumerate(value))
        taken = [self._take(self._fresh(f"{name}_{key}"), item, depth + 1) for key, item in items.items()]
        text = "".join(f"{part}, " for part, _ in taken)
        return f"({text})" if fields is None else f"{self._record}({fields!r}, {text})", tuple(
            layout for _, layout in taken
        )

    def supply(self, needs: Needs, seed: int | None, rooms: Sequence[int]) -> None:
        for number, size in enumerate(rooms):
            self._add(name_of_room(number), np.int64(size))
        for place in needs.inputs:
            value = place.read()
            name = self._fresh("outside" if place.name == "cell_contents" else place.name)
            self.inputs[id(place.holder), place.name] = name
            self._add(name, np.asarray(value) if isinstance(value, complex | np.complexfloating) else value)
        if needs.seed:
            if is_traced(self.arguments):
                raise TypeError(
                    f"'{self.name}' draws random numbers, and a traced call would draw the same ones every time; "
                    f"give it a parameter named '{SEED}', and pass an integer tensor of rank 0"
                )
            self._add(SEED, np.uint64(draw_seed(self.arguments) if seed is None else seed))

    @property
    def text(self) -> str:
        return f"def {self.name}({', '.join(self.parameters)}):\n    return {self._callee}({', '.join(self._passed)})\n"

    def function(self, callee: Any) -> FunctionType:
        """`callee` is a function or a kernel. Its defaults have been applied, and may be what no kernel can hold."""
        if isinstance(callee, FunctionType):
            source = source_of(callee)
            callee = FunctionType(callee.__code__, callee.__globals__, closure=callee.__closure__)
            remember(callee, source)
        file = f"<call of {self.name}>"
        made: dict[str, FunctionType] = {}
        exec(compile(self.text, file, "exec"), {self._callee: callee, self._record: record, **self.functions}, made)
        remember(made[self.name], Source(self.text, file, 1))
        return made[self.name]


def is_traced(arguments: Sequence[Any]) -> bool:
    return any(
        is_traced(each) if isinstance(each, tuple | list) else type(each).__name__.endswith(_TRACED)
        for each in arguments
    )


def has_parts(arguments: Arguments) -> bool:
    return any(map(_has_parts, arguments))
