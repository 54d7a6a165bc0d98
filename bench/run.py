#!/usr/bin/env python3
"""Time plain loops under hybrid beside NumPy, Numba, PyTorch and torch.compile (inductor), and check every result.

  bench/run.py --save all.json --markdown table.md --chart chart.svg --peak
  bench/run.py --only matmul,gather --peers none --load all.json     # tune against saved peer times
  bench/run.py --scale 10 --peers none --peak
  bench/run.py --device cuda --scale 30

A time is the best call, with its output's allocation. The ratio is the fastest right peer's time over hybrid's.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import sys
import time
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from pathlib import Path

import report
import torch
from cases import CASES, Case
from contenders import GPU_PEERS, PEERS, agrees, can_run, kernel_source, measure, prepare, reference
from inputs import evaluate
from peak import Machine

SETTLE_SECONDS = 0.15  # Thread pools spin for a while after their last task.


def names(text: str) -> list[str]:
    return [] if text == "none" else text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--only", type=names, default=[], metavar="NAME,...", help="kernels or families")
    add("--list", action="store_true", help="show each kernel's family, inputs and source, and stop")
    add("--peers", type=names, metavar="NAME,...", help=f"of {', '.join(PEERS)}; or none")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="with cuda, the peers are PyTorch's two")
    add("--no-hybrid", action="store_true", help="time only the peers")
    add("--no-hints", action="store_true", help="give hybrid `range` in place of `parallel`")
    add("--scale", type=float, default=1.0, help="multiply the work by this")
    add("--seconds", type=float, default=0.5, help="how long to repeat each call (default: 0.5)")
    add("--limit", type=float, default=math.inf, metavar="SECONDS", help="start no kernel after this long")
    add("--peak", action="store_true", help="show the share of peak arithmetic or bandwidth; needs cc with OpenMP")
    add("--load", type=Path, metavar="JSON", help="take saved times for the contenders that are not run")
    add("--save", type=Path, metavar="JSON")
    add("--markdown", type=Path, metavar="FILE")
    add("--chart", type=Path, metavar="FILE", help=".svg or .png; needs matplotlib")
    options = parser.parse_args()
    peers = GPU_PEERS if options.device == "cuda" else PEERS
    options.peers = list(peers) if options.peers is None else options.peers
    if options.device == "cuda" and (options.peak or not torch.cuda.is_available()):
        parser.error("--peak is for the CPU" if options.peak else "PyTorch finds no GPU")
    unknown = set(options.only) - {name for case in CASES for name in (case.name, case.family)}
    unknown |= set(options.peers) - set(peers)
    if unknown:
        parser.error(f"unknown kernel, family or peer: {', '.join(sorted(unknown))}")
    return options


class Bench:
    """Keeps a process for each contender, so that their thread pools and allocators never meet."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.running: list[str] = ([] if options.no_hybrid else ["hybrid"]) + options.peers
        self.machine = Machine() if options.peak else None
        self.processes: dict[str, ProcessPoolExecutor] = {}

    def process(self, who: str) -> ProcessPoolExecutor:
        if who not in self.processes:
            self.processes[who] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self.processes[who]

    def prepare(self, who: str, case: Case) -> Future[float]:
        options = self.options
        return self.process(who).submit(prepare, who, case.name, options.scale, not options.no_hints, options.device)

    def run(self, case: Case, row: report.Row) -> None:
        options = self.options
        contenders = [who for who in self.running if can_run(who, case)]
        if not contenders:
            return
        # For a GPU, inputs and compiling take far longer than the timing, so all get ready at once.
        ready = {who: self.prepare(who, case) for who in contenders if options.device == "cuda"}
        wanted, read_bytes = reference(case, options.scale)
        wait(ready.values())
        for who in contenders:
            row.seconds.pop(who, None)
            row.failures.pop(who, None)
            time.sleep(SETTLE_SECONDS)
            try:
                first = (ready.get(who) or self.prepare(who, case)).result()
                best, got = self.process(who).submit(measure, options.seconds).result()
            except Exception as error:
                row.failures[who] = f"{type(error).__name__}: {error}"
                if isinstance(error, BrokenExecutor):
                    del self.processes[who]
                continue
            if not agrees(got, wanted, case.tolerance):
                row.failures[who] = "wrong result"
                continue
            row.first_call[who], row.seconds[who] = first, best
            if who == "hybrid" and self.machine:
                flops = evaluate(case, case.flops, options.scale) * (2 if "float64" in case.inputs else 1)
                row.limit, row.limit_seconds = self.machine.limit(flops, read_bytes, sum(a.nbytes for a in got))


def main() -> int:
    options = parse_options()
    last_start = time.monotonic() + options.limit
    cases = [case for case in CASES if not options.only or {case.name, case.family} & set(options.only)]
    if options.list:
        for case in cases:
            print(f"# {case.name} ({case.family}): {case.inputs} with {case.sizes}")
            print(kernel_source(case, not options.no_hints))
        return 0
    os.environ["HYBRID_CACHE_DIR"] = ""  # No disk cache: each first call compiles.
    saved = {row.name: row for row in (report.load(options.load) if options.load else []) if row.scale == options.scale}
    bench = Bench(options)
    present = {*bench.running, *(who for row in saved.values() for who in row.seconds)}
    shown = [who for who in ("hybrid", *PEERS) if who in present]
    if bench.machine:
        print(f"Peak float32 arithmetic: {bench.machine.flops / 1e9:.0f} GFLOP/s")
    print(report.text_line(report.heading(shown)))
    rows: list[report.Row] = []
    for case in cases:
        if time.monotonic() > last_start:
            print(f"Out of time before {', '.join(left.name for left in cases[len(rows) :])}.")
            break
        row = saved.get(case.name) or report.Row(case.name, case.family, options.scale)
        bench.run(case, row)
        rows.append(row)
        print(report.text_line(report.cells(row, shown)), flush=True)
        for who, failure in row.failures.items():
            print(f"  {who}: {failure[:500]}", file=sys.stderr)
        if options.save:  # After each kernel, so that an interrupted run keeps its results.
            report.save(list({**saved, **{row.name: row for row in rows}}.values()), options.save)
        if options.markdown:
            options.markdown.write_text(report.markdown(rows, shown))
    print(report.summary(rows))
    if options.chart:
        report.draw_chart(rows, options.chart)
    return int(any("hybrid" in row.failures for row in rows))


if __name__ == "__main__":
    sys.exit(main())
