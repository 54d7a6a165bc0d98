"""PyTorch. A call that nothing watches runs at once; any other goes through an operator in `torch.ops.hybrid`."""

import contextlib
import functools
import math
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from hybrid._dtypes import FLOATS, dtype_name, numpy_dtype
from hybrid._operator import (
    CPU,
    CUDA,
    Arguments,
    Backward,
    Memory,
    Operator,
    Outline,
    TensorType,
    describe_constant,
    is_tensor_list,
    map_tensors,
    operators,
    shortcuts,
    tensors_in,
    with_dtype_names,
    with_tensors,
)

# Real tensors

_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_PLAIN_VALUES = (int, float, bool, str, type(None), object)


@functools.cache
def _dtype_name(dtype: torch.dtype) -> str:
    return dtype_name(dtype) or str(dtype).removeprefix("torch.")


def _device(device: torch.device) -> tuple[int, int]:
    return (CUDA, device.index or 0) if device.type == "cuda" else CPU


def _type_of(tensor: torch.Tensor) -> TensorType:
    return TensorType(tuple(tensor.shape), _dtype_name(tensor.dtype), _device(tensor.device))


class _TorchMemory(Memory):
    is_numpy = False

    def __init__(self, place: torch.device) -> None:
        self.place = place
        self.device = _device(place)

    def stream(self) -> int:
        return 0 if self.device is CPU else torch._C._cuda_getCurrentRawStream(self.device[1])

    def type_of(self, tensor: Any) -> TensorType:
        return _type_of(tensor)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        # PyTorch parses separate sizes faster than a tuple.
        return torch.empty(*(shape or ((),)), dtype=getattr(torch, dtype), device=self.place)

    def touch(self, tensor: Any) -> None:
        if tensor.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError("an inference tensor cannot be written outside inference mode; pass a clone")
        torch.autograd.graph.increment_version(tensor)

    def contiguous(self, tensor: Any) -> Any:
        return tensor.contiguous()

    def copy(self, tensor: Any) -> Any:
        return tensor.clone(memory_format=torch.contiguous_format)

    def to_numpy(self, tensor: Any) -> Any:
        copy = tensor.detach().to("cpu", copy=True)
        if copy.dtype == torch.bfloat16:
            return copy.view(torch.int16).numpy().view(numpy_dtype("bfloat16"))
        return copy.numpy()

    def from_numpy(self, array: Any) -> Any:
        return _share(np.array(array, array.dtype.newbyteorder("="), order="C")).to(self.place)


class _GivenOutputs(_TorchMemory):
    """Hands out the tensors that a graph has allocated for the outputs."""

    def __init__(self, place: torch.device, outputs: Sequence[torch.Tensor]) -> None:
        super().__init__(place)
        self._outputs = list(outputs)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        fits = self._outputs and self._outputs[0].is_contiguous()
        if fits and _type_of(self._outputs[0]) == TensorType(shape, dtype, self.device):
            return self._outputs.pop(0)
        return super().empty(shape, dtype)


_memory_on = functools.cache(_TorchMemory)
_HOST = _memory_on(torch.device("cpu"))


def _share(array: Any) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _place_of(operator: Operator, tensors: Sequence[torch.Tensor]) -> torch.device:
    place = tensors[0].device if tensors else _HOST.place
    for tensor in tensors:
        if tensor.device != place:
            raise ValueError(f"'{operator._title()}' was given tensors on different devices: {place}, {tensor.device}")
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"'{operator._title()}' takes dense tensors, but was given a sparse or nested one")
    if place.type not in ("cpu", "cuda", "meta"):
        raise ValueError(f"'{operator._title()}' cannot run on the device {place}")
    return place


def _on(place: torch.device) -> Any:
    return torch.cuda.device(place) if place.type == "cuda" else contextlib.nullcontext()


def _is_watched() -> bool:
    """Whether a tracer or a mode must see the call as an operator."""
    return bool(
        torch._C._len_torch_dispatch_stack() or torch._C._is_torch_function_mode_enabled() or torch._C._is_tracing()
    )


def _is_transformed() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0)


def _are_real(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether their memory holds their elements."""
    return all(
        type(each) in _PLAIN_TENSORS and torch._C._has_storage(each) and not each.is_meta and not _is_lazy(each)
        for each in tensors
    )


def _is_lazy(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_neg() or tensor._is_zerotensor())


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


class _Site(NamedTuple):
    """A call without its tensors."""

    form: _Form
    integers: Sequence[Any]
    floats: Sequence[float]

    def fill(self, tensors: Sequence[Any]) -> Arguments:
        return self.form.fill(tensors, self.integers, self.floats)

    def outline(self, tensors: Sequence[torch.Tensor]) -> Outline:
        return self.form.operator._outline(self.fill([_type_of(each) for each in tensors]))

    def schema(self, types: Sequence[TensorType]) -> tuple[Any, ...]:
        """The operators' last arguments. Compilers cache by these, so they spell out what the results are."""
        sizes = [size for each in types for size in each.shape]
        return self.form.key, self.integers, self.floats, " ".join(f"{t.dtype}:{len(t.shape)}" for t in types), sizes


_forms: weakref.WeakValueDictionary[str, _Form] = weakref.WeakValueDictionary()
_in_graphs: set[_Form] = set()  # A graph names a form, and may run at any later time.
_ANY_TENSOR = TensorType((), "")


def _without_symbols(value: Any) -> Any:
    if isinstance(value, list | tuple) and not is_tensor_list(value):
        return (list if isinstance(value, list) else tuple)(map(_without_symbols, value))
    for symbol, kind in (torch.SymInt, int), (torch.SymFloat, float), (torch.SymBool, bool):
        if isinstance(value, symbol):
            return kind(value)
    return value


def _site_of(operator: Operator, args: Arguments) -> _Site:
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
    return _Site(operator._glue[key], integers, floats)


def _find_site(key: str, integers: Sequence[Any], floats: Sequence[float]) -> _Site:
    if key not in _forms:
        raise RuntimeError(f"this process has no hybrid operator {key}; trace or export the model again here")
    return _Site(_forms[key], integers, floats)


def _declared(types: str, sizes: Sequence[Any]) -> Iterator[tuple[tuple[Any, ...], torch.dtype]]:
    supply = iter(sizes)
    for dtype, rank in (word.split(":") for word in types.split()):
        yield tuple(next(supply) for _ in range(int(rank))), getattr(torch, dtype)


def _check_unchanged(site: _Site, found: Sequence[torch.Tensor], traced: Sequence[Any]) -> None:
    if [(tuple(each.shape), each.dtype) for each in found] != traced:
        raise RuntimeError(f"the results of {site.form.key} no longer have the shapes and dtypes that were traced")


# The operators

_TAIL = "str form, SymInt[] integers, float[] floats, str types, SymInt[] sizes"


def _run(site: _Site, outline: Outline, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    place = _place_of(site.form.operator, tensors)
    with _on(place):
        return site.form.operator._values(site.fill(tensors), outline, _memory_on(place))


@torch.library.custom_op("hybrid::call", mutates_args=(), schema=f"(Tensor[] tensors, {_TAIL}) -> Tensor[]")
def _call(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[torch.Tensor]:
    site = _find_site(form, integers, floats)
    values = _run(site, site.outline(tensors), tensors)
    _check_unchanged(site, values, list(_declared(types, sizes)))
    return values


@_call.register_fake
def _call_fake(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> list[torch.Tensor]:
    place = tensors[0].device if tensors else "cpu"
    return [torch.empty(shape, dtype=dtype, device=place) for shape, dtype in _declared(types, sizes)]


@_call.register_vmap
def _call_batched(info: Any, axes: Any, tensors: Any, *rest: Any) -> tuple[list[torch.Tensor], list[int]]:
    def row(index: int) -> Any:
        return _call(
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
def _update(read: Any, written: Any, outputs: Any, positions: Any, form: str, integers: Any, floats: Any) -> None:
    site, tensors = _find_site(form, integers, floats), list(read)
    for position, tensor in zip(positions, written, strict=True):
        tensors.insert(position, tensor)
    outline, place = site.outline(tensors), _place_of(site.form.operator, tensors)
    if list(outline.written) != list(positions):
        raise RuntimeError(f"{form} no longer writes the arguments that it wrote when it was traced")
    with _on(place):
        found = outline.outputs_in(site.form.operator._execute(site.fill(tensors), _GivenOutputs(place, outputs)))
    _check_unchanged(site, found, [(tuple(each.shape), each.dtype) for each in outputs])
    for output, value in zip(outputs, found, strict=True):
        if output is not value:
            output.copy_(value)


@torch.library.custom_op("hybrid::effect", mutates_args=(), schema=f"(Tensor[] tensors, {_TAIL}) -> ()")
def _effect(tensors: Any, form: str, integers: Any, floats: Any, types: str, sizes: Any) -> None:
    site = _find_site(form, integers, floats)
    _run(site, site.outline(tensors), tensors)


_effect.register_fake(lambda *_: None)
_effect.register_effect(torch.library.EffectType.ORDERED)

# Gradients


def _save(ctx: Any, site: _Site, outline: Outline, tensors: Sequence[Any], values: Any, needed: Sequence[bool]) -> None:
    ctx.site, ctx.outline = site, outline
    wanted = tuple(position for position, is_needed in enumerate(needed) if is_needed)
    ctx.kept = site.form.operator._values_to_keep(site.fill([_type_of(each) for each in tensors]), outline, wanted)
    ctx.save_for_backward(*tensors, *(values[number] for number in ctx.kept))
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, cotangents: Sequence[Any], needed: Sequence[bool]) -> list[Any]:
    saved = ctx.saved_tensors
    wanted = tuple(position for position, is_needed in enumerate(needed) if is_needed)
    kept = dict(zip(ctx.kept, saved[len(needed) :], strict=True))
    cotangents = [c if c is not None and (c.is_floating_point() or c.is_complex()) else None for c in cotangents]
    args = ctx.site.fill(saved[: len(needed)])
    request = Backward(args, map_tensors(_type_of, args), ctx.outline, wanted, kept, cotangents, torch.zeros_like)
    found = dict(zip(wanted, ctx.site.form.operator._backward(request), strict=True))
    return [found.get(position) for position in range(len(needed))]


def _save_call(ctx: Any, inputs: Any, output: Any) -> None:
    tensors, form, integers, floats, *_ = inputs
    site = _find_site(form, integers, floats)
    _save(ctx, site, site.outline(tensors), tensors, output, [each.requires_grad for each in tensors])
    # PyTorch takes an empty list for a list of tensors.
    ctx.others = tuple([] if isinstance(each, list) and not each else None for each in inputs[1:])


_call.register_autograd(
    lambda ctx, cotangents: (_differentiate(ctx, cotangents, ctx.needs_input_grad[0]), *ctx.others),
    setup_context=_save_call,
)


class _Request:
    """Keeps torch.func from looking inside."""

    def __init__(self, site: _Site, outline: Outline, types: Sequence[TensorType]) -> None:
        self.site, self.outline, self.types = site, outline, types


class _Eager(torch.autograd.Function):  # type: ignore[misc]
    """The gradient of `hybrid::call`, without the dispatcher's cost."""

    @staticmethod
    def forward(ctx: Any, request: _Request, *tensors: Any) -> tuple[torch.Tensor, ...]:
        values = _run(request.site, request.outline, tensors)
        _save(ctx, request.site, request.outline, tensors, values, ctx.needs_input_grad[1:])
        return tuple(values)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        return None, *_differentiate(ctx, cotangents, ctx.needs_input_grad[1:])


class _Transformable(_Eager):
    """The same, in the form that torch.func needs."""

    generate_vmap_rule = True

    @staticmethod
    def forward(request: _Request, *tensors: Any) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        return tuple(_call(list(tensors), *request.site.schema(request.types)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        request, *tensors = inputs
        _save(ctx, request.site, request.outline, tensors, output, [each.is_floating_point() for each in tensors])


# Calls


def _call_functional(site: _Site, outline: Outline, tensors: list[torch.Tensor], is_direct: bool) -> Any:
    # The gradient needs what a written tensor held before.
    inputs = [each.clone() if position in outline.written else each for position, each in enumerate(tensors)]
    request = _Request(site, outline, outline.value_types([_type_of(each) for each in tensors]))
    if is_direct:
        values = _Eager.apply(request, *inputs)
    elif _is_transformed():
        values = _Transformable.apply(request, *inputs)
    else:
        values = _call(inputs, *site.schema(request.types))
    values = list(values)
    for position in outline.written:
        number = outline.value_number(~position)
        assert number is not None
        values[number] = tensors[position].copy_(values[number])
    return outline.returned(tensors, values)


def _call_in_place(site: _Site, outline: Outline, tensors: list[torch.Tensor]) -> Any:
    outputs = [_memory_on(tensors[0].device).empty(each.shape, each.dtype) for each in outline.outputs]
    read = [each for position, each in enumerate(tensors) if position not in outline.written]
    _update(read, [tensors[at] for at in outline.written], outputs, list(outline.written), *site.schema(())[:3])
    return outline.pack([outputs[result] if result >= 0 else tensors[~result] for result in outline.results])


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    is_shareable = value.flags.writeable and value.dtype.isnative and min(value.strides, default=0) >= 0
    return _share(value) if is_shareable else _HOST.from_numpy(value)


def _check_aliases(operator: Operator, args: Arguments, outline: Outline, is_real: bool) -> None:
    """A copy would hide that a written tensor is also another argument."""
    tensors = tensors_in(args)
    if is_real:
        operator._check_writes(args, _memory_on(tensors[0].device))
    elif any(
        sum(each is tensors[at] for each in tensors) > 1 and math.prod(tensors[at].shape) for at in outline.written
    ):
        raise ValueError(f"'{operator._title()}' writes a tensor that it is given twice; pass a copy")


def call(operator: Operator, args: Arguments) -> Any:
    args = map_tensors(_as_tensor, with_dtype_names(args))
    tensors = tensors_in(args)
    place = _place_of(operator, tensors)
    is_transformed = _is_transformed()
    is_direct = not is_transformed and not _is_watched() and _are_real(tensors)
    needs_gradient = is_transformed or (torch.is_grad_enabled() and any(each.requires_grad for each in tensors))
    if is_direct and not needs_gradient:
        with _on(place):
            return operator._execute(args, _memory_on(place))
    site = _site_of(operator, args)
    if _is_watched():
        _in_graphs.add(site.form)
    outline = site.outline(tensors)
    if outline.written:
        _check_aliases(operator, args, outline, is_direct)
    if outline.written and not needs_gradient:
        return _call_in_place(site, outline, tensors)
    if outline.outputs or outline.copied:
        return _call_functional(site, outline, tensors, is_direct)
    _effect([each.detach() for each in tensors], *site.schema(()))
    return outline.returned(tensors, ())


def _is_simple(args: Arguments, gpu: int | None) -> bool:
    """The common call, which has to be quick: real tensors on the CPU or on that GPU, with no gradient."""
    try:
        for value in args:
            if type(value) in _PLAIN_TENSORS:
                is_there = value.is_cpu if gpu is None else value.is_cuda and value.get_device() == gpu
                if (value.requires_grad and torch.is_grad_enabled()) or not is_there:
                    return False
                if not value.data_ptr() or value.is_neg():
                    return False
            elif type(value) not in _PLAIN_VALUES:
                return False
    except RuntimeError:  # It has no memory.
        return False
    return True


def _shortcut(args: Arguments) -> Memory | None:
    if _is_watched() or _is_transformed():
        return None
    if args[0].is_cuda:
        return _memory_on(args[0].device) if _is_simple(args, torch.cuda.current_device()) else None
    return _HOST if _is_simple(args, None) else None


shortcuts.update(dict.fromkeys(_PLAIN_TENSORS, _shortcut))


def call_in_graph(key: str, /, *args: Any, **kwargs: Any) -> Any:
    """Dynamo puts this in its graph as it is, and the stage after it traces through to the operators."""
    operator = operators[key]
    return call(operator, operator._arrange(args, kwargs))
