#!/usr/bin/env python3
"""Time forward plus backward under PyTorch autograd: a hybrid kernel, plain PyTorch, and torch.compile (inductor).

  bench/gradients.py --save gradients.json --markdown gradients.md
  bench/gradients.py --only matmul_ijk,row_softmax --peers none --load gradients.json

A time is the best call, with every allocation. The ratio is the faster peer's time over hybrid's. Memory is how far a
call raises the process's resident peak, its results included. Every gradient is checked against float64.
"""

# ruff: noqa: C408

from __future__ import annotations

import argparse
import ctypes
import json
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from cases import BY_NAME, Case, Form
from contenders import CHECKED_SEED, TIMED_SEED, agrees, best_seconds, function_of
from inputs import make_inputs
from run import SETTLE_SECONDS, names

PEERS = ("torch", "inductor")
M_MMAP_THRESHOLD, M_TRIM_THRESHOLD = -3, -1

Result = dict[str, float]
"""A contender's "seconds" and "megabytes"."""


def electric_field(place: Any, charge: Any) -> Any:
    apart = place[:, None] - place
    return (apart * (charge * (apart.square().sum(2) + 0.05).rsqrt() ** 3)[..., None]).sum(1)


def diffusion(heat: Any) -> Any:
    for _ in range(12):
        flow = heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:] - 4 * heat[1:-1, 1:-1]
        heat = heat + 0.2 * F.pad(flow, (1, 1, 1, 1))
    return heat


def leaky_memory(decay: Any, signal: Any) -> Any:
    memories = [torch.zeros_like(signal[:, 0])]
    for kept, new in zip(decay.unbind(1), signal.unbind(1), strict=True):
        memories.append(torch.addcmul(new, kept, memories[-1]).tanh())
    return torch.stack(memories[1:], 1)


def layer(name: str, inputs: str, sizes: dict[str, int], form: Form, **more: Any) -> Case:
    return Case(name, "training", inputs, sizes, "", form, **more)


# fmt: off
CASES = {case.name: case for case in [
    BY_NAME["matmul_ijk"],
    layer("gelu_layer", "[M,K] [N,K] [N]", dict(M=640, K=700, N=900), lambda x, w, b: F.gelu(F.linear(x, w, b))),
    BY_NAME["conv_nchw"],
    layer("full_attention", "[H,L,D] [H,L,D] [H,L,D]", dict(H=8, L=576, D=64),
          lambda *parts: F.scaled_dot_product_attention(*(part[None] for part in parts))[0]),
    BY_NAME["solve_upper"],
    layer("manhattan_distance", "[M,K] [N,K]", dict(M=700, N=800, K=192), lambda a, b: torch.cdist(a, b, 1),
          fusible=lambda a, b: (a[:, None] - b).abs().sum(2)),
    layer("cosine_features", "[M,K] [K,N]", dict(M=320, K=200, N=240), lambda x, f: (x[..., None] * f).cos().sum(1)),
    layer("electric_field", "[N,3] [N]", dict(N=2400), electric_field),
    layer("depthwise_conv", "[B,C,H,H] [C,3,3]", dict(B=6, C=96, H=48),
          lambda x, w: F.conv2d(x, w.unsqueeze(1), padding=1, groups=len(w))),
    layer("diffusion", "[N,N]", dict(N=1100), diffusion),
    layer("leaky_memory", "unit[B,T,D] [B,T,D]", dict(B=12, T=800, D=192), leaky_memory, without=("inductor",)),
    layer("segment_sum", "[M,D] below(S)[M]", dict(M=60000, D=96, S=512),
          lambda x, segment: x.new_zeros(512, x.shape[1]).index_add(0, segment, x)),
    layer("row_softmax", "[M,N]", dict(M=2500, N=900), lambda x: x.softmax(1)),
    layer("standardise", "[M,N] [N] [N]", dict(M=3000, N=768), lambda x, g, b: F.layer_norm(x, g.shape, g, b)),
    BY_NAME["gated_chain"],
    BY_NAME["column_moments"],
    layer("mean_squared_error", "[N] [N]", dict(N=6000000), F.mse_loss),
    BY_NAME["channels_last"],
]}
# fmt: on


def training_step(function: Form, case: Case, seed: int, dtype: torch.dtype) -> Callable[[], Any]:
    """Runs forward and backward, and gives the gradients."""
    inputs = [torch.from_numpy(array) for array in make_inputs(case, 1, seed)]
    inputs = [each.to(dtype).requires_grad_() if each.is_floating_point() else each for each in inputs]
    leaves = [each for each in inputs if each.requires_grad]
    outputs = function(*inputs)
    random = torch.Generator().manual_seed(seed)
    shapes = [each.shape for each in (outputs if isinstance(outputs, tuple) else (outputs,))]
    cotangents = [torch.randn(shape, generator=random).to(dtype) for shape in shapes]

    def step() -> list[Any]:
        torch.autograd.backward(function(*inputs), cotangents)
        gradients = [leaf.grad for leaf in leaves]
        for leaf in leaves:
            leaf.grad = None
        return gradients

    return step


def resident_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_megabytes(who: str, case: str) -> float:
    """Runs in a process where freed memory goes straight back to the system."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 1 << 15)
    libc.mallopt(M_TRIM_THRESHOLD, 1 << 15)
    step = training_step(function_of(who, CASES[case], True), CASES[case], TIMED_SEED, torch.float32)
    step()
    if who == "hybrid":
        from hybrid._native import release_scratch

        release_scratch()
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_megabytes("VmRSS")
    gradients = step()
    peak = resident_megabytes("VmHWM")
    del gradients
    return peak - before


def measure(who: str, case: str, budget: float) -> tuple[float, list[Any]]:
    """The best time, and the gradients that the timed code gives for data it has not seen."""
    function = function_of(who, CASES[case], True)
    step = training_step(function, CASES[case], TIMED_SEED, torch.float32)
    step()
    seconds = best_seconds(step, [], budget)
    return seconds, [each.numpy() for each in training_step(function, CASES[case], CHECKED_SEED, torch.float32)()]


class Bench:
    """Keeps a process for each contender's times, and another for its memory."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.processes: dict[object, ProcessPoolExecutor] = {}

    def ask(self, who: str, question: Callable[..., Any], *arguments: Any) -> Any:
        if (who, question) not in self.processes:
            self.processes[who, question] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        # A process starts at its first question. MKL's buffers must count, as hybrid's do.
        os.environ.pop("MKL_DISABLE_FAST_MM", None)
        if question is peak_megabytes:
            os.environ["MKL_DISABLE_FAST_MM"] = "1"
        time.sleep(SETTLE_SECONDS)
        return self.processes[who, question].submit(question, who, *arguments).result()

    def run(self, case: Case, contenders: list[str]) -> dict[str, Result]:
        right = [each.numpy() for each in training_step(case.torch, case, CHECKED_SEED, torch.float64)()]
        results: dict[str, Result] = {}
        for who in (who for who in contenders if who not in case.without):
            seconds, got = self.ask(who, measure, case.name, self.seconds)
            results[who] = {"seconds": seconds} if agrees(got, right, max(case.tolerance, 5e-4)) else {}
            if results[who] and who != "inductor":
                results[who]["megabytes"] = self.ask(who, peak_megabytes, case.name)
        return results


def ratio(results: dict[str, Result]) -> float | None:
    peers = [results[who]["seconds"] for who in PEERS if results.get(who)]
    return min(peers) / results["hybrid"]["seconds"] if peers and results.get("hybrid") else None


def cells(name: str, results: dict[str, Result]) -> list[str]:
    def cell(who: str, field: str, scale: float) -> str:
        return "-" if who not in results else f"{results[who][field] * scale:.1f}" if results[who] else "WRONG"

    speed = ratio(results)
    times = [cell(who, "seconds", 1e3) for who in ("hybrid", *PEERS)]
    return [name, *times, f"{speed:.2f}" if speed else "-", *(cell(who, "megabytes", 1) for who in ("hybrid", "torch"))]


def summary(table: dict[str, dict[str, Result]]) -> str:
    ratios = {name: speed for name, results in table.items() if (speed := ratio(results))}
    if not ratios:
        return "No kernel has a time for both hybrid and a peer."
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    return f"Geometric mean of {len(ratios)} ratios: {mean:.2f}. Worst: {ratios[worst]:.2f} ({worst})."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--only", type=names, default=list(CASES), metavar="NAME,...", help=f"of {', '.join(CASES)}")
    add("--peers", type=names, default=list(PEERS), metavar="NAME,...", help=f"of {', '.join(PEERS)}; or none")
    add("--no-hybrid", action="store_true", help="time only the peers")
    add("--seconds", type=float, default=0.5, help="how long to repeat each call (default: 0.5)")
    add("--load", type=Path, metavar="JSON", help="take saved results for the contenders that are not run")
    add("--save", type=Path, metavar="JSON")
    add("--markdown", type=Path, metavar="FILE")
    options = parser.parse_args()
    if unknown := (set(options.only) - set(CASES)) | (set(options.peers) - set(PEERS)):
        parser.error(f"unknown kernel or peer: {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    options = parse_options()
    os.environ["HYBRID_CACHE_DIR"] = ""
    saved = json.loads(options.load.read_text()) if options.load else {}
    bench = Bench(options.seconds)
    lines = [["kernel", "hybrid ms", "torch ms", "inductor ms", "ratio", "hybrid MiB", "torch MiB"]]

    def show(line: list[str]) -> None:
        print(f"{line[0]:20}" + "".join(f"{cell:>12}" for cell in line[1:]), flush=True)

    show(lines[0])
    for name in options.only:
        contenders = ([] if options.no_hybrid else ["hybrid"]) + options.peers
        saved[name] = saved.get(name, {}) | bench.run(CASES[name], contenders)
        lines.append(cells(name, saved[name]))
        show(lines[-1])
        if options.save:  # After each kernel, so that an interrupted run keeps its results.
            options.save.write_text(json.dumps(saved, indent=1) + "\n")
    table = {name: saved[name] for name in options.only}
    print(summary(table))
    if options.markdown:
        lines.insert(1, ["---", *["---:"] * (len(lines[0]) - 1)])
        options.markdown.write_text("".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{summary(table)}\n")
    return int(any(results.get("hybrid") == {} for results in table.values()))


if __name__ == "__main__":
    sys.exit(main())
