"""Gives `hybrid::call` to autograd and to torch.func, in both directions."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from hybrid._frameworks.torch.forms import Site, find_form
from hybrid._frameworks.torch.library import below_autograd, library, values_of
from hybrid._frameworks.torch.tensors import type_of
from hybrid._operator import Arguments, Backward, Operator, Outline, map_tensors, tensors_in


def _is_inexact(tensor: Any) -> bool:
    return tensor is not None and (tensor.is_floating_point() or tensor.is_complex())


def pull_back(
    operator: Operator, args: Arguments, outline: Outline, wanted: tuple[int, ...], kept: Any, cotangents: Sequence[Any]
) -> Sequence[Any]:
    given = [each if _is_inexact(each) else None for each in cotangents]
    return operator._backward(
        Backward(args, map_tensors(type_of, args), outline, wanted, kept, given, torch.zeros_like)
    )


def _transpose_bprop(operator: Operator, args: Arguments, outline: Outline, values: Any, tangents: Any) -> list[Any]:
    """A bprop is linear in its cotangents, so its own gradient maps tangents forwards."""
    tensors = tensors_in(args)
    wanted = tuple(position for position, each in enumerate(tangents) if each is not None)
    floats = [number for number, each in values.items() if _is_inexact(each)]
    numbers = range(len(outline.outputs) + len(outline.copied))

    def pull(*cotangents: Any) -> tuple[Any, ...]:
        given = dict(zip(floats, cotangents, strict=True))
        found = pull_back(operator, args, outline, wanted, values, [given.get(number) for number in numbers])
        pairs = zip(wanted, found, strict=True)
        return tuple(
            torch.zeros_like(tensors[at]) if each is None else each.to(tensors[at].dtype) for at, each in pairs
        )

    _, push = torch.func.vjp(pull, *(torch.zeros_like(values[number]) for number in floats))
    pushed = dict(zip(floats, push(tuple(tangents[position] for position in wanted)), strict=True))
    return [pushed.get(number) for number in numbers]


class Request:
    """Keeps torch.func from looking inside."""

    def __init__(self, site: Site, outline: Outline) -> None:
        self.site, self.outline = site, outline

    def operator_to_differentiate(self) -> Operator:
        if self.site.form.lost_bprop:
            raise RuntimeError(f"the bprop of '{self.site.form.title}' stayed in the process that exported it")
        return self.site.form.operator


def _save(ctx: Any, request: Request, tensors: Sequence[Any], values: Any, needed: Sequence[bool]) -> None:
    site = request.site
    wanted = tuple(position for position, is_needed in enumerate(needed) if is_needed)
    ctx.request, ctx.count = request, len(tensors)
    ctx.kept = site.form.operator._values_to_keep(site.types(tensors), request.outline, wanted)
    saved = (*tensors, *(values[number] for number in ctx.kept))
    ctx.save_for_backward(*saved)
    ctx.save_for_forward(*saved)
    ctx.set_materialize_grads(False)


def _restore(ctx: Any, saved: Sequence[Any]) -> tuple[Operator, Arguments, dict[int, Any]]:
    kept = dict(zip(ctx.kept, saved[ctx.count :], strict=True))
    return ctx.request.operator_to_differentiate(), ctx.request.site.fill(saved[: ctx.count]), kept


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        operator, args, kept = _restore(ctx, ctx.saved_tensors)
        wanted = tuple(position for position, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed)
        found = dict(zip(wanted, pull_back(operator, args, ctx.request.outline, wanted, kept, cotangents), strict=True))
        return None, *(found.get(position) for position in range(ctx.count))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        # PyTorch turns forward mode off here, which would make an outer jvp's result zero.
        with forward_ad._set_fwd_grad_enabled(True):
            operator, args, kept = _restore(ctx, [_without_tangent(each) for each in ctx.saved_tensors])
            types, outline = map_tensors(type_of, args), ctx.request.outline
            given = [
                each.to(tensor.dtype) if _is_inexact(each) else None
                for each, tensor in zip(tangents, tensors_in(args), strict=True)
            ]
            if operator._bprop_for(types):
                return tuple(_transpose_bprop(operator, args, outline, kept, given))
            return tuple(operator._tangents(args, types, outline, given))


def _without_tangent(tensor: torch.Tensor) -> torch.Tensor:
    """It keeps the tangents of outer transforms."""
    if torch._C._functorch.is_batchedtensor(tensor):
        level, axis = torch._C._functorch.maybe_get_level(tensor), torch._C._functorch.maybe_get_bdim(tensor)
        return torch._C._functorch._add_batch_dim(
            _without_tangent(torch._C._functorch.get_unwrapped(tensor)), axis, level
        )
    return forward_ad.unpack_dual(tensor).primal


class _Eager(_Derivatives):
    @staticmethod
    def forward(ctx: Any, request: Request, *tensors: Any) -> tuple[torch.Tensor, ...]:
        values = values_of(request.site, request.outline, tensors)
        _save(ctx, request, tensors, values, ctx.needs_input_grad[1:])
        return tuple(values)


def _may_differentiate(tensors: Sequence[torch.Tensor]) -> bool:
    """False where the only transform is `vmap`, and autograd wants nothing of the tensors inside it."""
    transforms = torch._C._functorch.get_interpreter_stack() or ()
    if forward_ad._current_level >= 0 or any(
        each.key() != torch._C._functorch.TransformType.Vmap for each in transforms
    ):
        return True
    return any(_unwrapped(each).requires_grad for each in tensors)


def _unwrapped(tensor: torch.Tensor) -> torch.Tensor:
    is_wrapped = torch._C._functorch.is_batchedtensor(tensor)
    return _unwrapped(torch._C._functorch.get_unwrapped(tensor)) if is_wrapped else tensor


class _Transformable(_Derivatives):
    """The same, in the form that torch.func needs."""

    generate_vmap_rule = True

    @staticmethod
    def forward(request: Request, *tensors: Any) -> tuple[torch.Tensor, ...]:
        return tuple(values_of(request.site, request.outline, tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        request, *tensors = inputs
        is_needed = _may_differentiate(tensors)
        _save(ctx, request, tensors, output, [is_needed and _is_inexact(each) for each in tensors])


@functools.lru_cache(1024)
def named(function: Any, title: str) -> Any:
    """The profiler and `grad_fn` show the name of the class."""
    return type(function)(title, (function,), {})


def differentiable(site: Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    function = _Transformable if torch._C._are_functorch_transforms_active() else _Eager
    return list(named(function, site.form.title).apply(Request(site, outline), *tensors))


def _call_with_autograd(keys: Any, tensors: Any, text: str, integers: Any, floats: Any, *results: Any) -> Any:
    needs_gradient = torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)
    if not needs_gradient and not (forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()):
        return below_autograd(keys, tensors, text, integers, floats, *results)
    if not needs_gradient and all(forward_ad.unpack_dual(each).tangent is None for each in tensors):
        return below_autograd(keys, tensors, text, integers, floats, *results)
    site = Site(find_form(text), integers, floats)
    return differentiable(site, site.outline(tensors), tensors)


library.impl("call", _call_with_autograd, "Autograd", with_keyset=True)
