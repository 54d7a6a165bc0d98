"""Small edits to a kernel. A near miss of a pattern looks optimisable and is not; a respelling means the same."""

import ast
import copy
import dataclasses


@dataclasses.dataclass
class Place:
    """A statement, and the loops around it."""

    block: list
    position: int
    loops: list

    @property
    def statement(self):
        return self.block[self.position]

    @property
    def variables(self):
        return [loop.target.id for loop in self.loops if isinstance(loop.target, ast.Name)]

    def nodes(self, kind):
        """Those of the statement itself, not of the statements inside it."""
        statement = self.statement
        root = getattr(statement, "iter", None) or getattr(statement, "test", None) or statement
        return [node for node in ast.walk(root) if isinstance(node, kind)]


def places(block, loops=()):
    for position, statement in enumerate(block):
        yield Place(block, position, list(loops))
        inside = [*loops, statement] if isinstance(statement, ast.For) else loops
        for part in ("body", "orelse"):
            yield from places(getattr(statement, part, []), inside)


def expression(text):
    return ast.parse(text, mode="eval").body


def statement(text):
    return ast.parse(text).body[0]


def indices(access):
    if not isinstance(access.slice, ast.Tuple):
        access.slice = ast.Tuple([access.slice], ast.Load())
    return access.slice.elts


def accesses(s, place):
    """Each element that the statement reads or writes, with its tensor."""
    if ast.unparse(getattr(place.statement, "targets", [])).startswith("view"):
        return []
    tensors = {tensor.name: tensor for tensor in s.tensors}
    found = [node for node in place.nodes(ast.Subscript) if getattr(node.value, "id", None) in tensors]
    return [(node, tensors[node.value.id]) for node in found]


def target_of(place):
    node = place.statement
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target if isinstance(node, ast.AugAssign) else 0
    is_declaration = isinstance(getattr(node, "value", None), ast.Call) and ast.unparse(node.value.func) in DECLARATIONS
    return target if isinstance(target, ast.Name | ast.Subscript) and not is_declaration else None


DECLARATIONS = ("allocate", "output_tensor")

# Each edit returns True if it applied to the place.


def change_index(s, place):
    candidates = [(node, tensor) for node, tensor in accesses(s, place) if tensor.shape]
    if not candidates or not place.variables:
        return False
    access, tensor = s.pick(*candidates)
    index = indices(access)
    axis = s.random.randrange(len(index))
    old, size, other = ast.unparse(index[axis]), tensor.shape[tensor.order[axis]], s.pick(*place.variables)
    index[axis] = expression(
        s.pick(
            *(f"{old} + 1", f"{old} - 1", f"max({old} - 1, 0)", f"min({old} + 1, {size} - 1)", f"({old}) // 2"),
            *(other, other, f"{other} % ({size})", "0", "-1", f"{size} - 1 - ({old})", f"({old} + {other}) % ({size})"),
        )
    )
    return True


def change_tensor(s, place):
    """Mostly makes a read see what the kernel writes."""
    if not accesses(s, place):
        return False
    access, old = s.pick(*accesses(s, place))
    alike = [t for t in s.tensors if t is not old and (t.dtype, len(t.shape)) == (old.dtype, len(old.shape))]
    alike = [tensor for tensor in alike if tensor.is_written] or alike
    if alike:
        access.value.id = s.pick(*alike).name
    return bool(alike)


def change_bounds(s, place):
    loop = place.statement
    if not isinstance(loop, ast.For) or len(loop.iter.args) > 2:
        return False
    low, high = ["0", *map(ast.unparse, loop.iter.args)][-2:]
    options = [f"{low} + 1, {high}", f"{low}, {high} - 1", f"{high} - 1, {low} - 1, -1", f"{low}, {high}, 2"]
    options += [f"{low}, ({high}) // 2", f"{high} - 1, {low} - 1, -3", f"{low}, {high} + 1"]
    for outer in place.variables:
        options += [f"{low}, min({outer} + 1, {high})", f"max({outer}, {low}), {high}"]
    loop.iter.args = expression(f"({s.pick(*options)})").elts
    return True


def change_update(s, place):
    old = place.statement
    if not isinstance(old, ast.AugAssign):
        return False
    target, value = ast.unparse(old.target), f"({ast.unparse(old.value)})"
    forms = ("{t} = {v}", "{t} = {v} - {t}", "{t} = abs({t}) + {v}", "{t} = max({t} + {v}, 0)", "{t} += min({t}, {v})")
    forms += ("{t} = {v} + {t} - {v} + 1", "{t} = 1 - ({t} - {v})", "{t} = {v} - ({v} - {t} - 1)")
    place.block[place.position] = statement(s.pick(*forms).format(t=target, v=value))
    return True


def add_guard(s, place):
    if not place.variables or not (isinstance(place.statement, ast.For) or target_of(place)):
        return False
    first, second = s.pick(*place.variables), s.pick(*place.variables)
    tests = [f"{first} % 2 == 0", f"{first} <= {second}", f"{first} != {second}", f"{first} > 2", f"{first} == 0"]
    tests += [f"{ast.unparse(access)} > 0" for access, _ in accesses(s, place)]
    place.block[place.position] = ast.If(expression(s.pick(*tests)), [place.statement], [])
    return True


def watch_target(s, place):
    """Makes each intermediate value of a scalar or an element matter."""
    target = target_of(place)
    if not target or not place.variables:
        return False
    axes = [variable for variable in place.variables if s.chance(0.5)][:2]
    trace = s.declare("output_tensor", [7] * len(axes), "float64").at(*(f"{axis} % 7" for axis in axes))
    text = f"{trace} {s.pick('=', '+=')} float64({ast.unparse(target)})"
    place.block.insert(place.position + s.pick(0, 1), statement(text))
    return True


def disturb_target(s, place):
    """Adds a second, unlike write to what a statement writes."""
    target = target_of(place)
    if not target or not place.variables:
        return False
    text = s.pick("{t} = min({t}, 5)", "{t} = -{t}", "{t} += 1", "if {v} == 2: {t} = 0", "{t} *= 1 if {v} % 4 else 0")
    text = text.format(t=ast.unparse(target), v=s.pick(*place.variables))
    place.block.insert(place.position + s.pick(0, 1), statement(text))
    return True


def swap_statements(s, place):
    block, position = place.block, place.position
    if position == 0:
        return False
    block[position - 1], block[position] = block[position], block[position - 1]
    return True


def move_out(s, place):
    """Turns what was fresh in each iteration into state that is carried."""
    if not place.loops or len(place.block) < 2 or place.block is not place.loops[-1].body:
        return False
    outer = next(other for other in places(s.tree.body) if other.statement is place.loops[-1])
    outer.block.insert(outer.position + (place.position > 0), place.block.pop(place.position))
    return True


def are_alike_nests(first, second):
    inner = [loop.body[0] for loop in (first, second) if len(loop.body) == 1 and isinstance(loop.body[0], ast.For)]
    return len(inner) == 2 and (first.target.id, inner[0].target.id) == (second.target.id, inner[1].target.id)


def merge_loops(s, place):
    """Fuses two loops by hand, legal or not, which leaves the scheduler an imperfect nest to take apart."""
    first, second = place.block[place.position - 1], place.statement
    if not (place.position and isinstance(first, ast.For) and isinstance(second, ast.For)):
        return False
    while are_alike_nests(first, second) and s.chance(0.8):
        first, second = first.body[0], second.body[0]
    if first.target.id != second.target.id:
        return False
    first.body += second.body
    del place.block[place.position]
    return True


def repeat_in_loop(s, place):
    """What was the first touch of a tensor now has an earlier round before it."""
    if len(place.loops) > 1 or not isinstance(place.statement, ast.For):
        return False
    loop = statement(f"for {s.fresh('again')} in range(2): pass")
    span = slice(place.position, s.random.randint(place.position + 1, len(place.block)))
    loop.body, place.block[span] = place.block[span], [loop]
    return True


def peek(s, place):
    """Reads one element of a written tensor between two statements, so that it must exist there."""
    written = [tensor for tensor in s.tensors if tensor.is_written]
    if len(place.loops) > 1 or not written:
        return False
    tensor = s.pick(*written)
    element = tensor.at(*(s.pick("0", "-1", f"({size}) // 2") for size in tensor.shape))
    text = f"{s.declare('output_tensor', [], 'float64').at()} += float64({element})"
    place.block.insert(place.position + s.pick(0, 1, 1), statement(text))
    return True


def extend_branch(s, place):
    """Gives a guard or a compare-and-keep one more effect."""
    branch = place.statement
    if not isinstance(branch, ast.If) or not place.variables:
        return False
    marks, variable = s.declare("output_tensor", [5], "int32"), s.pick(*place.variables)
    text = f"{marks.at(s.pick('0', '0', f'{variable} % 5'))} {s.pick('=', '+=')} {variable} + 1"
    s.pick(branch.body, branch.body, branch.orelse).append(statement(s.pick(text, f"if {variable} % 2: {text}")))
    return True


def drop_or_repeat(s, place):
    if len(place.block) > 1 and s.chance(0.5):
        del place.block[place.position]
    else:
        place.block.insert(s.random.randint(place.position, len(place.block)), copy.deepcopy(place.statement))
    return True


def shorten_input(s, place):
    """The last iterations may then run off its end."""
    names = {tensor.name for _, tensor in accesses(s, place) if tensor.shape}
    candidates = [item for item in s.inputs if item.name in names]
    if candidates:
        shape = s.pick(*candidates).shape
        shape[s.random.randrange(len(shape))] += " - 1"
    return bool(candidates)


def add_checked_index(s, place):
    """An index that is checked at run time, where it stands. It is seldom wrong."""
    candidates = [(node, tensor) for node, tensor in accesses(s, place) if tensor.shape]
    if not candidates or not place.variables:
        return False
    access, tensor = s.pick(*candidates)
    axis = s.random.randrange(len(tensor.shape))
    size = tensor.shape[tensor.order[axis]]
    table = s.input([size], f"below:{size}{s.pick('', '', ' + 1')}", s.pick("int32", "int64"))
    indices(access)[axis] = expression(table.at(ast.unparse(indices(access)[axis])))
    return True


def add_fault(s, place):
    """One that may or may not be reached, and that a transformation must neither lose nor invent."""
    target = target_of(place)
    if not target or not place.variables:
        return False
    first, second = s.pick(*place.variables), s.pick(*place.variables)
    rare = f"{first} + {second} - {s.pick(3, 17, 40, 1000)}"
    sink = s.declare("output_tensor", [], "int64").at()
    values = [ast.unparse(access) for access, _ in accesses(s, place) if isinstance(access.ctx, ast.Load)]
    forms = [f"assert {rare} != 0", f"{sink} += 60 // ({rare})", f"{sink} += 60 % ({rare}) if {rare} != 0 else 1"]
    forms += [f"assert {value} != {s.pick(3, 40, 99)}" for value in values]
    for _, tensor in accesses(s, place)[:1]:
        forms.append(f"if {rare} == 0: {sink} += int64({tensor.at(*tensor.shape)})")
        forms.append(f"for never in range({rare}, 0): {sink} += int64({tensor.at(*tensor.shape)})")
        forms.append(f"for never in range({first}, 0): {sink} += int64({tensor.at(*tensor.shape)})")
    place.block.insert(place.position + s.pick(0, 1), statement(s.pick(*forms)))
    return True


def use_view(s, place):
    candidates = [node for node, tensor in accesses(s, place) if tensor.shape]
    if not candidates:
        return False
    access, view = s.pick(*candidates), s.fresh("view")
    first, *rest = (ast.unparse(part) for part in indices(access))
    if rest and any(first == variable for variable in place.variables):
        chosen, index = first, rest
    elif first == "-1":
        chosen, index = "-1:", ["0", *rest]
    else:
        chosen, index = ":100000", [first, *rest]
    place.block.insert(place.position, statement(f"{view} = {access.value.id}[{chosen}]"))
    access.value.id, access.slice = view, expression(", ".join(index))
    return True


def use_grid(s, place):
    outer = place.statement
    inner = outer.body[0] if isinstance(outer, ast.For) and len(outer.body) == 1 else None
    if not isinstance(inner, ast.For) or not isinstance(inner.target, ast.Name):
        return False
    sizes = [ast.unparse(bound) for loop in (outer, inner) for bound in loop.iter.args]
    if len(sizes) != 2 or not all(size.isupper() and size.isalpha() for size in sizes):
        return False
    outer.target, outer.body = expression(f"{outer.target.id}, {inner.target.id}"), inner.body
    outer.iter = expression(f"grid(({', '.join(sizes)}))")
    return True


def unroll(s, place):
    loop = place.statement
    if not isinstance(loop, ast.For) or [ast.unparse(bound) for bound in loop.iter.args] not in (["2"], ["3"]):
        return False
    loop.iter.func.id = s.pick("const_range", "unroll")
    return True


NEAR_MISSES = [
    *[change_index, change_tensor, change_bounds] * 2,
    *[change_update, add_guard, watch_target, disturb_target, swap_statements, move_out, drop_or_repeat],
    *[merge_loops, merge_loops, repeat_in_loop, peek, extend_branch],
]
RISKS = [shorten_input, add_checked_index, add_checked_index, add_fault, add_fault]
RESPELLINGS = [use_view, use_view, unroll, use_grid]


def mutate(s, edits):
    """Applies each edit somewhere in the sketch's statements, if it fits anywhere."""
    s.tree = ast.parse("\n".join(s.lines))
    for edit in edits:
        any(edit(s, place) for place in s.shuffled(list(places(s.tree.body))))
    s.lines = ast.unparse(ast.fix_missing_locations(s.tree)).replace(",]", "]").splitlines()
