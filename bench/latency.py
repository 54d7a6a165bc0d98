#!/usr/bin/env python3
"""Measure what a call costs apart from its arithmetic: compiling, the cache, dispatch, and following PyTorch."""

import argparse
import functools
import multiprocessing
import os
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import hybrid
import numpy as np
from hybrid.lang import output_tensor

# Each kernel, with the shapes of its arguments.
KERNELS: dict[str, tuple[str, list[tuple[int, ...]]]] = {
    "add": (
        """
def add(a, b):
    y = output_tensor(a.shape, a.dtype)
    for i in parallel(a.shape[0]):
        y[i] = a[i] + b[i]
    return y
""",
        [(1 << 18,)] * 2,
    ),
    "matmul": (
        """
def matmul(a, b):
    y = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                y[i, j] += a[i, k] * b[k, j]
    return y
""",
        [(200, 200)] * 2,
    ),
    "softmax": (
        """
def softmax(a):
    y = output_tensor(a.shape, a.dtype)
    for i in parallel(a.shape[0]):
        peak = a[i, 0]
        for j in range(a.shape[1]):
            peak = max(peak, a[i, j])
        total = 0.0
        for j in range(a.shape[1]):
            y[i, j] = np.exp(a[i, j] - peak)
            total += y[i, j]
        for j in range(a.shape[1]):
            y[i, j] /= total
    return y
""",
        [(500, 500)],
    ),
    "blur": (
        """
def blur(a, w):
    y = output_tensor((a.shape[0] - 2, a.shape[1] - 2), a.dtype)
    for i in parallel(a.shape[0] - 2):
        for j in range(a.shape[1] - 2):
            for p in range(3):
                for q in range(3):
                    y[i, j] += a[i + p, j + q] * w[p, q]
    return y
""",
        [(500, 500), (3, 3)],
    ),
    "scan": (
        """
def scan(a):
    y = output_tensor(a.shape, a.dtype)
    for j in parallel(a.shape[1]):
        for i in range(1, a.shape[0]):
            y[i, j] = 0.5 * y[i - 1, j] + a[i, j]
    return y
""",
        [(500, 500)],
    ),
}


@hybrid.kernel
def tiny_add(a: Any, b: Any) -> Any:
    y = output_tensor(a.shape, a.dtype)
    for i in range(a.shape[0]):
        y[i] = a[i] + b[i]
    return y


def numba_kernel(name: str, threaded: bool) -> Any:
    import numba

    names = {"np": np, "output_tensor": np.zeros, "parallel": numba.prange if threaded else range}
    exec(KERNELS[name][0], names)
    return numba.njit(parallel=threaded)(names[name])


def first_call(name: str, by_numba: bool) -> tuple[float, Any]:
    """The milliseconds that the first call takes beyond a later one, and its result."""
    text, shapes = KERNELS[name]
    arrays = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    kernel = numba_kernel(name, threaded=True) if by_numba else hybrid.from_source(text)
    start = time.perf_counter()
    result = kernel(*arrays)
    middle = time.perf_counter()
    kernel(*arrays)
    return 1e3 * (2 * middle - start - time.perf_counter()), result


def first_call_in_new_process(name: str, by_numba: bool = False) -> tuple[float, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(first_call, name, by_numba).result()


def compile_times(name: str) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HYBRID_CACHE_DIR"] = cache
        cold, result = first_call_in_new_process(name)
        hit, cached = first_call_in_new_process(name)
    os.environ["HYBRID_CACHE_DIR"] = ""
    peer, expected = first_call_in_new_process(name, by_numba=True)
    np.testing.assert_allclose(result, expected, rtol=1e-4)
    np.testing.assert_array_equal(cached, result)
    return cold, hit, peer


def report_compiles(rounds: int) -> None:
    print(f"{'first call, ms':16}{'compiled':>10}{'cache hit':>11}{'Numba':>8}")
    rows = {name: np.min([compile_times(name) for _ in range(rounds)], axis=0) for name in KERNELS}
    rows["median"] = np.median(list(rows.values()), axis=0)
    cold, hit, peer = rows["median"]
    for name, row in rows.items():
        print(f"{name:16}{row[0]:10.1f}{row[1]:11.1f}{row[2]:8.0f}")
    print(f"Compiling is {peer / cold:.1f} times as fast as Numba, and a hit takes {hit / cold:.3f} of a compile.\n")


def report_dispatch() -> None:
    a = np.ones(8, np.float32)
    contenders = {"hybrid": tiny_add, "Numba": numba_kernel("add", threaded=False), "NumPy": np.add}
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(100):
        for name, add in contenders.items():
            np.testing.assert_array_equal(add(a, a), 2 * a)
            best[name] = min(best[name], timeit.timeit("add(a, a)", globals={"add": add, "a": a}, number=1000) * 1e6)
    print("Adding 8 floats, ns: " + ", ".join(f"{name} {nanoseconds:.0f}" for name, nanoseconds in best.items()))


def median_times(*calls: Callable[[], object]) -> Any:
    """The microseconds that each call takes when they run in turn."""
    return 1e6 * np.median([[timeit.timeit(call, number=1) for call in calls] for _ in range(500)], axis=0)


def report_alternation() -> None:
    """Two thread pools would each keep the other's threads waiting."""
    import torch

    a = np.random.default_rng(0).random((500, 500), np.float32)
    calls = {
        "hybrid": functools.partial(hybrid.from_source(KERNELS["softmax"][0]), a),
        "PyTorch": functools.partial(torch.softmax, torch.from_numpy(a), 1),
    }
    np.testing.assert_allclose(calls["hybrid"](), calls["PyTorch"](), rtol=1e-4)
    for (name, call), in_turn in zip(calls.items(), median_times(*calls.values()), strict=True):
        print(
            f"Softmax in {name}, microseconds: {median_times(call)[0]:.0f} alone, {in_turn:.0f} in turn with the other"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="each time is the best of this many")
    report_compiles(max(1, parser.parse_args().rounds))
    report_dispatch()
    report_alternation()


if __name__ == "__main__":
    main()
