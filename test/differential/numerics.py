"""Families that are about rounding, overflow and special values, more than about the shape of their loops."""

import dataclasses

from sketch import HALVES, capitals

FLOAT_WEIGHTS = {"float32": 12, "float64": 4, "float16": 2, "bfloat16": 2}
CONSTANTS = ("0.1", "0.5", "1.0", "2.0", "3.0", "1e-3", "1.7", "10**-3", "2.5 * 10**20 / 10**20")
CURVES = (
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log1p",
    "sin",
    "cos",
    "tan",
    "atan",
    "tanh",
    "erf",
    "sigmoid",
    "rsqrt",
)


@dataclasses.dataclass(frozen=True)
class Term:
    text: str
    meaning: str  # The text with every name written out.
    sign: int = 0  # 1 or -1 if a compiler could tell.


def term(form, *parts, sign=0):
    return Term(form.format(*(each.text for each in parts)), form.format(*(each.meaning for each in parts)), sign)


class Elementwise:
    """Arithmetic in which nothing may be reordered or fused: no two numbers that surely have one sign are added."""

    def __init__(self, s, has_curves):
        self.s, self.has_curves = s, has_curves
        s.dtype, s.has_hints = s.weighted(FLOAT_WEIGHTS), False
        s.budget = min(s.budget, 1500)
        self.variables = s.pick("i", "i", "ij")
        s.choose_sizes(capitals(self.variables))
        s.sizes.update(P=s.pick(0, 1, 2, 3, 4, 5, -1), SCALE=s.pick(0.1, 0.5, 128**-0.5, 2.0))
        self.elements = [term(s.read(self.variables)) for _ in range(s.pick(1, 2, 3))]
        self.elements += [term(s.read(s.some(self.variables))) for _ in range(s.pick(0, 1))]
        self.earlier = []

    def leaf(self):
        s = self.s
        if s.chance(0.04):
            count = s.read(self.variables, "any", s.pick("int32", "int64", "uint32"))
            return term(f"{s.dtype}({count} {s.pick('/ 1000.0', '* 1e-9', '+ 0.5')})", sign=1)
        return s.pick(*self.earlier) if self.earlier and s.chance(0.3) else s.pick(*self.elements)

    def constant(self):
        return term(self.s.pick(f"({self.s.pick(*CONSTANTS)})", "SCALE"), sign=1)

    def sum(self, x, y):
        s = self.s
        if x.sign and y.sign:
            return term("({} - {})" if x.sign == y.sign else "({} + {})", x, y)
        return term(s.pick("({} + {})", "({} - {})"), x, y)

    def product(self, x, y, operator="*"):
        return term(f"({{}} {operator} {{}})", x, y, sign=1 if x.meaning == y.meaning else x.sign * y.sign)

    def condition(self):
        return (
            f"{self.value(1).text} {self.s.pick('<', '<=', '>', '>=', '==', '!=')} {self.s.pick(self.leaf().text, 0)}"
        )

    def unary(self, x):
        s = self.s
        if self.has_curves and s.chance(0.7):
            return term(s.pick(*(f"{name}({{}})" for name in CURVES), *["({} ** P)"] * 3, "({} ** SCALE)"), x)
        return s.pick(
            term("(-{})", x, sign=-x.sign),
            term(s.pick("abs({})", "sqrt({})", "sqrt(abs({}))", "max({}, 0.0)"), x, sign=1),
            term(s.pick("floor({})", "round({})", "sign({})", "trunc({})", "ceil({})"), x, sign=x.sign),
            term(f"{s.dtype}({s.pick('float16', 'bfloat16', 'float32', 'float64')}({{}}))", x, sign=x.sign),
        )

    def value(self, depth):
        s = self.s
        if depth == 0:
            return self.leaf()
        x, y = self.value(depth - 1), self.value(s.random.randrange(depth))
        either = y if s.chance(0.7) else self.constant()
        sides, sign = s.shuffled([x, either]), x.sign or y.sign
        result = s.pick(
            *[lambda: self.sum(*sides)] * 3,
            *[lambda: self.product(*sides)] * 3,
            lambda: self.sum(*s.shuffled([self.product(*sides), y])),
            lambda: self.sum(self.product(x, x), self.product(y, y)),
            lambda: self.product(*sides, "/"),
            *[lambda: self.unary(x)] * (2 + 3 * self.has_curves),
            lambda: term(s.pick("min({}, {})", "max({}, {})"), *sides, sign=sides[0].sign or sides[1].sign),
            lambda: term(f"({{}} if {self.condition()} else {{}})", x, y, sign=sign),
            lambda: term(s.pick("({} % {})", "({} // {})"), x, either, sign=either.sign),
            lambda: term("fma({}, {}, {})", x, either, y, sign=sign) if s.chance(0.5) else x,
        )()
        self.earlier.append(result)
        return result

    def nest(self, is_last):
        """Its values may come back in a later nest, from a temporary or computed again."""
        s = self.s
        target = (s.output if is_last else s.temporary)(capitals(self.variables)).at(*self.variables)
        with s.nest(self.variables):
            named = []
            for _ in range(s.pick(0, 0, 1, 2)):
                value = self.value(s.pick(1, 2))
                named.append(dataclasses.replace(value, text=s.scalar(value.text)))
                self.earlier += [named[-1]] * 2
            value = self.value(s.pick(1, 2, 3))
            with s.block(f"if {self.condition()}" if is_last and s.chance(0.2) else ""):
                s.line(f"{target} {s.pick('=', '=', '+=', '-=') if is_last and not value.sign else '='} {value.text}")
        self.earlier = [each for each in self.earlier if not any(name.text in each.text for name in named)]
        self.elements.append(dataclasses.replace(value, text=target))

    def write(self):
        count = self.s.pick(1, 1, 2, 3)
        for number in range(count):
            self.nest(is_last=number == count - 1)


def elementwise(s):
    Elementwise(s, has_curves=False).write()


def curves(s):
    """The same with maths functions, for which only another spelling can say what the bits should be."""
    Elementwise(s, has_curves=True).write()


def half_total(s):
    """One sum of small whole numbers, which soon outgrows its half type. It is right only if it is rounded once."""
    s.dtype, s.has_hints = s.pick(*HALVES), False
    free, summed = s.pick("", "i", "ij"), s.pick("k", "kl")
    s.choose_sizes(capitals(free + summed))
    factors = [s.read(free[:1] + summed, "positive"), s.read(free[1:] + summed, "positive")]
    addend, guard = " * ".join(factors[: s.pick(1, 2)]), s.pick("", f"if {factors[0]} > 2", "if k % 5 != 1")
    result = s.declare("output_tensor", capitals(free), None).at(*free)
    with s.nest(free):
        s.line(f"{result} = 2048.0")
    with s.nest(free + summed), s.block(guard):
        s.update(result, s.pick("+", "+", "-"), addend)


# What follows may be reordered, and has only positive terms, so that a small relative error is all that may come of it.


def positive_sketch(s, variables):
    s.dtype, s.has_hints, s.budget = s.pick("float32", "float32", "float64"), False, min(s.budget, 3000)
    s.choose_sizes(capitals(variables))


def softmax(s):
    """Softmax, its logarithm's sum, and attention, in passes or with a running maximum."""
    free, result_kind = s.pick("", "i", "i"), s.pick("softmax", "softmax", "logarithm", "weighted")
    positive_sketch(s, free + "k")
    s.sizes["SCALE"] = s.pick(0.1, 128**-0.5, 1.0)
    logits = s.input(capitals(free + "k"), "logits")
    scaled = s.pick("{}", "{} * SCALE", "{} * SCALE", "0.3 * {}").format
    value, worth = scaled(logits.at(*free, "k")), s.read(s.pick(free, "") + "k", "sizes")
    with s.nest(free):
        least = "-3e38" if s.dtype == "float32" else "-1e308"
        top = s.scalar(s.pick(scaled(logits.at(*free, 0)), f"{s.dtype}({least})", f"{s.dtype}(float('-inf'))"))
        total, weighted = s.scalar(0), s.scalar(0)
        sums = [(total, ""), (weighted, f" * {worth}")][: 1 + (result_kind == "weighted")]
        if s.chance(0.5):
            with s.nest("k"):
                s.update(top, s.pick("max", "max", ">"), value)
            with s.nest("k"):
                for each, factor in sums:
                    s.update(each, "+", f"exp({value} - {top}){factor}")
        else:
            with s.nest("k"):
                higher = s.scalar(f"max({top}, {value})")
                for each, factor in sums:
                    s.line(f"{each} = {each} * exp({top} - {higher}) + exp({value} - {higher}){factor}")
                s.line(f"{top} = {higher}")
        if result_kind == "softmax":
            result = s.output(capitals(free + "k")).at(*free, "k")
            with s.nest("k"):
                s.line(f"{result} = exp({value} - {top}) / {total}")
        else:
            answer = f"{weighted} / {total}" if result_kind == "weighted" else f"abs({top}) + log({total}) + 1.0"
            s.line(f"{s.output(capitals(free)).at(*free)} = {answer}")


def along(s, variables, values):
    """An input whose values follow a pattern along `k`."""
    tensor = s.input(capitals(variables), values)
    s.inputs[-1] = dataclasses.replace(s.inputs[-1], values=f"{values}:{tensor.order.index(variables.index('k'))}")
    return tensor.at(*variables)


def gated_sum(s):
    """A linear recurrence. The product of its first gates overflows, while its state is still 0."""
    lanes = s.pick("", "i")
    positive_sketch(s, lanes + "k")
    gate, value = along(s, s.some(lanes) + "k", "gates"), along(s, lanes + "k", "late")
    keeps_all = s.chance(0.6)
    result = s.output(capitals(lanes + "k" * keeps_all)).at(*lanes, *"k" * keeps_all)
    with s.nest(lanes):
        state = s.scalar(0)
        with s.nest("k"):
            s.line(f"{state} = {s.pick(f'{gate} * {state} + {value}', f'{value} + {state} * {gate}')}")
            if keeps_all:
                s.line(f"{result} = {state}")
        if not keeps_all:
            s.line(f"{result} = {state}")


def balanced_product(s):
    """Each large factor is followed by a small one, so that the product of every other one overflows."""
    free = s.pick("", "i")
    positive_sketch(s, free + "k")
    factor, result = along(s, free + "k", "balanced"), s.output(capitals(free)).at(*free)
    with s.nest(free):
        product = s.scalar(1)
        with s.nest("k"):
            s.update(product, "*", factor)
        s.line(f"{result} = {product}")


def distance(s):
    """Sums of squares, which are exactly 0 for equal operands."""
    free = s.pick("", "i")
    positive_sketch(s, free + "k")
    x, y = s.read(free + "k", "real"), s.read(free + "k", "real")
    gap = s.pick(f"({x} - {y})", f"({x} * 0.3 - {y} * 0.3)", f"({x} * {x} - {y} * {y})")
    result = s.output(capitals(free)).at(*free)
    with s.nest(free):
        total = s.scalar(0)
        with s.nest("k"):
            s.update(total, "+", s.pick(f"{gap} * {gap}", f"abs({gap})", f"sqrt(abs({gap}))"))
        s.line(f"{result} = sqrt({total})")
