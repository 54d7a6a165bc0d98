"""Gradients: against central differences of `.interpret`, at kinks, in what they store, and by each way in."""

import ctypes
import itertools
import math
import pickle
import re
import runpy
import subprocess
import textwrap
from pathlib import Path

import gpu
import hybrid
import ml_dtypes
import numpy as np
import pytest

MATMUL = """
def product(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c
"""

# Each fills y from the vectors a and b of n elements; `at` holds indices below n.
BODIES = {
    "product_with_a_zero": """
        p = 1.0
        for i in range(n):
            p *= a[i] if i != 2 else a[i] - a[i]
            y[i] = p + b[i]""",
    "writes_its_input": """
        for r in range(2):
            for i in range(n - 1, 0, -2):
                a[i] = sin(a[i] * a[i - 1]) + b[i]
                y[i] += a[i] * a[i]""",
    "swaps_on_data": """
        for i in range(n):
            y[i] = a[i]
        for r in range(n):
            for i in range(n - 1):
                if y[i] > y[i + 1]:
                    y[i], y[i + 1] = y[i + 1] * b[i], y[i]""",
    "scatter_overwrites": """
        for i in range(n):
            y[at[i]] = y[at[n - 1 - i]] * a[i] + b[at[i]]""",
    "bounds_from_data": """
        s = 0.5
        for i in range(n):
            for j in range(at[i], at[n - 1 - i] + 2):
                s = cos(s * a[j % n] + b[i])
            y[i] = s""",
    "bounds_from_floats": """
        s = a[0]
        for i in range(n):
            for j in range(int(abs(s) * 4.0)):
                s = tanh(s + b[i])
            s = s * a[i] + 0.7
            y[i] = s""",
    "temporary_sized_by_data": """
        for i in range(n):
            t = allocate((at[i] + 2,), a.dtype)
            t[0] = a[i]
            for r in range(2):
                for j in range(1, len(t)):
                    t[j] = sin(t[j - 1] + t[j]) * b[i]
            y[i] = t[-1]""",
    "extrema": """
        low, high, mate = a[0], -9.0, 0.0
        for i in range(n):
            for j in range(i + 1):
                low = min(a[i] * b[j], low)
                if a[j] + b[i] > high:
                    high = a[j] + b[i]
                    mate = a[i] * b[i]
        y[0], y[1] = low * high, mate""",
    "stencil_in_time": """
        t = allocate(a.shape, a.dtype)
        for i in range(n):
            y[i] = a[i]
        for step in range(3):
            for i in range(1, n - 1):
                t[i] = y[i - 1] * y[i + 1] + b[i]
            for i in range(1, n - 1):
                y[i] = t[i] - 0.5 * t[i - 1]""",
    "helper_and_view": """
        tail = a[2:]
        for i in range(len(tail)):
            y[i] = bend(tail[i], b[i])""",
}
HELPER = (
    "def bend(x, z):\n    if x < z:\n        return x * z\n    for _ in range(3):\n        x = sin(x)\n    return x\n"
)

FUNCTIONS = [
    *(f"{name}(u)" for name in ("exp", "exp2", "expm1", "sin", "cos", "tan", "tanh", "atan", "erf", "sigmoid", "abs")),
    *(f"{name}(v)" for name in ("log", "log2", "log1p", "sqrt", "rsqrt")),
    *(f"{name}(3.0 * u) * v" for name in ("floor", "ceil", "trunc", "round", "sign")),
    *("u / v", "v ** u", "u ** 3", "power(v, 2.5)", "2.0 ** u", "atan2(u, v)", "atan2(v, u)", "u % v", "v % -0.3"),
    *("u // v * u", "min(u, v)", "max(u, -v)", "float64(int32(4.0 * u)) * u", "-u if isfinite(v) else v"),
]


def make(parameters, body):
    return hybrid.from_source(f"{HELPER}def f({parameters}):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n")


def on_vectors(body):
    lines = textwrap.dedent(body)
    return make("a, b, at", f"n = len(a)\ny = output_tensor(a.shape, a.dtype){lines}\nreturn y")


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def central_differences(function, arguments, position):
    gradient = np.zeros_like(arguments[position])
    for index in np.ndindex(gradient.shape):
        for sign in (1, -1):
            moved = [each.copy() for each in arguments]
            moved[position][index] += sign * 1e-6
            gradient[index] += sign * function(*moved) / 2e-6
    return gradient


def assert_matches_differences(kernel, arguments, dout):
    originals = [each.copy() for each in arguments]
    for position, gradient in enumerate(kernel.vjp(*arguments, dout)):
        np.testing.assert_array_equal(arguments[position], originals[position])
        if arguments[position].dtype.kind != "f":
            assert gradient is None
            continue
        right = central_differences(lambda *moved: np.sum(kernel.interpret(*moved) * dout), arguments, position)
        np.testing.assert_allclose(gradient, right, rtol=1e-6, atol=1e-7)


def temporaries(text):
    """The number of elements in each."""
    shapes = re.findall(r"hybrid\.allocate .*memref<([\dx]+)x\w+>", text)
    return [math.prod(map(int, shape.split("x"))) for shape in shapes]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", BODIES)
def test_the_whole_language(name, dynamic):
    arguments = [normal(6), normal(6, seed=1), np.int32([3, 0, 3, 5, 1, 0])]
    assert_matches_differences(on_vectors(BODIES[name])._with(dynamic=dynamic), arguments, normal(6, seed=2))


@pytest.mark.parametrize("name", ["writes_its_input", "scatter_overwrites", "extrema", "stencil_in_time"])
def test_a_gpu_gives_the_same(name):
    f, arguments = (
        on_vectors(BODIES[name]),
        [normal(70), normal(70, seed=1), np.int32(np.arange(70) * 3 % 7), normal(70)],
    )
    for got, right in zip(gpu.run(f._gradient((0, 1), (0,)), *arguments), f.vjp(*arguments), strict=False):
        np.testing.assert_allclose(got, right, rtol=1e-7, atol=1e-9)


def test_every_maths_function_twice():
    rows = "".join(f"\n    y[{row}, i] = {text}" for row, text in enumerate(FUNCTIONS))
    head = f"y = output_tensor(({len(FUNCTIONS)}, 3), a.dtype)"
    f = make("a, b", f"{head}\nfor i in range(3):\n    u, v = a[i], b[i]{rows}\nreturn y")
    arguments = [np.array([-1.3, 0.4, 0.9]), np.array([0.7, 1.7, 0.35]), normal(len(FUNCTIONS), 3)]
    assert_matches_differences(f, arguments[:2], arguments[2])
    weights = normal(3), normal(3, seed=1)
    for position, gradient in enumerate(f.vjp.vjp(*arguments, weights)):
        right = central_differences(lambda *moved: np.vdot(f.vjp(*moved), weights), arguments, position)
        np.testing.assert_allclose(gradient, right, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("expression", "points", "slopes"),
    [
        ("sqrt(v) if v > 0.0 else 0.0", [-1, 0, 4], [0, 0, 0.25]),
        ("v * log(v) if v > 0.0 else 0.0", [-1, 0, 1], [0, 0, 1]),
        ("max(log(v), -2.0)", [0, 1], [0, 1]),
        ("1.0 / (1.0 + exp(-v))", [-1000, 0, 1000], [0, 0.25, 0]),
        ("abs(v)", [-2, 0, 2], [-1, 0, 1]),
        ("max(v, 0.0) + 10.0 * min(0.0, v)", [-1, 0, 1], [10, 5.5, 1]),
        ("max(v, 0.0) + log1p(exp(-abs(v)))", [-1000, 0, 1000], [0, 0.5, 1]),
        ("v ** float32(v - v) + v ** 2.5", [0, 4], [0, 20]),
    ],
)
def test_kinks_and_discarded_infinities(expression, points, slopes):
    f = on_vectors(f"\nfor i in range(n):\n    v = a[i]\n    y[i] = {expression}")
    a = np.float32(points)
    np.testing.assert_allclose(f.vjp(a, a, None, np.ones_like(a))[0], slopes, rtol=1e-6)


@pytest.mark.parametrize(("update", "winner"), [("max(top, a[i])", 70), ("max(a[i], top)", 900)])
def test_the_first_operand_wins_a_tie_in_a_reduction(update, winner):
    f = on_vectors(f"\ntop = -1.0\nfor i in range(n):\n    top = {update}\ny[0] = top")
    a = np.zeros(1000, np.float32)
    a[[70, 300, 900]] = 1
    assert np.flatnonzero(f.vjp(a, a, None, np.ones_like(a))[0]).tolist() == [winner]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("loops", "slopes"),
    [
        ("for r in range(2):\n    for i in range(2):\n        y[i] = max(y[i], a[2 * r + i] + 1.0)", [1, 1, 0, 0]),
        ("for i in serial(n):\n    y[at[i]] = min(y[at[i]], a[i] - 1.0)", [1, 0, 1, 0]),
        ("for i in range(0, n, 2):\n    y[0] = max(y[0], a[i] + 1.0, a[i + 1] + 1.0)", [1, 0, 0, 0]),
        ("for i in range(n - 3):\n    y[0] = max(y[0], a[i])", [0, 0, 0, 0]),
        # The rest are no reductions.
        ("for i in range(0, n, 2):\n    y[0] = max(y[0], max(a[i], a[i + 1]) + 1.0)", [0.5, 0.5, 0, 0]),
        ("for i in range(n):\n    a[i] = max(a[i], 0.0)\nfor i in range(n):\n    y[i] = a[i]", [0.5] * 4),
        ("for i in range(n):\n    v = a[i]\n    v = max(v, 0.0)\n    y[i] = v", [0.5] * 4),
        ("top = 0.0\nfor i in range(2):\n    top = max(top, a[i])\n    y[i] = top", [0.75, 0.5, 0, 0]),
    ],
)
def test_a_tie_is_shared_only_outside_a_reduction(loops, slopes, dynamic):
    f, a = on_vectors(f"\n{loops}")._with(dynamic=dynamic), np.zeros(4)
    assert f.vjp(a, a, np.int32([2, 2, 0, 0]), np.ones(4))[0].tolist() == slopes


def test_a_second_derivative_is_right_where_the_cotangent_is_zero():
    f = on_vectors("\nfor i in range(n):\n    y[i] = log(a[i])")
    a = np.array([2.0, 4.0])
    assert f.vjp.vjp(a, 0, 0, np.zeros(2), (np.ones(2), None, None))[3].tolist() == [0.5, 0.25]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_gradients_are_summed_in_float32(dtype):
    f = on_vectors("\nfor i in range(n):\n    y[i] = a[0] * b[i]")
    ones = np.ones(8192, dtype)
    da, db, _ = f.vjp(ones, ones, None, ones)
    assert (da.dtype, float(da[0]), float(da[1]), float(db[5])) == (dtype, 8192, 0, 1)


def test_a_product_needs_no_tape_and_skips_what_is_not_wanted():
    f, a, b, dout = hybrid.from_source(MATMUL), normal(70, 90), normal(90, 50), normal(70, 50)
    da, db = f.vjp(a, b, dout)
    np.testing.assert_allclose(da, dout @ b.T)
    np.testing.assert_allclose(db, a.T @ dout)
    assert "allocate" not in f.vjp.ir(a, b, dout)
    assert f.vjp.ir(a, b, dout, wrt="b").count("hybrid.store") == 1
    assert f.vjp(a, b, dout=dout, wrt=["b"])[0] is None
    assert any(loop.vectorized for loop in f.vjp.explain(a, b, dout).loops)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_long_scan_keeps_checkpoints(dynamic):
    body = """
        h = output_tensor(w.shape, w.dtype)
        for t in range(len(x)):
            for r in range(2):
                for i in range(len(w)):
                    h[i] = tanh(0.5 * h[i] * w[i] + x[t])
        return h"""
    f, x, w, dout = make("x, w", body)._with(dynamic=dynamic), normal(2500), normal(64), normal(64, seed=1)
    assert dynamic or sum(temporaries(f.vjp.ir(x, w, dout))) < 4 * 51 * 64
    states = [np.zeros(64)]
    for value in np.repeat(x, 2):
        states.append(np.tanh(0.5 * states[-1] * w + value))
    dx, dw, dh = np.zeros_like(x), np.zeros_like(w), dout
    for step in reversed(range(5000)):
        dz = dh * (1 - states[step + 1] ** 2)
        dx[step // 2] += dz.sum()
        dw, dh = dw + 0.5 * dz * states[step], 0.5 * dz * w
    for got, right in zip(f.vjp(x, w, dout), (dx, dw), strict=True):
        np.testing.assert_allclose(got, right, atol=1e-12)


EAGER_CHECKPOINTS = "negligible_tape_bytes=1,longest_tape_bytes=1,checkpoint_excess=3"


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_gpu_has_room_for_the_checkpoints_of_a_triangle(dynamic):
    body = """
        y = output_tensor((len(x), 64), x.dtype)
        for i in range(len(x)):
            for j in range(64):
                s = 0.0
                for k in range(i + 1):
                    s = sin(s + x[k])
                y[i, j] = s
        return y"""
    f, x, dout = make("x", body), normal(20), normal(20, 64)

    def loss(x):
        return list(itertools.accumulate(x, lambda s, term: np.sin(s + term), initial=0))[1:] @ dout.sum(1)

    right = central_differences(loss, [x], 0)
    gradient = f._with(machine=EAGER_CHECKPOINTS, dynamic=dynamic)._gradient((0,), (0,))
    assert gradient.ir(x, dout).count('"tape_') == 2
    np.testing.assert_allclose(gpu.run(gradient, x, dout)[0], right, atol=1e-6)


def test_a_tape_may_have_more_axes_than_any_tensor():
    f = make("x", "for r in range(3):\n    for at in grid(x.shape):\n        x[at] = sin(x[at])\nreturn x")
    x = normal(*[2] * 8)
    right = np.cos(x) * np.cos(np.sin(x)) * np.cos(np.sin(np.sin(x)))
    np.testing.assert_allclose(f._with(machine=EAGER_CHECKPOINTS).vjp(x, np.ones_like(x))[0], right)


def test_a_saved_result_replaces_its_loops():
    f = on_vectors("\nfor i in range(n):\n    y[i] = b[i]\n    for j in range(i):\n        y[i] -= a[j] * y[j]")
    arguments, dout = (normal(9), normal(9, seed=1), None), normal(9, seed=2)
    assert (f._reused((0,), (0,), arguments), f._reused((1,), (0,), arguments)) == ((0,), ())
    gradient = pickle.loads(pickle.dumps(f._gradient((0,), (0,), (0,))))
    np.testing.assert_allclose(gradient(*arguments, dout, f(*arguments))[0], f.vjp(*arguments, dout)[0])


SEVERAL = """
    y = output_tensor(a.shape, a.dtype)
    count = output_tensor((), int32)
    for i in range(len(a)):
        a[i] *= scale
        y[i] = a[i] * a[i] * s[()]
    return y, count, a, y, s"""


def test_several_results_defaults_and_keywords():
    f, a, s, one = make("a, s, scale=2.0", SEVERAL), np.array([1.0, 3.0]), np.array(0.5), np.ones(2)
    da, ds = f.vjp(a, s, (one, None, 10 * one, one, np.float64(100)))
    assert (da.tolist(), ds.tolist(), a.tolist()) == ([28, 44], 180, [1, 3])
    da, ds, none = f.vjp(a, [None, None, one, None, None], scale=3.0, s=s)
    assert (da.tolist(), ds.tolist(), none) == ([3, 3], 0, None)


@pytest.mark.parametrize(
    ("dout", "error", "words"),
    [
        (np.ones(2), ValueError, "returns 5 tensors, but 'dout' holds 1"),
        ((np.ones(3), *[None] * 4), ValueError, "axis 0 of 'dout' has size 3, but that of the result has 2"),
        ((np.ones(2, "f"), *[None] * 4), ValueError, "must be a float64 tensor of rank 1"),
        (("1", *[None] * 4), TypeError, "must be a float64 tensor of rank 1"),
        ((None, np.ones(()), *[None] * 3), TypeError, "must be None, since the result holds int32"),
    ],
)
def test_a_wrong_cotangent_is_refused(dout, error, words):
    with pytest.raises(error, match=words):
        make("a, s, scale=2.0", SEVERAL).vjp(np.ones(2), np.array(1.0), dout)


def test_a_wrong_request_is_refused():
    f, a = on_vectors("\ny[0] = a[0]"), np.ones(2)
    with pytest.raises(TypeError, match="missing its argument 'at'"):
        f.vjp(a, a, a)
    with pytest.raises(ValueError, match="wrt names 'c'"):
        f.vjp(a, a, 1, a, wrt="c")
    with pytest.raises(TypeError, match="'at' is not a tensor of floats"):
        f.vjp(a, a, 1, a, wrt="at")


def test_a_call_that_would_fail_has_no_gradient():
    f, a = on_vectors("\nfor i in range(n):\n    assert b[i] > 0.0\n    y[i] = a[at[i]]"), np.ones(2)
    with pytest.raises(AssertionError, match=r"assert b\[i\] > 0.0"):
        f.vjp(a, -a, np.int32([0, 1]), a)
    with pytest.raises(IndexError, match="index 2 is out of range for axis 0 of 'a'"):
        f.vjp(a, a, np.int32([0, 2]), a)
    assert f.vjp(a[:0], a[:0], np.int32([]), a[:0])[0].shape == (0,)


def test_an_outside_name_is_read_at_each_call():
    @hybrid.kernel
    def scale(x):
        x[0] *= factor
        return x

    for factor in (2.0, 5.0):
        assert scale.vjp(np.ones(1), np.ones(1))[0] == factor


def test_a_built_library(tmp_path):
    (tmp_path / "k.py").write_text(MATMUL)
    command = ["hybrid", "build", "k.py", "--signature", "float64[M,K], float64[K,N]", "-o", "libk.so", "--vjp"]
    refused = subprocess.run([*command, "--wrt", "c"], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "'product' has no parameter 'c'" in refused.stderr
    subprocess.run([*command, "--wrt", "b", "--wrt", "a"], cwd=tmp_path, check=True)
    assert "const double *dout, double *result0, double *result1, int64_t M" in (tmp_path / "libk.h").read_text()
    a, b, dout, db, da = normal(3, 4), normal(4, 5), normal(3, 5), np.ones((4, 5)), np.ones((3, 4))
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (a, b, dout, db, da)]
    assert ctypes.CDLL(str(tmp_path / "libk.so")).product_vjp_run(*pointers, *map(ctypes.c_int64, (3, 4, 5))) == 0
    np.testing.assert_allclose(da, dout @ b.T)
    np.testing.assert_allclose(db, a.T @ dout)


def test_the_training_example(capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train_recurrence.py"), run_name="__main__")
    assert "The loss curves match." in capsys.readouterr().out
