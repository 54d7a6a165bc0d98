"""PyTorch. A call that nothing watches runs at once; any other goes through an operator in `torch.ops.hybrid`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hybrid import _native
from hybrid._frameworks.torch import plans
from hybrid._frameworks.torch.derivatives import differentiable
from hybrid._frameworks.torch.forms import Site, keep, operator_for, site_of
from hybrid._frameworks.torch.library import effect, is_distributed, update, values_of
from hybrid._frameworks.torch.tensors import (
    HOST,
    are_real,
    is_transformed,
    is_watched,
    memory_of,
    memory_on,
    place_of,
    profiled,
    read_sizes,
    share,
    type_of,
    under_autocast,
    using,
)
from hybrid._operator import (
    Arguments,
    Operator,
    Outline,
    flatten,
    map_tensors,
    tensors_in,
    with_dtype_names,
    with_tensors,
)

__all__ = ["call", "call_in_graph", "memory_of", "plans", "read_sizes"]

_ORIGIN = np.zeros(1, np.uint8)
_traced_by_fx: set[Operator] = set()  # A graph may name one by its token, and run at any later time.


def _call_functional(site: Site, outline: Outline, tensors: list[torch.Tensor], needs_gradient: bool) -> Any:
    # The gradient needs what a written tensor held before.
    inputs = [each.clone() if position in outline.written else each for position, each in enumerate(tensors)]
    is_plain = not is_transformed() and not is_distributed(tensors) and (is_watched() or not are_real(tensors))
    values = (differentiable if needs_gradient and not is_plain else values_of)(site, outline, inputs)
    for position in outline.written:
        number = outline.value_number(~position)
        assert number is not None
        values[number] = tensors[position].copy_(values[number])
    return outline.returned(tensors, values)


def _call_in_place(site: Site, outline: Outline, tensors: list[torch.Tensor]) -> Any:
    place = tensors[0].device
    outputs = [torch.empty(each.shape, dtype=getattr(torch, each.dtype), device=place) for each in outline.outputs]
    read = [each for position, each in enumerate(tensors) if position not in outline.written]
    update(read, [tensors[at] for at in outline.written], outputs, list(outline.written), *site.schema(())[:3])
    return outline.pack([outputs[result] if result >= 0 else tensors[~result] for result in outline.results])


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    is_shareable = value.flags.writeable and value.dtype.isnative and min(value.strides, default=0) >= 0
    return share(value) if is_shareable else HOST.from_numpy(value)


def _footprint(tensor: torch.Tensor) -> Any:
    """An array with the tensor's layout, counted from one fixed address. It is never read."""
    start = int(tensor.storage_offset())
    first = np.lib.stride_tricks.as_strided(_ORIGIN, (start + 1,), (1,))[start:]
    return np.lib.stride_tricks.as_strided(first, tuple(map(int, tensor.shape)), tuple(map(int, tensor.stride())))


def _check_traced_writes(operator: Operator, tensors: Sequence[torch.Tensor], written: Sequence[int]) -> None:
    """A tracer works on copies, which would hide that a written tensor is a view of the same one as another."""
    roots = [each if each._base is None else each._base for each in tensors]
    for position, other in itertools.product(written, range(len(tensors))):
        is_related = position != other and roots[position] is roots[other]
        if is_related and np.shares_memory(_footprint(tensors[position]), _footprint(tensors[other])):
            raise ValueError(f"a tensor that '{operator._title()}' writes overlaps another; pass a copy")


def _beside_gpu_tensors(operator: Operator, args: Arguments) -> Arguments:
    """As in PyTorch, a CPU tensor of rank 0 that is only read may go with tensors on a GPU."""
    tensors = tensors_in(args)
    gpu = next((each.device for each in tensors if each.device.type == "cuda"), None)
    scalars = [at for at, each in enumerate(tensors) if gpu and each.device.type == "cpu" and not each.ndim]
    for position in scalars:
        scalar = tensors[position]
        # Filling needs no copy from the host, which would wait for the stream.
        is_number = not scalar.requires_grad and not is_watched() and not is_transformed() and are_real([scalar])
        tensors[position] = (
            torch.full((), scalar.item(), dtype=scalar.dtype, device=gpu) if is_number else scalar.to(gpu)
        )
    moved = with_tensors(args, tensors) if scalars else args
    return args if scalars and set(scalars) & set(operator._outline(map_tensors(type_of, moved)).written) else moved


def _call_symbolic(operator: Operator, args: Arguments, proxy: Any) -> Any:
    """torch.fx knows no shapes, so its graph makes the whole call."""
    given, named = operator._by_name(tuple(... if each is _native.MISSING else each for each in args))
    _traced_by_fx.add(operator)
    return proxy.tracer.create_proxy(
        "call_function", call_in_graph, (operator._graph_key, *given), named, operator._title()
    )


def call(operator: Operator, args: Arguments) -> Any:
    args = with_dtype_names(args)
    if proxies := [each for each in flatten(args) if isinstance(each, torch.fx.Proxy)]:
        return _call_symbolic(operator, args, proxies[0])
    args = under_autocast(operator, _beside_gpu_tensors(operator, map_tensors(_as_tensor, args)))
    tensors = tensors_in(args)
    if is_spread := is_distributed(tensors):
        from hybrid._frameworks.torch.distributed import on_one_mesh

        tensors = on_one_mesh(operator._title(), tensors)
    place = place_of(operator, tensors)
    in_transform = is_transformed()
    is_direct = not in_transform and not is_watched() and are_real(tensors)
    needs_gradient = in_transform or (torch.is_grad_enabled() and any(each.requires_grad for each in tensors))
    if is_direct and not needs_gradient:
        with using(place), profiled(operator._title()):
            return operator._execute(args, memory_on(place))
    site = site_of(operator, args)
    if is_watched():
        keep(site)
    outline = site.outline(tensors)
    if outline.written and is_direct:
        operator._check_writes(args, memory_on(place))
    elif outline.written:
        _check_traced_writes(operator, tensors, outline.written)
    if outline.written and not needs_gradient and not is_spread:
        return _call_in_place(site, outline, tensors)
    if outline.outputs or outline.copied:
        return _call_functional(site, outline, tensors, needs_gradient)
    effect([(each.full_tensor() if is_spread else each).detach() for each in tensors], *site.schema(()))
    return outline.returned(tensors, ())


def call_in_graph(key: str, /, *args: Any, **kwargs: Any) -> Any:
    """Dynamo and torch.fx put this in their graphs as it is. The stage after Dynamo traces through to the operators."""
    operator = operator_for(key)
    needs = getattr(operator._current, "needs", None)
    if needs and needs.inputs:
        raise TypeError(
            f"'{operator._title()}' reads an array from outside, and a compiled graph would "
            "not see it change; pass it as an argument"
        )
    given = (_native.MISSING if each is ... else each for each in args)
    return operator._call(*given, **{name: each for name, each in kwargs.items() if each is not ...})
