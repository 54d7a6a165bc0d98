#!/usr/bin/env python
"""Times functions in standard MLIR beside the same computations written as Python kernels."""

import argparse
import time
from typing import Any, NamedTuple

import hybrid
import numpy as np


class Case(NamedTuple):
    shapes: list[tuple[int, ...]]
    mlir: str
    python: str


def tensor(*shape: int) -> str:
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


def from_zeros(operation: str, a: str, b: str, c: str) -> str:
    return f"""func.func @f(%a: {a}, %b: {b}) -> {c} {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : {c}
      %start = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
      %c = {operation} ins(%a, %b : {a}, {b}) outs(%start : {c}) -> {c}
      return %c : {c}
    }}"""


SQUARE, ROWS, WIDE = tensor(512, 512), tensor(2048, 512), tensor(16, 128, 512)
PRODUCT = """def f(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i, j, k in grid((a.shape[0], b.shape[1], a.shape[1])):
        c[i, j] += a[i, k] * b[k, j]
    return c"""
CASES = {
    "linalg.matmul": Case([(512, 512)] * 2, from_zeros("linalg.matmul", SQUARE, SQUARE, SQUARE), PRODUCT),
    "scf.for with iter_args": Case(
        [(512, 512)] * 2,
        """func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>) -> memref<?x?xf32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %zero = arith.constant 0.0 : f32
          %n = memref.dim %a, %c0 : memref<?x?xf32>
          %c = memref.alloc(%n, %n) : memref<?x?xf32>
          scf.for %i = %c0 to %n step %c1 {
            scf.for %j = %c0 to %n step %c1 {
              %sum = scf.for %k = %c0 to %n step %c1 iter_args(%s = %zero) -> f32 {
                %x = memref.load %a[%i, %k] : memref<?x?xf32>
                %y = memref.load %b[%k, %j] : memref<?x?xf32>
                %p = arith.mulf %x, %y : f32
                %t = arith.addf %s, %p : f32
                scf.yield %t : f32
              }
              memref.store %sum, %c[%i, %j] : memref<?x?xf32>
            }
          }
          return %c : memref<?x?xf32>
        }""",
        PRODUCT,
    ),
    "linalg.conv_2d_nhwc_hwcf": Case(
        [(4, 34, 34, 64), (3, 3, 64, 64)],
        from_zeros("linalg.conv_2d_nhwc_hwcf", tensor(4, 34, 34, 64), tensor(3, 3, 64, 64), tensor(4, 32, 32, 64)),
        """def f(x, w):
    y = output_tensor((4, 32, 32, 64), x.dtype)
    for n, i, j, o, p, q, c in grid((4, 32, 32, 64, 3, 3, 64)):
        y[n, i, j, o] += x[n, i + p, j + q, c] * w[p, q, c, o]
    return y""",
    ),
    "reshaped dense layer": Case(
        [(16, 128, 512), (512, 512)],
        f"""func.func @f(%x: {WIDE}, %w: {SQUARE}) -> {WIDE} {{
          %zeros = arith.constant dense<0.0> : {ROWS}
          %rows = tensor.collapse_shape %x [[0, 1], [2]] : {WIDE} into {ROWS}
          %sums = linalg.matmul ins(%rows, %w : {ROWS}, {SQUARE}) outs(%zeros : {ROWS}) -> {ROWS}
          %kept = arith.maximumf %sums, %zeros : {ROWS}
          %y = tensor.expand_shape %kept [[0, 1], [2]] output_shape [16, 128, 512] : {ROWS} into {WIDE}
          return %y : {WIDE}
        }}""",
        """def f(x, w):
    y = output_tensor(x.shape, x.dtype)
    for b, i, j in grid(x.shape):
        s = 0.0
        for k in range(512):
            s += x[b, i, k] * w[k, j]
        y[b, i, j] = max(s, 0.0)
    return y""",
    ),
    "chain of arith and math": Case(
        [(2048, 512)] * 2,
        f"""func.func @f(%a: {ROWS}, %b: {ROWS}) -> {ROWS} {{
          %p = arith.mulf %a, %b : {ROWS}
          %t = math.tanh %p : {ROWS}
          %s = arith.addf %t, %a : {ROWS}
          %y = arith.mulf %s, %p : {ROWS}
          return %y : {ROWS}
        }}""",
        """def f(a, b):
    y = output_tensor(a.shape, a.dtype)
    for i, j in grid(a.shape):
        p = a[i, j] * b[i, j]
        y[i, j] = (tanh(p) + a[i, j]) * p
    return y""",
    ),
    "linalg.softmax": Case(
        [(2048, 512)],
        f"""func.func @f(%x: {ROWS}) -> {ROWS} {{
          %empty = tensor.empty() : {ROWS}
          %y = linalg.softmax dimension(1) ins(%x : {ROWS}) outs(%empty : {ROWS}) -> {ROWS}
          return %y : {ROWS}
        }}""",
        """def f(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(x.shape[0]):
        top, total = float("-inf"), 0.0
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            y[i, j] = exp(x[i, j] - top)
            total += y[i, j]
        for j in range(x.shape[1]):
            y[i, j] /= total
    return y""",
    ),
}


def best_times(kernels: list[hybrid.Kernel], arguments: list[Any], seconds: float) -> list[float]:
    """They take turns, so that a busy moment slows both."""
    best, end = [float("inf")] * len(kernels), time.perf_counter() + seconds
    while time.perf_counter() < end:
        for position, kernel in enumerate(kernels):
            start = time.perf_counter()
            kernel(*arguments)
            best[position] = min(best[position], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5)
    seconds = parser.parse_args().seconds
    print("| function | MLIR (ms) | Python (ms) | ratio |\n|---|--:|--:|--:|")
    for name, case in CASES.items():
        kernels = [hybrid.from_mlir(case.mlir), hybrid.from_source(case.python)]
        arguments = [np.random.default_rng(0).random(shape, np.float32) for shape in case.shapes]
        np.testing.assert_allclose(kernels[0](*arguments), kernels[1](*arguments), rtol=1e-4)
        ours, theirs = best_times(kernels, arguments, seconds)
        print(f"| {name} | {ours * 1e3:.3f} | {theirs * 1e3:.3f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
