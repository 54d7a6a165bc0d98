"""Loops that carry a state: last writes, extremes under `elif`, sums scaled by a running maximum, and scans."""

import textwrap

import gpu
import hybrid
import numpy as np
import pytest

INF, LOWEST = np.float32("inf"), np.finfo(np.float32).min
TARGETS = pytest.mark.parametrize("target", ["cpu", "gpu"])


def by_python(source, *arguments):
    names = {"exp": np.exp, "allocate": np.zeros, "output_tensor": np.zeros, "float32": np.float32, "serial": range}
    exec(textwrap.dedent(source), names)
    with np.errstate(all="ignore"):
        return names["f"](*arguments)


def kernel_of(source, **attributes):
    return hybrid.from_source(textwrap.dedent(source), compile_attrs=attributes)


def call(kernel, target, *arguments):
    return gpu.run(kernel, *arguments) if target == "gpu" else kernel(*arguments)


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def lanes(kernel, variable, *arguments):
    return max(loop.vectorized for loop in kernel.explain(*arguments).loops if loop.variable == variable)


LAST_WRITES = """
    def f(x, y):
        for i in range(len(x)):
            if x[i] > 3:
                y[0] = 1
                y[1] = x[i]
            elif x[i] < -3:
                y[1] = -x[i]
            if x[i] > 100:
                y[2] = x[i]
        return y
"""


@TARGETS
def test_the_last_write_wins_and_no_write_changes_nothing(target):
    kernel, x = kernel_of(LAST_WRITES), floats(70001)
    got = call(kernel, target, x, np.full(3, 7, np.float32))
    assert got.tolist() == [1, np.abs(x[np.abs(x) > 3][-1]), 7]
    assert lanes(kernel, "i", x, got) > 1


@pytest.mark.parametrize(("word", "limit", "reference"), [("or", 4, np.any), ("and", -4, np.all)])
def test_a_flag_that_stops_short_is_a_reduction(word, limit, reference):
    kernel = kernel_of(f"""
        def f(x):
            y = output_tensor((1,), "bool")
            flag = x[0] > {limit}
            for i in range(len(x)):
                flag = flag {word} x[i] > {limit}
            y[0] = flag
            return y
    """)
    x = floats(5000).clip(-3, 3)
    for x[3001] in (0, 5, -5):
        assert kernel(x)[0] == reference(x > limit)
    assert lanes(kernel, "i", x) > 1


EXTREMES = """
    def f(x, start):
        y = output_tensor((3,), x.dtype)
        low, high, at = start[0], start[1], -1
        for i in range(len(x)):
            if x[i] < low:
                low = x[i]
            elif x[i] > high:
                high = x[i]
                at = i
        y[0], y[1], y[2] = low, high, at
        return y
"""


@TARGETS
def test_elif_gives_what_the_loop_does_from_any_start(target):
    kernel, noise, falling = kernel_of(EXTREMES), floats(3000), np.linspace(9, 5, 3000, dtype=np.float32)
    place = np.arange(3000)
    rows = [noise, falling, *(np.where(place < count, falling, noise) for count in (1, 16, 17, 500))]
    rows += [np.where(place < 40, np.nan, falling), np.where(place % 7, noise, np.nan)]
    for start in np.array([(INF, -INF), (0, 0), (8, 6), (np.nan, 0), (0, np.nan)], np.float32):
        for x in rows:
            np.testing.assert_array_equal(call(kernel, target, x, start), by_python(EXTREMES, x, start))
    assert lanes(kernel, "i", noise, start) > 1


ATTENTION = """
    def f(q, k, v, bias):
        out = output_tensor(q.shape, q.dtype)
        for i in range(len(q)):
            row = allocate((q.shape[1],), q.dtype)
            top, total = float32(float("-inf")), float32(0)
            for j in range(len(k)):
                if bias[i, j] != float("-inf"):
                    s = bias[i, j]
                    for d in range(q.shape[1]):
                        s += q[i, d] * k[j, d]
{step}
            for d in range(q.shape[1]):
                out[i, d] = row[d] / total
        return out
"""
STEPS = {
    "max": """
        new = max(top, s)
        fade, s = exp(top - new), exp(s - new)
        total = total * fade + s
        for d in range(q.shape[1]):
            row[d] = fade * row[d] + s * v[j, d]
        top = new""",
    "if": """
        if s > top:
            total *= exp(top - s)
            for d in range(q.shape[1]):
                row[d] *= exp(top - s)
            top = s
        p = exp(s - top)
        total += p
        for d in range(q.shape[1]):
            row[d] += p * v[j, d]""",
    "else": """
        if s > top:
            fade = exp(top - s)
            total = total * fade + 1
            for d in range(q.shape[1]):
                row[d] = row[d] * fade + v[j, d]
            top = s
        else:
            p = exp(s - top)
            total += p
            for d in range(q.shape[1]):
                row[d] += p * v[j, d]""",
    "factors": """
        fade, p = float32(1), float32(1)
        if top < s:
            fade = exp(top - s)
            top = s
        else:
            p = exp(s - top)
        total = p + total * fade
        for d in range(q.shape[1]):
            row[d] = row[d] * fade + v[j, d] * p""",
}


def attention(spelling):
    return ATTENTION.format(step=textwrap.indent(STEPS[spelling], " " * 12))


def masks(length):
    bias = np.zeros((7, length), np.float32)
    bias[1, :20], bias[2, :20], bias[3, 9:], bias[4] = -INF, LOWEST, -INF, LOWEST
    bias[5], bias[6, 11] = np.arange(length) * 30, INF
    return bias


def assert_close_where_moderate(got, wanted):
    moderate = np.isfinite(wanted)
    np.testing.assert_allclose(got[moderate], wanted[moderate], rtol=3e-4, atol=3e-5)


@pytest.mark.parametrize("spelling", STEPS)
@pytest.mark.parametrize("way", ["cpu", "gpu", "blocks"])
def test_a_running_maximum_is_found_first(spelling, way):
    kernel, arguments = kernel_of(attention(spelling)), (floats(7, 12), floats(37, 12), floats(38, 12)[1:], masks(37))
    if way == "blocks":
        kernel = kernel.with_schedule("split j 8 jo j\nsettle j")
    assert "settle j" in kernel.schedule(*arguments, target="cuda" if way == "gpu" else "cpu")
    assert_close_where_moderate(call(kernel, way, *arguments), by_python(attention(spelling), *arguments))


@TARGETS
@pytest.mark.parametrize("keys", ["i + 1", "i, len(k)", "max(i - 5, 0), i + 1"])
def test_a_running_maximum_over_rows_of_changing_length(keys, target):
    source = attention("max").replace("range(len(k))", f"range({keys})")
    arguments = floats(21, 12), floats(22, 12), floats(23, 12), floats(21, 22)
    got = call(kernel_of(source)._with(dynamic=target == "cpu"), target, *arguments)
    assert_close_where_moderate(got, by_python(source, *arguments))


def test_exact_mode_and_serial_keep_a_running_maximum_as_it_is():
    arguments = floats(7, 12), floats(37, 12), floats(37, 12), masks(37)
    assert "settle" not in kernel_of(attention("max"), math="exact").schedule(*arguments)
    assert "settle" not in kernel_of(attention("max").replace("range(len(k))", "serial(len(k))")).schedule(*arguments)


IN_PASSES = """
    def f(x, v):
        out = output_tensor((len(x), v.shape[1]), x.dtype)
        for i in range(len(x)):
            score = allocate((x.shape[1],), x.dtype)
            top = float32(float("-inf"))
            for j in range(x.shape[1]):
                score[j] = x[i, j] + v[j, 0] * v[j, 1]
                top = max(top, score[j])
            total = float32(0.5)
            for k in range(x.shape[1]):
                score[k] = exp(score[k] - top)
                total += score[k]
                for d in range(v.shape[1]):
                    out[i, d] += score[k] * v[k, d]
            for d in range(v.shape[1]):
                out[i, d] /= total
        return out
"""


@TARGETS
def test_passes_fuse_with_a_correction(target):
    x, v = floats(8, 37) + np.vstack([masks(37), np.full((1, 37), -INF)]), floats(37, 12)
    v[:8, 5] = 3e38  # Their sum overflows, in rows where they are masked and in rows where they are not.
    got, wanted = call(kernel_of(IN_PASSES).with_schedule("online j k 8"), target, x, v), by_python(IN_PASSES, x, v)
    assert_close_where_moderate(got[1:3], wanted[1:3])
    assert_close_where_moderate(np.delete(got, 5, 1), np.delete(wanted, 5, 1))
    assert np.isnan(got[6:]).all()


SCAN = """
    def f(a, x, start):
        y = output_tensor((len(x) + 1,), x.dtype)
        h = start[0]
        for i in range(len(x)):
            {step}
            y[i] = h
        y[len(x)] = h
        return y
"""


@TARGETS
@pytest.mark.parametrize(
    "step",
    [
        "h += x[i]",
        "h = max(h, x[i] * i)",
        "h = x[i] * i if x[i] * i > h else h",
        "h = x[i] - a[i] * h",
        "h = x[i] if a[i] > 1 else h + x[i]",
    ],
)
def test_a_scan_of_integers_is_exact(step, target):
    source, random = SCAN.format(step=step), np.random.default_rng(0)
    kernel = kernel_of(source).with_schedule("scan i 16")._with(dynamic=True)
    for length in (2, 16, 333):
        arguments = random.integers(-3, 3, length) | 1, random.integers(-9, 9, length), np.array([5, 0])
        arguments[0][::23] = 3
        np.testing.assert_array_equal(call(kernel, target, *arguments), by_python(source, *arguments))


@TARGETS
def test_a_scan_of_floats_is_moderate_where_the_loop_is(target):
    source = SCAN.format(step="h = a[i] * h + x[i]")
    kernel, early, ones = kernel_of(source).with_schedule("scan i 16"), np.arange(100) < 50, np.ones(100)
    for gates, terms, start in [
        (np.where(early, 1e20, 0.5), np.where(early, 0, 1), 0),  # The gates overflow while the state is 0.
        (2 * ones, -ones, 1),  # A point that is fixed, though not stable.
        (np.where(np.arange(100) < 16, 1e-3, 1), 0 * ones, 1e38),  # The gates vanish, and the state does not.
        (ones, np.r_[3e38, 3e38, np.zeros(98)], -3e38),  # A block's own sum overflows.
        (np.random.default_rng(0).random(100), ones, 3),
    ]:
        arguments = [np.array(each, np.float32) for each in (gates, terms, [start])]
        got = call(kernel, target, *arguments)
        np.testing.assert_allclose(got, by_python(source, *arguments), rtol=1e-5)
        assert got[-1] == got[-2]


@TARGETS
def test_the_planner_shares_a_long_cumulative_sum(target):
    kernel = kernel_of(SCAN.format(step="h += x[i]"))._with(machine="cores=4,l2_bytes=65536")
    x = np.arange(100_003) % 11
    assert "scan i" in kernel.schedule(x, x, x[:1], target="cuda" if target == "gpu" else "cpu")
    np.testing.assert_array_equal(call(kernel, target, x, x, x[:1])[:-1], np.cumsum(x))
