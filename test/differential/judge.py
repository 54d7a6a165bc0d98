"""Compares compiled code with the interpreter on one case. The other judges share its ways to run a kernel."""

import math
import re
import sys

import hybrid
import numpy as np
import on_gpu
from case import DifferenceError, UnfitError
from hybrid._interpreter import interpret
from hybrid._interpreter.values import FLOATS, HALVES, convert, unify
from schedules import scheduled

THREAD_COUNTS = (1, 2, 7)
FAULTS = (IndexError, ZeroDivisionError, AssertionError)
# Far enough below 2^24 that a sum of sixteenths stays exact in float32 whatever its order.
LARGEST, STEPS_IN_ONE = 2.0**16, 16
MOST_OPERATIONS, MOST_OPERATIONS_IF_LARGE = 400_000, 10_000_000


class Watch:
    """Instruments the interpreter: refuses inexact arithmetic, and notes each fault and carries on."""

    def __init__(self, case, stand_in=0):
        self.case = case
        self.stand_in = stand_in  # The value of whatever faults.
        self.faults = set()  # Of a class's name and a line.
        self.must_raise = False
        self.zeros_keep_sign = not re.search(r"\b(min|max)\(", case.body)
        self.operations_left = MOST_OPERATIONS_IF_LARGE if case.is_large else MOST_OPERATIONS

    def __call__(self, table):
        exact = {"Add": float.__add__, "Sub": float.__sub__, "Mult": float.__mul__}
        table.update({name: self.exactly(table[name], native) for name, native in exact.items()})
        for name in ("load", "store", "FloorDiv", "Mod", "fail"):
            table[name] = self.tolerant(name, table[name])

    def exactly(self, operation, native):
        def apply(left, right):
            result = operation(left, right)
            kind = type(result)
            if kind is int:
                return result
            self.operations_left -= 1
            if self.operations_left < 0:
                raise UnfitError("long")
            if kind in FLOATS:
                self.check_exact(native, left, right, result)
            return result

        return apply

    def check_exact(self, native, left, right, result):
        self.zeros_keep_sign = False
        kind = type(result)
        left, right = float(left), float(right)
        exact = native(left, right)
        if not (-LARGEST <= exact <= LARGEST) and math.isfinite(left) and math.isfinite(right):
            raise UnfitError("inexact")
        if not (left.is_integer() and right.is_integer()) and any(
            x * STEPS_IN_ONE % 1 > 0 for x in (left, right, exact)
        ):
            raise UnfitError("inexact")
        if kind in HALVES and not self.case.rounds_halves and math.isfinite(exact) and float(kind(exact)) != exact:
            raise UnfitError("inexact")

    def tolerant(self, name, operation):
        def apply(*arguments):
            try:
                return operation(*arguments)
            except FAULTS as fault:
                self.faults.add((type(fault).__name__, sys._getframe(1).f_lineno))
                return self.carry_on(name, *arguments)

        return apply

    def carry_on(self, name, first=None, second=None, *_):
        if name in ("FloorDiv", "Mod"):
            return convert(self.stand_in, type(unify(first, second)[0]))
        if name == "fail":
            self.must_raise = True
        elif name == "store":  # One to a temporary may be dead.
            line = self.case.source().splitlines()[sys._getframe(2).f_lineno - 1]
            self.must_raise |= bool(re.match(r"\s*[ay]\d+\[[^=]*\] \S*= ", line))
        elif (len(second) if isinstance(second, tuple) else 1) == first.ndim:
            return first.dtype.type(self.stand_in)
        else:
            raise UnfitError("a view faults")
        return None


def run_once(case, call):
    """Every tensor that a caller can see afterwards."""
    arguments, buffers = case.arguments()
    return [*(call(arguments) or ()), *buffers]


def thread_counts(case):
    return (1,) if case.gpu else THREAD_COUNTS


def kernel_of(case):
    switches = {name: getattr(case, name) for name in ("machine", "dynamic", "cpu") if getattr(case, name)}
    return hybrid.from_source(case.source(), compile_attrs={"math": case.math})._with(**switches)


def call(case, kernel, arguments, threads):
    kernel = scheduled(kernel, arguments)
    if case.gpu:
        return on_gpu.run(kernel, arguments, case.gpu)
    kernel._threads = threads
    return kernel(*arguments)


def run_compiled(case, kernel, threads):
    return run_once(case, lambda arguments: call(case, kernel, arguments, threads))


def difference(case, got, wanted, zeros_keep_sign):
    names = re.findall(r"^(\w+) = output_tensor", case.body, re.MULTILINE) + [item.name for item in case.used_inputs()]
    for name, mine, right in zip(names, got, wanted, strict=True):
        if (mine.dtype, mine.shape) != (right.dtype, right.shape):
            return f"{name} is {mine.dtype}{list(mine.shape)}, not {right.dtype}{list(right.shape)}"
        if mine.tobytes() == right.tobytes():
            continue
        if mine.dtype.kind == "b":
            mine, right = mine.view(np.uint8), right.view(np.uint8)
        wrong = (mine != right) & ~((mine != mine) & (right != right))
        if zeros_keep_sign and "float" in mine.dtype.name:
            wrong |= (right == 0) & (np.signbit(mine) != np.signbit(right))
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            return f"{name}{list(at)} is {mine[at]}, not {right[at]} ({wrong.sum()} of {wrong.size} differ)"
    return None


def check_error(error, watch):
    kind = type(error).__name__
    line = re.search(r":(\d+):\d+:", str(error))
    if watch.case.mutated and "before it is assigned in this iteration" in str(error):
        raise UnfitError("refused")  # Python would read what an earlier iteration left.
    if not isinstance(error, FAULTS):
        raise DifferenceError(f"{kind} in the compiler", str(error))
    if not watch.faults:
        raise DifferenceError("false fault", f"{kind}: {error}")
    if (kind, line and int(line[1])) not in watch.faults:
        raise DifferenceError("wrong fault", f"{kind}: {error}\nThe faults and their lines: {sorted(watch.faults)}")


def compare(case, kernel, watch, wanted):
    """A fault may be dropped only if its value is unused, that is, if no other value would change the result."""
    kept = []  # Were they freed, a later output might get their memory, with the right values already in it.
    for threads in thread_counts(case):
        try:
            got = run_compiled(case, kernel, threads)
        except Exception as error:
            check_error(error, watch)
            continue
        kept.append(got)
        wrong = difference(case, got, wanted, watch.zeros_keep_sign)
        if watch.faults:
            other = run_once(case, lambda arguments: interpret(kernel, arguments, {}, Watch(case, 5)))
            if wrong or watch.must_raise or difference(case, got, other, False):
                raise DifferenceError("missed fault", f"The faults and their lines: {sorted(watch.faults)}")
        elif wrong:
            raise DifferenceError("wrong result", f"With {threads} thread(s), {wrong}")


def agrees_with_serial_loops(case, kernel):
    """A quick first opinion on a large case: the same kernel with every loop kept in order."""
    serial = hybrid.from_source(re.sub(r"\b(range|parallel|vectorize|reduce)\(", "serial(", case.source()))
    try:
        wanted = run_once(case, lambda arguments: serial(*arguments))
    except (ValueError, TypeError, *FAULTS):
        raise UnfitError("refused or faults") from None
    try:
        runs = [run_compiled(case, kernel, threads) for threads in thread_counts(case)]
    except Exception:
        return False
    return not any(difference(case, got, wanted, zeros_keep_sign=False) for got in runs)


def judge_with_interpreter(case, kernel, may_fault):
    watch = Watch(case)
    try:
        wanted = run_once(case, lambda arguments: interpret(kernel, arguments, {}, watch))
    except UnfitError as reason:
        if case.is_large and str(reason) == "long" and not case.rounds_halves:
            raise DifferenceError(
                "wrong result", "It differs from serial loops, and is too long to interpret"
            ) from None
        raise
    except (ValueError, TypeError, *FAULTS) as error:
        if case.mutated or 0 in case.sizes.values() or "negative" in str(error):
            raise UnfitError("refused") from None
        raise DifferenceError("refused", str(error)) from None
    if watch.faults and not may_fault:
        raise UnfitError("faults")
    compare(case, kernel, watch, wanted)
    return {"faults": bool(watch.faults)}


def refuse_bare_maths(case):
    """Only rounding hides a maths function's error, and shrinking may have removed it."""
    if re.search(r"(?<!round\()\b(exp|sin|tanh)\(", case.body):
        raise UnfitError("inexact")


def judge(case, may_fault):
    refuse_bare_maths(case)
    kernel = kernel_of(case)
    if case.is_large and agrees_with_serial_loops(case, kernel):
        return {}
    return judge_with_interpreter(case, kernel, may_fault)
