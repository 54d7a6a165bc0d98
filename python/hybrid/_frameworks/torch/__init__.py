"""PyTorch. A call that nothing watches runs at once; any other goes through an operator in `torch.ops.hybrid`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hybrid._frameworks.torch.library import (
    Eager,
    Request,
    Site,
    Transformable,
    effect,
    functional,
    in_graphs,
    site_of,
    update,
)
from hybrid._frameworks.torch.tensors import (
    HOST,
    PLAIN_TENSORS,
    are_real,
    is_transformed,
    is_watched,
    memory_of,
    memory_on,
    place_of,
    share,
    type_of,
    using,
)
from hybrid._operator import (
    Arguments,
    Memory,
    Operator,
    Outline,
    map_tensors,
    operators,
    shortcuts,
    tensors_in,
    with_dtype_names,
)

__all__ = ["call", "call_in_graph", "memory_of"]

_PLAIN_VALUES = (int, float, bool, str, type(None), object)  # The last is the type of MISSING.
_ORIGIN = np.zeros(1, np.uint8)


def _call_functional(site: Site, outline: Outline, tensors: list[torch.Tensor], is_direct: bool) -> Any:
    # The gradient needs what a written tensor held before.
    inputs = [each.clone() if position in outline.written else each for position, each in enumerate(tensors)]
    request = Request(site, outline, outline.value_types([type_of(each) for each in tensors]))
    if is_direct:
        values = Eager.apply(request, *inputs)
    elif is_transformed():
        values = Transformable.apply(request, *inputs)
    else:
        values = functional(inputs, *site.schema(request.types))
    values = list(values)
    for position in outline.written:
        number = outline.value_number(~position)
        assert number is not None
        values[number] = tensors[position].copy_(values[number])
    return outline.returned(tensors, values)


def _call_in_place(site: Site, outline: Outline, tensors: list[torch.Tensor]) -> Any:
    outputs = [memory_on(tensors[0].device).empty(each.shape, each.dtype) for each in outline.outputs]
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


def call(operator: Operator, args: Arguments) -> Any:
    args = map_tensors(_as_tensor, with_dtype_names(args))
    tensors = tensors_in(args)
    place = place_of(operator, tensors)
    in_transform = is_transformed()
    is_direct = not in_transform and not is_watched() and are_real(tensors)
    needs_gradient = in_transform or (torch.is_grad_enabled() and any(each.requires_grad for each in tensors))
    if is_direct and not needs_gradient:
        with using(place):
            return operator._execute(args, memory_on(place))
    site = site_of(operator, args)
    if is_watched():
        in_graphs.add(site.form)
    outline = site.outline(tensors)
    if outline.written and is_direct:
        operator._check_writes(args, memory_on(place))
    elif outline.written:
        _check_traced_writes(operator, tensors, outline.written)
    if outline.written and not needs_gradient:
        return _call_in_place(site, outline, tensors)
    if outline.outputs or outline.copied:
        return _call_functional(site, outline, tensors, is_direct)
    effect([each.detach() for each in tensors], *site.schema(()))
    return outline.returned(tensors, ())


def _shortcut(args: Arguments) -> Memory | None:
    """The common call, which has to be quick: real tensors on the CPU or the current GPU, with no gradient."""
    if is_watched() or is_transformed():
        return None
    gpu = torch.cuda.current_device() if args[0].is_cuda else None
    try:
        for value in args:
            if type(value) not in PLAIN_TENSORS:
                if type(value) not in _PLAIN_VALUES:
                    return None
            elif (value.requires_grad and torch.is_grad_enabled()) or not value.data_ptr() or value.is_neg():
                return None
            elif not (value.is_cpu if gpu is None else value.is_cuda and value.get_device() == gpu):
                return None
    except RuntimeError:  # It has no memory.
        return None
    return HOST if gpu is None else memory_on(args[0].device)


shortcuts.update(dict.fromkeys(PLAIN_TENSORS, _shortcut))


def call_in_graph(key: str, /, *args: Any, **kwargs: Any) -> Any:
    """Dynamo puts this in its graph as it is, and the stage after it traces through to the operators."""
    operator = operators[key]
    return call(operator, operator._arrange(args, kwargs))
