"""A traced call is one primitive, which is lowered to a call through XLA's foreign function interface."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import dispatch
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from hybrid._frameworks.jax import sharding
from hybrid._frameworks.jax.sites import TARGET, Site, call_native, narrowed, site_of
from hybrid._operator import CPU, CUDA, Device, with_tensors

primitive = Primitive(TARGET)
primitive.multiple_results = True
dispatch.prim_requires_devices_during_lowering.add(primitive)  # As `custom_partitioning` does.


def vary_alike(tensors: Sequence[Any]) -> list[Any]:
    """Inside `shard_map`, a result varies along each mesh axis that any argument does."""
    axes = [jax.typeof(each).manual_axis_type.varying for each in tensors]
    missing = (tuple(frozenset().union(*axes) - own) for own in axes)
    return [
        jax.lax.pcast(each, more, to="varying") if more else each for each, more in zip(tensors, missing, strict=True)
    ]


@primitive.def_abstract_eval
def infer(*tensors: Any, site: Site) -> list[Any]:
    types = site.value_types()
    mesh, specs = sharding.explicit_mesh(tensors), [jax.P()] * len(types)
    if mesh is not None:
        specs = list(sharding.lay_out(site, mesh, [each.sharding.spec for each in tensors]).values)
    mesh = mesh or next((each.sharding.mesh for each in tensors if not each.sharding.mesh.empty), None)
    varying = (
        {"manual_axis_type": tensors[0].manual_axis_type} if tensors and tensors[0].manual_axis_type.varying else {}
    )
    return [
        jax.core.ShapedArray(each.shape, narrowed(each), sharding=mesh and jax.NamedSharding(mesh, spec), **varying)
        for each, spec in zip(types, specs, strict=True)
    ]


@functools.lru_cache(maxsize=256)
def _compiled(site: Site) -> Any:
    return jax.jit(functools.partial(primitive.bind, site=site))


@primitive.def_impl
def run(*tensors: Any, site: Site) -> list[Any]:
    """On one CPU no program need be compiled, and a fault is raised at once, with its own class."""
    arrays = [each for each in tensors if isinstance(each, jax.Array)]
    devices = {device for each in arrays for device in each.devices()} or {jax.devices()[0]}
    if len(devices) > 1 or next(iter(devices)).platform != "cpu":
        with jax.disable_jit(False):
            return list(_compiled(site)(*tensors))
    place = devices.pop() if any(each.committed for each in arrays) else None
    return [jax.device_put(value, place) for value in site.run_on_host(*tensors)]


def to_front(count: int, tensor: Any, axis: int | None) -> Any:
    return jnp.broadcast_to(tensor, (count, *tensor.shape)) if axis is None else jnp.moveaxis(tensor, axis, 0)


def batch_size(tensors: Sequence[Any], axes: Sequence[int | None]) -> int:
    return next(int(each.shape[axis]) for each, axis in zip(tensors, axes, strict=True) if axis is not None)


def map_over(bind: Any, tensors: Sequence[Any], axes: Sequence[int | None]) -> tuple[Any, list[int]]:
    """A call for each item."""
    mapped = {at: jnp.moveaxis(tensors[at], axis, 0) for at, axis in enumerate(axes) if axis is not None}
    values = jax.lax.map(lambda row: bind(*(row.get(*each) for each in enumerate(tensors))), mapped)
    return values, [0] * len(values)


def for_batch(site: Site, count: int, tensors: Sequence[Any], axes: Sequence[Any], mapped: set[int]) -> Any:
    """The site and the tensors of one call that does it all, or None."""
    mapped = mapped | set(site.outline.copied)
    batched = site.operator._batched(site.args, site.outline, sorted(mapped))
    if batched is None:
        return None
    moved = [to_front(count, each, axes[at]) if at in mapped else each for at, each in enumerate(tensors)]
    return site_of(batched[0], with_tensors(batched[1], moved)), moved


def _batch(tensors: Sequence[Any], axes: Sequence[int | None], *, site: Site) -> tuple[Any, list[int]]:
    whole = for_batch(
        site, batch_size(tensors, axes), tensors, axes, {at for at, n in enumerate(axes) if n is not None}
    )
    if whole is None:
        return map_over(functools.partial(primitive.bind, site=site), tensors, axes)
    values = primitive.bind(*whole[1], site=whole[0])
    return values, [0] * len(values)


batching.primitive_batchers[primitive] = _batch


def _lower(device: Device, context: Any, *tensors: Any, site: Site) -> Any:
    def on_one_device(site: Site, *parts: Any) -> list[Any]:
        return call_native(site, device, *parts)

    axes = context.module_context.axis_context
    if sharding.explicit_mesh(context.avals_in):
        function = functools.partial(sharding.run_explicit, on_one_device, site)
    elif getattr(axes, "num_devices", 1) > 1 and axes.abstract_mesh and tensors and not site.operator._is_opaque():
        function = functools.partial(sharding.run_automatic, on_one_device, site)
    else:
        function = functools.partial(on_one_device, site)
    return mlir.lower_fun(function, multiple_results=True)(context, *tensors)


mlir.register_lowering(primitive, functools.partial(_lower, CPU), platform="cpu")
mlir.register_lowering(primitive, functools.partial(_lower, (CUDA, 0)), platform="cuda")
