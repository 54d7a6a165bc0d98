"""Loop nests with no plan: any statement in any loop, reading and writing a few shared tensors."""

import dataclasses

from patterns import reduction_operator
from sketch import is_float, plus


@dataclasses.dataclass
class Scope:
    variables: dict  # Each loop variable, and the size that it stays below.
    tensors: list
    scalars: list

    def inner(self, **variables):
        return Scope({**self.variables, **variables}, list(self.tensors), list(self.scalars))


class Freeform:
    def __init__(self, s):
        self.s = s
        self.size_names = s.pick("M", "MN", "MN", "MNK")
        self.most_depth = s.pick(1, 2, 2, 2, 3, 3, 4)
        repeats = [self.size_names[n % len(self.size_names)] for n in range(len(self.size_names), self.most_depth)]
        s.choose_sizes(list(self.size_names), cost=3, squared=repeats)
        self.margin = s.pick(0, 1, 2, 2, 5)
        self.has_faults = s.chance(0.15)
        self.statements_left = s.pick(3, 5, 8, 12)

    def shape(self, most_rank=3):
        s = self.s
        sizes = [s.pick(*self.size_names) for _ in range(min(s.pick(0, 1, 1, 1, 2, 2, 2, 2, 3), most_rank))]
        while s.work(sizes) > max(s.budget, 20000):
            sizes.pop()
        return [plus(size, self.margin) for size in sizes]

    def write(self):
        s = self.s
        tensors = [s.input(self.shape()) for _ in range(s.pick(1, 2))]
        tensors += [s.input(self.shape(), is_written=True) for _ in range(s.pick(0, 1, 1))]
        temporaries = [s.temporary(self.shape()) for _ in range(s.pick(0, 0, 1, 2))]
        tensors += [*temporaries, s.output(self.shape())]
        if s.chance(0.2):
            tensors.append(s.input(self.shape(), dtype=s.any_dtype(), is_written=True))
        scope = Scope({}, tensors, [s.scalar(s.pick(0, 1)) for _ in range(s.pick(0, 0, 1, 2))])
        while self.statements_left > 0:
            self.loop(scope)
        for scalar in scope.scalars:
            s.line(f"{s.output([]).at()} = {scalar}")

    def index(self, scope, extent):
        s = self.s
        size = extent[0]
        matching = [name for name, bound in scope.variables.items() if bound == size]
        if not scope.variables:
            return "0"
        anyone = s.pick(*scope.variables)
        if matching and s.chance(0.85):
            variable = s.pick(*matching, matching[-1])
            offset = s.pick(0, 0, s.random.randint(0, self.margin))
            if self.has_faults and s.chance(0.1):
                return plus(variable, s.pick(-1, self.margin + 1))
            return s.pick(*[plus(variable, offset)] * 10, f"{size} - 1 - {variable}", f"{variable} // 2")
        limit = f"{size} + {self.margin + 1}" if self.has_faults and s.chance(0.3) else size
        return s.pick(
            lambda: s.pick("0", "-1", f"{size} - 1", f"{size} // 2"),
            lambda: s.pick("0", "-1"),
            lambda: f"min({anyone}, {size} - 1)",
            lambda: f"({s.pick(2, 3)} * {anyone} + {s.pick(*scope.variables)}) % {size}",
            lambda: self.loaded_index(scope, limit),
        )()

    def loaded_index(self, scope, limit):
        variable, size = self.s.pick(*scope.variables.items())
        return self.s.input([size], f"below:{limit}", self.s.pick("int32", "int64")).at(variable)

    def element(self, scope, tensor):
        return tensor.at(*(self.index(scope, extent) for extent in tensor.shape))

    def leaf(self, scope):
        s = self.s
        if scope.scalars and s.chance(0.3):
            return s.pick(*scope.scalars)
        if scope.variables and s.chance(0.07):
            return f"{s.dtype}({s.pick(*scope.variables)} % 5)"
        tensor = s.pick(*scope.tensors)
        value = self.element(scope, tensor)
        if scope.variables and tensor.shape and s.chance(0.08):
            place = plus(s.pick(*scope.variables), s.pick(-2, -1, 1, 3))
            value = tensor.at(*(self.index(scope, extent) for extent in tensor.shape[:-1]), place)
            value = f"({value} if 0 <= {place} < {tensor.shape[-1]} else {s.number(0, tensor.dtype)})"
        return value if tensor.dtype == s.dtype else f"{s.dtype}({value})"

    def value(self, scope):
        s = self.s
        value = s.mixture([self.leaf(scope) for _ in range(s.pick(1, 1, 2, 2, 3))])
        if s.chance(0.08):
            return f"({value} if {self.condition(scope)} else {self.leaf(scope)})"
        if self.has_faults and not is_float(s.dtype) and s.chance(0.2):
            return f"({value} {s.pick('//', '%')} {self.leaf(scope)})"
        return value

    def condition(self, scope):
        s = self.s
        relation = s.pick("<", "<=", ">", ">=", "==", "!=")
        if s.chance(0.15):
            return f"({s.pick('', 'not ')}{self.condition(scope)} {s.pick('and', 'or')} {self.condition(scope)})"
        if not scope.variables or s.chance(0.45):
            return f"{self.leaf(scope)} {relation} {s.pick(self.leaf(scope), '0', '1')}"
        variable, size = s.pick(*scope.variables.items())
        left = s.pick(variable, variable, f"{variable} % {s.pick(2, 3)}", f"{variable} + {s.pick(*scope.variables)}")
        return f"{left} {relation} {s.pick(*scope.variables, '0', '1', '5', f'{size} - 1', f'{size} // 2')}"

    def loop(self, scope):
        s = self.s
        depth = len(scope.variables)
        variable = "ijkl"[depth]
        size = self.size_names[depth % len(self.size_names)] if s.chance(0.8) else min(self.size_names, key=s.sizes.get)
        options = [[size]] * 12 + [[1, size], [f"{size} - 1"], [f"{size} - 1", -1, -1], [f"min({size}, 3)"]]
        options += [[s.pick(0, 1), size, s.pick(2, 3)], [f"{size} - 1", s.pick(-1, 0), s.pick(-2, -3)]]
        for outer, bound in scope.variables.items():
            end = f"{outer} + 1" if bound == size else f"min({outer}, {size})"
            options += [[end], [outer, size], [f"max({outer} - 2, 0)", f"min({outer} + 3, {size})"]]
        bounds = s.pick(*options)
        if depth and s.chance(0.08):
            bounds = [self.loaded_index(scope, f"{size} + 1") for _ in range(s.pick(1, 2))]
        with s.loop(variable, *bounds):
            self.block(scope.inner(**{variable: size}))

    def block(self, scope):
        for _ in range(self.s.pick(1, 1, 1, 2, 2, 3)):
            self.statement(scope)
            if self.statements_left <= 0:
                break

    def statement(self, scope):
        s = self.s
        can_nest = len(scope.variables) < self.most_depth
        kind = s.weighted({"loop": 12 * can_nest, "store": 8, "if": 2, "scalar": 2.5, "allocate": 0.7 * can_nest})
        if kind == "loop":
            self.loop(scope)
        elif kind == "if":
            with s.block(f"if {self.condition(scope)}"):
                self.store(scope) if s.depth > 5 else self.block(scope.inner())
            if s.chance(0.35):
                with s.block("else"):
                    self.store(scope)
        elif kind == "store":
            self.store(scope)
        else:
            if kind == "scalar":
                scope.scalars.append(s.scalar(self.value(scope) if s.chance(0.5) else s.pick(0, 1)))
            else:
                scope.tensors += [s.temporary(self.shape(1), here=True)] * 2
            self.statement(scope)
            self.store(scope)

    def store(self, scope):
        s = self.s
        self.statements_left -= 1
        if self.has_faults and s.chance(0.1):
            s.line(f"assert {self.condition(scope)} or {self.condition(scope)}")
        tensor = s.pick(*(tensor for tensor in scope.tensors if tensor.is_written))
        target, dtype, value = self.element(scope, tensor), tensor.dtype, self.value(scope)
        if scope.scalars and s.chance(0.35):
            target, dtype = s.pick(*scope.scalars), s.dtype
        if dtype != s.dtype:
            s.line(f"{target} {s.pick('=', '+=')} {dtype}({value})")
        elif s.chance(0.5):
            operator = reduction_operator(s)
            is_risky = operator == "*" and is_float(dtype)  # In another order, a product might overflow before a 0.
            s.update(target, operator, f"sign({value})" if is_risky else value)
        else:
            s.line(f"{target} = {f'{value} % 7.0' if is_float(dtype) and s.chance(0.3) else value}")


def freeform(s):
    Freeform(s).write()
