"""Loops over ranges that are loaded take a few launches, however many ranges there are, and no wait but for checks."""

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
