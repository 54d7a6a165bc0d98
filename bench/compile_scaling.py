#!/usr/bin/env python3
"""Show how the time and memory of a compile grow with a kernel's length, for several shapes of kernel."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

ROWS, COLUMNS = 24, 40
NEST = ["for i in range(a.shape[0]):", "    for j in range(a.shape[1]):"]


def in_nest(statements: list[str]) -> list[str]:
    return NEST + [" " * 8 + statement for statement in statements]


def straight_line(count: int) -> list[str]:
    return [f"out[{n % ROWS}, {n * 7 % COLUMNS}] += a[{n * 5 % ROWS}, {n % COLUMNS}]" for n in range(count)]


def scalar_chain(count: int) -> list[str]:
    chain = [f"s{n + 1} = s{n} * 0.5 + a[i, j]" for n in range(count)]
    return in_nest(["s0 = a[i, j]", *chain, f"out[i, j] = s{count}"])


def updates_in_one_nest(count: int) -> list[str]:
    return in_nest([f"out[i, j] = out[i, j] * 0.5 + a[i, {n % COLUMNS}]" for n in range(count)])


def distinct_accesses(count: int) -> list[str]:
    body = [f"    wide[i, {n + 1}] = wide[i, {n}] * 0.5 + a[i, {n % COLUMNS}]" for n in range(count)]
    return [f"wide = allocate((a.shape[0], {count + 1}))", NEST[0], *body, f"    out[i, 0] = wide[i, {count}]"]


def branches(count: int) -> list[str]:
    pairs = [(f"if a[i, j] > {n / count}:", f"    out[i, j] += {n}") for n in range(count // 2)]
    return in_nest([line for pair in pairs for line in pair])


def conditionals(count: int) -> list[str]:
    chain = [f"s{n + 1} = s{n} * 0.5 + a[i, {n % COLUMNS}] if a[i, j] > {n / count} else s{n}" for n in range(count)]
    return in_nest(["s0 = a[i, j]", *chain, f"out[i, j] = s{count}"])


def many_nests(count: int) -> list[str]:
    return [line for n in range(count // 3) for line in in_nest([f"out[i, j] = out[i, j] * 0.5 + a[i, j] * {n}"])]


def chain_of_temporaries(count: int) -> list[str]:
    lines = ["t0 = allocate(a.shape)"]
    for n in range(count // 4):
        lines += [f"t{n + 1} = allocate(a.shape)", *in_nest([f"t{n + 1}[i, j] = t{n}[i, j] * 0.5 + a[i, j]"])]
    return lines + in_nest([f"out[i, j] = t{count // 4}[i, j]"])


SHAPES: dict[str, Callable[[int], list[str]]] = {
    shape.__name__: shape
    for shape in (
        straight_line,
        scalar_chain,
        updates_in_one_nest,
        distinct_accesses,
        branches,
        conditionals,
        many_nests,
        chain_of_temporaries,
    )
}


def source_of(shape: str, count: int) -> str:
    body = ["out = output_tensor(a.shape, a.dtype)", *SHAPES[shape](count), "return out"]
    return "def long_kernel(a):\n" + "".join(f"    {line}\n" for line in body)


def measure(shape: str, count: int, arch: str | None) -> tuple[float, float]:
    """Processor seconds for the first call or that GPU's PTX, and the megabytes that it adds to the peak."""
    import hybrid

    data = np.random.default_rng(0).random((ROWS, COLUMNS), np.float32)
    hybrid.from_source(source_of("straight_line", 1))(data)  # Pays for the start of the compiler.
    kernel = hybrid.from_source(source_of(shape, count))
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    got = kernel.ir(data, stage="ptx", arch=arch) if arch else kernel(data)
    cost = time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
    if not isinstance(got, str):
        np.testing.assert_allclose(got, kernel.interpret(data), rtol=1e-4)
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="SHAPE")
    parser.add_argument("--statements", nargs="+", type=int, default=[200, 2000], metavar="COUNT")
    parser.add_argument("--arch", help="make PTX for this GPU, such as sm_90, and run nothing")
    options = parser.parse_args()
    os.environ["HYBRID_CACHE_DIR"] = ""  # No disk cache: each first call compiles.
    print(f"{'statements':22}" + "".join(f"{count:>20}" for count in options.statements) + f"{'time grows':>12}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for shape in options.only:
            costs = [processes.submit(measure, shape, count, options.arch).result() for count in options.statements]
            columns = "".join(f"{seconds:9.2f} s{megabytes:6.0f} MB" for seconds, megabytes in costs)
            print(f"{shape:22}{columns}{costs[-1][0] / costs[0][0]:11.1f}x", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
