"""A call's derivative is a second primitive, which is linear in the tangents.

In forward mode it runs the kernel's Jacobian-vector product. In reverse mode JAX transposes it into the gradient.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import dispatch
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from hybrid._dtypes import INEXACT
from hybrid._frameworks.jax.primitive import batch_size, for_batch, infer, map_over, primitive, to_front
from hybrid._frameworks.jax.sharding import sharded_like
from hybrid._frameworks.jax.sites import Site, narrowed
from hybrid._operator import Backward, tensors_in, with_tensors

_linear = Primitive("hybrid_tangent")
_linear.multiple_results = True
dispatch.prim_requires_devices_during_lowering.add(_linear)


def _conjugate(tensor: Any, dtype: Any) -> Any:
    """A kernel's gradient is the conjugate transpose, and JAX wants the plain one. A bprop is written for JAX."""
    tensor = jnp.asarray(tensor, dtype)
    return jnp.conj(tensor) if jnp.iscomplexobj(tensor) else tensor


@dataclasses.dataclass(frozen=True)
class _Map:
    """It takes the site's tensors, the kept values, and a tangent for each varied tensor."""

    site: Site
    varied: tuple[int, ...]
    kept: tuple[int, ...]

    @property
    def floats(self) -> list[int]:
        """The values whose tangents it gives."""
        types = self.site.value_types()
        return [number for number, each in enumerate(types) if each.dtype in INEXACT]

    def split(self, operands: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any], Sequence[Any]]:
        count = len(tensors_in(self.site.args))
        return operands[:count], operands[count : count + len(self.kept)], operands[count + len(self.kept) :]

    def pull(self, tensors: Sequence[Any], kept: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        """From a cotangent or None for each of `floats`, to one for each varied tensor.

        Where JAX has narrowed a value to 32 bits, the kernel's gradient takes a wide cotangent, and computes it again.
        """
        site, types = self.site, self.site.value_types()
        given, saved = dict(zip(self.floats, cotangents, strict=True)), dict(zip(self.kept, kept, strict=True))
        is_kernel = not site.operator._bprop_for(site.args)
        inexact = (each for each in (*types, *tensors_in(site.args)) if each.dtype in INEXACT)
        is_narrowed = is_kernel and any(narrowed(each).name != each.dtype for each in inexact)
        with jax.enable_x64(True) if is_narrowed else contextlib.nullcontext():
            if is_kernel:
                given = {at: _conjugate(each, types[at].dtype) for at, each in given.items() if each is not None}
                saved = {at: each for at, each in saved.items() if each.dtype.name == types[at].dtype}
            request = Backward(
                with_tensors(site.args, tensors),
                site.args,
                site.outline,
                self.varied,
                saved,
                [given.get(number) for number in range(len(types))],
                jnp.zeros_like,
            )
            found = zip(site.operator._backward(request), (tensors[position] for position in self.varied), strict=True)
            convert: Callable[[Any, Any], Any] = _conjugate if is_kernel else jnp.asarray
            return [
                None if each is None else sharded_like(convert(each, model.dtype), jax.typeof(model))
                for each, model in found
            ]

    def push(self, *operands: Any) -> list[Any]:
        site, (tensors, kept, tangents) = self.site, self.split(operands)
        due = _infer(*map(jax.typeof, operands), of=self)
        if site.operator._bprop_for(site.args):
            found = self._transpose_bprop(tensors, kept, tangents, due)
        else:
            given = dict(zip(self.varied, tangents, strict=True))
            all_tangents = [given.get(position) for position in range(len(tensors))]
            pushed = site.operator._tangents(with_tensors(site.args, tensors), site.args, site.outline, all_tangents)
            found = [pushed[number] for number in self.floats]
        return list(map(sharded_like, found, due))

    def _transpose_bprop(self, tensors: Any, kept: Any, tangents: Any, due: Sequence[Any]) -> Any:
        """A bprop is linear in its cotangents, so its own gradient maps tangents forwards."""

        def pull(*cotangents: Any) -> list[Any]:
            found = zip(self.pull(tensors, kept, cotangents), tangents, strict=True)
            return [jnp.zeros_like(model) if each is None else each for each, model in found]

        return jax.vjp(pull, *map(ad.zeros_like_aval, due))[1](list(tangents))


@_linear.def_abstract_eval
def _infer(*operands: Any, of: _Map) -> list[Any]:
    values = infer(*of.split(operands)[0], site=of.site)
    return [values[number] for number in of.floats]


def _push(*operands: Any, of: _Map) -> list[Any]:
    return of.push(*operands)


_linear.def_impl(_push)
mlir.register_lowering(_linear, mlir.lower_fun(_push, multiple_results=True))


def _differentiate(tensors: Sequence[Any], tangents: Sequence[Any], *, site: Site) -> tuple[Any, list[Any]]:
    values = primitive.bind(*tensors, site=site)
    found = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in values]
    varied = tuple(
        position
        for position, each in enumerate(tangents)
        if not isinstance(each, ad.Zero) and jnp.issubdtype(tensors[position].dtype, jnp.inexact)
    )
    of = _Map(site, varied, site.operator._values_to_keep(site.args, site.outline, varied) if varied else ())
    if varied and of.floats:
        operands = *tensors, *(values[number] for number in of.kept), *(tangents[position] for position in varied)
        for number, tangent in zip(of.floats, _linear.bind(*operands, of=of), strict=True):
            found[number] = tangent
    return values, found


def _transpose(cotangents: Sequence[Any], *operands: Any, of: _Map) -> list[Any]:
    tensors, kept, tangents = of.split(operands)
    found = of.pull(tensors, kept, [None if isinstance(each, ad.Zero) else each for each in cotangents])
    pairs = zip(found, tangents, strict=True)
    return [None] * (len(tensors) + len(kept)) + [each if ad.is_undefined_primal(t) else None for each, t in pairs]


def _differentiate_again(operands: Sequence[Any], tangents: Sequence[Any], *, of: _Map) -> tuple[Any, Any]:
    moving = [position for position, each in enumerate(tangents) if not isinstance(each, ad.Zero)]

    def push(*moved: Any) -> list[Any]:
        given = dict(zip(moving, moved, strict=True))
        return of.push(*(given.get(*each) for each in enumerate(operands)))

    return jax.jvp(push, [operands[at] for at in moving], [tangents[at] for at in moving])  # type: ignore[no-any-return]


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, of: _Map) -> tuple[Any, list[int]]:
    """It stays one linear primitive, since it may yet be transposed."""
    (tensors, kept, tangents), (tensor_axes, kept_axes, tangent_axes) = of.split(operands), of.split(axes)
    count = batch_size(operands, axes)
    mapped = {at for at, axis in enumerate(tensor_axes) if axis is not None} | set(of.varied)
    whole = for_batch(of.site, count, tensors, tensor_axes, mapped)
    if whole is None:
        return map_over(functools.partial(_linear.bind, of=of), operands, axes)
    rest = (to_front(count, *each) for each in zip((*kept, *tangents), (*kept_axes, *tangent_axes), strict=True))
    values = _linear.bind(*whole[1], *rest, of=dataclasses.replace(of, site=whole[0]))
    return values, [0] * len(values)


ad.primitive_jvps[primitive] = _differentiate
ad.primitive_jvps[_linear] = _differentiate_again
ad.primitive_transposes[_linear] = _transpose
batching.primitive_batchers[_linear] = _batch
