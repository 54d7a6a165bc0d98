"""Contractions that are one small edit away from a matrix product get its lanes."""

import hybrid
import numpy as np
import pytest


def kernel_of(nest):
    lines = "def f(a, b):", "n = len(a)", "c = output_tensor((n, n), a.dtype)", *nest.split("\n"), "return c"
    return hybrid.from_source("\n    ".join(lines))


def operands(n):
    return np.random.default_rng(n).integers(-2, 3, (2, n, n)).astype(np.float32)


def vectorized(kernel, *args):
    return {loop.variable for loop in kernel.explain(*args).loops if loop.vectorized}


@pytest.mark.parametrize(
    "nest",
    [
        "for i, k in grid((n, n)):\n if a[i, k] != 0:\n  for j in range(n): c[i, j] += a[i, k] * b[k, j]",
        "for i, j, k in grid((n, n, n)):\n if a[i, k] != 0: c[i, j] += a[i, k] * b[k, j]",
    ],
)
def test_a_product_that_skips_zeros_never_meets_what_they_hide(nest):
    kernel, (a, b) = kernel_of(nest), operands(203)
    a[:, 7] = 0
    wanted = a @ b
    b[7] = np.inf
    np.testing.assert_array_equal(kernel(a, b), wanted)
    assert vectorized(kernel, a, b) == {"j"}
    assert "jam i" in kernel.schedule(a, b)
