"""The user's `out_shape`, `out_dtype` and `bprop`: telling them apart, calling them, and checking what they give."""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hybrid._custom.registration import Inputs
from hybrid._dtypes import dtype_name
from hybrid._operator import Arguments, Backward, Outline, Pullback, flatten, is_tensor, is_tensor_list, tensors_in


class Shape(list[Any]):
    """Definitions treat a shape as a list or as a tuple, so this mixes with both."""

    def __getitem__(self, index: Any) -> Any:
        return Shape(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def __add__(self, other: Any) -> "Shape":
        return Shape([*self, *other])

    def __radd__(self, other: Any) -> "Shape":
        return Shape([*other, *self])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


class DtypeName(str):
    """Equal to that dtype in any library's spelling."""

    def __eq__(self, other: object) -> bool:
        return str(self) == dtype_name(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def _fresh(value: Any) -> Any:
    """A function may change the list that it is given."""
    return Shape(value) if type(value) is Shape else list(map(_fresh, value)) if type(value) is list else value


class Answer(NamedTuple):
    """What a rule said, and to what."""

    value: Any
    function: Callable[..., Any] | None = None
    question: Sequence[Any] = ()

    def holds(self) -> bool:
        """A function may read outside names. A list may have been changed."""
        if self.function is None:
            return not isinstance(self.value, list)
        found = self.function(*map(_fresh, self.question))
        if type(found) is Shape:
            return list.__eq__(found, self.value) is True and found is not self.value
        return bool(not isinstance(found, list) if found is self.value else found == self.value)


class Rule:
    """A value, a function or None, and how many arguments it takes."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.is_function = callable(value) and dtype_name(value) is None
        self._least, self._most = 0, math.inf
        try:
            parameters = inspect.signature(value).parameters.values()
        except (TypeError, ValueError):
            return
        positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        self._least = sum(each.default is each.empty for each in positional)
        self._most = math.inf if any(each.kind is each.VAR_POSITIONAL for each in parameters) else len(positional)

    def takes(self, count: int) -> bool:
        return self._least <= count <= self._most

    def arguments(self, inputs: Inputs, extra: int = 0) -> Arguments | None:
        """The form of the arguments that it takes, with `extra` more after them."""
        given = tuple(inputs.given.values())
        forms = (inputs.inputs + given, inputs.inputs, flatten(inputs.inputs) + given, flatten(inputs.inputs))
        return next((form for form in forms if self.takes(len(form) + extra)), None)

    def ask(self, title: str, what: str, inputs: Inputs, describe: Callable[[Any], Any]) -> Answer:
        if not self.is_function:
            return Answer(self.value)
        args = self.arguments(inputs)
        if args is None:
            raise TypeError(f"the {what} function of '{title}' does not take {len(inputs.inputs)} arguments")
        question = [list(map(describe, each)) if is_tensor_list(each) else describe(each) for each in args]
        return Answer(self.value(*map(_fresh, question)), self.value, question)


def are_swapped(second: Rule, fifth: Rule, inputs: Inputs) -> bool:
    """Whether the second argument of Custom is the bprop, which has two more parameters than there are inputs."""

    def could_be(rule: Rule, extra: int) -> bool:
        return rule.arguments(inputs, extra) is not None if rule.is_function else rule.value is None or not extra

    return not (could_be(second, 0) and could_be(fifth, 2)) and could_be(second, 2) and could_be(fifth, 0)


def shape_of(value: Any) -> Any:
    return Shape(value.shape) if is_tensor(value) else Shape()


def dtype_of(value: Any) -> Any:
    name = value.dtype if is_tensor(value) else {bool: "bool", int: "int64", float: "float32"}.get(type(value))
    return name and DtypeName(name)


def _read_size(title: str, size: Any) -> Any:
    if type(size).__name__ == "SymInt":
        return size
    if isinstance(size, bool) or not hasattr(size, "__index__"):
        raise TypeError(f"the out_shape of '{title}' holds {size!r}, which is not a size")
    return operator.index(size)


def _read_shape(title: str, shape: Any) -> tuple[Any, ...]:
    if not isinstance(shape, list | tuple):
        raise TypeError(f"the out_shape of '{title}' must give a tuple or a list for each output, not {shape!r}")
    return tuple(_read_size(title, size) for size in shape)


class Declared(NamedTuple):
    """What `out_shape` and `out_dtype` say of one call. None where they say nothing."""

    shapes: tuple[tuple[Any, ...], ...] | None
    dtypes: tuple[str, ...] | None
    is_tuple: bool | None


def read_declared(title: str, shape: Any, dtype: Any) -> Declared:
    is_tuple = None if dtype is None else isinstance(dtype, list | tuple)
    dtypes = None if dtype is None else tuple(dtype_name(each) or "" for each in (dtype if is_tuple else [dtype]))
    if dtypes and not all(dtypes):
        raise TypeError(f"the out_dtype of '{title}' must be a dtype or a tuple of them, not {dtype!r}")
    if shape is None:
        return Declared(None, dtypes, is_tuple)
    is_nested = isinstance(shape, list | tuple) and any(isinstance(each, list | tuple) for each in shape)
    is_nested |= dtypes == () and shape in ((), [])
    shapes = tuple(_read_shape(title, each) for each in (shape if is_nested else [shape]))
    if dtypes is not None and len(shapes) != len(dtypes):
        raise ValueError(f"'{title}' has {len(shapes)} shapes in out_shape, but {len(dtypes)} dtypes in out_dtype")
    return Declared(shapes, dtypes, is_tuple)


def _spread(title: str, args: Arguments, gradients: Sequence[Any]) -> list[Any]:
    """One for each tensor."""
    spread: list[Any] = []
    for value, gradient in zip(args, gradients, strict=True):
        if is_tensor(value):
            spread.append(gradient)
        elif is_tensor_list(value):
            if gradient is not None and (not isinstance(gradient, list | tuple) or len(gradient) != len(value)):
                raise ValueError(f"the bprop of '{title}' must give {len(value)} gradients for a list of that many")
            spread += [None] * len(value) if gradient is None else gradient
    return spread


def run_bprop(title: str, bprop: Rule, inputs: Inputs, request: Backward) -> list[Any]:
    outline, args = request.outline, bprop.arguments(inputs, 2)
    if args is None:
        raise TypeError(f"the bprop of '{title}' must take its {len(inputs.inputs)} inputs, then out and dout")
    numbers = [number for number in map(outline.value_number, outline.results) if number is not None]
    if any(each is not None and number not in numbers for number, each in enumerate(request.cotangents)):
        raise RuntimeError(f"'{title}' writes an input that it does not return, so its bprop cannot differentiate it")
    out = [request.kept[number] for number in numbers]
    dout = [request.cotangents[number] if numbers.index(number) == at else None for at, number in enumerate(numbers)]
    dout = [request.zeros_like(value) if each is None else each for value, each in zip(out, dout, strict=True)]
    return _pick(title, args, inputs, bprop.value(*args, outline.pack(out), outline.pack(dout)), request.wanted)


def pull_back(title: str, bprop: Rule, inputs: Inputs, outline: Outline, wanted: Sequence[int]) -> Pullback:
    """For a bprop that takes the call's own arguments, of which every output is kept."""
    count = len(inputs.inputs)
    is_flat = all(map(is_tensor, inputs.inputs)) and not inputs.given

    def pull(args: Arguments, cotangents: Sequence[Any], values: Sequence[Any], _: object) -> list[Any]:
        found = bprop.value(*args, outline.pack(values), outline.pack(cotangents))
        if is_flat and type(found) is tuple and len(found) == count:
            return _with_shapes_of(title, args, found, wanted)
        return _pick(title, args, inputs._replace(inputs=args[:count]), found, wanted)

    return pull


def _pick(title: str, args: Arguments, inputs: Inputs, found: Any, wanted: Sequence[int]) -> list[Any]:
    found = found if isinstance(found, list | tuple) else (found,)
    tensors = tensors_in(args)
    form = next((each for each in (args, inputs.inputs, tuple(tensors)) if len(each) == len(found)), None)
    if form is None:
        raise ValueError(f"the bprop of '{title}' gave {len(found)} gradients for {len(inputs.inputs)} inputs")
    return _with_shapes_of(title, tensors, _spread(title, form, found), wanted)


def _with_shapes_of(title: str, tensors: Sequence[Any], gradients: Sequence[Any], wanted: Sequence[int]) -> list[Any]:
    for position in wanted:
        shape, expected = getattr(gradients[position], "shape", ()), tensors[position].shape
        if gradients[position] is not None and shape != expected and tuple(shape) != tuple(expected):
            raise ValueError(f"the bprop of '{title}' gave shape {tuple(shape)} for an input of {tuple(expected)}")
    return [gradients[position] for position in wanted]
