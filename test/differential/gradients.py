"""Compares gradients with central differences in float64."""

import ast
import dataclasses
import re

import hybrid
import numpy as np
from case import DifferenceError, UnfitError, lay_out
from judge import FAULTS, call, kernel_of, thread_counts

STEPS = (1e-6, 3e-7)
TOLERANCE = 1e-6
LARGEST = 1e6
LONGEST_FOR_SECOND_ORDER = 300  # Lines of the first derivative.
CURVES = ("sin({})", "tanh({})", "cos({})", "atan({})", "erf({})", "sigmoid({})", "log1p(abs({}))", "exp(-{0} * {0})")


class Curver(ast.NodeTransformer):
    """Passes some reads through a curve, so that the gradient depends on values that are later overwritten."""

    def __init__(self, names, chooser):
        self.names, self.chooser = names, chooser
        self.share = chooser.choice([0, 0.1, 0.3, 0.7])

    def curved(self, node, name):
        if isinstance(node.ctx, ast.Load) and name in self.names and self.chooser.random() < self.share:
            return ast.parse(self.chooser.choice(CURVES).format(ast.unparse(node)), mode="eval").body
        return node

    def visit_Subscript(self, node):
        return self.curved(node, getattr(node.value, "id", None))

    def visit_Name(self, node):
        return self.curved(node, node.id if node.id[0] == "s" else None)


def smoothed(case, chooser):
    """The same loops on float64, without the rounding that keeps maths functions exact."""
    body = re.sub(r"\b(b?float(16|32))\b", "float64", case.body)
    body = re.sub(r"\bround\((?=exp|sin|sqrt|tanh)", "(", body)
    inputs = [dataclasses.replace(item, dtype="float64") if "float" in item.dtype else item for item in case.inputs]
    names = {item.name for item in inputs if item.dtype == "float64"} | set(re.findall(r"(\w+) = .*, float64\)", body))
    names |= set(re.findall(r"\b(s\d+) = (?:float64|-?\d+\.)", body))
    body = ast.unparse(Curver(names, chooser).visit(ast.parse(body)))
    return case.but(body=body, inputs=inputs, mutated=True, rounds_halves=False)


def is_real(value):
    return isinstance(value, np.ndarray) and value.dtype == np.float64


@dataclasses.dataclass
class Function:
    """A kernel as a pure function, whose values are its float results and the final contents of its arguments."""

    kernel: hybrid.Kernel
    arguments: list

    def values(self, changes=None):
        """By their numbers as seeds."""
        arguments = [np.array(each) if isinstance(each, np.ndarray) else each for each in self.arguments]
        for position, change in (changes or {}).items():
            arguments[position] += change
        results = dict(enumerate(self.kernel(*arguments) or ()))
        results |= {~position: each for position, each in enumerate(arguments)}
        return {number: each for number, each in results.items() if is_real(each)}


def central_difference(function, position, direction, cotangents):
    """The slope and its error. A kink or a jump on the way shows as a difference between the two sides or steps."""
    middle, slopes = function.values(), []
    for step in STEPS:
        sides = [function.values({position: sign * step * direction}) for sign in (1, -1)]
        rises = [
            sum(np.sum((side[number] - middle[number]) * each, where=each != 0) for number, each in cotangents.items())
            for side in sides
        ]
        slopes.append(((rises[0] - rises[1]) / (2 * step), (rises[0] + rises[1]) / step))
    size = sum(np.sum(abs(middle[number] * each), where=each != 0) for number, each in cotangents.items())
    error = TOLERANCE * (1 + abs(slopes[0][0])) + 1e-8 * size
    if not (abs(slopes[0][0] - slopes[1][0]) <= error and abs(slopes[1][1]) <= 1000 * error):
        raise UnfitError("not smooth")
    return slopes[0][0], 4 * error


def check(case, function, kernel, random, order):
    """Returns the gradient as a function."""
    values = function.values()
    # An infinity that the kernel does not spell out is an overflow, whose slope times a cotangent of 0 is NaN.
    may_be_infinite = "inf" in case.body
    if any(np.any(abs(each) > LARGEST, where=np.isfinite(each) | (not may_be_infinite)) for each in values.values()):
        raise UnfitError("too large")
    reals = [position for position, each in enumerate(function.arguments) if is_real(each)]
    wanted = [position for position in reals if random.random() < 0.85] or reals
    written = [~at for at in reals if not np.array_equal(values[~at], function.arguments[at])]
    seeds = [number for number in values if (number >= 0 or number in written) and random.random() < 0.9]
    saved = [number for number in seeds if random.random() < 0.3]
    cotangents = {n: np.where(np.isfinite(values[n]), random.standard_normal(values[n].shape), 0) for n in seeds}
    directions = {position: random.standard_normal(function.arguments[position].shape) for position in wanted}
    slopes = {at: central_difference(function, at, directions[at], cotangents) for at in wanted}
    layout = random.choice(["plain", "plain", "permuted", "strided"])
    arguments = [*function.arguments, *(lay_out(each, layout, random)[0] for each in cotangents.values())]
    gradient = kernel._gradient(tuple(wanted), tuple(seeds), tuple(saved))
    for threads in thread_counts(case):
        try:
            got = call(case, gradient, [*arguments, *(values[number] for number in saved)], threads)
        except Exception as error:
            raise DifferenceError(f"{type(error).__name__} in the gradient", str(error)) from None
        for position, each in zip(wanted, got, strict=True):
            slope, error = slopes[position]
            mine = np.sum(each * directions[position])
            if not abs(mine - slope) <= error:
                raise DifferenceError(
                    "wrong result",
                    f"Derivative {order} along argument {position} is {mine}, not {slope}, with {threads} thread(s), "
                    f"wanted {wanted}, seeds {seeds} and saved {saved}",
                )
    return Function(kernel._gradient(tuple(wanted), tuple(seeds)), arguments)


def real_arguments(case, random):
    """Whole numbers would sit on the kinks of `abs`, `max` and `%`."""
    arguments = []
    for item, each in zip([*case.used_inputs(), *[None] * len(case.sizes)], case.arguments()[0], strict=False):
        if is_real(each):
            each = lay_out(np.asarray(0.7 * random.standard_normal(each.shape)), item.layout, random)[0]
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
        arguments.append(each)
    return arguments


def judge(case):
    random = np.random.default_rng(case.seed)
    function = Function(hybrid.from_source(case.source()), real_arguments(case, random))
    try:
        gradient = check(case, function, kernel_of(case), random, 1)
        text = gradient.kernel.ir(*gradient.arguments)
        topics = [topic.strip("_") for topic in ("tape_", "best_", "kept") if f'"{topic}' in text]
        if case.seed % 4 == 0 and text.count("\n") < LONGEST_FOR_SECOND_ORDER:
            check(case, gradient, gradient.kernel, random, 2)
            topics.append("second derivative")
    except (ValueError, TypeError, *FAULTS):
        raise UnfitError("refused or faults") from None
    return {"topics": topics}
