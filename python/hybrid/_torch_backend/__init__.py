"""`torch.compile(model, backend="hybrid")`. Of hybrid it uses only `from_mlir`, so it is also an example of a back end.

`lowering` turns an ATen graph into loop nests and calls of PyTorch, `kernels` writes neighbouring nests as one `linalg`
function, and `program` runs the result.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException, FakeTensorMode

from hybrid._torch_backend.decompositions import decompositions
from hybrid._torch_backend.lowering import lower
from hybrid._torch_backend.program import Program

_MOST_SHAPES = 32
"""A graph with symbolic sizes is compiled for each set of them that it meets. Later ones are left to PyTorch."""

_Run = Callable[[list[Any]], Any]


def _boxed(run: _Run) -> _Run:
    """A boxed function takes a list, which it may empty to free the tensors early."""
    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _is_symbolic(example: Any) -> bool:
    if isinstance(example, torch.Tensor):
        return any(map(_is_symbolic, (*example.shape, *(example.stride() if example.layout == torch.strided else ()))))
    if isinstance(example, list | tuple):
        return any(map(_is_symbolic, example))
    return isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool)


def _as_it_is(graph: torch.fx.GraphModule) -> _Run:
    return lambda inputs: graph(*inputs)


def _for_these_sizes(graph: torch.fx.GraphModule, inputs: list[Any]) -> _Run:
    interpreter = torch.fx.Interpreter(graph, garbage_collect_values=False)
    try:
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            interpreter.run(*(mode.from_tensor(each) if isinstance(each, torch.Tensor) else each for each in inputs))
    except (DataDependentOutputException, DynamicOutputShapeException):
        return _as_it_is(graph)
    return Program(lower(graph, interpreter.env))


def _describe(value: Any) -> object:
    if isinstance(value, torch.Tensor):
        return value.shape, value.layout == torch.strided and value.stride()
    return value if isinstance(value, int | float) else None


def _compile(graph: torch.fx.GraphModule, _: Sequence[Any]) -> _Run:
    """The work waits for the first call, since a backward graph may never have one."""
    examples = {node: node.meta.get("val") for node in graph.graph.nodes}
    if any(getattr(getattr(node.target, "_schema", None), "is_mutable", False) for node in examples):
        return _boxed(_as_it_is(graph))
    if not any(map(_is_symbolic, examples.values())):
        program = functools.cache(lambda: Program(lower(graph, examples)))
        return _boxed(lambda inputs: program()(inputs))
    programs: dict[object, _Run] = {}

    def run(inputs: list[Any]) -> Any:
        key = tuple(map(_describe, inputs))
        if key not in programs and len(programs) < _MOST_SHAPES:
            programs[key] = _for_these_sizes(graph, inputs)
        return (programs.get(key) or _as_it_is(graph))(inputs)

    return _boxed(run)


def backend(graph: torch.fx.GraphModule, inputs: Sequence[Any], **_: object) -> Any:
    """The entry point that PyTorch finds under the name "hybrid". It has no modes or options."""
    compiler = aot_autograd(
        fw_compiler=_compile, decompositions=decompositions(), partition_fn=min_cut_rematerialization_partition
    )
    return compiler(graph, inputs)
