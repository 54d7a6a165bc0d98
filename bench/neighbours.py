#!/usr/bin/env python3
"""Time pairs of kernels that are one edit apart. The second of each pair should be about as fast as the first.

neighbours.py [NAME...] [--seconds 1]
"""

import importlib

import numpy as np
from hybrid import kernel
from turns import best_times, read_options

neighbours = importlib.import_module("kernels.neighbours")  # Kernels have no annotations, so mypy must not follow.

Shapes = list[tuple[int, ...]]
VECTOR: Shapes = [(1 << 20,)]
MATRICES: Shapes = [(768, 768)] * 2
HEADS: Shapes = [(8, 512, 64)] * 3
PAIRS = {
    "conditional_sum": (neighbours.sum_under_if, neighbours.sum_by_choice, VECTOR),
    "elif": (neighbours.extremes_by_ifs, neighbours.extremes_by_elif, VECTOR),
    "flag": (neighbours.flag_by_or, neighbours.flag_by_store, VECTOR),
    "skipped_zeros": (neighbours.product, neighbours.product_skipping_zeros, MATRICES),
    "attention": (neighbours.attention_in_passes, neighbours.attention_running, HEADS),
    "triangles": (neighbours.lower_product, neighbours.triangle_by_triangle, MATRICES),
}


def main() -> None:
    chosen, seconds = read_options(__doc__, PAIRS)
    random = np.random.default_rng(0)
    print(f"{'pair':16}{'first, ms':>12}{'second, ms':>12}{'ratio':>8}")
    for name in chosen:
        fast, neighbour, shapes = PAIRS[name]
        first, second = kernel(fast), kernel(neighbour)
        arguments = [random.standard_normal(shape, np.float32) for shape in shapes]
        if name != "triangles":
            np.testing.assert_allclose(second(*arguments), first(*arguments), rtol=1e-3, atol=1e-3)
        one, other = best_times([first, second], arguments, seconds)
        print(f"{name:16}{one * 1e3:12.3f}{other * 1e3:12.3f}{other / one:8.2f}", flush=True)


if __name__ == "__main__":
    main()
