#!/usr/bin/env python3
"""Random functions on whole arrays, against CPython and NumPy running the same text.

They are full of overlapping slices, aliased views, swapped, rebound and growing buffers, sizes of 1, gathers, masks and
early exits. A statement is kept if NumPy can run it, and all values are small whole numbers, so results must be equal.

arrays.py 0 1000         a range of seeds
arrays.py 0 200 --gpu    on the simulator, if there is no GPU
"""

import argparse
import ast
import collections
import dataclasses
import functools
import multiprocessing
import random
import re

import hybrid
import numpy as np
import on_gpu as device
from hybrid._rooms import finds_room

# Vectors are V, matrices M, scalars S, small integers I and conditions C. `{V=}` is a view that can be stored to.
NAMES = {"V": "abuv", "M": "mpq"}
FORMS = {
    "V=": [
        *["{V.}"] * 4,
        *["{V.}[::-1]", "{V.}[1:]", "{V.}[:-1]", "{V.}[::2]", "{V.}[{I}:]", "{V.}[:{I}]", "{V.}[-2::-1]"],
        *["{V.}[::{I} + 1]", "{V.}[{I}::-1]", "{V.}[1:-1]", "np.flip({V=})"],
        *["{M=}[0]", "{M=}[:, -1]", "{M=}[{I}]", "{M=}[..., {I}]", "{M.}.reshape(-1)", "{M.}.ravel()[1:]"],
    ],
    "M=": [
        *["{M.}"] * 4,
        *["{M.}.T", "{M.}[::-1]", "{M.}[1:]", "{M.}[:-1]", "{M.}[:, 1:]", "{M.}[:, :-1]", "{M.}[:{I}, ::-1]"],
        *["{V=}[:, None]", "{V=}[None]", "{V.}.reshape(2, -1)", "{V.}.reshape(-1, 2).T", "{M.}.reshape(-1, 2)"],
    ],
    "V": [
        *["{V=}"] * 8,
        *["{V}.copy()", "(({V} + {V}) % 19)", "(({V} + {V=}) % 13)", "({V} - {S})", "({V} * one % 11)", "abs(-{V})"],
        *["np.where({V} > {V}, {V}, {S})", "np.maximum({V}, {V})", "np.clip({V}, 2, 9)", "(np.cumsum({V}) % 23)"],
        *["{V}[at]", "{V}[at[:{I}]]", "{M}[at, at]", "({M} @ {V} % 17)", "({V} @ {M} % 17)", "np.roll({V}, {I})"],
        *["({M}.sum(0) % 29)", "{M}.max(axis=1)", "{M}.flatten()", "{M}.argmin(0).astype(a.dtype)", "np.diff({V})"],
        *["np.concatenate(({V}, {V}))[:9]", "np.concatenate(({V}, one))", "np.zeros_like({V})", "changed({V=})"],
        *["np.full({I} + 1, {S}, a.dtype)", "np.array([{S}, {S}, 1, 2], a.dtype)", "({V} if {C} else {V})"],
        *["({V=}, {V=})[{I} % 2]", "larger({V}, {V})"],
    ],
    "M": [
        *["{M=}"] * 6,
        *["{M}.copy()", "(({M} + {M}) % 19)", "(({M} - {V}) % 13)", "(np.outer({V}, {V}) % 7)", "({M} @ {M} % 17)"],
        *["({M}.sum(1, keepdims=True) % 29)", "{M}.min(axis=(0, 1), keepdims=True)", "np.triu({M})", "{M}[at]"],
        *["np.vstack(({M}, {V}))", "np.hstack(({M}, {M}))[:, :7]", "np.where({M} > 4, {M}, {V})", "{M}[:, at]"],
        *["({M} if {C} else {M})", "(np.cumsum({M}, 0) % 23)", "np.zeros(({I} + 1, n), a.dtype)"],
    ],
    "S": ["s", "s", "3", "{V}[0]", "{V}[-1]", "{M}[0, {I}]", "({V}.sum() % 11)", "({V} @ {V} % 7)", "{M}.max()"],
    "I": ["1", "2", "i", "i", "(n - 2)", "(int({S}) % 3)", "({V}.argmax() % 3)", "(len({V}) // 2)"],
    "C": ["{S} % 2", "{S} > {S}", "i % 2", "n > 4", "len({V}) > 3", "({V} > 9).any()"],
}
STATEMENTS = [
    *["{V.} = {V}", "{V.} = {V=}", "{M.} = {M}"] * 3,
    *["{V.}, {V.} = {V.}, {V.}", "{M.}, {M.} = {M.}, {M.}", "{V.}, {V.}, {V.} = {V}, {V.}, {V.}"] * 2,
    *["{V=}[:] = {V}", "{V=}[:] += {V}", "{V.} -= {V}", "{M=}[:] = {M}", "{M.} += {M}", "{M=}[...] = {V}"] * 2,
    *["{V=}[{I}] = {S}", "{M=}[{I}, 0] += {S}", "{V.}[0], {V.}[1] = {V}[1], {S}", "{M.}[0], {M.}[1] = {V}, {V}"],
    *["{V=}[{V} % 2 == 0] = {S}", "{M=}[{M} > 6] -= 3", "{V=}[at] = {V}", "{V=}[at] += {S}", "{M=}[at] = {V}"],
    *["np.add({V}, {V}, out={V=})", "np.minimum({M}, {V}, out={M=})", "{V=}.fill({S})", "np.add.at({V=}, at, 1)"],
    *["s = {S} + one[0]", "s = ({S} + s) % 9", "pair = {V}, {M}", "{V.}, {M.} = pair", "{V.} = {V.} = {V}"],
    *["w = {V}", "w = {V.} if {C} else {V.}", "at[at] = at[::-1]"],
    *["u = (u + {V}) % 19", "v = (v * 3 + {S}) % 17", "p = (p + {M}) % 13", "u, v = v, u", "v[1:] = u[:-1]"] * 2,
]
HELPERS = """
def changed(x):
    x[0] += 1
    return x

def larger(x, y):
    for k in range(min(len(x), len(y))):
        if x[k] > y[k]:
            return x
    return y + 1

"""
START = ["n, s, i = len(a), a[0], 0", "u, v, p, q = a + b, b * 2, m * 2, m", "pair = a, m"]
END = "return u * 1, v * 1, p * 1, q * 1, a * 1, m * 1, s"
# NumPy's answer depends on a layout that the compiler does not follow.
FAIR_REFUSALS = re.compile("may or may not have copied|may not be evenly spaced")


@dataclasses.dataclass(frozen=True)
class Program:
    seed: int
    lines: tuple[str, ...] = ()

    @property
    def text(self):
        return HELPERS + "def f(a, b, m, one, at):\n" + "".join(f"    {line}\n" for line in (*START, *self.lines, END))

    def arguments(self, dtype=None):
        draw = np.random.default_rng(self.seed)
        n, dtype = draw.choice([4, 4, 5, 6]), dtype or ("int64", "float64", "float32")[self.seed % 3]
        shapes = [n, n, (n, n), 1]
        return [*(draw.integers(0, 12, shape).astype(dtype) for shape in shapes), draw.integers(0, 3, n)]


def call(name, argument):
    return ast.Call(ast.Name(name, ast.Load()), [argument], [])


class WithoutQuirks(ast.NodeTransformer):
    """NumPy's assignment misses some overlaps, as of vectors with different steps; and an empty mask fits anything."""

    def visit_Assign(self, node):
        if isinstance(node.targets[0], ast.Subscript):
            node.value = call("copy", node.value)
        return self.generic_visit(node)

    def visit_Subscript(self, node):
        if isinstance(node.slice, ast.Compare):
            node.slice = call("unless_empty", node.slice)
        return self.generic_visit(node)


def unless_empty(mask):
    if not mask.size:
        raise IndexError
    return mask


def run_in_python(program, dtype=None):
    names, arguments = {"np": np, "copy": np.copy, "unless_empty": unless_empty}, program.arguments(dtype)
    exec(compile(ast.fix_missing_locations(WithoutQuirks().visit(ast.parse(program.text))), "", "exec"), names)
    return [*names["f"](*arguments), *arguments]


def is_sound(program):
    """NumPy can run it, and no value is rounded."""
    try:
        pairs = zip(run_in_python(program), run_in_python(program, "int64"), strict=True)
        return all(np.array_equal(x, y) and 0 < np.size(x) < 200 and np.abs(x).max() < 1000 for x, y in pairs)
    except (ValueError, IndexError, SyntaxError, NameError):
        return False


class Writer(random.Random):
    def fill(self, form, depth=0):
        def part(match):
            kind = match[1]
            if kind[-1] == ".":
                return self.choice(NAMES[kind[0]])
            return self.fill(self.choice(FORMS[kind][: 4 if depth > 1 else None]), depth + 1)

        return re.sub(r"\{(.[.=]?)\}", part, form)

    def head(self, depth):
        loops = [
            [f"for i{depth} in range(n - 2):", f"    i = i{depth}"],
            [f"for _ in range({self.fill('{I}')} + 1):"],
            [f"turn{depth} = 0", f"while turn{depth} < 3:", f"    turn{depth} += 1"],
            [f"turn{depth} = 1", f"while turn{depth} < 5:", f"    turn{depth} *= 2"],
            [f"for s in {self.fill('{V}')}[:3]:"],
        ]
        return self.choice([*loops, *[[f"if {self.fill('{C}')}:"]] * 2])

    def extend(self, program, lines):
        """With the first of a few tries that NumPy can run."""
        tries = (Program(program.seed, (*program.lines, *lines())) for _ in range(30))
        return next(filter(is_sound, tries), program)

    def block(self, program, depth, is_in_loop):
        def indented(lines):
            return ["    " * depth + line for line in lines]

        for _ in range(self.randint(2, 4)):
            kind = self.random()
            if depth < 2 and kind < 0.5 / (1 + 2 * depth):
                longer = self.extend(program, lambda: indented([*self.head(depth), "    pass"]))
                is_loop = (
                    not longer.lines[len(program.lines) :][:1] or "if " not in longer.lines[len(program.lines)][:7]
                )
                program = program if longer is program else self.block(longer, depth + 1, is_in_loop or is_loop)
            elif is_in_loop and kind > 0.9:
                jump = "    " + self.choice(["break", "continue"])
                program = self.extend(program, lambda jump=jump: indented([f"if {self.fill('{C}')}:", jump]))
            else:
                form = self.choice(STATEMENTS)
                program = self.extend(program, lambda form=form: indented([self.fill(form)]))
        return program


def make_program(seed):
    """`w` is read last, so it may be first assigned in a loop or a branch."""
    writer = Writer(seed)
    return writer.extend(writer.block(Program(seed), 0, False), lambda: ["a = w"])


@finds_room
def run_on_gpu(kernel, *arguments):
    """What a call does with a framework's tensors. The arguments are written only if it succeeds."""
    flat, given, _ = kernel._flatten(arguments)
    return device.gpu.run(flat, *given)


def judge(program, on_gpu=False):
    """What is wrong, or None."""
    arguments = program.arguments()
    kernel = hybrid.from_source(program.text)._with(dynamic=program.seed % 4 == 1)
    run = kernel.interpret if program.seed % 16 == 7 else kernel
    run = functools.partial(run_on_gpu, kernel) if on_gpu else run
    try:
        found = [*run(*arguments), *arguments]
    except Exception as error:
        cause = re.sub(r"'.*?'|\d+", "_", str(error).partition("error: ")[2].partition("\n")[0])
        return None if FAIR_REFUSALS.search(str(error)) else f"{type(error).__name__}: {cause or error}"
    pairs = zip(found, run_in_python(program), strict=True)
    return None if all(np.array_equal(x, y) and x.dtype == y.dtype for x, y in pairs) else "a wrong result"


def judge_apart(program, on_gpu, seconds=60):
    """In a process of its own, so that a crash or a hang fails this program alone."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(judge(program, on_gpu)))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else "a hang"
    except EOFError:
        return "a crash"
    finally:
        child.kill()
        child.join()


def shrunk(program, fault, on_gpu):
    for at in reversed(range(len(program.lines))):
        shorter = Program(program.seed, program.lines[:at] + program.lines[at + 1 :])
        if "turn" not in program.lines[at] and is_sound(shorter) and judge_apart(shorter, on_gpu) == fault:
            program = shorter
    return program


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--gpu", action="store_true")
    options = parser.parse_args()
    faults = collections.Counter()
    for seed in range(options.first, options.end):
        program = make_program(seed)
        if not (fault := judge_apart(program, options.gpu)):
            continue
        faults[fault] += 1
        is_shown = fault != "a hang" and faults[fault] <= 3
        lines = shrunk(program, fault, options.gpu).lines if is_shown else ()
        print("\n    ".join([f"seed {seed}: {fault}", *lines]), flush=True)
    print(f"{options.end - options.first} programs, {faults.total()} failed")
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(main())
