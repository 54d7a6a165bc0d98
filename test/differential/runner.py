"""Judges seeds in a worker process, so that a crash or a hang is one failure and not the end of the run."""

import collections
import dataclasses
import json
import os
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

from case import Case
from generate import GPU_WEIGHTS, proposals, tamed
from on_gpu import for_gpu
from shrink import shrink

WORKER = (sys.executable, str(Path(__file__).with_name("judge.py")))
WORKER_ENVIRONMENT = {
    "HYBRID_CACHE_DIR": "",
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
        if self.outcome in ("wrong result", "missed fault", "wrong fault", "false fault"):
            return self.outcome
        cause = re.search(r"(error:|Assertion|\w+Error:).*", self.detail)
        return self.outcome + re.sub(r"\w*\d\w*", "N", f": {cause[0][:100]}" if cause else "")

    def __str__(self):
        return f"Seed {self.case.seed} ({self.case.family}): {self.outcome}\n{self.detail}\n{self.case.describe()}\n"


class Runner:
    def __init__(self, timeout=60, command=WORKER):
        self.timeout, self.command = timeout, command
        self.worker = self.log = self.latest = None
        self.passed, self.topics, self.unfit = collections.Counter(), collections.Counter(), collections.Counter()
        self.faulting, self.oracle_seconds = 0, 0.0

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
            self.worker = subprocess.Popen(self.command, text=True, env=os.environ | WORKER_ENVIRONMENT, **pipes)
        worker = self.worker
        print(json.dumps([may_fault, case.to_json()]), file=worker.stdin, flush=True)
        if not select.select([worker.stdout], [], [], self.timeout)[0]:
            return {"outcome": "hang", "detail": f"No answer in {self.timeout} s. {self.stop_worker()}"}
        if reply := worker.stdout.readline():
            return json.loads(reply)
        return {"outcome": f"crash (status {worker.wait()})", "detail": self.stop_worker()}

    def proposals(self, seed, families, is_large):
        return proposals(seed, families, is_large)

    def run_seed(self, seed, families=(), is_large=False):
        """None if it passes."""
        for _, (case, may_fault) in zip(range(MOST_PROPOSALS), self.proposals(seed, families, is_large), strict=False):
            verdict = self.judge(case, may_fault)
            if verdict.get("detail") == "inexact":
                case = tamed(case)
                verdict = self.judge(case, may_fault)
            if verdict["outcome"] != "unfit":
                return self.record(case, verdict)
            self.unfit[verdict["detail"]] += 1
        return Failure(case, "no fit case", verdict["detail"])

    def record(self, case, verdict):
        self.latest = case
        if verdict["outcome"] != "passed":
            return Failure(case, verdict["outcome"], verdict["detail"])
        self.passed[case.family] += 1
        self.topics.update(verdict["topics"])
        self.faulting += verdict["faults"]
        self.oracle_seconds += verdict["oracle_seconds"]
        return None

    def shrunk(self, failure, seconds):
        smallest = failure

        def still_fails(case):
            nonlocal smallest
            verdict = self.judge(case)
            candidate = Failure(case, verdict["outcome"], verdict.get("detail", ""))
            if candidate.signature == failure.signature:
                smallest = candidate
            return smallest is candidate

        shrink(failure.case, still_fails, seconds)
        return smallest

    def summary(self):
        def listed(counts):
            return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"

        total = self.passed.total()
        return (
            f"Passed: {total}, of which {self.faulting} fault on purpose. {listed(self.passed)}\n"
            f"Cases with each remark: {listed(self.topics)}\n"
            f"Proposals set aside: {listed(self.unfit)}\n"
            f"Interpreter: {self.oracle_seconds / max(total, 1) * 1e3:.0f} ms a case"
        )


class GpuRunner(Runner):
    def proposals(self, seed, families, is_large):
        """It is a tensor argument that sends a call to the GPU."""
        cases = proposals(seed, families, is_large, GPU_WEIGHTS)
        return ((for_gpu(case), may_fault) for case, may_fault in cases if case.used_inputs())
