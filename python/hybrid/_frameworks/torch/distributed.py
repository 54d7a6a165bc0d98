"""DTensors: each process runs the operator on its own parts. Derivatives are operators too, and come back here."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from hybrid import _sharding
from hybrid._frameworks.torch.forms import Site
from hybrid._frameworks.torch.library import values_of
from hybrid._operator import Outline


def on_one_mesh(title: str, tensors: Sequence[torch.Tensor]) -> list[DTensor]:
    """As in PyTorch, a plain tensor of rank 0 counts as replicated."""
    mesh = next(each.device_mesh for each in tensors if isinstance(each, DTensor))
    for each in tensors:
        if not isinstance(each, DTensor) and each.ndim:
            raise TypeError(f"'{title}' was given both DTensors and a plain tensor; use DTensor.from_local on it")
        if isinstance(each, DTensor) and each.device_mesh != mesh:
            raise ValueError(f"'{title}' was given DTensors on different meshes")
    whole = [Replicate()] * mesh.ndim
    return [each if isinstance(each, DTensor) else DTensor.from_local(each, mesh, whole) for each in tensors]


def _leaves_no_part_empty(size: Any, counts: Sequence[int]) -> bool:
    """Each mesh axis in turn cuts as `torch.chunk` does."""
    if not counts:
        return bool(size > 0)
    part = (size + counts[0] - 1) // counts[0]
    return _leaves_no_part_empty(part, counts[1:]) and _leaves_no_part_empty(size - part * (counts[0] - 1), counts[1:])


def _contiguous_strides(shape: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(torch._prims_common.make_contiguous_strides_for(tuple(shape)))


def _local(tensor: DTensor, placements: list[Any]) -> torch.Tensor:
    if list(tensor.placements) != placements:
        tensor = tensor.redistribute(placements=placements)
    local = tensor.to_local()
    return local.wait() if hasattr(local, "wait") else local


def run_sharded(site: Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[DTensor]:
    """Autograd does not see what happens here."""
    tensors = on_one_mesh(site.form.title, tensors)
    mesh = tensors[0].device_mesh
    rule = site.form.operator._sharding_rule(site.types(tensors), outline)
    cuts = {
        axis: {
            at: each.placements[axis].dim % each.ndim
            for at, each in enumerate(tensors)
            if type(each.placements[axis]) is Shard
        }
        for axis in range(mesh.ndim)
    }
    chosen, notes = rule.choose(cuts, lambda size, axes: _leaves_no_part_empty(size, [mesh.size(at) for at in axes]))
    _sharding.warn(notes)

    def placements(number: int) -> list[Any]:
        factors = (chosen.get(axis, _sharding.Factor({})) for axis in range(mesh.ndim))
        return [
            Shard(each.axes[number]) if number in each.axes else Partial() if number in each.summed else Replicate()
            for each in factors
        ]

    with torch.no_grad():
        parts = [_local(each, placements(number)) for number, each in enumerate(tensors)]
        values = values_of(site, site.outline(parts), parts)
        shapes = rule.shapes[len(tensors) :]
        return [
            DTensor.from_local(
                value, mesh, placements(len(tensors) + at), shape=torch.Size(shape), stride=_contiguous_strides(shape)
            )
            for at, (value, shape) in enumerate(zip(values, shapes, strict=True))
        ]
