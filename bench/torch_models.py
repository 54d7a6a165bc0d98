#!/usr/bin/env python
"""Times torch.compile with the back end "hybrid" beside Inductor and eager PyTorch, on an MLP and a transformer block.

Each contender has its own process and empty caches, and compiles on one thread. Its results and gradients are checked
against eager PyTorch's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

WIDTH, HEADS, LENGTH, BATCH = 256, 4, 128, 8
MODELS = ("mlp", "transformer")
CONTENDERS = ("hybrid", "inductor", "eager")


def make(model: str) -> Any:
    import torch
    from torch import nn

    torch.manual_seed(0)
    if model == "mlp":
        layers = nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, 4 * WIDTH), nn.ReLU()
        return nn.Sequential(*layers, nn.Linear(4 * WIDTH, WIDTH)), torch.randn(512, WIDTH)
    block = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
    return block, torch.randn(BATCH, LENGTH, WIDTH)


def processor_seconds() -> float:
    """With those of the C++ compiler."""
    return sum(os.times()[:4])


def measure(model: str, contender: str, seconds: float) -> dict[str, float]:
    import torch

    module, x = make(model)
    weights = torch.randn_like(x)

    def forward(run: Any) -> Any:
        with torch.no_grad():
            return [run(x)]

    def training(run: Any) -> Any:
        return torch.autograd.grad(run(x), list(module.parameters()), weights)

    # Loading Dynamo takes the same time for either back end.
    torch.compile(lambda each: each + 1, backend="aot_eager")(x)
    run = module if contender == "eager" else torch.compile(module, backend=contender)
    figures = {}
    for step in training, forward:
        start = processor_seconds()
        results = step(run)
        figures[f"first {step.__name__}"] = processor_seconds() - start
        for result, expected in zip(results, step(module), strict=True):
            assert (result - expected).norm() <= 1e-3 * expected.norm() + 1e-3
        times: list[float] = []
        while sum(times) < seconds:
            start = time.perf_counter()
            step(run)
            times.append(time.perf_counter() - start)
        figures[step.__name__] = sorted(times)[len(times) // 2] * 1e3
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--contenders", nargs="+", default=CONTENDERS, choices=CONTENDERS)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.models[0], options.contenders[0], options.seconds)))
        return
    print("| model | back end | forward (ms) | forward and backward (ms) | its first call (CPU s) |")
    print("|---|---|--:|--:|--:|")
    for model in options.models:
        for contender in options.contenders:
            with tempfile.TemporaryDirectory() as folder:
                caches = {
                    "HYBRID_CACHE_DIR": "",
                    "TORCHINDUCTOR_CACHE_DIR": folder,
                    "TORCHINDUCTOR_COMPILE_THREADS": "1",
                }
                words = ["--worker", "--models", model, "--contenders", contender, "--seconds", str(options.seconds)]
                each = json.loads(subprocess.check_output([sys.executable, __file__, *words], env=os.environ | caches))
            times = f"{each['forward']:.2f} | {each['training']:.2f} | {each['first training']:.1f}"
            print(f"| {model} | {contender} | {times} |")


if __name__ == "__main__":
    main()
