"""Names whose array changes its shape, and results whose shape depends on data, against NumPy running the same text."""

import gpu
import hybrid
import numpy as np
import pytest
from plain_python import assert_same, body, check, integers, reals

# The code shows how large each array can be.
LIMITED = [
    "while len(x) > 1:\n    x = x[::2] + x[1::2]\nreturn x",
    "for i in range(n):\n    y = np.ones(i + 2)\n    y[1:-1] = x[:i] + x[1 : i + 1]\n    x = y\nreturn x",
    "return x[: at[0]] * 2, np.outer(x[at[1] :], x[: at[0]])",
    "y = x.reshape(2, 4)\nfor i in range(2):\n    y[0] += 1\n    y = y[1:].reshape(2, -1) if i else y\nreturn y[0]",
    "y = x.reshape(2, 4).T\nif at[0] > 1:\n    y = x[2:].reshape(3, 2)[::-1]\ny[1] = 0",
    "for i in range(n):\n    x = (x.reshape(4, 2) @ x[:4].reshape(2, 2)).reshape(8)\nreturn x",
    "for i in range(n):\n    x = x[:, None] * at\n    x = x.mean(1)\nreturn x",
    "t = 0.0\nfor i in range(n):\n    t = x * i\n    x += t",
    "s = x, x * 2, 0\nfor i in range(n):\n    a, b, k = s\n    s = b + a, a, k + i\nreturn s",
    "a, *b = (x, x + 1, at) if at[0] > 1 else (x * 2, x, at)\na[0] = 5\nreturn b[0]",
    "both = x.copy(), x\nfor i in range(n):\n    both[1 - i % 2][1:] = both[i % 2][:-1]\nreturn both[at[1]]",
    "k = 0\nfor i in range(n):\n    x[i] = (5, 7)[k]\nfor i in range(n):\n    k += 1\nreturn k",
    "for i in range(n):\n    dx, dy = ((0, 1), (1, 0), (2, 3), (5, 5))[at[i]]\n    x[dx] += (0.5, 2.0)[i - 2] * dy",
]
UNLIMITED = [
    "x += 1\ny = np.zeros((9 * at.sum(), at[0]))\ny[-1] = x[0]\nreturn y",
    "for i in range(n):\n    x[0] += 1\n    x = np.concatenate((x, x * at[i]))\nreturn x, x.sum()",
]


def arguments():
    return reals(8), np.array([3, 1, 2]), 3


@pytest.mark.parametrize("statements", LIMITED + UNLIMITED)
def test_it_gives_what_numpy_gives(statements):
    check(body("x, at, n", statements), *arguments())


@pytest.mark.parametrize("statements", [LIMITED[1], LIMITED[3]])
def test_on_a_gpu(statements):
    kernel = hybrid.from_source(body("x, at, n", statements + ".sum()"))
    x, at, n = arguments()
    assert_same(gpu.run(kernel, x.copy(), at, n)[()], kernel(x, at, n))


@pytest.mark.parametrize(
    ("statements", "buffers"),
    [
        ("a, b = x.copy(), x.copy()\nfor t in range(n):\n    b[1:-1] = a[:-2] + a[2:]\n    a, b = b, a\nx[:] = a", 2),
        ("a, b = x.copy(), x.copy()\nwhile a[9] < 9:\n    b[1:-1] = a[:-2] + a[2:] + 1\n    a, b = b, a\nx[:] = a", 2),
        ("a = x * 2\nfor t in range(n):\n    a = a * a[0] + x\nx[:] = a", 1),
    ],
)
def test_a_loop_needs_no_buffer_that_python_has_not(statements, buffers):
    text, x = body("x, n", statements), np.abs(reals(1 << 16)) / 9
    check(text, x[:20], 3, ways=("compiled",))
    assert hybrid.from_source(text).explain(x, 20).temporary_bytes < (buffers + 0.5) * x.nbytes


def test_a_library_needs_a_limit(tmp_path):
    signature = "float64[N], int64[M], int"
    hybrid.from_source(body("x, at, n", LIMITED[0])).export(tmp_path / "limited.so", signature)
    broadcasts = body("a, b", "for _ in range(3):\n    a = a + b[::-1]\nreturn a")
    hybrid.from_source(broadcasts).export(tmp_path / "broadcasts.so", "float64[?], float64[?]")
    with pytest.raises(ValueError, match=r"nothing limits the shape of 'y'.*keep\[:count\]"):
        hybrid.from_source(body("x, at, n", UNLIMITED[0])).export(tmp_path / "unlimited.so", signature)


def test_a_count_of_a_wide_dtype_is_no_limit():
    kernel = hybrid.from_source(body("x", "counts = np.zeros(x.max() + 1)\nnp.add.at(counts, x, 1.0)\nreturn counts"))
    with pytest.raises(MemoryError):
        kernel(np.full(50, 10**15))
    assert kernel(np.full(50, 1)).tolist() == [0, 50]
    for limit in (5, 300, 40):
        x = integers(limit, 50, dtype=np.int32)
        counts = kernel(x)
        assert counts.tolist() == np.bincount(x).tolist()
        assert counts.base.size < 1000


def test_a_repeated_run_draws_the_same_numbers():
    kernel = hybrid.from_source(body("n", "return np.random.random(n[0])"))
    draws = []
    for _ in range(2):
        hybrid.seed(1)
        draws.append(kernel(np.array([99])).tolist())
    hybrid.seed(None)
    assert draws[0] == draws[1]


def test_gradient_through_an_array_that_grows():
    kernel = hybrid.from_source(body("x, n", "for i in range(n):\n    x = np.concatenate((x, 2 * x))\nreturn x.sum()"))
    assert kernel.vjp(reals(5), 4, 1.0)[0].tolist() == [81] * 5


def test_a_number_is_read_after_its_loop():
    text = body("x, y", "for i in range(len(x)):\n    last = x[i] * 2\n    y[i] = last\nreturn last")
    check(text, reals(5), reals(5))
    kernel = hybrid.from_source(text)
    (loop,) = kernel.explain(reals(1 << 20), reals(1 << 20)).loops
    assert loop.parallel
    assert loop.vectorized
    with pytest.raises(ValueError, match="'last' is read before it is assigned"):
        kernel(reals(0), reals(0))
    with pytest.raises(ValueError, match="'last' lives only in the loop"):
        hybrid.from_source(text, compile_attrs={"language": "mindspore"})(reals(5), reals(5))


def test_is_cannot_compare_two_inputs():
    x = reals(3)
    with pytest.raises(ValueError, match="whether two arguments are one array"):
        hybrid.from_source(body("a, b", "return a is b"))(x, x)


def test_an_index_of_a_tuple_is_checked():
    with pytest.raises(IndexError, match="index 2 is out of range for a tuple of 2"):
        hybrid.from_source(body("at", "return (5, 7)[at[0]]"))(np.array([2]))
