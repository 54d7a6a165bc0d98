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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("test", ["a[i, k] != 0", "a[i, k] == 0"])
def test_only_zeros_are_zero(test, dtype):
    kernel = kernel_of(f"for i, k in grid((n, n)):\n if {test}:\n  for j in range(n): c[i, j] += b[k, j]")
    tiny = np.finfo(dtype).smallest_subnormal
    a = np.random.default_rng(0).choice(np.array([0, -0.0, tiny, -tiny, np.nan, -np.inf, 2], dtype), (64, 64))
    b = operands(64)[0].astype(dtype)
    np.testing.assert_array_equal(kernel(a, b), (a != 0 if "!=" in test else a == 0) @ b)


@pytest.mark.parametrize(
    ("columns", "terms", "reference"),
    [
        ("i + 1", "j, i + 1", lambda a, b: np.tril(a) @ np.tril(b)),
        ("i, n", "i, j + 1", lambda a, b: np.triu(a) @ np.triu(b)),
        ("n", "min(i, j) + 1", lambda a, b: np.tril(a) @ np.triu(b)),
        ("n", "max(i, j), n", lambda a, b: np.triu(a) @ np.tril(b)),
    ],
)
@pytest.mark.parametrize("body", ["SUM c[i, j] += TERM", "s = 0.0\n  SUM s += TERM\n  c[i, j] = s"])
def test_a_product_of_triangles_has_lanes_along_its_rows(columns, terms, reference, body):
    body = body.replace("SUM", f"for k in range({terms}):").replace("TERM", "a[i, k] * b[k, j]")
    kernel, (a, b) = kernel_of(f"for i in range(n):\n for j in range({columns}):\n  {body}"), operands(203)
    np.testing.assert_array_equal(kernel(a, b), reference(a, b))
    assert vectorized(kernel, a, b) == {"j"}
