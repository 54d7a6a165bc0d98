"""The GPU's steps with other numbers than the planner's, schedules that end early, and the general steps on a GPU."""

import math
import re

import gpu
import hybrid
import numpy as np
import pytest

PRODUCT = """def product(a, b):
    c = output_tensor((len(a), b.shape[1]), float32)
    for i in range(len(a)):
        for j in range(b.shape[1]):
            for k in range(len(b)):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])
    return c"""
CENTRE = """def centre(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(len(x)):
        row = allocate((x.shape[1],), x.dtype)
        total = float32(0)
        for j in range(x.shape[1]):
            row[j] = 2 * x[i, j]
            total += x[i, j]
        for k in range(x.shape[1]):
            y[i, k] = row[x.shape[1] - 1 - k] - total
    return y"""
COLUMN_SUMS = """def column_sums(x):
    y = output_tensor((x.shape[1],), x.dtype)
    for j in range(x.shape[1]):
        for i in range(len(x)):
            y[j] += x[i, j]
    return y"""
FLIP = """def flip(x):
    y = output_tensor((x.shape[1], len(x)), x.dtype)
    for i in range(len(y)):
        for j in range(len(x)):
            y[i, j] = x[j, i]
    return y"""
HISTOGRAM = """def histogram(x):
    y = output_tensor((256,), int32)
    for i in range(len(x)):
        y[x[i]] += 1
    return y"""


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(0, 7, shape).astype(dtype)


A, B, X = numbers(37, 41), numbers(41, 70), numbers(45, 64)
CASES = {
    "product": (PRODUCT, (A, B), A @ B),
    "halves": (PRODUCT, (A.astype(np.float16), B.astype(np.float16)), A @ B),
    "centre": (CENTRE, (X,), 2 * X[:, ::-1] - X.sum(1, keepdims=True)),
    "column_sums": (COLUMN_SUMS, (X,), X.sum(0)),
    "flip": (FLIP, (B,), B.T),
    "histogram": (HISTOGRAM, (B.astype(np.uint8).ravel(),), np.bincount(B.astype(int).ravel(), minlength=256)),
}
SMALL = "nest_work=1,tile_side=8,chunk_trips=512,copy_updates=1,own_bytes=8,team_bytes=32,scratch_bytes=4096"


def check(name, schedule):
    source, arguments, wanted = CASES[name]
    kernel = hybrid.from_source(source).with_schedule(schedule.replace("; ", "\n"))
    np.testing.assert_array_equal(gpu.run(kernel, *arguments), wanted)
    return kernel


def remarks(kernel, name):
    return {(topic, text) for topic, _, text in kernel._remarks(*map(gpu.upload, CASES[name][1]))}


@pytest.mark.parametrize(
    ("name", "steps", "threads"),
    [
        ("product", "launch i; launches; register-tile i 4 128 4 4 4 1", 32),
        ("product", "launch i; launches; register-tile i 32 32 32 8 4 2", 32),
        ("product", "launch i; launches; register-tile i 128 128 8 4 4 8", 1024),
        ("halves", "launch i; launches; tensor-cores i 16 16 16 16 16", 32),
        ("halves", "launch i; launches; tensor-cores i 32 64 64 16 64", 64),
        ("halves", "launch i; launches; tensor-cores i 128 64 16 16 16", 1024),
        ("product", "launch i; launches; blocks i 2; threads i 64 2 i j", 64),
        ("centre", "launch i; launches; spread j 2; spread k 16; rows i 16 2", 32),
        ("centre", "launch i; launches; spread j 1; rows i 1 128", 128),
        ("centre", "launch i; launches; scratch i 99999 interleaved 1; spread k 1; columns i 2 1", 64),
        ("column_sums", "launch j; launches; scalars j; spread i 1; columns j 32 2", 1024),
        ("flip", "launch i; launches; transpose j i 2 32; threads i_o 32 1", 32),
        ("histogram", "launch i; launches; atomic i; privatise i 1; blocks i 3; threads i 512 4", 512),
    ],
)
def test_a_step_follows_numbers_that_the_planner_would_not_choose(name, steps, threads):
    ptx = check(name, f"normalise; {steps}; end").ir(*CASES[name][1], stage="ptx")
    assert str(threads) in re.findall(r"\.maxntid (\d+)", ptx)


@pytest.mark.parametrize("name", CASES)
def test_a_schedule_that_is_cut_off_is_completed(name):
    source, arguments, _ = CASES[name]
    lines = hybrid.from_source(source)._with(machine=SMALL).schedule(*map(gpu.upload, arguments)).splitlines()
    for count in range(1, len(lines)):
        if lines[count - 1] != "simplify":
            check(name, "\n".join([*lines[:count], "end"]))
            check(name, "\n".join(lines[:count]))


@pytest.mark.parametrize("ending", ["", "; end"])
@pytest.mark.parametrize(
    ("name", "steps", "remark"),
    [
        ("product", "parallel k", ("shuffles", "partial results meet by shuffles and in shared memory")),
        ("product", "parallel i; vectorize j 2", ("vectorized", "2")),
        ("flip", "parallel i; vectorize j 8", ("vectorized", "8")),
        ("column_sums", "parallel j; unroll j 4", ("vectorized", "4")),
        ("product", "split i 8 io ii; reorder io k ii j; parallel io; vectorize j", ("vectorized", "4")),
    ],
)
def test_the_general_steps_are_followed(name, steps, remark, ending):
    assert remark in remarks(check(name, steps + ending), name)


def test_a_parallel_scatter_is_atomic():
    assert "atomic" in dict(remarks(check("histogram", "parallel i"), "histogram"))


@pytest.mark.parametrize(
    ("body", "steps", "launches", "waits"),
    [
        ("for t in range(7):\n        for i in range(45): x[t + 1, i] = x[t, 44 - i]", "launch i", 7, 0),
        ("for t in range(9):\n        for u in range(t):\n            x[0, 0] *= x[t, u]", "host t; host u", 36, 0),
        ("for i in range(45):\n        x[i, n[0]] = 1.0", "", 1, 1),
        ("for t in range(p):\n        for i in range(45): x[t + 1, i] = x[t, 44 - i]", "launch i", math.inf, 0),
    ],
)
def test_launches_and_waits_are_counted(body, steps, launches, waits):
    schedule = f"normalise; {steps}; launches".replace("; ", "\n")
    kernel = hybrid.from_source(f"def f(x, n, p):\n    {body}").with_schedule(schedule)
    explanation = kernel._with(dynamic="range(p)" in body).explain(X, np.int32([3]), 5, target="cuda")
    assert (explanation.launches, explanation.waits) == (launches, waits)
