"""Gives the kernels of a case their random schedules. Whatever the compiler accepts must give the right answer.

A schedule is made when its kernel is first called, so that a case which is set aside costs nothing here.
"""

import collections
import difflib
import random
import re
import traceback

import on_gpu
from case import DifferenceError
from steps import FRAME, Proposer, steps_after

PROBE = "unroll ?"  # Its refusal lists the loops, and ends the compilation.
MOST_DROPPED = 4


class Compiler:
    """Asks about one kernel with one set of arguments."""

    def __init__(self, kernel, arguments, architecture, announce):
        self.kernel, self.announce = kernel, announce
        self.arguments = on_gpu.uploaded(arguments, architecture) if architecture else arguments

    def refusal(self, lines):
        """The position of the first line that is refused, and the reason. None if there is none."""
        self.announce([line for line in lines if line != PROBE])
        try:
            self.kernel.with_schedule("\n".join(lines)).schedule(*self.arguments)
        except ValueError as error:
            if found := re.search(r":(\d+):\d+: error: cannot apply '.*?': (.*)", str(error)):
                return int(found[1]) - 1, found[2]
            raise
        return None

    def probe(self, lines):
        """The loops after these lines, or else None and why they are refused."""
        at, reason = self.refusal([*lines, PROBE]) or (len(lines), "")
        loops = [name for name in reason.partition("the loops are ")[2].split(", ") if name not in ("", "...")]
        return (loops, None) if at == len(lines) else (None, reason)

    def printed(self):
        self.announce([])
        return self.kernel.schedule(*self.arguments).splitlines()[1:]

    def check_replay(self, kernel):
        text = kernel.schedule(*self.arguments)
        first, again = (each.ir(*self.arguments, stage="scheduled") for each in (kernel, kernel.with_schedule(text)))
        if first != again:
            lines = list(difflib.unified_diff(first.splitlines(), again.splitlines(), lineterm="", n=1))
            raise DifferenceError("replay differs", "\n".join([text, *lines[:30]]))


class Session:
    """The scheduling of one case. `report` hears of each schedule before the compiler does, in case that crashes."""

    current = None

    def __init__(self, case, report):
        self.case, self.report = case, report
        self.chooser = random.Random(f"steps {case.seed}")
        self.proposer = Proposer(self.chooser, case.source())
        self.kernels, self.texts = {}, []
        self.accepted, self.refused = collections.Counter(), collections.Counter()
        self.fault = None  # Kept here, since a judge may take an error for the kernel's own.

    def __enter__(self):
        Session.current = self
        return self

    def __exit__(self, *_):
        Session.current = None

    def announce(self, lines):
        self.texts[-1] = "\n".join(lines)
        self.report(self.texts)

    def scheduled(self, kernel, arguments):
        if kernel not in self.kernels:
            self.kernels[kernel] = kernel
            self.texts.append("")
            compiler = Compiler(kernel, arguments, self.case.gpu, self.announce)
            try:
                self.kernels[kernel] = self.schedule(compiler)
            except DifferenceError as fault:
                self.fault = fault
            except Exception as error:
                if self.compiles(compiler):
                    self.fault = DifferenceError(f"{type(error).__name__} in scheduling", traceback.format_exc(-3))
        return self.kernels[kernel]

    @staticmethod
    def compiles(compiler):
        """If it does not, the call will raise the same error, for the judge."""
        try:
            compiler.kernel.schedule(*compiler.arguments)
        except Exception:
            return False
        return True

    def schedule(self, compiler):
        if self.case.schedules is not None:
            lines = [*self.case.schedules, "", ""][len(self.texts) - 1].splitlines()
            lines = self.legal_part(compiler, lines, len(lines))
        elif self.case.scheduling == "random":
            lines = self.random_steps(compiler)
        else:
            lines = self.edited_plan(compiler) if self.case.scheduling == "edited" else []
        self.announce(lines)
        self.accepted.update(line.split()[0] for line in lines)
        kernel = compiler.kernel.with_schedule("\n".join(lines)) if lines else compiler.kernel
        if self.case.replays:
            compiler.check_replay(kernel)
        return kernel

    def legal_part(self, compiler, lines, most_dropped):
        """Without the lines that are refused. After so many of those, it ends at the next."""
        while lines and (refusal := compiler.refusal(lines)):
            at = refusal[0]
            self.refused[lines[at].split()[0]] += 1
            most_dropped -= 1
            lines = lines[:at] + lines[at + 1 :] * (most_dropped >= 0)
        return lines

    def add_moves(self, compiler, lines, count):
        """A refusal may say which step would mend it, and that is then tried."""
        loops = count and compiler.probe(lines)[0]
        names = loops and steps_after(tuple(line for line in lines if line in FRAME), bool(self.case.gpu))
        while names and loops and count > 0:
            count -= 0.4
            for step in self.proposer.move(loops, names):
                added = [step]
                after, reason = compiler.probe(lines + added)
                self.refused[step.split()[0]] += after is None
                if after is None and (advice := re.search(r"try '(.*)' first", reason)):
                    added.insert(0, advice[1])
                    after, _ = compiler.probe(lines + added)
                if after is None:
                    break
                lines, loops, count = lines + added, after, count - 0.6
        return lines

    def random_steps(self, compiler):
        early, late = self.chooser.choice([(1, 0), (2, 0), (4, 0), (6, 0), (2, 2), (0, 1), (0, 2), (0, 4)])
        lines = self.add_moves(compiler, [], early)
        if late:
            lines = self.add_moves(compiler, [*lines, "normalise"], late)
        if self.case.gpu and self.chooser.random() < 0.4:
            lines = self.add_moves(compiler, [*lines, *["normalise"] * (not late), "launches"], 3)
        return lines + ["end"] * (self.chooser.random() < 0.3)

    def edited_plan(self, compiler):
        lines = compiler.printed()
        for _ in range(self.chooser.choice([1, 1, 2, 3])):
            numbered = [at for at, line in enumerate(lines) if re.search(r" \d+\b", line)]
            edit = self.chooser.choice(["renumber", "renumber", "drop", "drop", "add"])
            at = self.chooser.choice(numbered if edit == "renumber" and numbered else range(1, len(lines)) or [0])
            head, tail = lines[:at], lines[at + 1 :] * (self.chooser.random() < 0.6)
            if edit == "add":
                lines = self.add_moves(compiler, head, 1) + lines[at:]
            else:
                lines = head + [self.proposer.renumbered(line) for line in lines[at : at + 1] * (edit != "drop")] + tail
        return self.legal_part(compiler, lines, MOST_DROPPED)


def scheduled(kernel, arguments):
    return Session.current.scheduled(kernel, arguments) if Session.current else kernel
