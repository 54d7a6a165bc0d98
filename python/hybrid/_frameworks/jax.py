"""JAX. A traced call becomes one primitive, which is lowered to a call through XLA's foreign function interface."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from hybrid import _native
from hybrid._dtypes import FLOATS, INTEGERS, numpy_dtype
from hybrid._operator import (
    CPU,
    CUDA,
    NUMPY,
    Arguments,
    Backward,
    BorrowedMemory,
    Device,
    Operator,
    Outline,
    TensorType,
    describe_constant,
    map_tensors,
    tensors_in,
    with_dtype_names,
    with_tensors,
)

_TARGET = "hybrid_call"
for _platform, _handler in zip(("cpu", "CUDA"), _native.xla_handlers(), strict=True):
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


@dataclasses.dataclass(frozen=True)
class _Site:
    """A call without its tensors. Equal ones compute the same."""

    description: str
    version: object
    operator: Operator = dataclasses.field(compare=False)
    args: Arguments = dataclasses.field(compare=False)
    """With TensorTypes."""
    outline: Outline = dataclasses.field(compare=False)

    def __repr__(self) -> str:
        return self.description

    def value_types(self) -> tuple[TensorType, ...]:
        return self.outline.value_types(tensors_in(self.args))

    def run_on_host(self, *arrays: Any) -> list[Any]:
        args = with_tensors(self.args, map(np.asarray, arrays))
        return self.operator._values(args, self.outline, BorrowedMemory())


def _site_of(operator: Operator, args: Arguments) -> _Site:
    types = map_tensors(NUMPY.type_of, args)
    outline = operator._outline(types)
    text = describe_constant(map_tensors(str, types))
    return _Site(f"{operator._title()}#{operator._key}{text}", operator._version(types), operator, types, outline)


def _narrowed(each: TensorType) -> Any:
    """Unless 64-bit types are enabled, JAX has 32-bit ones in their place."""
    return jax.dtypes.canonicalize_dtype(numpy_dtype(each.dtype))


# The primitive

_primitive = Primitive(_TARGET)
_primitive.multiple_results = True


@_primitive.def_abstract_eval
def _infer(*tensors: Any, site: _Site) -> list[Any]:
    varying = {}
    if tensors and tensors[0].manual_axis_type.varying:
        sharding = jax.NamedSharding(tensors[0].sharding.mesh, jax.P())
        varying = {"manual_axis_type": tensors[0].manual_axis_type, "sharding": sharding}
    return [jax.core.ShapedArray(each.shape, _narrowed(each), **varying) for each in site.value_types()]


@functools.lru_cache(maxsize=256)
def _compiled(site: _Site) -> Any:
    return jax.jit(functools.partial(_primitive.bind, site=site))


@_primitive.def_impl
def _run(*tensors: Any, site: _Site) -> list[Any]:
    """On one CPU no program need be compiled, and a fault is raised at once, with its own class."""
    arrays = [each for each in tensors if isinstance(each, jax.Array)]
    devices = {device for each in arrays for device in each.devices()} or {jax.devices()[0]}
    if len(devices) > 1 or next(iter(devices)).platform != "cpu":
        with jax.disable_jit(False):
            return list(_compiled(site)(*tensors))
    place = devices.pop() if any(each.committed for each in arrays) else None
    return [jax.device_put(value, place) for value in site.run_on_host(*tensors)]


def _batch(tensors: Sequence[Any], axes: Sequence[int | None], *, site: _Site) -> tuple[Any, list[int]]:
    mapped = {at: jnp.moveaxis(tensors[at], axis, 0) for at, axis in enumerate(axes) if axis is not None}
    values = jax.lax.map(
        lambda row: _primitive.bind(*(row.get(*each) for each in enumerate(tensors)), site=site), mapped
    )
    return values, [0] * len(values)


batching.primitive_batchers[_primitive] = _batch


@functools.cache
def _publish(site: _Site, device: Device) -> tuple[int, tuple[TensorType, ...]] | None:
    """The key of the task, and its scratch tensors. XLA may run it at any later time, so it is never freed.

    The key depends only on the program, so that JAX's own cache of compiled programs works from one run to the next.
    """
    prepared = site.operator._prepare(map_tensors(lambda each: dataclasses.replace(each, device=device), site.args))
    if prepared is None:
        return None
    wish = int.from_bytes(hashlib.blake2s(site.description.encode(errors="replace"), digest_size=7).digest())
    return prepared.task.publish(wish), prepared.scratch


def _call_native(site: _Site, device: Device, *tensors: Any) -> list[Any]:
    outline, types = site.outline, site.value_types()
    published = _publish(site, device)
    if published is None:
        narrowed = [jax.ShapeDtypeStruct(each.shape, _narrowed(each)) for each in types]
        run = lambda *arrays: [v.astype(t.dtype) for v, t in zip(site.run_on_host(*arrays), narrowed, strict=True)]  # noqa: E731
        return list(jax.pure_callback(run, narrowed, *tensors))
    key, scratch = published
    results = (*outline.outputs, *scratch, *types[len(outline.outputs) :])
    first_copy = len(outline.outputs) + len(scratch)
    wanted = [_narrowed(each) for each in types]
    with jax.enable_x64(True):
        values = jax.ffi.ffi_call(
            _TARGET,
            [jax.ShapeDtypeStruct(each.shape, numpy_dtype(each.dtype)) for each in results],
            input_output_aliases={position: first_copy + n for n, position in enumerate(outline.copied)},
        )(*tensors, task=np.int64(key))
        values = [*values[: len(outline.outputs)], *values[first_copy:]]
        return [value.astype(dtype) for value, dtype in zip(values, wanted, strict=True)]


def _lower_for(device: Device) -> Any:
    return mlir.lower_fun(lambda *tensors, site: _call_native(site, device, *tensors), multiple_results=True)


mlir.register_lowering(_primitive, _lower_for(CPU), platform="cpu")
mlir.register_lowering(_primitive, _lower_for((CUDA, 0)), platform="cuda")

# Gradients


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Wanted:
    positions: tuple[int, ...]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _values(site: _Site, *tensors: Any) -> list[Any]:
    return list(_primitive.bind(*tensors, site=site))


def _forward(site: _Site, *primals: Any) -> tuple[list[Any], object]:
    tensors = [each.value for each in primals]
    inexact = [jnp.issubdtype(each.dtype, jnp.inexact) for each in tensors]
    wanted = tuple(position for position, each in enumerate(primals) if each.perturbed and inexact[position])
    values = _values(site, *tensors)
    kept = {number: values[number] for number in site.operator._values_to_keep(site.args, site.outline, wanted)}
    return values, (_Wanted(wanted), tensors, kept)


def _backward(site: _Site, saved: Any, cotangents: Sequence[Any]) -> tuple[Any, ...]:
    wanted, tensors, kept = saved
    is_zero = [isinstance(c, jax.custom_derivatives.SymbolicZero) or c.dtype == jax.dtypes.float0 for c in cotangents]
    given = [None if zero else each for each, zero in zip(cotangents, is_zero, strict=True)]
    request = Backward(
        with_tensors(site.args, tensors), site.args, site.outline, wanted.positions, kept, given, jnp.zeros_like
    )
    found = dict(zip(wanted.positions, site.operator._backward(request), strict=True))
    return tuple(
        None if found.get(position) is None else jnp.asarray(found[position], each.dtype)
        for position, each in enumerate(tensors)
    )


_values.defvjp(_forward, _backward, symbolic_zeros=True)

# Calls


class _JaxMemory(BorrowedMemory):
    def from_numpy(self, array: Any) -> Any:
        return jnp.asarray(array)


def memory_of(tensor: Any) -> BorrowedMemory:
    return _JaxMemory()


def _is_weak(tensor: Any, dtypes: Sequence[str]) -> bool:
    return bool(tensor.ndim == 0 and getattr(tensor, "weak_type", False) and tensor.dtype.name in dtypes)


def _promote(args: Arguments, dtypes: Sequence[str]) -> Arguments:
    """Tracing turns a Python number into a weak array. As in JAX's arithmetic, it takes the type of the real ones."""
    strong = [each.dtype for each in tensors_in(args) if each.dtype.name in FLOATS and not _is_weak(each, FLOATS)]
    return map_tensors(lambda each: each.astype(strong[0]) if strong and _is_weak(each, dtypes) else each, args)


def _vary_alike(tensors: Sequence[Any]) -> list[Any]:
    """Inside `shard_map`, a result varies along each mesh axis that any argument does."""
    axes = [jax.typeof(each).manual_axis_type.varying for each in tensors]
    missing = (tuple(frozenset().union(*axes) - own) for own in axes)
    return [
        jax.lax.pcast(each, more, to="varying") if more else each for each, more in zip(tensors, missing, strict=True)
    ]


def call(operator: Operator, args: Arguments) -> Any:
    args = map_tensors(lambda each: jnp.asarray(each) if isinstance(each, np.ndarray) else each, with_dtype_names(args))
    args = _promote(args, FLOATS)
    try:
        site = _site_of(operator, args)
    except ValueError:
        if not any(_is_weak(each, INTEGERS) for each in tensors_in(args)):
            raise
        args = _promote(args, INTEGERS)
        site = _site_of(operator, args)
    tensors = tensors_in(args)
    if not any(isinstance(each, jax.core.Tracer) for each in tensors):
        values = _run(*tensors, site=site)
    elif site.value_types():
        values = _values(site, *_vary_alike(tensors))
    else:
        values = jax.debug.callback(site.run_on_host, *tensors) or ()
    return site.outline.returned(tensors, values)
