"""Factorisations, solves and inverses in each loop order are blocked, and agree with NumPy."""

import hybrid
import numpy as np
import pytest

RIGHT_LOOKING = """def factor(a):
    for k in range(len(a)):
        for i in range(k + 1, len(a)):
            ratio = a[i, k] / a[k, k]
            a[i, k] = ratio
            for j in range(k + 1, len(a)):
                a[i, j] -= ratio * a[k, j]"""
BY_COLUMNS = """def factor(a):
    for j in range(len(a)):
        for i in range(len(a)):
            rest = a[i, j]
            for k in range(min(i, j)):
                rest -= a[i, k] * a[k, j]
            a[i, j] = rest if i <= j else rest / a[j, j]"""
CROUT = """def factor(a):
    for p in range(len(a)):
        for j in range(p, len(a)):
            for k in range(p):
                a[p, j] -= a[p, k] * a[k, j]
        for i in range(p + 1, len(a)):
            for k in range(p):
                a[i, p] -= a[i, k] * a[k, p]
            a[i, p] /= a[p, p]"""
CHOLESKY = """def factor(a):
    for j in range(len(a)):
        for i in range(j, len(a)):
            s = a[i, j]
            for k in range(j):
                s -= a[i, k] * a[j, k]
            a[i, j] = sqrt(s) if i == j else s / a[j, j]"""
BACKWARDS = """def solve(upper, x):
    for k in range(len(x) - 1, -1, -1):
        for j in range(x.shape[1]):
            x[k, j] /= upper[k, k]
        for i in range(k):
            for j in range(x.shape[1]):
                x[i, j] -= upper[i, k] * x[k, j]"""
INVERSE = """def invert(lower, x):
    for j in range(len(x)):
        x[j, j] = 1 / lower[j, j]
        for i in range(j + 1, len(x)):
            s = 0.0
            for k in range(j, i):
                s -= lower[i, k] * x[k, j]
            x[i, j] = s / lower[i, i]"""
SIZE = 131


def dominant():
    a = np.random.default_rng(0).standard_normal((SIZE, SIZE))
    return a + a.T + 2 * SIZE * np.eye(SIZE)


def run_blocked(source, *arguments):
    kernel = hybrid.from_source(source)._with(threads=3, machine="triangle_rows=20,work_for_a_thread=500")
    assert "separate" in kernel.schedule(*arguments)
    kernel(*arguments)


@pytest.mark.parametrize("source", [RIGHT_LOOKING, BY_COLUMNS, CROUT], ids=["right-looking", "by columns", "crout"])
def test_lu(source):
    run_blocked(source, a := dominant())
    np.testing.assert_allclose((np.tril(a, -1) + np.eye(SIZE)) @ np.triu(a), dominant(), atol=1e-11)


def test_cholesky():
    run_blocked(CHOLESKY, a := dominant())
    np.testing.assert_allclose(np.tril(a), np.linalg.cholesky(dominant()), atol=1e-12)


def test_back_substitution():
    upper, x = np.triu(dominant()), dominant()[:, :50].copy()
    run_blocked(BACKWARDS, upper, x)
    np.testing.assert_allclose(upper @ x, dominant()[:, :50], atol=1e-11)


def test_triangular_inverse():
    run_blocked(INVERSE, lower := np.tril(dominant()), x := np.zeros((SIZE, SIZE)))
    np.testing.assert_allclose(x, np.linalg.inv(lower), atol=1e-15)


def test_blocking_keeps_every_bit_in_the_exact_mode():
    kernel, names = hybrid.from_source(RIGHT_LOOKING, compile_attrs={"math": "exact"}), {}
    exec(RIGHT_LOOKING, names)
    names["factor"](wanted := dominant()[:29, :29].copy())
    kernel.with_schedule("separate k 8")(a := dominant()[:29, :29].copy())
    np.testing.assert_array_equal(a, wanted)
