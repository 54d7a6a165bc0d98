"""The operators in `torch.ops.hybrid`, and their gradients."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from hybrid._dtypes import FLOATS
from hybrid._frameworks.torch.tensors import GivenOutputs, memory_on, place_of, type_of, using
from hybrid._operator import (
    Arguments,
    Backward,
    Operator,
    Outline,
    TensorType,
    describe_constant,
    is_tensor_list,
    map_tensors,
    with_tensors,
)

# Arguments as a schema can hold them


class _Number(NamedTuple):
    """Where a number was. It travels beside the tensors, so that a new value needs no new form."""

    kind: type

    def is_float(self) -> bool:
        return self.kind is float or np.dtype(self.kind).name in FLOATS


class _Form:
    """An operator, with those of its arguments that are neither tensors nor numbers."""

    def __init__(self, operator: Operator, template: Arguments, key: str) -> None:
        self.operator = operator
        self.key = key
        self._template = template

    def fill(self, tensors: Sequence[Any], integers: Sequence[Any], floats: Sequence[float]) -> Arguments:
        supplies = {False: iter(integers), True: iter(floats)}

        def number(hole: _Number) -> Any:
            value = next(supplies[hole.is_float()])
            return value if hole.kind is int else hole.kind(value)

        filled = (number(value) if isinstance(value, _Number) else value for value in self._template)
        return with_tensors(filled, tensors)


class Site(NamedTuple):
    """A call without its tensors."""

    form: _Form
    integers: Sequence[Any]
    floats: Sequence[float]

    def fill(self, tensors: Sequence[Any]) -> Arguments:
        return self.form.fill(tensors, self.integers, self.floats)

    def outline(self, tensors: Sequence[torch.Tensor]) -> Outline:
        return self.form.operator._outline(self.fill([type_of(each) for each in tensors]))

    def schema(self, types: Sequence[TensorType]) -> tuple[Any, ...]:
        """The operators' last arguments. Compilers cache by these, so they spell out what the results are."""
        sizes = [size for each in types for size in each.shape]
        return self.form.key, self.integers, self.floats, " ".join(f"{t.dtype}:{len(t.shape)}" for t in types), sizes


_forms: weakref.WeakValueDictionary[str, _Form] = weakref.WeakValueDictionary()
in_graphs: set[_Form] = set()  # A graph names a form, and may run at any later time.
_ANY_TENSOR = TensorType((), "")


def _without_symbols(value: Any) -> Any:
    if isinstance(value, list | tuple) and not is_tensor_list(value):
        return (list if isinstance(value, list) else tuple)(map(_without_symbols, value))
    for symbol, kind in (torch.SymInt, int), (torch.SymFloat, float), (torch.SymBool, bool):
        if isinstance(value, symbol):
            return kind(value)
    return value


def site_of(operator: Operator, args: Arguments) -> Site:
    template, integers, floats = [], [], []
    for value in map_tensors(lambda _: _ANY_TENSOR, args):
        if isinstance(value, torch.SymInt) or (type(value) is int and -(2**62) < value < 2**63):
            integers.append(value)
            template.append(_Number(int))
        elif isinstance(value, float | np.float32 | np.float16 | torch.SymFloat):
            floats.append(float(value))
            template.append(_Number(type(value) if isinstance(value, np.generic) else float))
        else:
            template.append(_without_symbols(value))
    words = (v.kind.__name__ if isinstance(v, _Number) else describe_constant(v) for v in template)
    key = f"{operator._title()}#{operator._key}({', '.join(words).replace(repr(_ANY_TENSOR), 'Tensor')})"
    if key not in operator._glue:
        _forms[key] = operator._glue.setdefault(key, _Form(operator, tuple(template), key))
    return Site(operator._glue[key], integers, floats)


def _find_site(key: str, integers: Sequence[Any], floats: Sequence[float]) -> Site:
    if key not in _forms:
        raise RuntimeError(f"this process has no hybrid operator {key}; trace or export the model again here")
    return Site(_forms[key], integers, floats)


def _declared(types: str, sizes: Sequence[Any]) -> Iterator[tuple[tuple[Any, ...], torch.dtype]]:
    supply = iter(sizes)
    for dtype, rank in (word.split(":") for word in types.split()):
        yield tuple(next(supply) for _ in range(int(rank))), getattr(torch, dtype)


def _check_unchanged(site: Site, found: Sequence[torch.Tensor], traced: Sequence[Any]) -> None:
    if [(tuple(each.shape), each.dtype) for each in found] != traced:
        raise RuntimeError(f"the results of {site.form.key} no longer have the shapes and dtypes that were traced")


# The operators

_TAIL = "str form, SymInt[] integers, float[] floats, str types, SymInt[] sizes"


def _run(site: Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    place = place_of(site.form.operator, tensors)
    with using(place):
        return site.form.operator._values(site.fill(tensors), outline, memory_on(place))


@torch.library.custom_op("hybrid::call", mutates_args=(), schema=f"(Tensor[] tensors, {_TAIL}) -> Tensor[]")
def functional(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[torch.Tensor]:
    site = _find_site(form, integers, floats)
    values = _run(site, site.outline(tensors), tensors)
    _check_unchanged(site, values, list(_declared(types, sizes)))
    return values


@functional.register_fake
def _call_fake(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[torch.Tensor]:
    place = tensors[0].device if tensors else "cpu"
    return [torch.empty(shape, dtype=dtype, device=place) for shape, dtype in _declared(types, sizes)]


@functional.register_vmap
def _call_batched(info: Any, axes: Any, tensors: Any, *rest: Any) -> tuple[list[torch.Tensor], list[int]]:
    def row(index: int) -> Any:
        return functional(
            [t if axis is None else t.select(axis, index) for t, axis in zip(tensors, axes[0], strict=True)], *rest
        )

    values = [torch.stack(each) for each in zip(*map(row, range(info.batch_size)), strict=True)]
    values = values or [each.new_empty((0, *each.shape)) for each in _call_fake(tensors, *rest)]
    return values, [0] * len(values)


@torch.library.custom_op(
    "hybrid::update",
    mutates_args=("written", "outputs"),
    schema="(Tensor[] read, Tensor(a!)[] written, Tensor(b!)[] outputs, int[] positions, "
    "str form, SymInt[] integers, float[] floats) -> ()",
)
def update(read: Any, written: Any, outputs: Any, positions: Any, form: str, integers: Any, floats: Any) -> None:
    site, tensors = _find_site(form, integers, floats), list(read)
    for position, tensor in zip(positions, written, strict=True):
        tensors.insert(position, tensor)
    outline, place = site.outline(tensors), place_of(site.form.operator, tensors)
    if list(outline.written) != list(positions):
        raise RuntimeError(f"{form} no longer writes the arguments that it wrote when it was traced")
    with using(place):
        found = outline.outputs_in(site.form.operator._execute(site.fill(tensors), GivenOutputs(place, outputs)))
    _check_unchanged(site, found, [(tuple(each.shape), each.dtype) for each in outputs])
    for output, value in zip(outputs, found, strict=True):
        if output is not value:
            output.copy_(value)


@torch.library.custom_op("hybrid::effect", mutates_args=(), schema=f"(Tensor[] tensors, {_TAIL}) -> ()")
def effect(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> None:
    site = _find_site(form, integers, floats)
    _run(site, site.outline(tensors), tensors)


effect.register_fake(lambda *_: None)
effect.register_effect(torch.library.EffectType.ORDERED)

# Gradients


def _save(ctx: Any, site: Site, outline: Outline, tensors: Sequence[Any], values: Any, needed: Sequence[bool]) -> None:
    ctx.site, ctx.outline = site, outline
    wanted = tuple(position for position, is_needed in enumerate(needed) if is_needed)
    ctx.kept = site.form.operator._values_to_keep(site.fill([type_of(each) for each in tensors]), outline, wanted)
    ctx.save_for_backward(*tensors, *(values[number] for number in ctx.kept))
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, cotangents: Sequence[Any], needed: Sequence[bool]) -> list[Any]:
    saved = ctx.saved_tensors
    wanted = tuple(position for position, is_needed in enumerate(needed) if is_needed)
    kept = dict(zip(ctx.kept, saved[len(needed) :], strict=True))
    cotangents = [c if c is not None and (c.is_floating_point() or c.is_complex()) else None for c in cotangents]
    args = ctx.site.fill(saved[: len(needed)])
    request = Backward(args, map_tensors(type_of, args), ctx.outline, wanted, kept, cotangents, torch.zeros_like)
    found = dict(zip(wanted, ctx.site.form.operator._backward(request), strict=True))
    return [found.get(position) for position in range(len(needed))]


def _save_call(ctx: Any, inputs: Any, output: Any) -> None:
    tensors, form, integers, floats, *_ = inputs
    site = _find_site(form, integers, floats)
    _save(ctx, site, site.outline(tensors), tensors, output, [each.requires_grad for each in tensors])
    # PyTorch takes an empty list for a list of tensors.
    ctx.others = tuple([] if isinstance(each, list) and not each else None for each in inputs[1:])


functional.register_autograd(
    lambda ctx, cotangents: (_differentiate(ctx, cotangents, ctx.needs_input_grad[0]), *ctx.others),
    setup_context=_save_call,
)


class Request:
    """Keeps torch.func from looking inside."""

    def __init__(self, site: Site, outline: Outline, types: Sequence[TensorType]) -> None:
        self.site, self.outline, self.types = site, outline, types


class Eager(torch.autograd.Function):  # type: ignore[misc]
    """The gradient of `hybrid::call`, without the dispatcher's cost."""

    @staticmethod
    def forward(ctx: Any, request: Request, *tensors: Any) -> tuple[torch.Tensor, ...]:
        values = _run(request.site, request.outline, tensors)
        _save(ctx, request.site, request.outline, tensors, values, ctx.needs_input_grad[1:])
        return tuple(values)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        return None, *_differentiate(ctx, cotangents, ctx.needs_input_grad[1:])


class Transformable(Eager):
    """The same, in the form that torch.func needs."""

    generate_vmap_rule = True

    @staticmethod
    def forward(request: Request, *tensors: Any) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        return tuple(functional(list(tensors), *request.site.schema(request.types)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        request, *tensors = inputs
        _save(ctx, request.site, request.outline, tensors, output, [each.is_floating_point() for each in tensors])
