"""Stencils in tiles across time, wavefronts and scans in lanes give the bits that CPython does."""

import hybrid
import numpy as np
import pytest

ROD = """def f(a, b):
    for t in range(11):
        a[0] = t
        for i in range(1, len(a) - 1):
            b[i] = (a[i - 1] + a[i + 1]) / 2
        for i in range(2, len(a) - 2):
            a[i] = (b[i - 2] + b[i] + b[i + 1]) / 3"""
WAVES = """def f(a, b):
    for t in range(7):
        for j in range(a.shape[1]):
            a[len(a) - 1, j] = a[len(a) - 2, j]
        for i in range(len(a) - 1):
            for j in range(a.shape[1] - 1):
                b[i, j] += 0.25 * (a[i + 1, j] - a[i, j + 1])
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1]):
                a[i, j] += 0.25 * (b[i, j - 1] - b[i - 1, j])"""
HISTORY = """def f(a, b):
    for t in range(len(a) - 1):
        for i in range(1, a.shape[1] - 1):
            a[t + 1, i] = (a[t, i - 1] + a[t, i + 1]) * b[0, i]"""
CUBE = """def f(a, b):
    for t in range(5):
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1] - 1):
                for k in range(a.shape[2]):
                    b[i, j, k] = a[i - 1, j + 1, k] - a[i + 1, j - 1, k]
        for i in range(len(a)):
            for j in range(a.shape[1]):
                for k in range(a.shape[2]):
                    a[i, j, k] = b[i, j, k] / 2"""
RELAXATION = """def f(a, b):
    for i in range(1, len(a) - 1):
        for j in range(1, a.shape[1] - 1):
            a[i, j] = (a[i, j - 1] + a[i - 1, j + 1] + a[i + 1, j] + a[i, j + 1]) / 5"""
ALIGNMENT = """def f(a, b):
    for i in range(1, len(a)):
        for j in range(1, a.shape[1]):
            a[i, j] = min(a[i - 1, j] + 1, a[i, j - 1] + 1, a[i - 1, j - 1] + b[i, j])"""
PREFIXES = """def f(a, b):
    total = 0
    for i in range(len(a)):
        before = total
        total += int(a[i] * 9)
        b[i] = before * 1000 + total"""
CASES = {
    "rod": (ROD, (900,), "stagger"),
    "waves": (WAVES, (61, 19), "stagger"),
    "history": (HISTORY, (9, 1500), "stagger"),
    "cube": (CUBE, (21, 30, 9), "stagger"),
    "relaxation": (RELAXATION, (150, 140), "skew"),
    "alignment": (ALIGNMENT, (140, 200), "skew"),
    "prefixes": (PREFIXES, (203,), "vectorize i"),
}


@pytest.mark.parametrize("name", CASES)
def test_against_cpython(name):
    source, shape, step = CASES[name]
    grids, names = np.random.default_rng(0).random((2, *shape)), {}
    exec(source, names)
    names["f"](*(wanted := grids.copy()))
    machine = "cores=3,l1_bytes=2048,l2_bytes=4096,work_for_a_thread=100"
    kernel = hybrid.from_source(source)._with(threads=3, machine=machine)
    assert step in kernel.schedule(*grids)
    kernel(*grids)
    np.testing.assert_array_equal(grids, wanted)


def test_a_running_sum_in_lanes_stays_finite_where_the_loop_does():
    source = """def f(x, y):
    total = float32(0)
    for t in range(len(x)):
        total += x[t]
        y[t] = total"""
    x, y = np.zeros((2, 100), np.float32)
    x[[5, 50, 51, 60]] = -3e38, 3e38, 3e38, -3e38
    hybrid.from_source(source).with_schedule("vectorize t 16")(x, y)
    np.testing.assert_array_equal(y, np.cumsum(x))


def test_a_step_that_the_planner_is_refused_leaves_no_trace():
    source = """def f(w, x):
    state = allocate((3,), float32)
    for t in serial(6):
        new = allocate((3,), float32)
        for j in serial(3):
            s = 0.0
            for k in serial(3):
                s = state[k] * w[k, j]
            new[j] = s
        for j in serial(3):
            state[j] = new[j] + x[0, j, t]"""
    arguments = np.ones((3, 3), np.float32), np.ones((1, 3, 6), np.float32)
    kernel = hybrid.from_source(source)._with(machine="l1_bytes=64,work_for_a_thread=50")
    again = kernel.with_schedule(kernel.schedule(*arguments))
    assert again.ir(*arguments, stage="scheduled") == kernel.ir(*arguments, stage="scheduled")
