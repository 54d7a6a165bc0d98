"""Makes a failing case as small as it can be while it still fails in the same way."""

import ast
import dataclasses
import difflib
import re
import time

from exits import is_bounded
from mutate import DECLARATIONS, places


def plainer_settings(case):
    if case.dynamic or case.cpu:
        yield case.but(dynamic=False, cpu=None)
        yield case.but(cpu=None)
    if case.machine:
        yield case.but(machine=None)
        settings = case.machine.split(",")
        for at in range(len(settings)):
            yield case.but(machine=",".join(settings[:at] + settings[at + 1 :]) or None)
    yield case.but(replays=False)
    if set(case.spellings.values()) - {"shape"}:
        yield case.but(spellings=dict.fromkeys(case.spellings, "shape"))
    body = re.sub(r"\b(parallel|vectorize|reduce|serial|unroll|const_range)\(", "range(", case.body)
    if case.kind != "serial":
        yield case.but(body=body)
    for item in case.used_inputs():
        changes = [{"layout": "plain"}, *([{"values": "small"}] if item.values in ("special", "any") else [])]
        for change in changes:
            yield case.but(inputs=[dataclasses.replace(item, **change) if x is item else x for x in case.inputs])


def fewer_steps(case):
    for which, text in enumerate(case.schedules or ()):
        lines = text.splitlines()
        heads = (lines[:count] for count in range(len(lines)))
        for kept in [*heads, *(lines[:at] + lines[at + 1 :] for at in range(len(lines)))]:
            yield case.but(schedules=[*case.schedules[:which], "\n".join(kept), *case.schedules[which + 1 :]])


def following_lines(old, new):
    """A schedule names a loop by its line, which an edit may have moved."""
    before, after = ([line.strip() for line in each.source().splitlines()] for each in (old, new))
    moved = {}
    for _, first, stop, new_first, new_stop in difflib.SequenceMatcher(None, before, after).get_opcodes():
        moved |= zip(range(first + 1, stop + 1), range(new_first + 1, new_stop + 1), strict=False)

    def follow(text):
        return re.sub(r"(?<=:)\d+", lambda line: str(moved.get(int(line[0]), line[0])), text)

    return new.but(schedules=new.schedules and [follow(text) for text in new.schedules])


def smaller_sizes(case):
    for names in [list(case.sizes), *([name] for name in case.sizes)]:
        for reduce in (lambda size: min(size, 2), lambda size: (size + 1) // 2, lambda size: size - (size > 1)):
            yield case.but(sizes={name: reduce(size) if name in names else size for name, size in case.sizes.items()})


def fewer_statements(case):
    tree = ast.parse(case.body)
    for place in list(places(tree.body)):
        old, before = place.statement, list(place.block)
        options = [[]]
        if isinstance(old, ast.If):
            options += [old.body, old.orelse]
        elif isinstance(old, ast.For) and isinstance(old.target, ast.Name):
            options.append(ast.parse(re.sub(rf"\b{old.target.id}\b", "0", ast.unparse(old.body))).body)
        for new in options:
            place.block[place.position : place.position + 1] = new
            if place.block or (place.loops and place.block is not place.loops[-1].body):
                yield case.but(body=ast.unparse(tree))
            place.block[:] = before


def simpler_parts(node):
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.Call):
        return node.args
    if isinstance(node, ast.UnaryOp):
        return [node.operand]
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return [ast.Constant(1)]
    return node.values if isinstance(node, ast.BoolOp) else []


def simpler_expressions(case):
    lines = case.body.splitlines()
    tree = ast.parse(case.body)
    ranges = {node.iter for node in ast.walk(tree) if isinstance(node, ast.For)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.expr) or any(name in lines[node.lineno - 1] for name in DECLARATIONS):
            continue
        line = lines[node.lineno - 1]
        for part in [] if node in ranges else simpler_parts(node):
            changed = f"{line[: node.col_offset]}({ast.unparse(part)}){line[node.end_col_offset :]}"
            text = "\n".join([*lines[: node.lineno - 1], changed, *lines[node.lineno :]])
            yield case.but(body=ast.unparse(ast.parse(text)))


def can_run(case):
    try:
        compile(case.source(), "<case>", "exec")
    except SyntaxError:
        return False
    return all(is_bounded(node) for node in ast.walk(ast.parse(case.body)) if isinstance(node, ast.While))


def shrink(case, still_fails, seconds):
    stop, tried = time.monotonic() + seconds, {case.to_json()}
    while True:
        before = case
        for step in (fewer_steps, fewer_statements, plainer_settings, smaller_sizes, simpler_expressions):
            candidates = step(case)
            while (candidate := next(candidates, None)) and time.monotonic() < stop:
                candidate = following_lines(case, candidate)
                if candidate.to_json() not in tried and can_run(candidate):
                    tried.add(candidate.to_json())
                    if still_fails(candidate):
                        case, candidates = candidate, step(candidate)
        if case is before:
            return case
