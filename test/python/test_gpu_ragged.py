"""Loops over ranges that are loaded take a few launches, however many ranges there are, and no wait but for checks."""

import itertools

import gpu
import hybrid
import numpy as np
import pytest

ATTENTION = """def attention(q, k, v, start):
    out = output_tensor(q.shape, q.dtype)
    for b in range(len(start) - 1):
        first, n = start[b], start[b + 1] - start[b]
        for h in range(q.shape[1]):
            for i in range(ROWS):
                score = allocate((SIZE,), "float32")
                top = float("-inf")
                for j in range(SIZE):
                    s = 0.0
                    for d in range(q.shape[2]):
                        s += q[AT, h, d] * k[first + j, h, d]
                    score[j] = s
                    top = max(top, s)
                total = 0.0
                for j in range(SIZE):
                    score[j] = exp(score[j] - top)
                    total += score[j]
                for d in range(q.shape[2]):
                    s = 0.0
                    for j in range(SIZE):
                        s += score[j] * v[first + j, h, d]
                    out[AT, h, d] = s / total
    return out"""
SEGMENTS = """def segments(x, start):
    y = output_tensor(x.shape, x.dtype)
    for b in range(len(start) - 1):
        e = allocate((start[b + 1] - start[b],), x.dtype)
        total = 0.0
        for t in range(start[b], start[b + 1]):
            e[t - start[b]] = x[t] * x[t]
            total += x[t]
        for t in range(start[b], start[b + 1]):
            y[t] = e[start[b + 1] - 1 - t] + total
    return y"""
ROWS = """def rows(x, start, scale):
    y = output_tensor(x.shape, x.dtype)
    for b in range(len(scale)):
        for t in range(start[b], start[b + 1]):
            for d in range(x.shape[1]):
                y[t, d] = x[t, d] * scale[b]
    return y"""
PACKED = """def packed(x, length):
    y = output_tensor(x.shape, x.dtype)
    at = 0
    for b in range(len(length)):
        state = 0.0
        for t in range(at, at + length[b]):
            state = tanh(state + x[t])
            y[t] = state
        at += length[b]
    return y"""
SPELLINGS = {
    "counted": ("n", "first + i", "n"),
    "between": ("start[b], start[b + 1]", "i", "n"),
    "causal": ("start[b], start[b + 1]", "i", "i - first + 1"),
    "causal and counted": ("n", "first + i", "i + 1"),
}


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def attention(spelling):
    rows, at, size = SPELLINGS[spelling]
    return hybrid.from_source(ATTENTION.replace("ROWS", rows).replace("AT", at).replace("SIZE", size))


def check(kernel, *arguments):
    np.testing.assert_allclose(gpu.run(kernel, *arguments), kernel.interpret(*arguments), rtol=1e-4, atol=1e-5)


def check_costs(kernel, *arguments, launches=4):
    plan = kernel.explain(*arguments, target="cuda", arch="sm_90")
    assert plan.launches <= launches
    assert plan.waits <= 1
    assert any(loop.variable == "b" and loop.parallel for loop in plan.loops)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_ragged_attention_is_one_launch(spelling, dtype):
    arguments = *[np.empty((16384, 8, 64), np.float32)] * 3, np.zeros(33, dtype)
    check_costs(attention(spelling), *arguments)
    assert "tensor-cores" in attention(spelling).schedule(*arguments, target="cuda")


@pytest.mark.parametrize("spelling", ["counted", "causal"])
def test_ragged_attention_is_right(spelling):
    kernel, tensors = attention(spelling), floats(3, 24, 2, 8)
    for start in [0, 5, 5, 22], [10, 20, 4, 12]:  # The second overlaps.
        check(kernel, *tensors, np.int32(start))
    with pytest.raises(IndexError, match="whose size is 24"):
        gpu.run(kernel, *tensors, np.int32([0, 5, 5, 90]))


def test_many_segments_share_their_scratch():
    kernel = hybrid.from_source(SEGMENTS)
    check_costs(kernel, np.empty(1 << 20, np.float32), np.zeros(2001, np.int32))
    check(kernel._with(machine="scratch_bytes=9000"), floats(300), np.int32([0, 0, 1, 40, 41, 150, 150, 299]))


@pytest.mark.parametrize("start", [[0, 3, 3, 70], [40, 60, 0, 50], [9, 5, 2, 0]], ids=["apart", "overlapping", "empty"])
def test_few_long_ranges_are_dealt_to_workers(start):
    kernel, arguments = hybrid.from_source(ROWS), (floats(70, 64), np.int32(start), floats(3))
    assert "workers t" in kernel.schedule(*arguments, target="cuda")
    check(kernel, *arguments)


def test_a_running_offset():
    kernel = hybrid.from_source(PACKED)
    check_costs(kernel, np.empty(1 << 20, np.float32), np.zeros(100, np.int32), launches=5)
    check(kernel, floats(500), np.int32([3, 0, 200, 100, 7]))


GROUPS = """def groups(x, w, start, order):
    y = output_tensor((len(x), w.shape[1]), x.dtype)
    for b in range(len(w)):
        for i in range(start[b], start[b + 1]):
            for j in range(w.shape[1]):
                for k in range(x.shape[1]):
                    y[i, j] += x[ROW, k] * w[b, j, k]
    return y"""
GRAMS = """def grams(x, start):
    y = output_tensor((len(start) - 1, x.shape[1], x.shape[1]), x.dtype)
    for b in range(len(y)):
        for i in range(start[b], start[b + 1]):
            for j, k in grid(y.shape[1:]):
                y[b, j, k] += x[i, j] * x[i, k]
    return y"""
PICKED = """def picked(x, w, expert):
    y = output_tensor((len(x), w.shape[1]), x.dtype)
    for i, j, k in grid((*y.shape, x.shape[1])):
        y[i, j] += x[i, k] * w[expert[i], j, k]
    return y"""


def whole(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize("row", ["i", "order[i]"])
def test_ragged_float32_products_share_one_launch_of_tiles(row):
    kernel = hybrid.from_source(GROUPS.replace("ROW", row))
    large = np.empty((8192, 512), np.float32), np.empty((32, 512, 512), np.float32), np.zeros(33, np.int32)
    plan = kernel.explain(*large, np.zeros(8192, np.int32), target="cuda")
    assert plan.launches <= 4
    x, w, order = whole(150, 20), whole(4, 37, 20), np.arange(150, dtype=np.int32)[::-1].copy()
    kernel = kernel._with(machine="grid_blocks=3")
    for start in np.int32([[0, 3, 3, 130, 150], [5, 100, 50, 60, 70]]):
        assert "register-tile" in kernel.schedule(x, w, start, order, target="cuda")
        expected = np.zeros((150, 37))
        for b in range(4):
            expected[start[b] : start[b + 1]] += (x if row == "i" else x[order])[start[b] : start[b + 1]] @ w[b].T
        np.testing.assert_array_equal(gpu.run(kernel, x, w, start, order), expected)
    with pytest.raises(IndexError):
        gpu.run(kernel, x, w, np.int32([0, 3, 3, 130, 151]), order)


def test_a_ragged_depth_gets_tiles():
    kernel, x, start = hybrid.from_source(GRAMS), whole(200, 19), np.int32([0, 3, 3, 200, 20])
    assert "register-tile" in kernel.schedule(x, start, target="cuda")
    expected = [x[first:stop].T @ x[first:stop] for first, stop in itertools.pairwise(start)]
    np.testing.assert_array_equal(gpu.run(kernel, x, start), expected)
    with pytest.raises(IndexError):
        gpu.run(kernel, x, np.int32([0, 3, 3, 201, 20]))


def test_weights_that_each_row_picks_are_read_along_their_rows():
    kernel, x, w, expert = hybrid.from_source(PICKED), whole(5, 256), whole(3, 9, 256), np.int32([2, 0, 0, 1, 2])
    assert "spread k 4" in kernel.schedule(x, w, expert, target="cuda")
    assert all(loop.parallel for loop in kernel.explain(x, w, expert, target="cuda").loops)
    np.testing.assert_array_equal(gpu.run(kernel, x, w, expert), np.einsum("ik,ijk->ij", x, w[expert]))
