#!/usr/bin/env python3
"""Measure what a small add costs under PyTorch and JAX, beside their own operator."""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hybrid
from hybrid.ops import Custom
from latency import tiny_add

SIZE = 256
ADD_IN_C = """
#include <stdint.h>
int add(int count, void **params, int *ranks, int64_t **shapes, const char **dtypes, void *stream, void *extra) {
  for (int64_t i = 0; i < shapes[0][0]; i++)
    ((float *)params[2])[i] = ((float *)params[0])[i] + ((float *)params[1])[i];
  return 0;
}
"""


def first(a: Any, b: Any) -> Any:
    return a


def contenders(folder: Path) -> dict[str, Callable[[Any, Any], Any]]:
    (folder / "add.c").write_text(ADD_IN_C)
    return {
        "built in": lambda a, b: a + b,
        "kernel": tiny_add,
        "Custom": Custom(hybrid.kernel(tiny_add), first, first),
        "Custom, aot": Custom(f"{folder}/add.c:add", first, first, "aot", lambda a, b, out, dout: (dout, dout)),
    }


def report(title: str, calls: dict[str, Callable[[], Any]], expected: float, rounds: int) -> None:
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            best[name] = min(best[name], timeit.timeit(call, number=100) * 1e4)
            assert float(call()[0]) == expected, name
    print(f"{title:34}" + "".join(f"{microseconds:13.1f}" for microseconds in best.values()))


def under_torch(adds: dict[str, Any], rounds: int) -> None:
    import torch

    x = torch.ones(SIZE)
    leaves = [torch.ones(SIZE, requires_grad=True) for _ in range(2)]

    def forward(add: Any) -> Callable[[], Any]:
        return lambda: add(x, x)

    def both(add: Any) -> Callable[[], Any]:
        return lambda: torch.autograd.grad(add(*leaves), leaves, x)[0]

    def compiled(add: Any) -> Any:
        function = lambda a, b: add(a, b)  # noqa: E731
        function.__code__ = function.__code__.replace()  # Dynamo would try each contender's guards in turn.
        return torch.compile(function, fullgraph=True)

    graphs = {name: compiled(add) for name, add in adds.items()}
    for title, functions in ("PyTorch", adds), ("torch.compile", graphs):
        report(f"{title}, forward", {name: forward(add) for name, add in functions.items()}, 2, rounds)
        report(f"{title}, and backward", {name: both(add) for name, add in functions.items()}, 1, rounds)


def under_jax(adds: dict[str, Any], rounds: int) -> None:
    import jax

    x = jax.numpy.ones(SIZE)

    def forward(add: Any) -> Callable[[], Any]:
        return lambda: add(x, x).block_until_ready()

    report("JAX, eager", {name: forward(add) for name, add in adds.items()}, 2, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30, help="each time is the best of this many")
    rounds = max(2, parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as folder:
        adds = contenders(Path(folder))
        print(f"{'microseconds':34}" + "".join(f"{name:>13}" for name in adds))
        under_torch(adds, rounds)
        under_jax(adds, rounds)


if __name__ == "__main__":
    main()
