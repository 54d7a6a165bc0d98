"""One random test: a kernel's text, its sizes, how its inputs are made, and the compiler's switches."""

import ctypes
import dataclasses
import json
import mmap
import re
import textwrap
import zlib

import ml_dtypes
import numpy as np
from values import REAL_VALUES

HELPERS = {
    "clamp": "def clamp(x, low, high):\n    if x < low:\n        return low\n    return high if x > high else x\n",
    "wound": (
        "def wound(x, step):\n    for _ in range(4):\n        if x <= step:\n            return x\n"
        "        x = x - step\n    return step\n"
    ),
    "ordered": "def ordered(x, y):\n    if y < x:\n        return y, x\n    return x, y\n",
}
LAYOUTS = ("permuted", "strided", "reversed", "sliced", "broadcast", "unaligned")


class UnfitError(Exception):
    """The case cannot be judged: the language lets its result vary, or it runs too long."""


class DifferenceError(Exception):
    """Its arguments are the kind of failure and the details."""


@dataclasses.dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: list  # Of formulas in the case's sizes.
    values: str  # See make_values.
    layout: str = "plain"
    twin: str | None = None  # The input whose values it has, if their shapes are the same.


@dataclasses.dataclass(frozen=True)
class Case:
    seed: int
    family: str
    body: str
    sizes: dict
    spellings: dict  # How the kernel learns each size: "literal", "parameter" or "shape".
    inputs: list
    machine: str | None = None  # See machines.py.
    scheduling: str = "planned"  # Or "random" or "edited"; see schedules.py.
    schedules: list | None = None  # Once they are made: the text for each kernel that the judge calls.
    replays: bool = False  # The printed schedule must give the same code again.
    dynamic: bool = False
    cpu: str | None = None
    gpu: str | None = None  # An architecture, whose code then runs on test/simulator unless there is a GPU.
    rounds_halves: bool = False  # Half-precision sums are inexact on purpose, in loops where the rule leaves no choice.
    is_large: bool = False  # Reaches the real tiles and thresholds, and is slow to interpret.
    mutated: bool = False  # So the checker may rightly refuse it.
    kind: str = "whole"  # See kinds.py.
    math: str = "default"

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def to_json(self):
        return json.dumps(dataclasses.asdict(self))

    @staticmethod
    def from_json(text):
        fields = json.loads(text)
        return Case(**{**fields, "inputs": [Input(**item) for item in fields["inputs"]]})

    def mentions(self, name):
        return re.search(rf"\b{name}\b", self.body) is not None

    def used_inputs(self):
        return [item for item in self.inputs if self.mentions(item.name)]

    def size_definitions(self):
        """For each size in use, the expression that gives it, or None if it is a parameter."""
        axes = {
            formula: f"{item.name}.shape[{axis}]"
            for item in self.used_inputs()
            for axis, formula in enumerate(item.shape)
        }
        return {
            name: {"literal": str(size), "shape": axes.get(name), "parameter": None}[self.spellings[name]]
            for name, size in self.sizes.items()
            if self.mentions(name)
        }

    def source(self):
        definitions = self.size_definitions()
        parameters = [item.name for item in self.used_inputs()] + [n for n, text in definitions.items() if not text]
        outputs = re.findall(r"^(\w+) = output_tensor", self.body, re.MULTILINE)
        lines = [f"{name} = {text}" for name, text in definitions.items() if text]
        end = f"return ({', '.join(outputs)},)" if outputs else "return"
        lines += [re.sub(r"\breturn$", end, self.body, flags=re.MULTILINE), *([end] if outputs else [])]
        helpers = "".join(text + "\n" for name, text in HELPERS.items() if self.mentions(name))
        return f"{helpers}def sample({', '.join(parameters)}):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"

    def evaluate(self, formula):
        return max(eval(formula, {}, self.sizes), 0)

    def arguments(self):
        """Fresh arguments, and for each tensor the whole buffer that it is a view of."""
        pairs = []
        for item in self.used_inputs():
            random = np.random.default_rng([self.seed, zlib.crc32((item.twin or item.name).encode())])
            shape = [self.evaluate(formula) for formula in item.shape]
            pairs.append(lay_out(make_values(self, item, shape, random), item.layout, random))
        numbers = [self.sizes[name] for name, text in self.size_definitions().items() if not text]
        return [view for view, _ in pairs] + numbers, [buffer for _, buffer in pairs]

    def describe(self):
        lines = [self.source().rstrip()]
        arguments = self.arguments()[0]
        names = re.search(r"def sample\((.*)\)", lines[0])[1].split(", ")
        for name, value in zip(names, arguments, strict=False):
            if isinstance(value, np.ndarray):
                steps = "" if value.flags.c_contiguous else f" strides {[s // value.itemsize for s in value.strides]}"
                data = f" = {value.tolist()}" if value.size <= 40 else ""
                value = f"{value.dtype}{list(value.shape)}{steps}{'' if value.flags.aligned else ' unaligned'}{data}"
            lines.append(f"# {name}: {value}")
        lines += [f"# schedule: {'; '.join(text.splitlines())}" for text in self.schedules or () if text]
        switches = (f"{name}={getattr(self, name)}" for name in ("math", "machine", "dynamic", "cpu", "gpu"))
        return "\n".join([*lines, f"# {' '.join(switches)}"])


def make_values(case, item, shape, random):
    """All but the real kinds are small whole numbers, whose sums are exact in any order."""
    kind, _, limit = item.values.partition(":")
    dtype = np.dtype(item.dtype)
    is_float = "float" in item.dtype
    if kind in REAL_VALUES:
        values = REAL_VALUES[kind](shape, ml_dtypes.finfo(dtype), random, *map(int, limit))
        with np.errstate(over="ignore"):
            return np.asarray(values).astype(dtype)
    if kind in ("below", "ascending"):
        top = min(max(case.evaluate(limit), 1), np.iinfo(dtype).max)
        values = random.integers(0, top, shape)
        return (np.sort(values, axis=None).reshape(shape) if kind == "ascending" else values).astype(dtype)
    if item.dtype == "bool":
        return random.random(shape) < 0.5
    if kind == "any" and not is_float:
        limits = np.iinfo(dtype)
        edges = random.choice(np.array([limits.min, limits.max, 1, 7, limits.bits], dtype), shape)
        return np.where(random.random(shape) < 0.3, edges, random.integers(limits.min, limits.max, shape, dtype))
    if kind == "signs":
        values = random.choice([1, -1, 2], shape, p=[0.55, 0.43, 0.02])
    elif kind == "sparse":
        values = random.choice([0, 1, -1], shape, p=[0.7, 0.15, 0.15])
    elif kind == "positive":
        values = random.integers(1, 8, shape)
    else:
        reach = 3 if kind == "small" else 40
        values = random.integers(-reach, reach + 1, shape)
    if kind in ("special", "any") and is_float:
        odd = [np.nan, np.inf, -np.inf, -0.0] + ([0.5, -1.5, 2.5, 3e4] if kind == "any" else [])
        odd = random.choice(odd, 4 if kind == "any" else random.integers(1, 3))
        values = np.where(random.random(shape) < random.choice([0.02, 0.1, 0.9]), random.choice(odd, shape), values)
    return np.asarray(abs(values) if dtype.kind == "u" else values).astype(dtype)


def fenced_bytes(count, at_end):
    """Memory that begins or ends at an unreadable page, so that a stray access crashes."""
    page = mmap.PAGESIZE
    room = -(-count // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for fence in (0, page + room):
        if LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + fence), ctypes.c_size_t(page), 0):
            raise OSError("mprotect failed")
    start = page + (room - count if at_end else 0)
    return memory[start : start + count]


def lay_out(values, layout, random):
    rank = values.ndim
    if layout == "broadcast" and values.size and rank:
        view, buffer = lay_out(values.take([0], random.integers(rank)), "plain", random)
        return np.broadcast_to(view, values.shape), buffer
    order = random.permutation(rank) if layout in ("permuted", "sliced") else np.arange(rank)
    steps = {"strided": [1, 2, 3], "reversed": [-1, -1, 1, -2]}.get(layout, [1])
    steps = [int(random.choice(steps)) for _ in order]
    margins = [int(random.integers(3)) if layout == "sliced" else 0 for _ in order]
    sizes = [values.shape[axis] * abs(step) + margin for axis, step, margin in zip(order, steps, margins, strict=True)]
    shift = int(layout == "unaligned")
    memory = fenced_bytes(int(np.prod(sizes)) * values.itemsize + shift, random.random() < 0.75 and not shift)
    buffer = memory[shift:].view(values.dtype).reshape(sizes)
    buffer[...] = 101
    view = buffer[(*(slice(margin, None) for margin in margins), ...)]
    view = view[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view, buffer


LIBC = ctypes.CDLL(None)
