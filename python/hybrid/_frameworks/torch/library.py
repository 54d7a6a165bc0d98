"""The operators in `torch.ops.hybrid`. Their schemas are part of the format of exported programs."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch._higher_order_ops import effects
from torch.autograd import profiler

from hybrid._frameworks.torch.forms import Form, Site, find_form, site_of
from hybrid._frameworks.torch.replays import watch_replays
from hybrid._frameworks.torch.tensors import (
    GivenOutputs,
    are_real,
    is_transformed,
    is_watched,
    memory_on,
    place_of,
    profiled,
    type_of,
    using,
)
from hybrid._operator import Memory, Outline, TensorType, with_tensors

_MAX_TRACED = 1024
_TAIL = "str form, SymInt[] integers, float[] floats"
_RESULTS = "str types, SymInt[] sizes"

library = torch.library.Library("hybrid", "FRAGMENT")
for _schema in (
    f"call(Tensor[] tensors, {_TAIL}, {_RESULTS}) -> Tensor[]",
    f"update(Tensor[] read, Tensor(a!)[] written, Tensor(b!)[] outputs, int[] positions, {_TAIL}) -> ()",
    f"effect(Tensor[] tensors, {_TAIL}, {_RESULTS}) -> ()",
):
    library.define(_schema, tags=(torch.Tag.pt2_compliant_tag,))
functional, update, effect = (getattr(torch.ops.hybrid, name).default for name in ("call", "update", "effect"))


def is_distributed(tensors: Sequence[torch.Tensor]) -> bool:
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and any(isinstance(each, module.DTensor) for each in tensors)


def run(site: Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """On real tensors."""
    place = place_of(site.form.operator, tensors)
    with using(place), profiled(site.form.title):
        return site.form.operator._values(site.fill(tensors), outline, memory_on(place))


def values_of(site: Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """On tensors of any kind, in the sight of whatever watches."""
    if is_distributed(tensors):
        from hybrid._frameworks.torch.distributed import run_sharded

        return run_sharded(site, outline, tensors)
    if not is_watched() and not is_transformed() and not torch.is_grad_enabled() and are_real(tensors):
        return run(site, outline, tensors)
    return list(functional(list(tensors), *site.schema(outline.value_types([type_of(each) for each in tensors]))))


def _declared(types: str, sizes: Sequence[Any]) -> Iterator[tuple[tuple[Any, ...], torch.dtype]]:
    supply = iter(sizes)
    for name, rank in (word.split(":") for word in types.split()):
        dtype = vars(torch).get(name)
        if not isinstance(dtype, torch.dtype):
            raise ValueError(f"a hybrid operator in this program is damaged: {name!r} is not a dtype")
        yield tuple([next(supply) for _ in range(int(rank))]), dtype


def _check_unchanged(form: Form, found: Sequence[torch.Tensor], traced: Sequence[Any]) -> None:
    if [(each.shape, each.dtype) for each in found] != traced:
        raise RuntimeError(f"the results of '{form.title}' no longer have the shapes and dtypes that were traced")


class _Traced(NamedTuple):
    """What follows from a call's operands and its device."""

    form: Form
    version: object
    outline: Outline
    results: list[tuple[tuple[int, ...], torch.dtype]]
    memory: Memory | None
    """Set if the call has only to be executed."""


_traced: dict[tuple[Any, ...], _Traced] = {}


def _read_call(tensors: Any, text: str, integers: Any, floats: Any, types: str, sizes: Any) -> _Traced:
    form = find_form(text)
    outline, place = Site(form, integers, floats).outline(tensors), place_of(form.operator, tensors)
    memory = memory_on(place) if outline.is_plain else None
    return _Traced(form, form.operator._current, outline, list(_declared(types, sizes)), memory)


def call_on_real_tensors(tensors: Any, text: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[Any]:
    gpu = tensors[0].get_device() if tensors else -1
    key = text, types, gpu, *sizes, *integers
    known = _traced.get(key)
    if known is None or known.version is not known.form.operator._current:
        if len(_traced) >= _MAX_TRACED:
            _traced.clear()
        known = _traced[key] = _read_call(tensors, text, integers, floats, types, sizes)
    form, _, outline, results, memory = known
    if gpu >= 0:
        watch_replays()
    if memory and not profiler._is_profiler_enabled and (gpu < 0 or gpu == torch._C._cuda_getDevice()):
        returned = form.operator._execute(form.fill(tensors, integers, floats), memory)
        values = list(returned) if outline.is_tuple else [returned]
    else:
        values = run(Site(form, integers, floats), outline, tensors)
    _check_unchanged(form, values, results)
    return values


def _call_fake(tensors: Any, text: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[torch.Tensor]:
    place = tensors[0].device if tensors else "cpu"
    return [torch.empty(shape, dtype=dtype, device=place) for shape, dtype in _declared(types, sizes)]


def _call_each(count: int, axes: Any, tensors: Any, *rest: Any) -> list[torch.Tensor]:
    def item(index: int) -> Any:
        pairs = zip(tensors, axes, strict=True)
        return functional([each if axis is None else each.select(axis, index) for each, axis in pairs], *rest)

    values = [torch.stack(each) for each in zip(*map(item, range(count)), strict=True)]
    return values or [each.new_empty((0, *each.shape)) for each in _call_fake(tensors, *rest)]


def _call_batched(info: Any, all_axes: Any, tensors: Any, text: str, *rest: Any) -> tuple[list[Any], list[int]]:
    site, axes = Site(find_form(text), *rest[:2]), all_axes[0]
    moved = [each if axis is None else each.movedim(axis, 0) for each, axis in zip(tensors, axes, strict=True)]
    items = site.fill(
        [
            TensorType(each.shape[axis is not None :], each.dtype, each.device)
            for each, axis in zip(map(type_of, moved), axes, strict=True)
        ]
    )
    outline = site.form.operator._outline(items)
    mapped = [at for at, axis in enumerate(axes) if axis is not None or at in outline.copied]
    batched = None if site.form.lost_bprop else site.form.operator._batched(items, outline, mapped)
    if batched is None:
        values = _call_each(info.batch_size, axes, tensors, text, *rest)
    else:
        for position in outline.copied:
            if axes[position] is None:
                moved[position] = moved[position].expand(info.batch_size, *moved[position].shape)
        whole = site_of(batched[0], with_tensors(batched[1], moved))
        values = values_of(whole, whole.outline(moved), moved)
    return values, [0] * len(values)


def _update(read: Any, written: Any, outputs: Any, positions: Any, text: str, integers: Any, floats: Any) -> None:
    site, tensors = Site(find_form(text), integers, floats), list(read)
    for position, tensor in zip(positions, written, strict=True):
        tensors.insert(position, tensor)
    outline, place = site.outline(tensors), place_of(site.form.operator, tensors)
    if list(outline.written) != list(positions):
        raise RuntimeError(f"'{site.form.title}' no longer writes the arguments that it wrote when it was traced")
    if place.type == "cuda":
        watch_replays()
    with using(place), profiled(site.form.title):
        found = outline.outputs_in(site.form.operator._execute(site.fill(tensors), GivenOutputs(place, outputs)))
    _check_unchanged(site.form, found, [(tuple(each.shape), each.dtype) for each in outputs])
    for output, value in zip(outputs, found, strict=True):
        if output is not value:
            output.copy_(value)


def _effect(*args: Any) -> None:
    call_on_real_tensors(*args)


for _name, _real, _fake in (
    ("call", call_on_real_tensors, _call_fake),
    ("update", _update, None),
    ("effect", _effect, None),
):
    library.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"hybrid::{_name}", _fake or (lambda *_: None), lib=library)
torch.library.register_vmap("hybrid::call", _call_batched, lib=library)
effects._register_effectful_op(effect, (getattr(torch.library, "EffectType", None) or effects._EffectType).ORDERED)

_BELOW_AUTOGRAD = torch._C._after_autograd_keyset
# What is left of the keys of a plain tensor that nothing watches.
_PLAIN_KEYS = {torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name)).raw_repr() for name in ("CPU", "CUDA")}


def below_autograd(keys: Any, tensors: Any, text: str, integers: Any, floats: Any, *results: Any) -> Any:
    """What `hybrid::call` does when no gradient is needed."""
    keys = keys & _BELOW_AUTOGRAD
    if keys.raw_repr() in _PLAIN_KEYS:
        return call_on_real_tensors(tensors, text, integers, floats, *results)
    if is_distributed(tensors):
        site = Site(find_form(text), integers, floats)
        return values_of(site, site.outline(tensors), tensors)
    with torch._C._AutoDispatchBelowAutograd():
        return functional.redispatch(keys, tensors, text, integers, floats, *results)
