"""Derivatives at kinks, where differences say nothing: CPython runs the kernel's text on numbers that carry a slope."""

import ast
import functools
import math
import operator

import numpy as np
import plain
from case import UnfitError

NEAR = 1e-9


def is_round(x):
    """Sums and products of such numbers are exact in any order."""
    return math.isinf(x) or (abs(x) < 2**20 and x * 256 % 1 == 0)


def arithmetic(operation, slopes):
    def apply(x, y):
        x, y = dual(x), dual(y)
        value = operation(x.value, y.value)
        is_loose = x.is_loose or y.is_loose or not (is_round(value) and is_round(x.value) and is_round(y.value))
        return chained(value, zip((x, y), slopes(x.value, y.value), strict=True), is_loose)

    return apply, lambda y, x: apply(x, y)


def comparison(operation):
    def apply(x, y):
        settle(x, dual(y))
        return operation(x.value, dual(y).value)

    return apply


class Dual:
    """`slope` is None for a constant. `size` bounds the terms that made the slope, and so its rounding error. The last
    bits of a loose value may be other in compiled code."""

    __slots__ = ("is_loose", "size", "slope", "value")
    __array_ufunc__ = None

    def __init__(self, value, slope=None, size=0.0, is_loose=False):
        self.value, self.slope, self.size, self.is_loose = value, slope, size, is_loose

    __add__, __radd__ = arithmetic(operator.add, lambda x, y: (1, 1))
    __sub__, __rsub__ = arithmetic(operator.sub, lambda x, y: (1, -1))
    __mul__, __rmul__ = arithmetic(operator.mul, lambda x, y: (y, x))
    __truediv__, __rtruediv__ = arithmetic(operator.truediv, lambda x, y: (1 / y, -x / y / y))
    __lt__, __le__, __eq__ = map(comparison, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(comparison, (operator.gt, operator.ge, operator.ne))
    __hash__ = None

    def __neg__(self):
        return chained(-self.value, [(self, -1)], self.is_loose)

    def __abs__(self):
        return chained(abs(self.value), [(self, sign(self).value)], self.is_loose)

    def __floordiv__(self, other):
        other = dual(other)
        settle(self, other * round(self.value / other.value))
        return Dual(self.value // other.value)

    def __mod__(self, other):
        return self - self // other * other

    def __bool__(self):
        return self != 0


def dual(x):
    return x if type(x) is Dual else Dual(float(x))


def chained(value, parts, is_loose):
    """`parts` holds each operand with the slope along it."""
    if value != value:
        raise UnfitError("NaN")
    slope, size = None, 0.0
    for operand, factor in parts:
        if operand.slope is not None:
            slope, size = (slope or 0.0) + factor * operand.slope, size + abs(factor) * operand.size
    if not size < 1e12:  # Backwards, an infinite factor may meet a zero.
        raise UnfitError("too steep")
    return Dual(value, slope, size, is_loose)


def settle(x, y):
    """Which is the larger must not hang on rounding."""
    gap = abs(x.value - y.value)
    if gap < NEAR * (1 + abs(x.value)) and (gap or x.is_loose or y.is_loose):
        raise UnfitError("near a kink")


def sign(x):
    return Dual(float((x > 0) - (x < 0))) if isinstance(x, Dual | float) else plain.keeping_type(np.sign)(x)


def curve(function, slope):
    """One expression has one value, so a curve keeps a tie. It may miss a round number that Python hits."""

    def apply(x):
        x = dual(x)
        value = function(x.value)
        is_loose = x.is_loose or (is_round(value) and x.value != 0 and math.isfinite(x.value))
        return chained(value, [(x, slope(x.value, value))], is_loose)

    return apply


def step(function, shift=0.0):
    def apply(x):
        if type(x) is not Dual:
            return type(x)(function(x))
        if math.isfinite(x.value):
            settle(x, Dual(round(x.value - shift) + shift))
        return Dual(float(function(x.value)))

    return apply


def sigmoid(x):
    return 0.5 + 0.5 * math.tanh(x / 2) if abs(x) < 1 else 1 / (1 + math.exp(-x))


class Ties:
    """A tie is shared, except in a reduction, where the first operand takes it. Whether an update in a loop is one
    takes an analysis to say, so each such site is tried both ways."""

    def __init__(self, reducing):
        self.reducing, self.met = reducing, set()

    def extreme(self, beats, on_integers):
        def of_two(site, x, y):
            if type(x) is not Dual and type(y) is not Dual:
                return on_integers(x, y)
            x, y = dual(x), dual(y)
            if x is y or x != y:
                return y if x is not y and beats(y, x) else x
            if site is not None:
                self.met.add(site)
            return x if site in self.reducing else chained(x.value, [(x, 0.5), (y, 0.5)], False)

        return lambda *values, site=None: functools.reduce(functools.partial(of_two, site), values)


def with_sites(source):
    """Numbers each `min` and `max` that could be a reduction's step, as it takes something that is assigned."""
    tree = ast.parse(source)

    def root(node):
        return getattr(node.value if isinstance(node, ast.Subscript) else node, "id", None)

    def could_reduce(node):
        is_extremum = isinstance(node, ast.Call) and node.func.id in ("min", "max")
        return is_extremum and any(root(each) in assigned or could_reduce(each) for each in node.args)

    assigned = {root(node) for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Store)} - {None}
    for site, node in enumerate(list(filter(could_reduce, ast.walk(tree)))):
        node.keywords.append(ast.keyword("site", ast.Constant(site)))
    return compile(ast.fix_missing_locations(tree), "<case>", "exec")


def built_ins(ties):
    names = plain.built_ins()

    def to_integer(cast):
        def apply(x):
            return cast(step(np.trunc)(x).value if type(x) is Dual else x)

        apply.dtype = cast.dtype
        return apply

    def zeros(shape, dtype):
        return np.full(shape, Dual(0.0)) if dtype is dual else plain.zeros(shape, dtype)

    return names | {
        **{name: to_integer(names[name]) for name in plain.DTYPES if "int" in name},
        **{name: step(getattr(np, name)) for name in ("floor", "ceil", "trunc")},
        "round": step(np.rint, 0.5),
        "float64": dual,
        "sign": sign,
        "min": ties.extreme(operator.lt, names["min"]),
        "max": ties.extreme(operator.gt, names["max"]),
        "exp": curve(math.exp, lambda x, y: y),
        "log1p": curve(math.log1p, lambda x, y: 1 / (1 + x)),
        "sqrt": curve(math.sqrt, lambda x, y: 0.5 / y if y else math.inf),
        "sin": curve(math.sin, lambda x, y: math.cos(x)),
        "cos": curve(math.cos, lambda x, y: -math.sin(x)),
        "tanh": curve(math.tanh, lambda x, y: 1 - y * y),
        "atan": curve(math.atan, lambda x, y: 1 / (1 + x * x)),
        "erf": curve(math.erf, lambda x, y: 2 / math.sqrt(math.pi) * math.exp(-x * x)),
        "sigmoid": curve(sigmoid, lambda x, y: y * (1 - y)),
        "output_tensor": zeros,
        "allocate": zeros,
    }


def run(code, arguments, directions, ties):
    """The results and the final arguments, by their numbers as seeds. `directions` has the slopes of some arguments."""
    arguments = list(arguments)
    for at, each in enumerate(arguments):
        if isinstance(each, np.ndarray) and each.dtype == np.float64:
            slopes = directions[at].ravel().tolist() if at in directions else [None] * each.size
            duals = [Dual(value, slope, 1.0) for value, slope in zip(each.ravel().tolist(), slopes, strict=True)]
            arguments[at] = np.array(duals, object).reshape(each.shape)
        elif isinstance(each, np.ndarray):
            arguments[at] = each.copy()
    results = dict(enumerate(plain.run(code, arguments, built_ins(ties)) or ()))
    results |= {~at: each for at, each in enumerate(arguments)}
    return {number: each for number, each in results.items() if getattr(each, "dtype", None) == np.dtype(object)}
