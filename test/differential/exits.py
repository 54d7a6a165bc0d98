"""Loops that end when the data say so: `while`, `break`, `continue`, `else` and an early `return`.

Every `while` counts its turns in a scalar named w1, w2 and so on, which bounds it whatever the data are.
"""

import ast
import dataclasses
import re

from mutate import accesses, statement
from sketch import HALVES, capitals, is_float


@dataclasses.dataclass
class Item:
    """What one iteration of the outer loops works with."""

    at: str  # Their variables.
    scalars: list
    cursor: str  # An index below K that the data move.
    steps: list  # The indices below K that the loops around a statement count with.


class Iteration:
    """Each item has a state, and runs loops of its own length: Newton's method, an escape time, a search."""

    def __init__(self, s):
        self.s, self.at = s, s.pick("i", "i", "i", "ij")
        s.choose_sizes(capitals(self.at), cost=12)
        s.sizes["K"] = s.pick(1, 3, 5, 8, 9, 17)
        self.result = s.output(capitals(self.at))
        self.table, self.rows = s.input(["K"]), s.input([*capitals(self.at), "K"])
        self.trace = s.output([*capitals(self.at), "K"]) if s.chance(0.25) else None
        self.shared = s.output(["K"]) if s.chance(0.1) else None
        self.may_return = s.chance(0.12)

    def index(self, item):
        return self.s.pick(item.cursor, *item.steps, *item.steps)

    def leaf(self, item):
        s = self.s
        kind = s.weighted({"scalar": 6, "row": 2, "table": 2, "step": 0.5, "result": 0.4, "helper": 0.3})
        if kind in ("row", "table"):
            return self.rows.at(*item.at, self.index(item)) if kind == "row" else self.table.at(self.index(item))
        if kind == "helper":
            return f"wound({s.pick(*item.scalars)}, {s.dtype}(2))"
        if kind == "step":
            return f"{s.dtype}({self.index(item)})"
        return self.result.at(*item.at) if kind == "result" else s.pick(*item.scalars)

    def value(self, item):
        s = self.s
        x, y = self.leaf(item), self.leaf(item)
        if is_float(s.dtype) and s.dtype not in HALVES and s.chance(0.3):
            return s.pick(f"({x} + {y}) / 2.0", f"{x} * {x} - {y}", f"({x} + {y} / (abs({x}) + 1.0)) * 0.5")
        return s.mixture([x, y][: s.pick(1, 2, 2)])

    def condition(self, item):
        s = self.s
        if s.chance(0.15):
            return f"({s.pick('', 'not ')}{self.condition(item)} {s.pick('and', 'or')} {self.condition(item)})"
        if s.chance(0.15):
            return f"{self.index(item)} {s.pick('<', '>', '!=')} {s.pick(*item.at, '2', item.cursor)} % 7"
        left = s.pick(self.leaf(item), f"abs({self.leaf(item)})")
        return f"{left} {s.pick('<', '<=', '>', '>=', '!=')} {s.pick(self.leaf(item), '0', '1', '2')}"

    def change(self, item):
        s = self.s
        kinds = {"set": 5, "update": 4, "swap": 0.7, "cursor": 1.5, "result": 1}
        kind = s.weighted(kinds | {"trace": 3 * bool(self.trace), "shared": 3 * bool(self.shared)})
        if kind == "swap":
            first, second = s.pick(*item.scalars), s.pick(*item.scalars)
            s.line(f"{first}, {second} = {second}, {self.value(item)}")
        elif kind == "cursor":
            old = item.cursor
            s.line(f"{old} = {s.pick(f'({old} + K) // 2', f'{old} // 2', f'(2 * {old} + 1) % K', self.index(item))}")
        else:
            target = {
                "result": lambda: self.result.at(*item.at),
                "trace": lambda: self.trace.at(*item.at, self.index(item)),
                "shared": lambda: self.shared.at(self.index(item)),
            }.get(kind, lambda: s.pick(*item.scalars))()
            if kind == "set" or (kind != "update" and s.chance(0.5)):
                s.line(f"{target} = {self.value(item)}")
            else:
                s.update(target, s.pick("+", "+", "-", "max", "<"), self.value(item))

    def leave(self, item):
        s = self.s
        with s.block(f"if {self.condition(item)}"):
            if s.chance(0.35):
                self.change(item)
            s.line(s.pick("break", "break", "continue", *["return"] * self.may_return))

    def body(self, item):
        s = self.s
        for kind in s.shuffled(
            ["change", *(s.pick("change", "leave", "leave", "if", "loop") for _ in range(s.pick(0, 1, 2, 3)))]
        ):
            if kind == "leave":
                self.leave(item)
            elif kind == "loop" and len(item.steps) < 2 and s.chance(0.5):
                self.loop(item)
            elif kind == "if":
                with s.block(f"if {self.condition(item)}"):
                    self.change(item)
                with s.block("else"):
                    s.pick(self.change, self.change, self.leave)(item)
            else:
                self.change(item)

    def loop(self, item):
        """Returns the name of its count of turns, if it has one."""
        s, form = self.s, self.s.pick("first", "last", "last", "forever", "loaded", "for", "for")
        turns = s.fresh("k" if form == "for" else "w")
        inner = dataclasses.replace(item, steps=[*item.steps, turns if form == "for" else f"({turns} - 1)"])
        if form == "for":
            with s.loop(turns, "K"):
                s.pick(self.leave, self.change)(inner)
                self.body(inner)
                self.leave(inner)
        else:
            s.line(f"{turns} = 0")
            test = {
                "first": lambda: f"{turns} < K and {self.condition(dataclasses.replace(item, steps=[turns]))}",
                "last": lambda: f"{self.condition(item)} and {turns} < K",
                "loaded": lambda: f"{turns} < {s.read(item.at, 'below:K + 1', 'int32')}",
                "forever": lambda: "True",
            }[form]()
            with s.block(f"while {test}"):
                s.line(f"{turns} += 1")
                if form == "forever":
                    with s.block(f"if {turns} > K"):
                        s.line("break")
                self.body(inner)
        if s.chance(0.2):
            with s.block("else"):
                self.change(item)
        return None if form == "for" else turns

    def write(self):
        s = self.s
        total = s.scalar(f"{s.dtype}(0)") if s.chance(0.2) else None
        with s.nest(self.at):
            starts = (
                s.read(self.at) if s.chance(0.7) else f"{s.dtype}({s.pick(0, 1, 2)})" for _ in range(s.pick(1, 2, 3))
            )
            item = Item(self.at, [s.scalar(start) for start in starts], s.fresh("p"), [])
            s.line(f"{item.cursor} = {s.pick('0', 'K - 1', 'i % K')}")
            if s.chance(0.1):
                self.leave(item)
            with s.block(f"if {self.condition(item)}" if (is_guarded := s.chance(0.15)) else ""):
                counts = [self.loop(item) for _ in range(s.pick(1, 1, 1, 2))]
            s.line(f"{self.result.at(*self.at)} {s.pick('=', '+=')} {s.mixture(item.scalars)}")
            if s.chance(0.6):
                count = (not is_guarded and counts[0]) or item.cursor
                s.line(f"{s.output(capitals(self.at), 'int32').at(*self.at)} = {count}")
            if total:
                s.update(total, s.pick("+", "max"), s.pick(*item.scalars))
        if total:
            s.line(f"{s.output([]).at()} = {total}")


def iteration(s):
    Iteration(s).write()


# Edits for a kernel of any family, as in mutate.py.


def leave_early(s, place):
    if not place.variables or "const_range" in ast.unparse(place.loops[-1].iter):
        return False
    options = [f"{s.pick(*place.variables)} % 5 == {s.pick(2, 4)}"]
    options += [f"{ast.unparse(node)} {s.pick('> 1', '< -1', '== 2')}" for node, _ in accesses(s, place)] * 2
    how = s.pick("break", "break", "continue", "return")
    place.block.insert(place.position + s.pick(0, 1), statement(f"if {s.pick(*options)}: {how}"))
    return True


def count_by_hand(s, place):
    loop = place.statement
    if not isinstance(loop, ast.For) or not isinstance(loop.target, ast.Name):
        return False
    if loop.iter.func.id == "const_range" or len(loop.iter.args) > 2:
        return False
    turns, (low, high) = s.fresh("w"), ["0", *map(ast.unparse, loop.iter.args)][-2:]
    new = statement(f"while {turns} < {high}:\n    {turns} += 1\n    {loop.target.id} = {turns} - 1")
    new.body += loop.body
    place.block[place.position : place.position + 1] = [statement(f"{turns} = int({low})"), new]
    return True


EXITS = [leave_early, leave_early, count_by_hand]


def is_bounded(loop):
    """Whether a `while` still counts its turns and tests the count, which shrinking may have undone."""
    counted = re.fullmatch(r"(w\d+) \+= 1", ast.unparse(loop.body[0]))
    tests = loop.test.values if isinstance(getattr(loop.test, "op", None), ast.And) else [loop.test]
    limits = [ast.unparse(each) for each in (*tests, *loop.body[1:2])]
    return bool(counted) and any(
        re.fullmatch(rf"{counted[1]} < .*|if {counted[1]} > K:\s+break", each) for each in limits
    )
