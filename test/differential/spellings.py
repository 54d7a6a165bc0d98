"""Says the same computation in other words. Each rewrite leaves every operation and its operands as they were."""

import ast
import random
import re

from mutate import expression, places, statement, target_of

COMMUTING = (ast.Add, ast.Mult)


def assignment(node):
    """The target and the value of a plain or augmented assignment, as text."""
    if isinstance(node, ast.AugAssign):
        return ast.unparse(node.target), ast.unparse(ast.BinOp(node.target, node.op, node.value))
    return ast.unparse(node.targets[0]), ast.unparse(node.value)


def is_store(place):
    return target_of(place) is not None and not re.match(r"view|w\d", ast.unparse(place.statement))


def words(node):
    return re.findall(r"[A-Za-z_]\w*", ast.unparse(node))


# Each rewrite returns True if it applied to the place. `name` is free for a new scalar.


def spell_out_update(place, name, chooser):
    """`t += e` becomes `t = t + e` or `t = e + t`."""
    old = place.statement
    if not isinstance(old, ast.AugAssign):
        return False
    sides = [old.target, old.value][:: chooser.choice([1, -1]) if isinstance(old.op, COMMUTING) else 1]
    value = ast.unparse(ast.BinOp(sides[0], old.op, sides[1]))
    place.block[place.position] = statement(f"{ast.unparse(old.target)} = {value}")
    return True


def shorten_update(place, name, chooser):
    old = place.statement
    if not (isinstance(old, ast.Assign) and is_store(place) and isinstance(old.value, ast.BinOp)):
        return False
    target, left, right = ast.unparse(old.targets[0]), old.value.left, old.value.right
    if isinstance(old.value.op, COMMUTING) and ast.unparse(right) == target:
        left, right = right, left
    if ast.unparse(left) != target:
        return False
    place.block[place.position] = ast.AugAssign(old.targets[0], old.value.op, right)
    return True


def choose_by_expression(place, name, chooser):
    """`if c: t = e` becomes `t = e if c else t`, where `t` is surely there to be read."""
    old = place.statement
    if not isinstance(old, ast.If) or len(old.body) != 1 or len(old.orelse) > 1:
        return False
    arms = list(places(old.body))[:1] + list(places(old.orelse))[:1]
    if not all(map(is_store, arms)):
        return False
    (target, value), *other = (assignment(arm.statement) for arm in arms)
    has_plain_index = re.fullmatch(r"\w+(\[[\w, ()]*\])?", target)
    if not has_plain_index or (other and other[0][0] != target):
        return False
    otherwise = other[0][1] if other else target
    place.block[place.position] = statement(f"{target} = ({value}) if ({ast.unparse(old.test)}) else ({otherwise})")
    return True


def choose_by_statement(place, name, chooser):
    old = place.statement
    if not (is_store(place) and isinstance(old, ast.Assign) and isinstance(old.value, ast.IfExp)):
        return False
    target = ast.unparse(old.targets[0])
    arms = [[statement(f"{target} = {ast.unparse(arm)}")] for arm in (old.value.body, old.value.orelse)]
    place.block[place.position] = ast.If(old.value.test, arms[0], arms[1] * (ast.unparse(old.value.orelse) != target))
    return True


def pass_through_scalar(place, name, chooser):
    if not is_store(place):
        return False
    target, value = assignment(place.statement)
    place.block[place.position : place.position + 1] = [statement(f"{name} = {value}"), statement(f"{target} = {name}")]
    return True


def always_computed(node):
    """The parts of a value that no condition guards, leaving out indices."""
    if isinstance(node, ast.BinOp | ast.Call | ast.Subscript):
        yield node
    if isinstance(node, ast.BinOp):
        yield from (each for side in (node.left, node.right) for each in always_computed(side))
    elif isinstance(node, ast.Call):
        yield from (each for argument in node.args for each in always_computed(argument))
    elif isinstance(node, ast.UnaryOp):
        yield from always_computed(node.operand)


def name_a_part(place, name, chooser):
    """Gives a name to a part of the value, most often to one that is repeated."""
    if not is_store(place):
        return False
    target, value = assignment(place.statement)
    parts = [ast.unparse(part) for part in always_computed(expression(value))]
    if not parts:
        return False
    chosen = chooser.choices(parts, [value.count(part) ** 3 for part in parts])[0]

    class Namer(ast.NodeTransformer):
        def visit(self, node):
            return ast.Name(name) if ast.unparse(node) == chosen else self.generic_visit(node)

    named = ast.unparse(Namer().visit(expression(value)))
    place.block[place.position : place.position + 1] = [
        statement(f"{name} = {chosen}"),
        statement(f"{target} = {named}"),
    ]
    return True


def keep_in_scalar(place, name, chooser):
    """An element that stays put throughout a nest is read before it, and written after it."""
    loop = place.statement
    if not isinstance(loop, ast.For):
        return False
    inside, text = list(places([loop])), ast.unparse(loop)
    targets = [target_of(each) for each in inside if isinstance(target_of(each), ast.Subscript)]
    element = ast.unparse(targets[0]) if targets else ""
    if not re.fullmatch(r"[ayt]\d+\[[a-z, ()]*\]", element) or "view" in text or "return" in text:
        return False
    tensor, *variables = words(targets[0])
    # No loop further out may visit the element again, or a half-precision sum would be rounded each time.
    if set(variables) != set(place.variables) or words(loop).count(tensor) != text.count(element):
        return False
    lines = f"{name} = {element}", text.replace(element, name), f"{element} = {name}"
    place.block[place.position : place.position + 1] = map(statement, lines)
    return True


REWRITES = [
    *[spell_out_update, shorten_update, choose_by_expression, choose_by_statement],
    *[pass_through_scalar, name_a_part, name_a_part, keep_in_scalar],
]


def respelt(body, seed):
    """The same seed makes much the same choices in a shrunk body."""
    tree = ast.parse(body)
    for number in range(random.Random(seed).choice([2, 4, 8])):
        chooser = random.Random(f"{seed} {number}")
        rewrite, everywhere = chooser.choice(REWRITES), list(places(tree.body))
        name = next(f"e{n}" for n in range(1000) if f"e{n}" not in words(tree))
        any(rewrite(place, name, chooser) for place in chooser.sample(everywhere, len(everywhere)))
        tree = ast.parse(ast.unparse(ast.fix_missing_locations(tree)))
    return ast.unparse(tree)
