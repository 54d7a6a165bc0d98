"""What every framework needs from a kernel or a Custom operator."""

import dataclasses
import itertools
import json
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hybrid import _frameworks, _native
from hybrid._dtypes import COMPLEXES, dtype_name, numpy_dtype
from hybrid._sharding import Factor, Rule
from hybrid._targets import Aim

Arguments = tuple[Any, ...]
Device = tuple[int, int]
"""DLPack's type and number."""

CPU: Device = (1, 0)
CUDA = 2
MAX_RANK = 8
OPEN_RANK = (-2,)
"""MindSpore's shape for a tensor whose rank it learns only when the graph runs."""
STORED_FORMAT = 1
"""Of an operator in an exported program. Raise it when an earlier release could misread what is written."""


@dataclasses.dataclass(frozen=True, slots=True)
class TensorType:
    """Stands for a C-contiguous tensor. While a framework traces, a size may be one of its symbols."""

    shape: tuple[Any, ...]
    dtype: str
    device: Device = CPU

    @property
    def _hybrid_tensor(self) -> tuple[object, ...]:
        return tuple(self.shape), self.dtype, *self.device

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


class Outline(NamedTuple):
    """What a call gives. The tensors among its arguments are counted from 0.

    Frameworks see a pure function. Its *values* are the outputs, then the final contents of each copied tensor.
    """

    outputs: tuple[TensorType, ...]
    results: tuple[int, ...]
    """An output's number, or ~n for tensor n."""
    is_tuple: bool
    written: tuple[int, ...] = ()
    copied: tuple[int, ...] = ()
    """The written tensors, and any other that is returned and needs a gradient rule of its own."""

    @property
    def is_plain(self) -> bool:
        """Whether its results are its values: it writes nothing, and returns each output once."""
        return bool(self.outputs) and not self.copied and self.results == tuple(range(len(self.outputs)))

    def value_types(self, tensors: Sequence[TensorType]) -> tuple[TensorType, ...]:
        return (*self.outputs, *(tensors[position] for position in self.copied))

    def copying_results(self) -> "Outline":
        """For an operator with a `bprop`."""
        return self._replace(copied=tuple(sorted({*self.written, *(~each for each in self.results if each < 0)})))

    def value_number(self, result: int) -> int | None:
        """None for a tensor that is only passed through."""
        if result >= 0:
            return result
        return len(self.outputs) + self.copied.index(~result) if ~result in self.copied else None

    def pack(self, results: Sequence[Any]) -> Any:
        """As the user gets them."""
        return tuple(results) if self.is_tuple else next(iter(results), None)

    def returned(self, tensors: Sequence[Any], values: Sequence[Any]) -> Any:
        numbers = [self.value_number(result) for result in self.results]
        return self.pack([tensors[~r] if n is None else values[n] for r, n in zip(self.results, numbers, strict=True)])

    def outputs_in(self, returned: Any) -> list[Any]:
        results = returned if self.is_tuple else (returned,)
        return [results[self.results.index(number)] for number in range(len(self.outputs))]


class CutResultError(TypeError):
    """A call has no outline, since a result's shape depends on data."""

    def __init__(self, title: str, cuts: Mapping[int, int], is_tuple: bool) -> None:
        super().__init__(
            f"the shape of a result of '{title}' depends on data, which a traced or batched call cannot "
            "follow; return the whole array and the count, and cut it outside the kernel"
        )
        self._cuts, self._is_tuple = cuts, is_tuple

    def call_and_cut(self, whole: "Operator", args: Arguments) -> Any:
        """Makes the call for the whole results, and takes slices of those, which their framework can follow."""
        results, framework = whole._dispatch(args), _frameworks.find(args, whole)
        assert framework
        shown = list(results[: len(results) - len(self._cuts)])
        for position, shape in self._cuts.items():
            sizes = framework.read_sizes(results[shape])
            if sizes is None:
                raise TypeError(*self.args) from None
            shown[position] = shown[position][tuple(map(slice, sizes))]
        return tuple(shown) if self._is_tuple else shown[0]


class Memory:
    """Real tensors of one kind on one device. This class is NumPy's."""

    device = CPU
    is_numpy = True
    scratch: Callable[[int], Any] | None = None
    """Gives so many bytes on a GPU, for a temporary. Without it, those come from a pool of hybrid's own."""

    def stream(self) -> int:
        return 0

    def is_deterministic(self) -> bool:
        """Whether the user has asked that equal calls give equal bits."""
        return False

    def type_of(self, tensor: Any) -> TensorType:
        return TensorType(tensor.shape, dtype_name(tensor.dtype) or str(tensor.dtype), self.device)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, numpy_dtype(dtype))

    def touch(self, tensor: Any) -> None:
        """Notes that a tensor is about to be written."""

    def contiguous(self, tensor: Any) -> Any:
        return np.require(tensor, tensor.dtype.newbyteorder("="), ("C", "A"))

    def copy(self, tensor: Any) -> Any:
        return np.array(tensor, order="C")

    def to_numpy(self, tensor: Any) -> Any:
        """What a user's Python function gets."""
        return tensor

    def from_numpy(self, array: Any) -> Any:
        return array

    def store(self, tensor: Any, array: Any) -> Any:
        """The tensor, with the contents that its copy from `to_numpy` has now. One that cannot change is replaced."""
        return self.from_numpy(array)

    def differs(self, tensor: Any, array: Any) -> bool:
        return bool(self.to_numpy(tensor).tobytes() != array.tobytes())


class BorrowedMemory(Memory):
    """NumPy's view of a framework's buffers, which a user's function must neither change nor keep."""

    def to_numpy(self, tensor: Any) -> Any:
        return self.copy(tensor)

    def from_numpy(self, array: Any) -> Any:
        return self.copy(array)


class Prepared(NamedTuple):
    """Native code that takes the tensors, the outputs, and then any scratch tensors."""

    task: _native.Task
    scratch: tuple[TensorType, ...] = ()


class Backward(NamedTuple):
    """A request for gradients. All its tensors are one framework's."""

    args: Arguments
    """As they were before the call."""
    types: Arguments
    """The same, with TensorTypes."""
    outline: Outline
    wanted: tuple[int, ...]
    kept: Mapping[int, Any]
    """The values that `_values_to_keep` named."""
    cotangents: Sequence[Any]
    """One for each value, or None."""
    zeros_like: Callable[[Any], Any]


Pullback = Callable[[Arguments, Sequence[Any], Sequence[Any], Memory | None], Sequence[Any]]
"""From the arguments, a cotangent for every value, and the kept values, to what `Operator._backward` gives.

It is given their memory if they are real, and their framework need not see what it does.
"""

# These run several times in each call, so each tests first for what is commonest.
_OWN_TENSORS = (TensorType, np.ndarray)
_SEQUENCES = (list, tuple)


def is_tensor(value: object) -> bool:
    return isinstance(value, _OWN_TENSORS) or _frameworks.name_of(value) is not None


def is_tensor_list(value: Any) -> bool:
    return isinstance(value, _SEQUENCES) and len(value) > 0 and all(map(is_tensor, value))


def flatten(args: Iterable[Any]) -> Arguments:
    """With the items of each list of tensors in its place."""
    flat: list[Any] = []
    for value in args:
        if isinstance(value, _SEQUENCES) and is_tensor_list(value):
            flat += value
        else:
            flat.append(value)
    return tuple(flat)


def tensors_in(args: Iterable[Any]) -> list[Any]:
    tensors = []
    for value in args:
        if is_tensor(value):
            tensors.append(value)
        elif is_tensor_list(value):
            tensors += value
    return tensors


def map_tensors(function: Callable[[Any], Any], args: Iterable[Any]) -> Arguments:
    mapped = []
    for value in args:
        mapped.append(
            function(value) if is_tensor(value) else list(map(function, value)) if is_tensor_list(value) else value
        )
    return tuple(mapped)


def with_tensors(args: Iterable[Any], tensors: Iterable[Any]) -> Arguments:
    supply = iter(tensors)
    return map_tensors(lambda _: next(supply), args)


def types_of(args: Iterable[Any]) -> Arguments:
    """With a TensorType on the CPU for each tensor, whatever its library."""
    return map_tensors(lambda each: TensorType(tuple(each.shape), dtype_name(each.dtype) or str(each.dtype)), args)


def has_open_sizes(args: Iterable[Any]) -> bool:
    """MindSpore has -1 for a size that it learns only when the graph runs."""
    for tensor in tensors_in(args):
        for size in tensor.shape:
            if type(size) is int and size < 0:
                return True
    return False


def has_open_rank(args: Iterable[Any]) -> bool:
    return any(
        len(each.shape) == 1 and type(each.shape[0]) is int and each.shape == OPEN_RANK for each in tensors_in(args)
    )


def describe_constant(value: object) -> str:
    """Text that differs for any two values that an operator could tell apart."""
    if isinstance(value, list | tuple):
        return f"({', '.join(map(describe_constant, value))})"
    if value is _native.MISSING:
        return "default"
    if value is None or isinstance(value, int | float | str | np.generic | np.dtype | type | TensorType):
        return repr(value)
    return f"{type(value).__name__}@{id(value)}"


def _name_dtypes(args: Arguments) -> Iterator[Any]:
    for value in args:
        is_foreign = isinstance(value, type) or type(value).__module__.startswith(("torch", "mindspore"))
        yield (is_foreign and not is_tensor(value) and dtype_name(value)) or value


shortcuts: dict[type, Callable[[Any, Arguments], Any]] = {}
"""By the type of the first argument: makes a common call with the least work, or else returns NotImplemented."""

_numbers = itertools.count()
operators: weakref.WeakValueDictionary[str, "Operator"] = weakref.WeakValueDictionary()
"""By key, and by token."""
origins: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
"""The kernel that last gave each `_graph_key`."""


class Operator:
    """Its methods take arguments as `_arrange` gives them."""

    def __init__(self) -> None:
        # Tracers can carry a string where they cannot carry an object.
        self._key = str(next(_numbers))
        self._token = os.urandom(8).hex()
        """Unlike the key, no other process's operator has it."""
        self._glue: dict[object, Any] = {}
        """What the frameworks keep for as long as the operator lives."""
        self._plans: dict[object, Any] = {}
        """The same, for their shortcuts."""
        operators[self._key] = operators[self._token] = self

    def _title(self) -> str:
        """Its name in messages and graphs."""
        raise NotImplementedError

    def _arrange(self, args: Arguments, kwargs: dict[str, Any]) -> Arguments:
        """All by position."""
        raise NotImplementedError

    def _by_name(self, args: Arguments) -> tuple[Arguments, dict[str, Any]]:
        """The inverse of `_arrange`."""
        return args, {}

    def _outline(self, args: Arguments) -> Outline:
        """For TensorTypes. Nothing is run."""
        raise NotImplementedError

    def _version(self, args: Arguments) -> object:
        """For TensorTypes: something that changes when the same call would compute something else."""
        raise NotImplementedError

    def _check_writes(self, args: Arguments, memory: Memory) -> None:
        """Refuses real tensors that `_execute` would refuse to write."""
        raise NotImplementedError

    def _execute(self, args: Arguments, memory: Memory) -> Any:
        """Runs on real tensors, in place."""
        raise NotImplementedError

    def _prepare(self, args: Arguments) -> Prepared | None:
        """For TensorTypes. None if it takes Python to run."""
        raise NotImplementedError

    def _bprop_for(self, args: Arguments) -> Callable[..., Any] | None:
        """For TensorTypes: the gradient function, if the user has given one."""
        return None

    def _as_kernel(self, args: Arguments) -> tuple[Any, Arguments]:
        """For TensorTypes: the kernel to differentiate, and its arguments."""
        raise NotImplementedError

    def _values_to_keep(self, args: Arguments, outline: Outline, wanted: tuple[int, ...]) -> tuple[int, ...]:
        """For TensorTypes: the values that `_backward` would like to have."""
        raise NotImplementedError

    def _backward(self, request: Backward) -> Sequence[Any]:
        """A gradient, or None for zeros, for each wanted tensor."""
        raise NotImplementedError

    def _pullback(
        self, args: Arguments, outline: Outline, wanted: tuple[int, ...], kept: tuple[int, ...]
    ) -> Pullback | None:
        """For TensorTypes and a plain outline: `_backward` with its choices made, if it can be."""
        raise NotImplementedError

    def _depends_on_sizes(self, args: Arguments) -> bool:
        """For TensorTypes: False if other sizes and numbers would change nothing but the sizes of the results."""
        raise NotImplementedError

    def _whole(self) -> "Operator | None":
        """One that cuts no result. It returns a tuple, which ends with the shapes that they would be cut to."""
        return None

    def _is_opaque(self) -> bool:
        """True if there is no kernel behind it."""
        return False

    def _may_fault(self, args: Arguments) -> bool:
        """For TensorTypes: whether some contents of the tensors could make a call fail."""
        if self._is_opaque():
            return True
        kernel, arranged = self._as_kernel(args)
        return any(topic == "check" for topic, _, _ in kernel._current.explain(*kernel._by_name(arranged), Aim())[2])

    def _only_launches(self, args: Arguments) -> bool:
        """For TensorTypes on a GPU: whether a call only launches, so that a CUDA graph may stand in for it."""
        if self._may_fault(args):
            return False
        kernel, arranged = self._as_kernel(args)
        explanation = kernel._explain(*kernel._by_name(arranged), Aim())
        return not explanation.waits and not explanation.temporary_bytes

    def _takes_halves(self, args: Arguments) -> bool:
        """For TensorTypes that autocast has narrowed: whether it can run on them as they are."""
        try:
            self._outline(args)
        except (AssertionError, TypeError, ValueError):
            return False
        return True

    def _describe(self, args: Arguments = (), template: Arguments = ()) -> dict[str, Any]:
        """What a graph stores of it, for `torch/forms.py`. It may be only for calls with these TensorTypes.

        "arranged" is then the template, which has stand-ins for some of those arguments, as its kernel takes them.
        """
        return {"name": self._title(), "token": self._token}

    def _tangents(self, args: Arguments, types: Arguments, outline: Outline, tangents: Sequence[Any]) -> list[Any]:
        """From a tangent or None for each tensor, to one for each value. A `bprop` plays no part."""
        kernel, arranged = self._as_kernel(types)
        found: list[Any] = kernel._tangents(with_tensors(arranged, tensors_in(args)), arranged, outline, tangents)
        return found

    def _batched(self, args: Arguments, outline: Outline, mapped: Sequence[int]) -> tuple[Any, Arguments] | None:
        """For an item's TensorTypes: a kernel whose values and mapped tensors have one more axis, and its arguments.

        Every written tensor must be mapped. None if it takes a call for each item.
        """
        extended = (*outline.outputs, *(tensors_in(args)[at] for at in mapped))
        ranks = [len(each.shape) + (each.dtype in COMPLEXES) for each in extended]
        if self._is_opaque() or self._bprop_for(args) or max(ranks) >= MAX_RANK:
            return None
        kernel, arranged = self._as_kernel(args)
        return kernel._for_batch(arranged, mapped), arranged

    def _sharding_rule(self, args: Arguments, outline: Outline) -> Rule:
        """For TensorTypes."""
        tensors = tensors_in(args)
        types = (*tensors, *outline.value_types(tensors))
        if self._is_opaque():
            cause = "hybrid cannot see what its function does"
            factors = [Factor({at: axis}, obstacle=cause) for at, t in enumerate(types) for axis in range(len(t.shape))]
        else:
            kernel, arranged = self._as_kernel(args)
            factors = kernel._factors(arranged, outline)
        return Rule(self._title(), [each.shape for each in types], [each.dtype for each in types], factors)

    def _values(self, args: Arguments, outline: Outline, memory: Memory) -> list[Any]:
        """Runs on real tensors as a pure function."""
        if not outline.copied:
            return outline.outputs_in(self._execute(args, memory))
        tensors = tensors_in(args)
        for position in outline.copied:
            tensors[position] = memory.copy(tensors[position])
        returned = self._execute(with_tensors(args, tensors), memory)
        return outline.outputs_in(returned) + [tensors[position] for position in outline.copied]

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        """What calling it does, when nothing is reading its code."""
        raise NotImplementedError

    def _call_in_graph(self, /, *args: Any, **kwargs: Any) -> Any:
        """Dynamo traces this, and compiles again when the key changes."""
        from hybrid._frameworks.torch.dynamo import call_in_graph

        return call_in_graph(self._graph_key, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        """`_entry` is what `__call__` calls. Dynamo traces this method, and MindSpore's compiler runs it."""
        if name != "_entry":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return self._call_in_graph
        if "mindspore" in sys.modules and not _is_read_by_call():
            from hybrid._frameworks.mindspore import entry_for

            return entry_for(self._key)
        return self._call

    def _dispatch(self, args: Arguments) -> Any:
        """Hands a call to the framework that its tensors belong to."""
        shortcut = shortcuts.get(type(args[0])) if args else None
        try:
            if shortcut and (returned := shortcut(self, args)) is not NotImplemented:
                return returned
            framework = _frameworks.find(args, self)
            return framework.call(self, args) if framework else self._execute(with_dtype_names(args), NUMPY)
        except CutResultError as error:
            if (whole := self._whole()) is None:
                raise TypeError(*error.args) from None
            return error.call_and_cut(whole, args)


NUMPY = Memory()


def as_text(description: Mapping[str, Any]) -> str:
    return json.dumps({"format": STORED_FORMAT, **description}, separators=(",", ":"))


def with_dtype_names(args: Arguments) -> Arguments:
    """With each framework's dtype as its name."""
    return tuple(_name_dtypes(args))


def _is_read_by_call() -> bool:
    """Whether an operator's `__call__` is running, and not just being compiled."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name == "__getattr__":
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("hybrid.")
