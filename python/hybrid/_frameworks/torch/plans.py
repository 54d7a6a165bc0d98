"""The common call, which has to be quick: real tensors on the CPU or the current GPU, that nothing watches.

Its choices are made once for all calls with the same dtypes and ranks, and kept as a plan.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad, profiler

from hybrid._frameworks.torch.derivatives import named, pull_back
from hybrid._frameworks.torch.library import call_on_real_tensors, functional
from hybrid._frameworks.torch.tensors import PLAIN_TENSORS, memory_on, place_of, type_of, under_autocast
from hybrid._operator import Arguments, Operator, map_tensors, shortcuts, tensors_in

_MAX_PLANS = 256
_OPERANDS = len(functional._schema.arguments)
_BY_SIZES = object()

_dispatch_modes = torch._C._len_torch_dispatch_stack
_has_function_mode = torch._C._is_torch_function_mode_enabled
_is_tracing = torch._C._is_tracing
_has_transforms = torch._C._are_functorch_transforms_active
_has_autocast = torch._C._is_any_autocast_enabled
_is_grad_enabled = torch.is_grad_enabled
_Tensor, _Parameter = PLAIN_TENSORS


class _Plan:
    def __init__(self, operator: Operator, args: Arguments) -> None:
        self.place = place_of(operator, tensors_in(args))
        self.memory, self.gpu = memory_on(self.place), self.place.index if self.place.type == "cuda" else None
        self.apply: Any = None

    def differentiate(self, operator: Operator, args: Arguments, wanted: tuple[int, ...]) -> bool:
        """False unless its outline is plain."""
        types = map_tensors(type_of, args)
        self.outline = outline = operator._outline(types)
        if not outline.is_plain:
            return False
        self.wanted, self.kept = wanted, operator._values_to_keep(types, outline, wanted)
        self.pull = operator._pullback(types, outline, wanted, self.kept)
        self.tensors = [position for position, each in enumerate(args) if type(each) in PLAIN_TENSORS]
        self.is_all_tensors = len(self.tensors) == len(args)
        self.slots = [2 + self.tensors[position] for position in wanted]
        self.wants_all = len(wanted) == len(args)
        # Function.apply only prepares for transforms, and there are none.
        self.apply = super(torch.autograd.Function, named(_Planned, operator._title())).apply  # type: ignore[misc]
        return True


class _Planned(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, operator: Operator, plan: _Plan, *args: Any) -> Any:
        returned = operator._execute(args, plan.memory)
        ctx.call = operator, plan, None if plan.is_all_tensors else map_tensors(lambda _: None, args)
        if not plan.is_all_tensors:
            args = tuple([args[position] for position in plan.tensors])
        if plan.outline.is_tuple:
            ctx.set_materialize_grads(False)
            ctx.to_save = (*args, *[returned[number] for number in plan.kept])
        else:
            ctx.to_save = (*args, returned) if plan.kept else args
        return returned

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        operator, plan, others = ctx.call
        saved, count = ctx.saved_tensors, len(plan.tensors)
        args = saved[:count] if others is None else _merged(others, plan.tensors, saved)
        if plan.pull and _are_plain(cotangents):
            is_final = not _is_grad_enabled() and _is_unseen()
            found = plan.pull(args, cotangents, saved[count:], plan.memory if is_final else None)
        else:
            kept = dict(zip(plan.kept, saved[count:], strict=True))
            found = pull_back(operator, args, plan.outline, plan.wanted, kept, cotangents)
        return (None, None, *found) if plan.wants_all else _merged((None,) * (2 + len(args)), plan.slots, found)


def _merged(others: Sequence[Any], positions: Sequence[int], values: Sequence[Any]) -> tuple[Any, ...]:
    merged = list(others)
    for position, value in zip(positions, values, strict=False):
        merged[position] = value
    return tuple(merged)


def _make_plan(operator: Operator, args: Arguments) -> _Plan | None:
    tensors = tensors_in(args)
    if len({each.device for each in tensors}) > 1 or under_autocast(operator, args) is not args:
        return None
    plan = _Plan(operator, args)
    wanted = tuple(at for at, each in enumerate(tensors) if each.requires_grad and _is_grad_enabled())
    return plan if not wanted or plan.differentiate(operator, args, wanted) else None


def _find_plan(operator: Operator, args: Arguments, key: tuple[Any, ...]) -> _Plan | None:
    """The slow way, for a key that is new or does not say enough."""
    plans = operator._plans
    if len(plans) >= _MAX_PLANS:
        plans.clear()
    if key not in plans:
        tensors = tensors_in(args)
        asks = _has_autocast() or (_is_grad_enabled() and any(each.requires_grad for each in tensors))
        try:
            is_by_sizes = asks and operator._depends_on_sizes(map_tensors(type_of, args))
        except (AssertionError, TypeError, ValueError):
            return None
        plans[key] = _BY_SIZES if is_by_sizes else _make_plan(operator, args)
    if plans.get(key) is _BY_SIZES:
        key += tuple([each.shape if type(each) in PLAIN_TENSORS else each for each in args])
        if key not in plans:
            plans[key] = _make_plan(operator, args)
    return plans.get(key)


def _is_unseen() -> bool:
    """Whether no mode, tracer, transform or profiler has to know of a call."""
    return not (
        _dispatch_modes()
        or _has_function_mode()
        or _is_tracing()
        or _has_transforms()
        or forward_ad._current_level >= 0
        or profiler._is_profiler_enabled
    )


def _are_plain(tensors: Sequence[Any]) -> bool:
    try:
        for each in tensors:
            if type(each) not in PLAIN_TENSORS or not each.data_ptr() or each.is_neg() or each.is_conj():
                return False
    except RuntimeError:  # It has no memory.
        return False
    return True


def _shortcut(operator: Operator, args: Arguments) -> Any:
    if not _is_unseen():
        return NotImplemented
    key: tuple[Any, ...] = operator._current, _is_grad_enabled(), _has_autocast()
    try:
        for value in args:
            kind = type(value)
            if kind is _Tensor or kind is _Parameter:
                if not value.data_ptr() or value.is_neg() or value.is_conj():
                    return NotImplemented
                key += value.dtype, value.ndim, value.requires_grad, value.get_device()
            elif kind is float or kind is int:
                key += (kind,)
            elif kind is bool or kind is str or value is None or kind is object:  # The last is that of MISSING.
                key += (value,)
            else:
                return NotImplemented
    except RuntimeError:  # It has no memory.
        return NotImplemented
    plan = operator._plans.get(key, _BY_SIZES)
    if plan is _BY_SIZES:
        plan = _find_plan(operator, args, key)
    if plan is None or (plan.gpu is not None and plan.gpu != torch._C._cuda_getDevice()):
        return NotImplemented
    return plan.apply(operator, plan, *args) if plan.apply else operator._execute(args, plan.memory)


def _call_unboxed(*given: Any, **named: Any) -> Any:
    """A compiled graph calls `hybrid::call` from Python, and the dispatcher would only call back into Python."""
    if len(given) == _OPERANDS and not named and _is_unseen() and _are_plain(given[0]):
        tensors = given[0]
        if not _is_grad_enabled() or not torch._C._any_requires_grad(*tensors):
            return call_on_real_tensors(*given)
    return _call_boxed(*given, **named)


shortcuts.update(dict.fromkeys(PLAIN_TENSORS, _shortcut))
_call_boxed, functional._op = functional._op, _call_unboxed
