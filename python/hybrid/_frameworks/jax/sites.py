"""A call without its tensors, and the native code that XLA runs for it."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from hybrid import _native
from hybrid._dtypes import numpy_dtype
from hybrid._operator import (
    NUMPY,
    Arguments,
    BorrowedMemory,
    Device,
    Operator,
    Outline,
    TensorType,
    describe_constant,
    map_tensors,
    tensors_in,
    with_tensors,
)

TARGET = "hybrid_call"
_CAPTURABLE_TARGET = "hybrid_call_capturable"

_on_cpu, _on_cuda, _capturable = _native.xla_handlers()
jax.ffi.register_ffi_target(TARGET, _on_cpu, platform="cpu")
jax.ffi.register_ffi_target(TARGET, _on_cuda, platform="CUDA")
jax.ffi.register_ffi_target(_CAPTURABLE_TARGET, _capturable, platform="CUDA")


@dataclasses.dataclass(frozen=True)
class Site:
    """Equal ones compute the same."""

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

    def resized(self, tensors: Sequence[Any]) -> "Site":
        return site_of(self.operator, with_tensors(self.args, tensors))


def site_of(operator: Operator, args: Arguments) -> Site:
    types = map_tensors(NUMPY.type_of, args)
    outline = operator._outline(types)
    text = describe_constant(map_tensors(str, types))
    return Site(f"{operator._title()}#{operator._key}{text}", operator._version(types), operator, types, outline)


def narrowed(each: TensorType) -> Any:
    """Unless 64-bit types are enabled, JAX has 32-bit ones in their place."""
    return jax.dtypes.canonicalize_dtype(numpy_dtype(each.dtype))


@functools.cache
def _publish(site: Site, device: Device) -> tuple[str, int, tuple[TensorType, ...]] | None:
    """The handler, the key of the task, and its scratch tensors. XLA may run it at any time, so it is never freed.

    The key depends only on the program, so that JAX's own cache of compiled programs works from one run to the next.
    """
    args = map_tensors(lambda each: dataclasses.replace(each, device=device), site.args)
    prepared = site.operator._prepare(args)
    if prepared is None:
        return None
    wish = int.from_bytes(hashlib.blake2s(site.description.encode(errors="replace"), digest_size=7).digest())
    target = _CAPTURABLE_TARGET if device != NUMPY.device and site.operator._only_launches(args) else TARGET
    return target, prepared.task.publish(wish), prepared.scratch


def call_native(site: Site, device: Device, *tensors: Any) -> list[Any]:
    outline, types = site.outline, site.value_types()
    published = _publish(site, device)
    if published is None:
        due = [jax.ShapeDtypeStruct(each.shape, narrowed(each)) for each in types]
        run = lambda *arrays: [v.astype(t.dtype) for v, t in zip(site.run_on_host(*arrays), due, strict=True)]  # noqa: E731
        return list(jax.pure_callback(run, due, *tensors))
    target, key, scratch = published
    results = (*outline.outputs, *scratch, *types[len(outline.outputs) :])
    first_copy = len(outline.outputs) + len(scratch)
    wanted = [narrowed(each) for each in types]
    with jax.enable_x64(True):
        values = jax.ffi.ffi_call(
            target,
            [jax.ShapeDtypeStruct(each.shape, numpy_dtype(each.dtype)) for each in results],
            input_output_aliases={position: first_copy + n for n, position in enumerate(outline.copied)},
        )(*tensors, task=np.int64(key))
        values = [*values[: len(outline.outputs)], *values[first_copy:]]
        return [value.astype(dtype) for value, dtype in zip(values, wanted, strict=True)]
