"""What a process with four of XLA's host devices checks, for test_sharding.py."""

import re
import warnings

import hybrid
import jax
import numpy as np
import pytest
from operators import matmul, recurrence, square

P = jax.P


def run(function, mesh, arrays, specs):
    """Compares with one device. Gives the shape of a part of each result, and what each collective moves."""
    spread = [jax.device_put(each, jax.NamedSharding(mesh, spec)) for each, spec in zip(arrays, specs, strict=True)]
    compiled = jax.jit(function).lower(*spread).compile()
    found, expected = jax.tree.leaves(compiled(*spread)), jax.tree.leaves(function(*map(jax.numpy.asarray, arrays)))
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)
    moved = re.findall(r"= \(?\w+(\[[\d,]*\]).* (all-\w+|collective-\w+|reduce-scatter)\(", compiled.as_text())
    return [each.addressable_shards[0].data.shape for each in found], [kind + shape for shape, kind in moved]


def with_gradients(kernel):
    def function(*args):
        value, pull = jax.vjp(kernel, *args)
        return value, pull(2 * value)

    return function


def check(kind):
    line, grid = jax.make_mesh((4,), ("a",), (kind,)), jax.make_mesh((2, 2), ("a", "b"), (kind, kind))
    rng = np.random.default_rng(0)
    x, rate, w = (rng.standard_normal(shape, np.float32) for shape in [(8, 12), (8,), (12, 3)])
    assert run(with_gradients(recurrence), line, (x, rate), (P("a"), P("a"))) == ([(2, 12), (2, 12), (2,)], [])
    assert run(matmul, line, (x, w), (P(None, "a"), P("a"))) == ([(8, 3)], ["all-reduce[8,3]"])
    assert run(with_gradients(matmul), line, (x, w), (P("a"), P())) == (
        [(2, 3), (2, 12), (12, 3)],
        ["all-reduce[12,3]"],
    )
    assert run(matmul, grid, (x, w), (P("a", "b"), P("b"))) == ([(4, 3)], ["all-reduce[4,3]"])
    assert run(jax.vmap(lambda x: jax.jvp(square, (x,), (x,))[1]), grid, (x,), (P(("b", "a")),)) == ([(2, 12)], [])
    with pytest.warns(hybrid.ShardingWarning, match=r"loop 't' \(.*operators.py:\d+\) carries 'state'"):
        run(with_gradients(recurrence), line, (x, rate), (P(None, "a"), P()))
    eager = square(jax.device_put(x, jax.NamedSharding(line, P("a"))))
    assert eager.addressable_shards[0].data.shape == (2, 12) and np.array_equal(eager, x * x)


if __name__ == "__main__":
    warnings.simplefilter("error", hybrid.ShardingWarning)
    check(jax.sharding.AxisType.Auto)
    check(jax.sharding.AxisType.Explicit)
