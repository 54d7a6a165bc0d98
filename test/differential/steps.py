"""Proposes random steps, from the loops' names in the order of the code. The compiler picks the legal ones."""

import ast
import functools
import itertools
import random
import re

import hybrid
import numpy as np

LENGTHS = (1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 16)
# What the capital words of a step's usage stand for. Any other is a small count.
LOOP_WORDS = ("LOOP", "OUTER", "INNER", "FAST", "WIDE", "STORED", "LOADED")
NUMBERS = {
    "LANES": (2, 2, 4, 4, 8, 16),
    "DEPTH": (1, 2, 2, 3),
    "AMOUNT": (-3, -1, 1, 1, 2, 5),
    "FACTOR": (-2, -1, 1, 1, 2, 3),
    "POINT": (-3, -1, -1, 0, 1, 1, 2, 5),
    "BYTES": (16, 64, 512),
    "WIDTH": (8, 16, 24, 40),
    "THREADS": (32, 64, 256),
    **dict.fromkeys(("LOAD", "TENSOR_NUMBER", "ARRAY_NUMBER"), (1, 1, 2)),
    **dict.fromkeys(("TEAMS", "MEMBERS", "STORED_SIDE", "LOADED_SIDE", "ROWS", "COLUMNS"), (2, 4, 8, 16, 32)),
}
# These part a schedule into stages, so schedules.py places them.
FRAME = ("normalise", "launches", "end")
# Any other step has the weight 1.
WEIGHTS = {"split": 3, "reorder": 4, "tile": 3, "cut": 2, "distribute": 2, "parallel": 3, "vectorize": 4, "jam": 2}


def refusal_of(text):
    try:
        hybrid.from_source("def f():\n    pass").with_schedule(text)
    except ValueError as error:
        return str(error).splitlines()[0]
    raise AssertionError(f"{text!r} parses")


@functools.cache
def usages():
    """Each step's operands, as the parser tells them, so that a new step is tested as soon as it exists."""
    found = {}
    for name in refusal_of("?").partition("the steps are ")[2].split(", "):
        for text in (name, name + " 1" * 40):
            try:
                found[name] = re.search(r"write '\S+ ?(.*)'", refusal_of(text))[1].split()
                break
            except AssertionError:
                found[name] = ["[LOOP...]"]
    return {name: words for name, words in found.items() if name not in FRAME}


@functools.cache
def steps_after(frame, on_gpu):
    """Those that the target has, and that may follow these lines of the frame."""
    kernel = hybrid.from_source("def f(a):\n    for i in range(len(a)):\n        a[i] += 1")
    proposer, names = Proposer(random.Random(0), ""), []
    for name in usages():
        try:
            scheduled = kernel.with_schedule("\n".join([*frame, proposer.step(name, ["i"]), "unroll ?"]))
            scheduled.schedule(np.zeros(1 << 20), target="cuda" if on_gpu else "cpu")
        except ValueError as error:
            names += [name] * (not re.search("it must come|it is a step for", str(error)))
    return names


def name_of(loop):
    return f"{ast.unparse(getattr(loop.target, 'elts', [loop.target])[0])}:{loop.lineno}"


def steps_that_fit(source):
    """Those that need loops in a certain relation, which chance alone would seldom find."""
    for node in ast.walk(ast.parse(source)):
        body = node.body if isinstance(node, ast.For | ast.If | ast.FunctionDef) else []
        loops = [each for each in body if isinstance(each, ast.For)]
        for first, second in itertools.pairwise(loops):
            yield f"fuse {name_of(first)} {name_of(second)}"
        if isinstance(node, ast.For) and len(body) > 1:
            for loop in loops:
                yield f"distribute {name_of(node)} {name_of(loop)}{'+1' * (loop is body[0])}"
            if loops == body[-1:] and all(isinstance(getattr(each, "targets", [0])[0], ast.Name) for each in body[:-1]):
                yield f"sink {name_of(node)}"


class Proposer:
    def __init__(self, chooser, source):
        self.chooser, self.fitting = chooser, list(steps_that_fit(source))
        self.tensors = sorted(set(re.findall(r"\b([a-z]\d+)\[", source))) or ["none"]
        self.names_made = 0

    def new_name(self):
        self.names_made += 1
        return f"n{self.names_made}"

    def near(self, loops, at, offsets):
        """A loop's neighbours in the list are mostly the one around it and the one inside it."""
        places = [at + offset for offset in offsets if 0 <= at + offset < len(loops)]
        return loops[self.chooser.choice(places or [at])]

    def operand(self, word, loops, at, is_first):
        if word in LOOP_WORDS:
            offsets = {"OUTER": (-1, -1, -1, -2), "FAST": (0, 1), "WIDE": (0, 1)}
            return loops[at] if is_first else self.near(loops, at, offsets.get(word, (1, 1, 2, 3)))
        if word == "STATEMENT":
            return self.near(loops, at, (1, 1, 2, 3)) + self.chooser.choice(["", "", "+1", "-1"])
        if word == "TENSOR":
            return self.chooser.choice(self.tensors)
        if not word.isupper():
            return self.chooser.choice(word.split("|"))
        return str(self.chooser.choice(NUMBERS.get(word, LENGTHS)))

    def step(self, name, loops):
        at = self.chooser.randrange(len(loops))
        if name == "reorder":
            at = max(at - 1, 0)
            named = loops[at : at + self.chooser.choice([2, 2, 3, 4])]
            moved = self.chooser.sample(named, len(named))
            return " ".join([name, *(named[::-1] if moved == named else moved), *named[: len(named) < 2]])
        if name == "recompute":
            return f"recompute {loops[at]} {loops[at]}"
        if name == "chunks":
            reduction = self.near(loops, at, (0, 1, 2))
            length, layout = self.chooser.choice(LENGTHS), self.chooser.choice(["rows", "columns"])
            return f"chunks {loops[at]} {reduction} {reduction} {length} {layout}"
        words = [name]
        for position, text in enumerate(usages()[name]):
            word = text.strip("[].")
            if text[0] == "[" and self.chooser.random() < 0.4:
                break
            for _ in range(self.chooser.choice([1, 2, 2, 3]) if "..." in text and word != "STATEMENT" else 1):
                is_name = word in ("FIRST", "SECOND") or (name == "split" and position > 1)
                words.append(self.new_name() if is_name else self.operand(word, loops, at, position == 0))
        return " ".join(words)

    def move(self, loops, names):
        """One of the steps with these names, or a few that belong together."""
        if "fuse" in names and self.fitting and self.chooser.random() < 0.25:
            step = self.fitting.pop(self.chooser.randrange(len(self.fitting)))
            if step.startswith("fuse") and self.chooser.random() < 0.4:
                return [f"shift {step.split()[2]} {self.chooser.choice(NUMBERS['AMOUNT'])}", step]
            return [step]
        if "skew" in names and len(loops) > 1 and self.chooser.random() < 0.15:
            at = self.chooser.randrange(len(loops) - 1)
            outer, inner = loops[at : at + 2]
            mark = self.chooser.choice([f"parallel {outer}", f"vectorize {outer} 4", f"tile {inner} 2 3"])
            return [f"skew {inner} {outer} {self.chooser.choice([1, 1, 2, -1])}", f"reorder {inner} {outer}", mark]
        return [self.step(self.chooser.choices(names, [WEIGHTS.get(name, 1) for name in names])[0], loops)]

    def renumbered(self, line):
        """The line with one of its numbers changed, if it has any."""
        words = line.split()
        if places := [at for at, word in enumerate(words) if word.isdigit()]:
            at = self.chooser.choice(places)
            number = int(words[at])
            words[at] = str(self.chooser.choice([number * 2, number // 2, number // 2, number + 1, 1, 2, 3, 4]) or 1)
        return " ".join(words)
