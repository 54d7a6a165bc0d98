#!/usr/bin/env python3
"""Time kernels of many short parallel loops in as many processes as there are cores, with threads and without."""

import argparse
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from threading import Barrier

from cases import CASES
from contenders import TIMED_SEED, kernel_source
from inputs import make_inputs

CORES = len(os.sched_getaffinity(0))


def mean_seconds(name: str, ready: Barrier, budget: float) -> float:
    import hybrid  # OpenMP reads the environment when it is loaded.

    case = next(case for case in CASES if case.name == name)
    kernel = hybrid.from_source(kernel_source(case, hints=False))
    arrays = make_inputs(case, 1.0, TIMED_SEED)
    kernel(*arrays)
    ready.wait()
    start, calls = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < budget:
        kernel(*arrays)
        calls += 1
    return spent / calls


def crowded_seconds(names: list[str], threads: int, budget: float) -> list[float]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(CORES, context) as pool:
        ready = manager.Barrier(CORES)
        return [
            statistics.mean(pool.map(mean_seconds, [name] * CORES, [ready] * CORES, [budget] * CORES)) for name in names
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each call (default: 1)")
    options = parser.parse_args()
    names = [case.name for case in CASES if case.family == "solver"]
    alone, threaded = (crowded_seconds(names, threads, options.seconds) for threads in (1, CORES))
    print(f"{'ms':28}{'one thread':>12}{'threads':>10}{'ratio':>7}")
    for name, one, many in zip(names, alone, threaded, strict=True):
        print(f"{name:28}{1e3 * one:12.3f}{1e3 * many:10.3f}{many / one:7.2f}")


if __name__ == "__main__":
    main()
