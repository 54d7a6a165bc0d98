"""A kernel under construction, and the random pieces that every family shares."""

import contextlib
import dataclasses
import math

from case import LAYOUTS, Input

DTYPE_WEIGHTS = {
    "float32": 46, "float64": 12, "float16": 5, "bfloat16": 4, "int32": 11, "int64": 6,
    "int8": 3, "int16": 3, "uint8": 3, "uint16": 2, "uint32": 3, "uint64": 2,
}  # fmt: skip
HALVES = ("float16", "bfloat16")
# Around the widths of vectors and tiles.
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 19, 23, 24, 25, 31, 32, 33, 40, 47, 48, 49, 63, 64, 65, 96,
         100, 127, 128, 129, 255, 256, 257, 300, 385, 513, 700, 1025, 2048, 4099, 20011, 70001, 300007)  # fmt: skip
LOOP_WEIGHTS = {"range": 80, "parallel": 6, "vectorize": 5, "reduce": 4, "serial": 5}


def is_float(dtype):
    return "float" in dtype


def plus(text, offset):
    return text if offset == 0 else f"{text} {'+' if offset > 0 else '-'} {abs(offset)}"


@dataclasses.dataclass
class Tensor:
    name: str
    dtype: str
    shape: list  # In the order of `at`'s arguments.
    order: list  # Which of those each axis in the source is.
    is_written: bool

    def at(self, *index):
        return f"{self.name}[{', '.join(str(index[axis]) for axis in self.order) or '()'}]"


class Sketch:
    def __init__(self, random, is_large):
        self.random = random
        self.dtype = self.any_dtype()
        self.budget = random.choice([300, 1500, 3000, 3000, 6000, 6000, 6000, 25000])  # Iterations of the main nest.
        if is_large:
            self.budget = random.choice([100_000, 400_000, 1_500_000, 4_000_000])
        self.sizes, self.inputs, self.tensors = {}, [], []
        self.declarations, self.lines, self.depth = [], [], 0
        self.names = 0
        self.rounds_halves = False
        self.has_odd_layouts = self.chance(0.3)
        self.has_hints = self.chance(0.5)
        self.share_permuted = 0.4
        self.is_square = self.chance(0.25)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def any_dtype(self):
        return self.weighted(DTYPE_WEIGHTS)

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def choose_sizes(self, names, cost=1, squared=""):
        """Sizes whose product, times `cost`, fits the budget. Those in `squared` count twice."""
        factors = [*names, *squared]
        room = max(self.budget / cost, 1)
        side = room ** (1 / max(len(factors), 1))
        for name in self.shuffled(names):
            share = room ** (1 / len(factors))
            most = side if self.is_square else min(share * self.pick(2, 3, 3, 10), room ** (1 / factors.count(name)))
            options = [size for size in SIZES if size <= max(most, 2)]
            size = self.random.choice(options if self.chance(0.2) else options[len(options) // 2 :])
            self.sizes[name] = 0 if self.chance(0.004) else size
            room /= size ** factors.count(name)
            factors = [other for other in factors if other != name]
        if self.is_square and names:
            self.sizes.update(dict.fromkeys(names, self.sizes[names[0]]))

    def work(self, names):
        return math.prod(max(self.sizes[name], 1) for name in names)

    # Tensors

    def tensor(self, stem, shape, dtype, is_written):
        order = self.shuffled(range(len(shape))) if self.chance(self.share_permuted) else list(range(len(shape)))
        tensor = Tensor(self.fresh(stem), dtype or self.dtype, list(shape), order, is_written)
        self.tensors.append(tensor)
        return tensor, [str(shape[axis]) for axis in order]

    def input(self, shape, values="small", dtype=None, is_written=False):
        tensor, axes = self.tensor("a", shape, dtype, is_written)
        layouts = [layout for layout in LAYOUTS if not (is_written and layout == "broadcast")]
        layout = self.pick(*layouts) if self.has_odd_layouts and self.chance(0.6) else "plain"
        if values == "small" and self.chance(0.04):
            values = "special" if is_float(tensor.dtype) else "any"
        self.inputs.append(Input(tensor.name, tensor.dtype, axes, values, layout))
        return tensor

    def declare(self, function, shape, dtype, here=False):
        tensor, axes = self.tensor("y" if function == "output_tensor" else "t", shape, dtype, True)
        text = f"{tensor.name} = {function}(({''.join(axis + ', ' for axis in axes)}), {tensor.dtype})"
        (self.line if here else self.declarations.append)(text)
        return tensor

    def output(self, shape, dtype=None):
        """Mostly a new tensor, and sometimes an argument that already holds data."""
        if self.chance(0.2):
            return self.input(shape, dtype=dtype, is_written=True)
        return self.declare("output_tensor", shape, dtype)

    def temporary(self, shape, dtype=None, here=False):
        return self.declare("allocate", shape, dtype, here)

    # Statements

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    @contextlib.contextmanager
    def block(self, header):
        """With no header, the statements stay where they are."""
        if header:
            self.line(header + ":")
        self.depth += bool(header)
        yield
        self.depth -= bool(header)

    def loop(self, variable, *bounds, kind=None):
        kind = kind or (self.weighted(LOOP_WEIGHTS) if self.has_hints else "range")
        return self.block(f"for {variable} in {kind}({', '.join(map(str, bounds))})")

    @contextlib.contextmanager
    def nest(self, variables, shuffle=True, **bounds):
        """A loop for each letter, up to the size named by its capital unless `bounds` says otherwise."""
        with contextlib.ExitStack() as loops:
            for variable in self.shuffled(variables) if shuffle and self.chance(0.6) else variables:
                loops.enter_context(self.loop(variable, *bounds.get(variable, [variable.upper()])))
            yield

    def scalar(self, value, dtype=None):
        """Declares a scalar. A number is spelt so that the scalar can take the dtype."""
        dtype = dtype or self.dtype
        if isinstance(value, int):
            value = f"{dtype}({value})" if dtype in HALVES or self.chance(0.2) else self.number(value, dtype)
        name = self.fresh("s")
        self.line(f"{name} = {value}")
        return name

    def number(self, value, dtype=None):
        dtype = dtype or self.dtype
        return str(float(value) if is_float(dtype) else abs(value) if dtype.startswith("u") else value)

    def start_of(self, operator, dtype=None):
        """A value from which a reduction may start; not always the identity."""
        dtype = dtype or self.dtype
        if operator in ("+", "-", "*", "|", "^", "&"):
            return f"{dtype}({self.pick(*{'*': [1], '&': [127]}.get(operator, [0, 0, 0, 2]))})"
        seeks_least = operator in ("min", "<", "<=")
        if is_float(dtype) and self.chance(0.6):
            return f"{dtype}(float('{'' if seeks_least else '-'}inf'))"
        return f"{dtype}({self.pick(100, 3) if seeks_least else 0 if dtype.startswith('u') else self.pick(-100, -3)})"

    def update(self, target, operator, operand):
        """One step of a reduction, in any of its spellings. A comparison means compare-and-keep."""
        if operator in ("min", "max"):
            self.line(f"{target} = {operator}({', '.join(self.shuffled([target, operand]))})")
        elif operator[0] in "<>":
            mirrored = operator.translate(str.maketrans("<>", "><"))
            test = self.pick(f"({operand}) {operator} {target}", f"{target} {mirrored} ({operand})")
            if self.chance(0.3):
                self.line(f"{target} = ({operand}) if {test} else {target}")
            else:
                with self.block(f"if {test}"):
                    self.line(f"{target} = {operand}")
        else:
            spellings = [f"{target} {operator}= {operand}"] * 3 + [f"{target} = {target} {operator} ({operand})"]
            self.line(
                self.pick(*spellings, *([] if operator == "-" else [f"{target} = ({operand}) {operator} {target}"]))
            )

    # Expressions. Each has the type of its leaves.

    def adjusted(self, value, dtype=None):
        """A cheap, exact function of one value."""
        dtype = dtype or self.dtype
        small, zero = self.number(self.pick(1, 2, 3, -1, -2), dtype), self.number(0, dtype)
        three = self.number(3, dtype)
        options = [
            f"({value} + {small})", f"({small} - {value})", f"({value} * {small})", f"(-{value})", f"abs({value})",
            f"max({value}, {zero})", f"min({value}, {small})", f"({value} if {value} > {small} else {zero})",
            f"sign({value})", f"({value} % {three})", f"({value} // {three})", f"clamp({value}, {zero}, {three})",
        ]  # fmt: skip
        if not is_float(dtype):
            options += [f"({value} >> 1)", f"({value} & 5)", f"(~{value})", f"({value} << 2)", f"ceil_div({value}, 2)"]
        elif dtype in HALVES:
            options += [f"floor({value} / 2.0)", f"{dtype}(float32({value}) + 1.0)"]
        else:  # Rounding hides the few ULP that a maths function may be off by.
            inner = self.pick(f"exp(min({value}, 3.0))", f"sin({value})", f"sqrt(abs({value}))", f"tanh({value})")
            options += [f"round({inner})", f"round({inner})", f"floor({value} / 2.0)", f"{dtype}(int32({value}))"]
        return self.pick(*options)

    def perhaps_adjusted(self, value, probability=0.25, dtype=None):
        return self.adjusted(value, dtype) if self.chance(probability) else value

    def combined(self, left, right, dtype=None):
        options = [f"({left} + {right})"] * 3 + [f"({left} - {right})"] * 2 + [f"({left} * {right})"] * 2
        options += [f"{self.pick('min', 'max')}({left}, {right})", f"({left} if {left} > {right} else {right})"]
        if not is_float(dtype or self.dtype):
            options.append(f"({left} {self.pick('&', '|', '^')} {right})")
        return self.pick(*options)

    def mixture(self, leaves, dtype=None):
        value = self.perhaps_adjusted(leaves[0], dtype=dtype)
        for leaf in leaves[1:]:
            value = self.combined(value, self.perhaps_adjusted(leaf, 0.15, dtype), dtype)
        return value

    def read(self, variables, values="small", dtype=None):
        """An element of a new input that has an axis for each letter."""
        return self.input(capitals(variables), values, dtype).at(*variables)

    def some(self, items, probability=0.5):
        return "".join(item for item in items if self.chance(probability))

    def body(self):
        return "\n".join(self.declarations + self.lines)


def capitals(variables):
    return [variable.upper() for variable in variables]
