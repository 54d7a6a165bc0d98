"""Loops over ranges that are loaded: on threads if the ranges are disjoint, and in order if they are not."""

import gpu
import hybrid
import numpy as np
import pytest

SCAN = """def scan(y, x, start, stop):
    for b in range(len(start)):
        state = b
        for t in range(start[b], stop[b]):
            state = (3 * state + x[t]) % 1000
            y[t] = state"""
FLAT = """def flat(y, x, start, stop):
    for b in parallel(len(start)):
        for t in range(stop[b] // 2 - start[b] // 2):
            for j in range(2):
                y[(start[b] // 2 + t) * 2 + j] += b * x[t]"""
COUNTED = """def counted(y, x, start, stop):
    at = 0
    for b in range(len(start)):
        for t in range(stop[b] - start[b]):
            y[at + t] = x[t] + b
        at += start[1] - start[0]"""
NEIGHBOURS = """def neighbours(y, x, start, stop):
    for b in range(len(start)):
        for t in range(start[b], stop[b]):
            y[t] = (y[t - 1] if t > start[b] else b) ^ x[t]"""
LENGTH = 60_000
EDGES = np.arange(0, LENGTH + 1, LENGTH // 12)
RANGES = {
    "ascending": (EDGES[:-1], EDGES[1:]),
    "empty": (EDGES[:-1] // 10_000 * 10_000, EDGES[1:] // 10_000 * 10_000),
    "overlapping": (EDGES[:-1] // 2, EDGES[:-1] // 2 + 5000),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [SCAN, FLAT, COUNTED, NEIGHBOURS], ids=["scan", "flat", "counted", "neighbours"])
def test_ranges_run_on_threads_and_overlapping_ones_in_order(source):
    kernel, names = hybrid.from_source(source)._with(threads=3), {"parallel": range}
    exec(source, names)
    x = np.arange(2 * LENGTH) % 7
    for start, stop in RANGES.values():
        y, wanted = np.zeros_like(x), [0] * len(x)
        names[kernel.__name__](wanted, x.tolist(), start.tolist(), stop.tolist())
        kernel(y, x, start, stop)
        np.testing.assert_array_equal(y, wanted)
    assert any(loop.variable == "b" and loop.parallel for loop in kernel.explain(y, x, start, stop).loops)


@pytest.mark.parametrize("start", [[0, 4, 4, 9], [9, 4, 4, 0], [0, 3, 4, 8]], ids=["up", "down", "overlapping"])
def test_tested_ranges_on_a_gpu(start):
    start = np.array(start)
    arguments = [np.zeros(16, np.int64), np.arange(16), start, start + np.array([4, 0, 5, 4])]
    wanted, names = arguments[0].copy(), {}
    exec(SCAN, names)
    names["scan"](wanted, *arguments[1:])
    gpu.run(hybrid.from_source(SCAN).with_schedule("apart b\nparallel b"), *arguments)
    np.testing.assert_array_equal(arguments[0], wanted)
