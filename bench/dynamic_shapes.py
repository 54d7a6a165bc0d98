#!/usr/bin/env python3
"""Time each kernel compiled for its own shapes, and built as a library with every size left open."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import hybrid
import numpy as np
from cases import CASES, Case
from contenders import TIMED_SEED, agrees, as_arrays, best_seconds, kernel_source
from inputs import make_inputs

ROUNDS = 3


def static_and_dynamic_seconds(case: Case, budget: float) -> list[float]:
    """The two take turns, so that a busy moment slows both."""
    arrays = [np.ascontiguousarray(array) for array in make_inputs(case, 1.0, TIMED_SEED)]
    kernel = hybrid.from_source(kernel_source(case, hints=True))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"lib{case.name}.so")
        kernel.export(path, ", ".join(f"{array.dtype}[{','.join('?' * array.ndim)}]" for array in arrays))
        kernels = [kernel, getattr(hybrid.load(path), kernel.__name__)]
    static, dynamic = (as_arrays(each(*(array.copy() for array in arrays))) for each in kernels)
    if not agrees(dynamic, static, case.tolerance):
        sys.exit(f"{case.name}: the two results differ")
    rounds = [[best_seconds(kernel, arrays, budget / ROUNDS) for kernel in kernels] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = sorted({name for case in CASES for name in (case.name, case.family)})
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help="kernels or families")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to repeat each call (default: 0.3)")
    options = parser.parse_args()
    os.environ["HYBRID_CACHE_DIR"] = ""
    print(f"{'ms':28}{'static':>10}{'dynamic':>10}{'ratio':>7}")
    ratios = []
    for case in CASES:
        if {case.name, case.family} & set(options.only):
            static, dynamic = static_and_dynamic_seconds(case, options.seconds)
            ratios.append(dynamic / static)
            print(f"{case.name:28}{1e3 * static:10.3f}{1e3 * dynamic:10.3f}{ratios[-1]:7.2f}", flush=True)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
