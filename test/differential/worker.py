"""The process behind runner.py. For each case that it reads, it writes the schedules that it tries, and a verdict."""

import contextlib
import json
import os
import sys
import warnings

import gradients
import judge
import kinks
import on_gpu
import prints
import rounding
from case import Case, DifferenceError, UnfitError
from schedules import Session

JUDGES = {
    "exact": rounding.judge_bits,
    "elementwise": rounding.judge_bits,
    "serial": rounding.judge_bits,
    "spellings": rounding.judge_spellings,
    "halves": rounding.judge_half_sum,
    "reordered": rounding.judge_closeness,
    "kinks": kinks.judge,
    "gradients": gradients.judge,
    "prints": prints.judge,
}
# Asking for remarks compiles the case again, so only one case in this many is asked.
REMARK_PERIOD = 3


def topics_of(case, schedule):
    arguments = on_gpu.uploaded(case.arguments()[0], case.gpu) if case.gpu else case.arguments()[0]
    with contextlib.suppress(*judge.FAULTS):  # One that is certain may be reported before the passes run.
        return sorted({topic for topic, _, _ in judge.kernel_of(case).with_schedule(schedule)._remarks(*arguments)})
    return []


def findings(case, may_fault, session):
    if case.gpu and not case.used_inputs():  # Shrinking has removed the last tensor.
        raise UnfitError("refused")
    try:
        return judge.judge(case, may_fault) if case.kind == "whole" else JUDGES[case.kind](case)
    finally:
        if session.fault:
            raise session.fault


def verdict_on(case, may_fault=False, report=lambda schedules: None):
    """A dictionary whose "outcome" is "passed", "unfit" or the kind of failure."""
    try:
        with Session(case, report) as session:
            found = findings(case, may_fault, session)
    except UnfitError as reason:
        return {"outcome": "unfit", "detail": str(reason)}
    except DifferenceError as failure:
        return {"outcome": failure.args[0], "detail": failure.args[1]}
    is_asked = case.kind not in ("kinks", "gradients") and (case.is_large or case.seed % REMARK_PERIOD == 0)
    topics = topics_of(case, session.texts[0]) if is_asked else []
    steps = {"accepted": session.accepted, "refused": session.refused}
    return {"outcome": "passed", "faults": False, "topics": topics} | steps | found


def serve():
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def reply(message):
        print(json.dumps(message), file=replies, flush=True)

    for line in sys.stdin:
        may_fault, text = json.loads(line)
        reply(verdict_on(Case.from_json(text), may_fault, lambda schedules: reply({"schedules": schedules})))


if __name__ == "__main__":
    serve()
