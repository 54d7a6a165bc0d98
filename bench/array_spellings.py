#!/usr/bin/env python3
"""Time cases that are written with whole arrays beside the same cases written with loops.

array_spellings.py [NAME...] [--seconds 1]
"""

import importlib
import statistics

import numpy as np
from cases import BY_NAME
from contenders import function_of
from hybrid import kernel
from inputs import make_inputs
from turns import best_times, read_options

SUFFIX = "_by_arrays"
whole_arrays = importlib.import_module("kernels.whole_arrays")  # Kernels have no annotations, so mypy must not follow.


def main() -> None:
    names = [name.removesuffix(SUFFIX) for name in vars(whole_arrays) if name.endswith(SUFFIX)]
    chosen, seconds = read_options(__doc__, names)
    ratios = []
    print(f"{'case':20}{'loops, ms':>12}{'arrays, ms':>12}{'ratio':>8}")
    for name in chosen:
        arguments = make_inputs(BY_NAME[name], scale=1, seed=0)
        loops, arrays = function_of("hybrid", BY_NAME[name], hints=False), kernel(getattr(whole_arrays, name + SUFFIX))
        expected = np.asarray(loops(*arguments))
        np.testing.assert_allclose(arrays(*arguments), expected, atol=1e-4 * np.abs(expected).max())
        one, other = best_times([loops, arrays], arguments, seconds)
        ratios.append(other / one)
        print(f"{name:20}{one * 1e3:12.3f}{other * 1e3:12.3f}{other / one:8.2f}", flush=True)
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}. Worst: {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
