"""Runs a lowered graph: allocates, calls kernels and PyTorch, and frees each tensor after its last use."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.node import map_aggregate

from hybrid._torch_backend.expressions import Buffer, Leaf, Nest, Shape, Value, leaves
from hybrid._torch_backend.kernels import can_join, write_kernel
from hybrid._torch_backend.lowering import Call, Lowered, Outcome

_Memory = dict[Buffer | Outcome, Any]
_Step = list[Nest] | Call


def _viewer(buffer: Buffer, shape: Shape, strides: Shape, offset: int) -> Callable[[_Memory], torch.Tensor]:
    if offset:
        return lambda memory: memory[buffer].as_strided(shape, strides, memory[buffer].storage_offset() + offset)
    if (shape, strides) != (buffer.shape, buffer.strides):
        return lambda memory: memory[buffer].as_strided(shape, strides)
    return lambda memory: memory[buffer]


def _fetcher(arguments: Any) -> Callable[[_Memory], Any]:
    """Gives nested arguments with real tensors in them."""
    if isinstance(arguments, Value):
        assert isinstance(arguments.expression, Leaf)
        return _viewer(arguments.expression.buffer, arguments.shape, *arguments.expression[1:])
    if isinstance(arguments, Outcome):
        return lambda memory: memory[arguments]
    if isinstance(arguments, dict):
        named = {name: _fetcher(each) for name, each in arguments.items()}
        return lambda memory: {name: fetch(memory) for name, fetch in named.items()}
    if isinstance(arguments, list | tuple):
        items, kind = list(map(_fetcher, arguments)), list if isinstance(arguments, list) else tuple
        return lambda memory: kind([fetch(memory) for fetch in items])
    return lambda _: arguments


def _with_strides(tensor: torch.Tensor, buffer: Buffer) -> torch.Tensor:
    """PyTorch may give a tensor other strides than it foresaw, and the kernels count on those."""
    if all(size == 1 or a == b for size, a, b in zip(buffer.shape, tensor.stride(), buffer.strides, strict=True)):
        return tensor
    copy = torch.empty_strided(buffer.shape, buffer.strides, dtype=tensor.dtype, device=tensor.device)
    once = tuple(slice(None) if stride else slice(1) for stride in buffer.strides)
    copy[once] = tensor[once]
    return copy


def _receive(memory: _Memory, places: Any, results: Any) -> None:
    if isinstance(places, list):
        for place, result in zip(places, results, strict=True):
            _receive(memory, place, result)
    elif isinstance(places, Buffer) and results is not None and results.stride() != places.strides:
        memory[places] = _with_strides(results, places)
    else:
        memory[places] = results


def _places_in(nested: Any) -> list[Buffer | Outcome]:
    found: list[Any] = []
    map_aggregate(nested, found.append)
    buffers = [leaf.buffer for each in found if isinstance(each, Value) for leaf in leaves(each.expression)]
    return [*buffers, *(each for each in found if isinstance(each, Buffer | Outcome))]


def _reads(step: _Step) -> list[Buffer | Outcome]:
    if isinstance(step, Call):
        return _places_in(step.arguments)
    return [leaf.buffer for nest in step for leaf in leaves(nest.value.expression)]


def _grouped(steps: Sequence[Nest | Call]) -> list[_Step]:
    groups: list[_Step] = []
    for step in steps:
        if isinstance(step, Nest) and groups and isinstance(groups[-1], list) and can_join(groups[-1], step):
            groups[-1].append(step)
        else:
            groups.append([step] if isinstance(step, Nest) else step)
    return groups


def _call_of_pytorch(call: Call) -> Callable[[_Memory], None]:
    fetch = _fetcher(call.arguments)

    def run(memory: _Memory) -> None:
        args, kwargs = fetch(memory)
        _receive(memory, call.results, call.function(*args, **kwargs))

    return run


def _call_of_kernel(group: list[Nest], wanted: set[Any]) -> Callable[[_Memory], None]:
    kernel, windows = write_kernel(group, wanted)
    viewers = [_viewer(*window) for window in windows]
    makers = {
        each: functools.partial(torch.empty_strided, each.shape, each.strides, dtype=each.dtype, device=each.device)
        for each in (nest.target.buffer for nest in group)
        if each in wanted
    }

    def run(memory: _Memory) -> None:
        for buffer, make in makers.items():
            memory[buffer] = make()
        kernel(*[view(memory) for view in viewers])

    return run


class Program:
    def __init__(self, lowered: Lowered) -> None:
        self._inputs, self._outputs = lowered.inputs, _fetcher(lowered.outputs)
        self._steps: list[tuple[Callable[[_Memory], None], set[Buffer | Outcome]]] = []
        live = set(_places_in(lowered.outputs))
        for step in reversed(_grouped(lowered.steps)):
            run = _call_of_pytorch(step) if isinstance(step, Call) else _call_of_kernel(step, live)
            touched = {*_reads(step), *(_places_in(step.results) if isinstance(step, Call) else ())}
            self._steps.insert(0, (run, touched - live))
            live |= touched

    def __call__(self, inputs: list[Any]) -> Any:
        memory: _Memory = {}
        _receive(memory, self._inputs, inputs)
        inputs.clear()
        for run, spent in self._steps:
            run(memory)
            for place in spent:
                memory.pop(place, None)
        return self._outputs(memory)
