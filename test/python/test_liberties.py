"""What the compiler may change in floating-point arithmetic, and what it may not, on the CPU and on a GPU."""

import textwrap
import warnings

import gpu
import hybrid
import ml_dtypes
import numpy as np
import pytest

HELPERS = "def plus(a, b):\n    return a + b\n\n"
TARGETS = pytest.mark.parametrize("run", [lambda kernel, *args: kernel(*args), gpu.run], ids=["cpu", "gpu"])


def kernel_of(parameters, body, math="default"):
    text = f"{HELPERS}def k({parameters}):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return hybrid.from_source(text, compile_attrs={"math": math})


def reals(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def in_python(parameters, body, *args):
    scope = {"output_tensor": np.zeros, "allocate": np.zeros, "serial": range, "reduce": range, "grid": np.ndindex}
    exec(f"{HELPERS}def k({parameters}):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    "), scope)
    return scope["k"](*args)


# Fusing


@TARGETS
@pytest.mark.parametrize(
    "statements",
    [
        "y[i] = a[i] * a[i] - b[i] * b[i]",
        "y[i] = a[i] * a[i]; y[i] -= b[i] * b[i]",
        "s = a[i] * a[i]; s += -b[i] * b[i]; y[i] = s",
        "y[i] = -(a[i] * a[i]); y[i * n] += b[i] * b[i]",
        "y[i] = 0.0\n            for k in range(5): y[i] += a[i] * a[i] - b[i] * b[i]",
        "y[i] = -(a[i] * a[i])\n            for k in serial(n): y[i] += b[i] * b[i]",
    ],
)
def test_equal_products_cancel_outside_a_sum_that_may_be_reordered(run, statements):
    body = f"""
        y = output_tensor(a.shape, a.dtype)
        for i in range(len(a)):
            {statements}
        return y"""
    for dynamic in (False, True):
        assert not run(kernel_of("a, b, n", body)._with(dynamic=dynamic), reals(67), reals(67), 1).any()


def test_a_value_that_each_time_step_overwrites_is_no_sum():
    body = """
        for t in range(3):
            for i in range(len(a)):
                y[i] = a[i] * a[i]
            for i in range(len(a)):
                y[i] -= b[i] * b[i]"""
    y = reals(67)
    kernel_of("a, b, y", body)(reals(67), reals(67), y)
    assert not y.any()


@TARGETS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_scaled_softmax_of_masked_rows_is_uniform(run, dtype):
    body = """
        y = output_tensor(x.shape, x.dtype)
        for i in range(len(x)):
            top = x[i, 0] * scale
            for j in range(x.shape[1]):
                top = max(top, x[i, j] * scale)
            total = 0.0
            for j in range(x.shape[1]):
                total += exp(x[i, j] * scale - top)
            for j in range(x.shape[1]):
                y[i, j] = exp(x[i, j] * scale - top) / total
        return y"""
    x = np.full((3, 50), np.finfo(dtype).min)
    np.testing.assert_allclose(run(kernel_of("x, scale", body), x, 0.1), 1 / 50, rtol=1e-6)


@pytest.mark.parametrize(
    ("math", "statement", "fuses"),
    [
        ("default", "y[0] += a[i] * b[i]", True),
        ("default", "y[0] -= a[i] * b[i]", True),
        ("default", "y[i] += a[i] * b[i]", False),
        ("default", "p = a[i] * b[i]; y[0] += p; a[i] = p", False),
        ("exact", "y[0] += a[i] * b[i]", False),
        ("fast", "y[i] += a[i] * b[i]", True),
    ],
)
def test_where_a_multiply_fuses(math, statement, fuses):
    kernel, args = (
        kernel_of("a, b, y", f"for i in range(len(a)):\n    {statement}", math),
        [reals(99) for _ in range(3)],
    )
    assert ("vfm" in (code := kernel._with(cpu="x86-64-v3").ir(*args, stage="asm")) or "vfnm" in code) == fuses
    assert ("fma.rn" in kernel.ir(*args, stage="ptx")) == fuses


# Order

PRODUCT = """
    y = output_tensor((1,), x.dtype)
    y[0] = 1
    for i in LOOP(len(x)):
        y[0] *= x[i]
    return y"""


@TARGETS
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_product_runs_in_order(run, dtype):
    x = np.tile(np.array([64, 1 / 64], dtype), 20000)
    assert run(kernel_of("x", PRODUCT.replace("LOOP", "range")), x)[0] == 1


@TARGETS
def test_a_scattered_product_runs_in_order(run):
    y, x = np.ones(3, np.float32), np.tile(np.float32([2**60, 2**-60]), 3000)
    run(kernel_of("x, at, y", "for i in range(len(x)):\n    y[at[i]] *= x[i]"), x, np.arange(6000) // 2 % 3, y)
    assert y.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("loop", "math", "reason"),
    [
        ("reduce", "default", None),
        ("range", "fast", None),
        ("range", "default", "write the loop with 'reduce'"),
        ("parallel", "default", "write the loop with 'reduce'"),
        ("reduce", "exact", "'exact'"),
    ],
)
def test_what_frees_a_product(loop, math, reason):
    with warnings.catch_warnings(action="error"):
        (explained,) = kernel_of("x", PRODUCT.replace("LOOP", loop), math).explain(reals(5000)).loops
    assert bool(explained.vectorized) == (reason is None)
    assert reason is None or reason in explained.reason


@TARGETS
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    "nest",
    [
        "for i, j, k in grid((17, 19, 33)): y[i, j] += a[i, k] * a[k, j]",
        "for i, k in grid(a.shape): y[0, 0] += a[i, k]",
        "for i, p in grid((29, 5)): y[0, i + p] += a[0, i] * a[1, p]",
        "for i, k in grid(a.shape): y[0, int(abs(a[i, k]))] += a[k, i]",
    ],
)
def test_exact_mode_gives_pythons_bits(run, dtype, nest):
    body, a = f"y = output_tensor(a.shape, a.dtype)\n{nest}\nreturn y", reals(33, 33, dtype=dtype)
    kernel, wanted = kernel_of("a", body, "exact"), in_python("a", body, a)
    np.testing.assert_array_equal(run(kernel, a), wanted)
    np.testing.assert_array_equal(kernel.interpret(a), wanted)


def test_exact_mode_still_uses_threads_and_lanes():
    body = "for i, j, k in grid((300, 300, 300)): y[i, j] += a[i, k] * a[k, j]\nfor i in range(9999): n[0] += i * i"
    loops = kernel_of("a, y, n", body, "exact").explain(reals(300, 300), reals(300, 300), np.zeros(1, int)).loops
    assert any(loop.parallel for loop in loops)
    assert {loop.line for loop in loops if loop.vectorized} == {5, 6}
    assert not any(loop.vectorized for loop in loops if loop.variable == "k")


# Long sums


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("shape", "nest", "share"),
    [
        ((1, 20_000_003), "for j in range(x.shape[1]): y[0] += x[0, j]", 1),
        ((2_000_001, 10), "for i, j in grid(x.shape): y[0] += x[i, j]", 1),
        ((4001, 5001), "for i, j in grid(x.shape): y[0] += x[i, j] if x[i, j] > 0 else 0.0", 1),
        ((4, 5_000_000), "for i, j in grid(x.shape): y[i] += x[i, j] * x[0, j] * 10.0", 1 / 4),
        ((5_000_000, 4), "for i in range(0, len(x), 2): y[0] += x[i, 1]", 1 / 8),
    ],
)
def test_a_long_sum_is_accurate(shape, nest, share, dynamic, threads):
    x, y = np.full(shape, 0.1, np.float32), np.zeros(4, np.float32)
    kernel_of("x, y", nest)._with(threads=threads, dynamic=dynamic)(x, y)
    assert y[0] == pytest.approx(x.size * share * 0.1, rel=1e-5)


@pytest.mark.parametrize("ends", [(3, 9_000_001), (5, 8197), (7, 7), (9, -(2**63)), (2**63 - 9000, 2**63 - 1)])
def test_a_long_sum_between_loaded_bounds_is_accurate(ends):
    x, y = np.full(9_000_001, 0.1, np.float32), np.zeros(1, np.float32)
    kernel_of("x, ends, y", "for i in range(ends[0], ends[1]): y[0] += x[i - ends[0]]")(x, np.array(ends), y)
    assert y[0] == pytest.approx(0.1 * max(ends[1] - ends[0], 0), rel=1e-5)


def test_a_long_sum_of_float64_is_accurate():
    x, y = np.full(10_000_000, 0.1), np.zeros(1)
    kernel_of("x, y", "for i in range(len(x)): y[0] += x[i]")(x, y)
    assert y[0] == pytest.approx(x.sum(), rel=1e-13)


def test_a_deep_product_of_matrices_is_accurate():
    x, y = np.full((200_000, 32), 0.1, np.float32), np.zeros((32, 32), np.float32)
    kernel_of("x, y", "for i, j, k in grid((32, 32, len(x))): y[i, j] += x[k, i] * x[k, j]")(x, y)
    np.testing.assert_allclose(y, 2000, rtol=3e-5)


# Half-precision sums

SPELLINGS = [
    "if x[i] > 0: S += TERM",
    "S = S + TERM if x[i] > 0 else S",
    "S = S if x[i] <= 0 else (TERM) + (S)",
    "v = TERM; old = S; S = old + v if x[i] > 0 else old",
    "new = S + TERM\n    if x[i] > 0: S = new",
    "t = S\n    if x[i] > 0: t += TERM\n    S = t",
    "if x[i] > 0: t = S + TERM; S = t",
    "if x[i] > 0: t = S + TERM\n    else: t = S\n    S = t",
    "t = S + TERM\n    if x[i] <= 0: t = S\n    S = t",
    "t = S\n    if x[i] > 9: t = S + TERM\n    elif x[i] > 0: t += TERM\n    S = t",
    "if x[i] > 0: S = plus(S, TERM)",
    "if x[i] > 0: S = cast(S + TERM, x.dtype)",
    "if x[i] > 0: S, other = S + TERM, 1",
    "S = S + TERM if x[i] > 0 else S - 0",
    "t = S\n    for k in range(2):\n        if x[i] > 0 and k == 1: t = t + TERM\n    S = t",
]


@pytest.mark.parametrize(
    ("half", "total", "term"),
    [
        (ml_dtypes.bfloat16, "s", "x[i]"),
        (ml_dtypes.bfloat16, "y[0]", "x[i] * x[i]"),
        (np.float16, "y[at[i]]", "x[i]"),
    ],
)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_half_sum_is_rounded_once_in_every_spelling(spelling, half, total, term):
    statements = spelling.replace("S", total).replace("TERM", term)
    body = f"y = output_tensor((2,), x.dtype)\ns = y[0]\nfor i in range(len(x)):\n    {statements}\ny[1] = s\nreturn y"
    x, at = (np.arange(3001) % 32 - 4).astype(half), np.zeros(3001, np.int32)
    wide = x[x > 0].astype(np.float64)
    wanted = half((wide * wide if "*" in term else wide).sum())  # Exact in float32, in any order.
    kernel = kernel_of("x, at", body)
    assert kernel(x, at)[int(total == "s")] == wanted
    assert kernel.interpret(x, at)[int(total == "s")] == wanted


def test_the_interpreter_rounds_where_one_axis_of_a_grid_ends():
    body = "for i, j in grid(a.shape):\n    if j < i: x[i] -= a[i, j] * x[j]"
    a, compiled, interpreted = (reals(9, 9) / 2).astype(np.float16), reals(9, dtype=np.float16), reals(9, dtype="e")
    wanted = compiled.copy()
    for i in range(9):
        wanted[i] = wanted[i] - a[i, :i].astype(np.float64) @ wanted[:i].astype(np.float64)
    kernel_of("a, x", body)(a, compiled)
    kernel_of("a, x", body).interpret(a, interpreted)
    assert compiled.tolist() == interpreted.tolist() == wanted.tolist()
