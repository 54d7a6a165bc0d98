"""Whole arrays, views and names for them, against NumPy running the same text."""

import hybrid
import numpy as np
import pytest
from plain_python import body, check, complexes, integers, reals

M, V, W, T = reals(4, 5), reals(5), reals(4), reals(2, 4, 5)
AT = np.array([3, 0, 3, 1])

# One kernel returns several, since compiling is most of the cost.
EXPRESSIONS = [
    "np.zeros(3), np.ones((2, 3), np.int32), np.full((2, 2), 7), np.full_like(m, 2.5), np.zeros_like(at, dtype=bool)",
    "np.arange(5), np.arange(1, 9, 3), np.arange(0.5, 2, 0.25), np.arange(len(v), 0, -2, dtype=np.float32)",
    "np.linspace(0, 1, 5), np.linspace(2, 3, len(v), endpoint=False), np.linspace(4, 5, 1), np.eye(3, 4, 1)",
    "np.array([1, 2.5]), np.array([[1, 2], [3, len(v)]], dtype=np.int8), np.array([v, 2 * v]), np.identity(2)",
    "m.copy(), m.astype(np.float32), (3 * m).astype(np.int32), np.triu(m, 1), np.tril(t), np.diag(v), np.diag(m, 1)",
    "np.hstack((v, w)), np.hstack((m, m[:, :2])), np.vstack((m, v)), np.concatenate((t, t), axis=-1)",
    "np.stack((m, m), 1), np.column_stack((w, at)), np.mgrid[0:2, 1:4], np.meshgrid(v, w)[0]",
    "m.size, t.ndim, m.T, t.transpose(1, 2, 0), np.swapaxes(t, 0, 2), np.moveaxis(t, 0, -1), np.flip(t, (0, 2))",
    "m.reshape(2, -1), t.reshape((8, 5)), m.ravel(), m.T.ravel(), t[1].reshape(5, 4), (m + 1).reshape(1, 20, 1)",
    "v[:, None], t[..., 1], t[1, ..., None, ::-2], v[::at[0]], v[at[0] :: -at[3]], v[9:], v[-9:2], m[1:-1, -3:]",
    "v[at], m[at], m[:, at], m[at, at], m[at[:, None], at], t[1, :, at], t[:, at, 2], v[[0, 2]], np.take(v, at)",
    "np.repeat(m, 2, axis=1), np.tile(v, (2, 2)), np.roll(m, -2, 1), np.roll(m, 7), m[:1].squeeze(0), np.diff(m)",
    "m + v, w[:, None] * v, m[:1] - m[:, :1], -t / 2, at // 2, at / 2, at * 0.5, at**2, (m > 0) & (v < 1), ~(v > 0)",
    "(v > 0) + (v > 1), (v > 0) * 3, v.astype(np.float32) * 2, v.astype(np.float32)[:4] + at, np.sqrt(at)",
    "m.sum(), m.sum(0), t.sum(axis=(0, 2), keepdims=True), m.prod(1), (m > 0).sum(), at.astype(np.int8).sum(0)",
    "m.mean(), at.mean(), t.mean(axis=1), m.var(0), t.std(axis=-1, ddof=1, keepdims=True), np.cov(m)",
    "m.min(), t.max(axis=(1, 2)), at.max(), m.argmax(), m.argmin(1), at.argmax(), max(v), sum(m), np.trace(m)",
    "(m > 1).any(), (m > -1).all(1), np.count_nonzero(at), v.cumsum(), m.cumsum(0), np.cumprod(m, 1), 3 in at",
    "np.where(m > 0, m, 0), np.where(v > 0, 1, 2.5), np.clip(m, -0.5, v), m.clip(max=0.2), np.maximum(m, v)",
    "np.ptp(m, 1), np.atleast_2d(v), np.append(m, 3), np.array_equal(m, m[:1]), np.array_equal(v, v + 0)",
    "np.nansum(np.log(m)), np.nanmax(np.log(m), 1), np.nanmean(np.log(t), 0), np.nanmin(at), np.ones(2, order='C')",
    "m @ v, w @ m, v @ v, m @ m.T, t @ m.T, t @ v, w @ t, np.dot(at, at), np.outer(w, v), np.add.outer(w, at)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    check(body("m, v, w, t, at", f"return {expression}"), M, V, W, T, AT)


STORES = [
    "v[1:] = v[:-1]\nw[:-1] += w[1:]\nm[:] = m[::-1]\nm[:, :4] = m[:, :4].T",
    "m -= m[0]\nv /= v[0]\nw[:] = w[at]\nm[1:, 1:] *= m[:-1, :-1] + m[1:, :-1]",
    "m[0], m[1] = m[1], m[0]\nv[0], v[1] = v[1], v[0]\nm[[2, 3]] = m[[3, 2]]",
    "v[at] += w\nm[at, at] = w\nnp.add.at(w, at, 1.0)\nm[:, at] *= 2",
    "m[m < 0] = 0\nv[v > 0] *= 2\nm[w > 0] = v\nw[w > 0] = np.log(w[w > 0])\nv[v[::-1] > 0] = -1.0",
    "np.multiply(m, 2, out=m)\nnp.add(v[:-1], 1, v[1:])\nnp.dot(m, v, out=w)\nm[0].fill(3)\nm[1] = [1, 2, 3, 4, 5]",
    "row = m[1]\nflat = m.reshape(-1)\nrow += 1\nflat[7] = 9\nm.T[0] = w\nreturn row * 1",
    "old = v + 1\nv[0] = 5\nnew = old * 2\nold[1] = 0\nreturn new, old",
    "a = v * 2\nb = a\nb += 1\nc = a.reshape(5, 1)\nc[0] = 7\nreturn a",
    "at[at] = at[::-1]\nw[at] = w",
    "np.fill_diagonal(m, 0)\nm[:, v > 0] *= 2\nfor (i, j), x in np.ndenumerate(m):\n    w[i] += j * x",
    "rows = np.broadcast_to(v, (2, 5))\nv[0] = 7\nreturn rows * 1, rows.ravel()",
    "half = v / 2\nfor i in range(5):\n    w[0] += half[i]\n    v[4 - i] = i",
]


@pytest.mark.parametrize("statements", STORES)
def test_store(statements):
    check(body("m, v, w, at", statements), M, V, W, AT)


REBINDINGS = [
    "for _ in range(n):\n    b[1:-1] = a[:-2] + a[2:]\n    a, b = b, a\nreturn a",
    """
        x, y, z = a.copy(), b.copy(), a + b
        for i in range(n):
            z[:] = x + 2 * y
            x, y, z = y, z, x
        return x, y, z
    """,
    "for _ in range(n):\n    a = a + b[::-1]\n    a[0] = 1\nb[:] = a",
    "for _ in range(n):\n    old = a\n    a = 0.5 * a + b\n    a = a * a[0]\n    b += a - old\nreturn a",
    """
        first = a
        for i in range(n):
            kept = a
            for j in range(3):
                a = a + j
            b += kept
        return first * a
    """,
    """
        last = np.zeros(6)
        for i in range(n):
            row = np.zeros(6)
            row[i] = last.sum() + a[i]
            last = row
        return last
    """,
    """
        for i in range(n):
            trial = a + b[i]
            if trial.sum() > a.sum():
                a = trial
            trial[0] += 1
        return a
    """,
    "c = a if a[0] > b[0] else b\nc[0] = 9\nif n > 3:\n    c = c * 2\nc[1] = 8\nreturn c",
    "while len(a) > 1:\n    a[0] += 1\n    a = a[1::2]\nreturn a[0]",
    "best = a[:2]\nfor i in range(n):\n    if b[i] > best[0]:\n        best = b[i : i + 2]\nbest *= 2",
    "a = a.astype(np.float32).reshape(2, 3).copy()\nfor i in range(n):\n    a = a * 2\n    c = a.T + i\nreturn c",
    "x, y = a, b\nfor i in range(n):\n    y[:] = x + 1\n    x, y = y, x\nif x is not a:\n    a[:] = x",
    "a = a.copy()\nfor i in range(n):\n    a = a + b\n    if i == 1:\n        second = a\nreturn second, a",
    "if n > 3:\n    return a[:n] * 2\nreturn np.zeros(2)",
]


@pytest.mark.parametrize("statements", REBINDINGS)
def test_rebinding(statements):
    a, b = reals(6), reals(6)
    check(body("a, b, n", statements), a, b, 3, ways=("compiled", "interpreted"))
    check(body("a, b, n", statements), b, a, 4, ways=("dynamic",))


def test_helper_that_changes_an_operand():
    check("def bump(x):\n    x += 1\n    return x\n" + body("a", "return a * 2 + bump(a) + a"), V)


def test_size_of_one_broadcasts_at_run_time():
    text = body("a, b, y", "y[:] = a * b\nreturn (a + b).sum(1)")
    kernel = hybrid.from_source(text)._with(dynamic=True)
    for shapes in [((3, 4), (3, 4)), ((1, 4), (3, 1)), ((3, 4), (1, 1))]:
        a, b, y = reals(*shapes[0]), reals(*shapes[1]), np.zeros((3, 4))
        np.testing.assert_allclose(kernel(a, b, y), (a + b).sum(1))
        np.testing.assert_allclose(y, a * b)
    with pytest.raises(ValueError, match="a size of 2 cannot be broadcast to 3"):
        kernel(reals(3, 4), reals(2, 4), np.zeros((3, 4)))


def test_extremes_of_nan_and_of_nothing():
    text = body("x", "return x.max(), x.argmin(), np.fmax(x, 0)")
    check(text, np.array([1, np.nan, -3, np.nan]), ways=("compiled",))
    with pytest.raises(ValueError, match="empty"):
        hybrid.from_source(text)(np.zeros(0))


def test_complex_arrays():
    statements = """
        z[1:] *= np.exp(1j * x[1:])
        z.imag[:] = z.real[::-1]
        total = 0
        for each in z:
            total += each.conjugate() / (2 - each)
        return total, m @ z, abs(m) + m.imag, m.T[::2] ** 2, np.vdot(z, z), m.astype(np.complex64) * 2.0
    """
    check(body("z, m, x", statements), complexes(6)[::2], complexes(2, 3), reals(3))


def test_result_of_a_computed_shape():
    statements = """
        kept = np.empty_like(m)
        count = 0
        for row in m:
            if row.sum() > 0:
                kept[count] = row
                count += 1
        return kept[:count], count, (m * 2)[0, : at[0]]
    """
    check(body("m, at", statements), reals(7, 4), integers(4, 1))


def test_row_arithmetic_allocates_nothing():
    statements = "for i in range(len(x)):\n    y[i] = np.exp(x[i] - x[i].max()) * (x[i] > 0)"
    explanation = hybrid.from_source(body("x, y", statements)).explain(reals(64, 9000), reals(64, 9000))
    assert explanation.temporary_bytes == 0


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("return v[v > 0]", "np.where"),
        ("return np.sort(v)", "insertion sort"),
        ("return np.linalg.inv(m)", "outside the kernel"),
        ("at[:] = v[:4]", "astype"),
        ("if v > 0:\n    v[0] = 1", r"\.any\(\)"),
        ("for i in range(4):\n    at = at * 0.5", "int64 of rank 1 on one path and float64"),
        ("flat = m[:, 1:].reshape(-1)\nflat[0] = 1", "may or may not have copied"),
        ("t = m.T * 2\nt.reshape(-1)[0] = 1\nreturn t", "may or may not have copied"),
        ("np.diag(m)[0] = 1", "read-only"),
        ("return np.hamming(3)", "write its loops"),
        ("flat = m.T.reshape(-1)\nm[0] = 1\nreturn flat * 2", "may or may not have copied"),
    ],
)
def test_refusal_says_what_to_write(statements, words):
    with pytest.raises(ValueError, match=words):
        hybrid.from_source(body("m, v, at", statements))(M.copy(), V.copy(), AT.copy())


def test_a_later_loop_passes_on_an_array_from_an_earlier_one():
    statements = """
        u, v = a + b, b
        for i in range(3):
            for j in range(2):
                v = v[::-1] + a
        for i in range(3):
            u, v = v, u
        return u * 1, v * 1
    """
    check(body("a, b", statements), reals(5), reals(5))


@pytest.mark.parametrize("order", ["-1", "2**62"])
def test_the_order_of_a_difference_is_limited(order):
    with pytest.raises(ValueError, match="order of a difference must be from 0 to 100"):
        hybrid.from_source(body("x", f"return np.diff(x, {order})"))(reals(3))
