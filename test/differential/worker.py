"""The process behind runner.py. For each case that it reads, it writes a verdict."""

import contextlib
import json
import os
import sys
import warnings

import gradients
import judge
import kinks
import on_gpu
import rounding
from case import Case, DifferenceError, UnfitError

JUDGES = {
    "exact": rounding.judge_bits,
    "elementwise": rounding.judge_bits,
    "serial": rounding.judge_bits,
    "spellings": rounding.judge_spellings,
    "halves": rounding.judge_half_sum,
    "reordered": rounding.judge_closeness,
    "kinks": kinks.judge,
    "gradients": gradients.judge,
}
# Asking for remarks compiles the case again, so only one case in this many is asked.
REMARK_PERIOD = 3


def topics_of(case):
    arguments = on_gpu.uploaded(case.arguments()[0], case.gpu) if case.gpu else case.arguments()[0]
    with contextlib.suppress(*judge.FAULTS):  # One that is certain may be reported before the passes run.
        return sorted({topic for topic, _, _ in judge.kernel_of(case)._remarks(*arguments)})
    return []


def verdict_on(case, may_fault=False):
    """A dictionary whose "outcome" is "passed", "unfit" or the kind of failure."""
    try:
        if case.gpu and not case.used_inputs():  # Shrinking has removed the last tensor.
            raise UnfitError("refused")
        found = judge.judge(case, may_fault) if case.kind == "whole" else JUDGES[case.kind](case)
    except UnfitError as reason:
        return {"outcome": "unfit", "detail": str(reason)}
    except DifferenceError as failure:
        return {"outcome": failure.args[0], "detail": failure.args[1]}
    is_asked = case.kind not in ("kinks", "gradients") and (case.is_large or case.seed % REMARK_PERIOD == 0)
    return {"outcome": "passed", "faults": False, "topics": topics_of(case) if is_asked else []} | found


def serve():
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        may_fault, text = json.loads(line)
        print(json.dumps(verdict_on(Case.from_json(text), may_fault)), file=replies, flush=True)


if __name__ == "__main__":
    serve()
