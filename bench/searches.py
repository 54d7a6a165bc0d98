#!/usr/bin/env python3
"""Time functions with `while` and `break` beside Numba's parallel code for the same text.

searches.py [NAME...] [--seconds 1]
"""

import importlib
import statistics
from typing import Any

import numba
import numpy as np
from hybrid import kernel
from turns import best_times, read_options

searches = importlib.import_module("kernels.searches")  # Kernels have no annotations, so mypy must not follow.
numba.extending.register_jitable(error_model="numpy")(searches.escape_time)


def make_cases() -> dict[str, tuple[Any, ...]]:
    random = np.random.default_rng(0)
    plane = np.linspace(-2, 0.7, 768), np.linspace(-1.2, 1.2, 512), 200
    scores = random.standard_normal((512, 8192), np.float32)
    return {
        "newton": (random.uniform(1, 1000, 1 << 18),),
        "kepler": (random.uniform(0, 6, 1 << 17), random.uniform(0, 0.8, 1 << 17)),
        "mandelbrot": plane,
        "complex_mandelbrot": plane,
        "binary_search": (np.sort(random.random(1 << 16, np.float32)), random.random(1 << 19, np.float32)),
        "collatz": (np.arange(1, 100_000),),
        "common_divisor": tuple(random.integers(1, 1 << 30, (2, 1 << 18))),
        "first_above": (scores, 3.5),
        "top_k": (scores, 10),
        "top_k_in_locals": (scores, 10),
        "top_k_by_selection": (scores, 10),
        "insertion_sort": (random.random((8192, 48), np.float32),),
    }


def main() -> None:
    cases = make_cases()
    chosen, seconds = read_options(__doc__, cases)
    ratios = []
    print("| function | hybrid ms | Numba ms | ratio |\n| --- | ---: | ---: | ---: |")
    for name in chosen:
        function, arguments = getattr(searches, name), cases[name]
        ours, peer = kernel(function), numba.njit(function, parallel=True, error_model="numpy", cache=True)
        np.testing.assert_allclose(ours(*arguments), peer(*arguments), rtol=1e-9)
        own, other = best_times([ours, peer], arguments, seconds)
        ratios.append(other / own)
        print(f"| {name} | {own * 1e3:.2f} | {other * 1e3:.2f} | {other / own:.2f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Worst: {min(ratios):.2f}.")


if __name__ == "__main__":
    main()
