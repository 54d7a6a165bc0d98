"""Judges seeds in a worker process, so that a crash or a hang is one failure and not the end of the run."""

import collections
import dataclasses
import itertools
import json
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from case import Case
from generate import tamed
from kinds import cases
from shrink import shrink

WORKER = (sys.executable, str(Path(__file__).with_name("worker.py")))
WORKER_ENVIRONMENT = {
    "HYBRID_CACHE_DIR": "",
    "HYBRID_VERIFY": "1",
    "OMP_WAIT_POLICY": "passive",
    "OMP_NUM_THREADS": "7",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_PERTURB_": "165",  # glibc fills new memory, so that reading it unset shows.
}
MOST_PROPOSALS = 200


@dataclasses.dataclass
class Failure:
    case: Case
    outcome: str
    detail: str

    @property
    def signature(self):
        """The same for failures that are likely to be one bug."""
        if self.outcome in ("wrong result", "replay differs", "missed fault", "wrong fault", "false fault"):
            return self.outcome
        cause = re.search(r"(error:|Assertion|\w+Error:).*", self.detail)
        return self.outcome + re.sub(r"\w*\d\w*", "N", f": {cause[0][:100]}" if cause else "")

    def __str__(self):
        case = self.case
        return f"Seed {case.seed} ({case.kind}, {case.family}): {self.outcome}\n{self.detail}\n{case.describe()}\n"


class Runner:
    def __init__(self, timeout=60, command=WORKER, on_gpu=False):
        self.timeout, self.command, self.on_gpu = timeout, command, on_gpu
        self.worker = self.log = self.latest = None
        self.passed, self.topics, self.unfit = collections.Counter(), collections.Counter(), collections.Counter()
        self.kinds, self.seconds, self.faulting = collections.Counter(), collections.Counter(), 0
        self.accepted, self.refused = collections.Counter(), collections.Counter()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_worker()

    def stop_worker(self):
        """Returns the end of what it printed."""
        if not self.worker:
            return ""
        with self.worker, self.log:
            self.worker.kill()
            self.worker = None
            self.log.seek(0)
            return self.log.read().decode(errors="replace")[-1500:]

    def judge(self, case, may_fault=True):
        if not self.worker:
            self.log = tempfile.TemporaryFile()
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
            self.worker = subprocess.Popen(self.command, bufsize=0, env=os.environ | WORKER_ENVIRONMENT, **pipes)
        self.worker.stdin.write(json.dumps([may_fault, case.to_json()]).encode() + b"\n")
        verdict, unread = {"schedules": case.schedules}, b""
        while "outcome" not in verdict:
            if not select.select([self.worker.stdout], [], [], self.timeout)[0]:
                return verdict | {"outcome": "hang", "detail": f"No answer in {self.timeout} s. {self.stop_worker()}"}
            if not (received := self.worker.stdout.read(1 << 16)):
                return verdict | {"outcome": f"crash (status {self.worker.wait()})", "detail": self.stop_worker()}
            *replies, unread = (unread + received).split(b"\n")
            for reply in replies:
                verdict |= json.loads(reply)
        return verdict

    def run_seed(self, seed, kinds=(), families=(), is_large=False):
        """None if it passes."""
        start = time.monotonic()
        for case, may_fault in itertools.islice(cases(seed, kinds, families, is_large, self.on_gpu), MOST_PROPOSALS):
            verdict = self.judge(case, may_fault)
            if verdict.get("detail") == "inexact" and case.kind == "whole":
                case = tamed(case)
                verdict = self.judge(case, may_fault)
            if verdict["outcome"] != "unfit":
                self.seconds[case.kind] += time.monotonic() - start
                return self.record(case, verdict)
            self.unfit[verdict["detail"]] += 1
        return Failure(case, "no fit case", verdict["detail"])

    def record(self, case, verdict):
        self.latest = case = case.but(schedules=verdict["schedules"])
        self.kinds[case.kind] += 1
        if verdict["outcome"] != "passed":
            return Failure(case, verdict["outcome"], verdict["detail"])
        self.passed[case.family] += 1
        self.topics.update(verdict["topics"])
        self.accepted.update(verdict["accepted"])
        self.refused.update(verdict["refused"])
        self.faulting += verdict["faults"]
        return None

    def shrunk(self, failure, seconds):
        smallest = failure

        def still_fails(case):
            nonlocal smallest
            verdict = self.judge(case)
            candidate = Failure(case.but(schedules=verdict["schedules"]), verdict["outcome"], verdict.get("detail", ""))
            if candidate.signature == failure.signature:
                smallest = candidate
            return smallest is candidate

        shrink(failure.case, still_fails, seconds)
        return smallest

    def summary(self):
        def listed(counts):
            return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"

        kinds = (f"{kind} {n} ({self.seconds[kind] / n * 1e3:.0f} ms each)" for kind, n in self.kinds.most_common())
        steps = (f"{name} {self.accepted[name]}/{self.refused[name]}" for name in sorted(self.accepted | self.refused))
        return (
            f"Passed: {self.passed.total()}, of which {self.faulting} fault on purpose. {listed(self.passed)}\n"
            f"Sampled cases with each remark: {listed(self.topics)}\n"
            f"Steps accepted/refused: {', '.join(steps) or 'none'}\n"
            f"Proposals set aside: {listed(self.unfit)}\n"
            f"Kinds: {', '.join(kinds)}"
        )
