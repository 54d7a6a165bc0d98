"""JAX."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from hybrid._dtypes import FLOATS, INTEGERS
from hybrid._frameworks.jax import derivatives
from hybrid._frameworks.jax.eager import add_shortcut
from hybrid._frameworks.jax.primitive import primitive, run, vary_alike
from hybrid._frameworks.jax.sites import site_of
from hybrid._operator import Arguments, BorrowedMemory, Operator, map_tensors, shortcuts, tensors_in, with_dtype_names

__all__ = ["call", "derivatives", "memory_of", "read_sizes"]


class _JaxMemory(BorrowedMemory):
    def from_numpy(self, array: Any) -> Any:
        return jnp.asarray(array)


def memory_of(tensor: Any) -> BorrowedMemory:
    return _JaxMemory()


def read_sizes(tensor: Any) -> list[int] | None:
    try:
        return [int(each) for each in tensor]
    except jax.errors.ConcretizationTypeError:
        return None


def _is_weak(tensor: Any, dtypes: Sequence[str]) -> bool:
    return bool(tensor.ndim == 0 and getattr(tensor, "weak_type", False) and tensor.dtype.name in dtypes)


def _promote(args: Arguments, dtypes: Sequence[str]) -> Arguments:
    """Tracing turns a Python number into a weak array. As in JAX's arithmetic, it takes the type of the real ones."""
    strong = [each.dtype for each in tensors_in(args) if each.dtype.name in FLOATS and not _is_weak(each, FLOATS)]
    return map_tensors(lambda each: each.astype(strong[0]) if strong and _is_weak(each, dtypes) else each, args)


def call(operator: Operator, args: Arguments) -> Any:
    args = map_tensors(lambda each: jnp.asarray(each) if isinstance(each, np.ndarray) else each, with_dtype_names(args))
    args = _promote(args, FLOATS)
    try:
        site = site_of(operator, args)
    except ValueError:
        if not any(_is_weak(each, INTEGERS) for each in tensors_in(args)):
            raise
        args = _promote(args, INTEGERS)
        site = site_of(operator, args)
    tensors = tensors_in(args)
    if not any(isinstance(each, jax.core.Tracer) for each in tensors):
        if type(args[0]) not in shortcuts and isinstance(args[0], jax.Array):
            add_shortcut(type(args[0]), call)
        values = run(*tensors, site=site)
    elif site.value_types():
        values = primitive.bind(*vary_alike(tensors), site=site)
    else:
        values = jax.debug.callback(site.run_on_host, *tensors) or ()
    return site.outline.returned(tensors, values)
