"""Kernels with `print` anywhere in their loops. The text must be CPython's, in its order, under any schedule."""

import ast
import contextlib
import io
import re

from case import DifferenceError, UnfitError
from judge import refuse_bare_maths
from mutate import places, statement
from rounding import by_python, demand_bits, runs

MOST_LINES = 5000


def with_prints(case, chooser):
    """Each shows the loops' variables, and perhaps an element that its statement touches."""
    tree = ast.parse(case.body)
    for _ in range(chooser.choice([1, 1, 2, 3])):
        # A `while` begins with the count of its turns, and any test of that.
        place = chooser.choice(
            [each for each in places(tree.body) if not re.match(r"w\d", ast.unparse(each.statement))]
        )
        is_plain = isinstance(place.statement, ast.Assign | ast.AugAssign) and " if " not in ast.unparse(
            place.statement
        )
        elements = [ast.unparse(each) for each in place.nodes(ast.Subscript)] if is_plain else []
        shown = ", ".join([*place.variables, *chooser.sample(elements, min(len(elements), 1))])
        guard = f"if {chooser.choice(place.variables)} % 3 == 1: " if place.variables and chooser.random() < 0.3 else ""
        place.block.insert(place.position + 1, statement(f"{guard}print({shown})"))
    return case.but(body=ast.unparse(tree), math="exact")


def judge(case):
    refuse_bare_maths(case)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        wanted = by_python(case)
        lines = output.getvalue().splitlines()
        if len(lines) > MOST_LINES:
            raise UnfitError("long")
        results = list(runs(case))
    found = output.getvalue().splitlines()[len(lines) :]
    for number, (mine, right) in enumerate(zip([*found, None], [*lines * len(results), None], strict=False)):
        if mine != right:
            raise DifferenceError("wrong result", f"Line {number % max(len(lines), 1)} is {mine!r}, not {right!r}")
    return demand_bits(case, results, wanted)
