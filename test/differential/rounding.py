"""Judges how compiled code rounds, on inexact numbers and special values, against plain.py or another spelling."""

import dataclasses
import re

import ml_dtypes
import numpy as np
import plain
from case import DifferenceError, UnfitError
from judge import FAULTS, difference, kernel_of, refuse_bare_maths, run_compiled, run_once, thread_counts
from spellings import respelt

# Of a reordered sum or recurrence of positive terms, in units of the dtype's epsilon.
MOST_ERROR = 512


def by_python(case):
    return run_once(case, lambda arguments: plain.run(case.source(), arguments))


def runs(case):
    """Each run of the compiled kernel, and what to call it. Faults are for the kind that has the interpreter."""
    kernel = kernel_of(case)
    for threads in thread_counts(case):
        try:
            got = run_compiled(case, kernel, threads)
        except Exception as error:
            # Where NumPy wraps an index round or divides an integer by zero, a kernel raises an error.
            if isinstance(error, ZeroDivisionError) or re.search(r"index -\d", str(error)):
                raise UnfitError("faults") from None
            if isinstance(error, ValueError | TypeError) and (case.mutated or 0 in case.sizes.values()):
                raise UnfitError("refused") from None
            kind = "false fault" if isinstance(error, FAULTS) else f"{type(error).__name__} in the compiler"
            raise DifferenceError(kind, str(error)) from None
        yield f"With {threads} thread(s)", got


def demand_bits(case, results, wanted, zeros_keep_sign=True, words=""):
    for label, got in list(results):  # All are kept, so that none gets memory with the right values already in it.
        if wrong := difference(case, got, wanted, zeros_keep_sign):
            raise DifferenceError("wrong result", f"{label}, {wrong}{words}")
    return {}


def judge_bits(case):
    """For a case in which the compiler has no liberty to take."""
    refuse_bare_maths(case)
    wanted = by_python(case)
    return demand_bits(case, runs(case), wanted)


def other_spelling(case):
    return case.but(body=respelt(case.body, case.seed), dynamic=not case.dynamic)


def judge_spellings(case):
    other = other_spelling(case)
    try:
        _, wanted = next(runs(case))
    except DifferenceError as failure:  # There is no second opinion on whether the first spelling should fault.
        raise (UnfitError("faults") if failure.args[0] == "false fault" else failure) from None
    words = f", from this spelling with dynamic={other.dynamic}:\n{other.source()}"
    try:
        return demand_bits(case, runs(other), wanted, words=words)
    except DifferenceError as failure:
        if failure.args[0] == "false fault":
            by_python(other)  # It is unfit if it faults there too, as when a load has left an empty loop.
        raise


def judge_half_sum(case):
    """The same loops in float64 give the exact sum. Compiled code and `.interpret` must round just that."""
    inputs = [dataclasses.replace(item, dtype="float64") for item in case.inputs]
    wide = case.but(body=re.sub(r"\bb?float16\b", "float64", case.body), inputs=inputs)
    with np.errstate(over="ignore"):
        wanted = [each.astype(case.inputs[0].dtype) for each in by_python(wide)]
    results = [*runs(case), ("Interpreted", run_once(case, lambda arguments: kernel_of(case).interpret(*arguments)))]
    return demand_bits(case, results, wanted, zeros_keep_sign=False)


def judge_closeness(case):
    """Where the loops give a finite number, a rewrite must give one close to it."""
    wanted = by_python(case)
    for label, got in list(runs(case)):
        forgiven = []
        for mine, right in zip(got, wanted, strict=True):
            limits = ml_dtypes.finfo(right.dtype)
            with np.errstate(all="ignore"):
                is_close = np.isclose(mine, right, rtol=MOST_ERROR * limits.eps, atol=limits.tiny / limits.eps)
            forgiven.append(np.where(is_close | ~np.isfinite(right), right, mine))
        demand_bits(case, [(label, forgiven)], wanted, zeros_keep_sign=False)
    return {}
