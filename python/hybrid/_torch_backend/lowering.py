"""From an ATen graph to loop nests, and calls of PyTorch for the rest.

An elementwise operator only builds an expression, and a view only changes the strides of that expression's leaves. So
both end up inside whichever nest needs their result. A value that reaches memory has the strides that PyTorch gives it.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch._prims_common import make_contiguous_strides_for
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

from hybrid._torch_backend import elementwise
from hybrid._torch_backend.expressions import (
    TYPES,
    Buffer,
    Expression,
    Leaf,
    Nest,
    Operation,
    Shape,
    Unsupported,
    Value,
    apply,
    cast,
    computed_in,
    constant,
    leaves,
    parts,
    with_leaves,
)

_VIEWS = """_unsafe_view alias broadcast_in_dim detach diagonal expand permute select slice split split_with_sizes
    squeeze t transpose unbind unsqueeze view view_of""".split()
_COPIES = ("_to_copy", "clone", "convert_element_type", "lift_fresh_copy")
# Where the number is among the arguments, or the number itself.
_FILLS: dict[str, int | float] = {"full": 1, "full_like": 1, "new_full": 2, "scalar_tensor": 0}
_FILLS |= {"zeros": 0.0, "zeros_like": 0.0, "new_zeros": 0.0, "ones": 1.0, "ones_like": 1.0, "new_ones": 1.0}
_PRODUCTS = ("mm", "bmm")
_COMBINERS = {
    **dict.fromkeys(("sum", "mean", "any"), elementwise.add),
    **dict.fromkeys(("prod", "all"), elementwise.multiply),
    "amax": elementwise.maximum,
    "amin": elementwise.minimum,
}
_MOST_AXES = 8
# A value is stored, and not computed again for each use, once its expression has more of either.
_MOST_SHARED_LEAVES, _MOST_OPERATIONS = 4, 64


class Call(NamedTuple):
    """Runs a function on arguments in which each tensor is a Value of one leaf, and gives buffers and Outcomes."""

    function: Callable[..., Any]
    arguments: Any
    results: Any


class Outcome:
    """Stands for whatever else exists only when the program runs."""


class Lowered(NamedTuple):
    inputs: list[Any]
    steps: list[Nest | Call]
    outputs: Any


def _name(node: Node) -> str:
    is_known = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace in ("aten", "prims")
    return str(node.target._opname) if is_known else ""


def _is_plain(example: Any) -> bool:
    return isinstance(example, torch.Tensor) and example.layout == torch.strided and not example.is_nested


def _is_costly(expression: Expression) -> bool:
    return any(
        isinstance(each, Operation) and each.text.startswith(("math.", "arith.divf")) for each in parts(expression)
    )


def _whole(buffer: Buffer) -> Value:
    return Value(buffer.shape, Leaf(buffer, buffer.strides))


def _broadcast(value: Value, shape: Shape) -> Expression:
    def widen(leaf: Leaf) -> Leaf:
        strides = (0 if size == 1 else stride for size, stride in zip(value.shape, leaf.strides, strict=True))
        return leaf._replace(strides=(0,) * (len(shape) - len(value.shape)) + tuple(strides))

    return value.expression if value.shape == shape else with_leaves(value.expression, widen)


class _Lowering:
    def __init__(self, graph: torch.fx.GraphModule, examples: Mapping[Node, Any]) -> None:
        self.graph, self.examples = graph, examples
        self.values: dict[Node, Any] = {}
        self.steps: list[Nest | Call] = []
        groups: list[tuple[Iterable[str], Callable[..., Any]]] = [
            (elementwise.ARITHMETIC, self.arithmetic),
            (elementwise.COMPARISONS, self.comparison),
            (["where"], self.choice),
            (_COPIES, self.copy),
            (_FILLS, self.fill),
            (_VIEWS, self.view),
            (_COMBINERS, self.reduction),
            (_PRODUCTS, self.product),
        ]
        self.rules = {name: rule for names, rule in groups for name in names}

    def buffer_for(self, node: Node, dtype: torch.dtype | None = None) -> Buffer:
        example = self.examples[node]
        strides = tuple(example.stride())
        if not torch._prims_common.is_non_overlapping_and_dense(example):
            strides = tuple(make_contiguous_strides_for(example.shape))
        return Buffer(tuple(example.shape), strides, dtype or example.dtype, example.device)

    def in_memory(self, node: Node) -> Any:
        value = self.values[node]
        if isinstance(value, Value) and not isinstance(value.expression, Leaf):
            buffer = self.buffer_for(node)
            self.steps.append(
                Nest(Value(value.shape, cast(value.expression, buffer.dtype)), Leaf(buffer, buffer.strides))
            )
            self.values[node] = _whole(buffer)
        return self.values[node]

    def is_wanted_in_memory(self, node: Node) -> bool:
        users = (user for user in node.users if not _name(user).startswith("sym_"))
        return any(
            self.is_wanted_in_memory(user)
            if _name(user) in _VIEWS or user.target is operator.getitem
            else _name(user) in _PRODUCTS or _name(user) not in self.rules
            for user in users
        )

    def is_better_stored(self, node: Node, value: Value) -> bool:
        is_large = len(leaves(value.expression)) > _MOST_SHARED_LEAVES or _is_costly(value.expression)
        return (len(node.users) > 1 and is_large) or len(parts(value.expression)) > _MOST_OPERATIONS

    def operand(self, argument: Any, dtype: torch.dtype, shape: Shape) -> Expression:
        """The argument as it takes part in arithmetic on that dtype."""
        value = self.values[argument] if isinstance(argument, Node) else argument
        if not isinstance(value, Value):
            return constant(value, computed_in(dtype))
        if math.prod(value.shape) < math.prod(shape) and _is_costly(value.expression):
            value = self.in_memory(argument)
        return cast(_broadcast(value, shape), computed_in(dtype))

    def numbers(self, arguments: Any) -> Any:
        """With the sizes that other nodes have computed."""

        def number(node: Node) -> Any:
            if isinstance(self.values[node], Value | Outcome):
                raise Unsupported
            return self.values[node]

        return map_arg(arguments, number)

    # Rules

    def arithmetic(self, node: Node, shape: Shape, dtype: torch.dtype) -> Expression:
        options = self.numbers(node.kwargs)
        operands, more = node.args[:2], self.numbers(node.args[2:])
        if set(options) - {"alpha", "rounding_mode"} or node.target.namespace != "aten":
            raise Unsupported
        if _name(node) == "pow" and operands[1] in (0.5, -0.5):
            return apply("math.sqrt" if operands[1] > 0 else "math.rsqrt", self.operand(operands[0], dtype, shape))
        rule = elementwise.ARITHMETIC[_name(node)]
        return rule(*(self.operand(each, dtype, shape) for each in operands), *more, **options)

    def comparison(self, node: Node, shape: Shape, _: torch.dtype) -> Expression:
        examples = [self.examples[each] if isinstance(each, Node) else each for each in node.args]
        dtype = torch.result_type(examples[0], examples[-1])
        if dtype not in TYPES:
            raise Unsupported
        rounded = (cast(cast(self.operand(each, dtype, shape), dtype), computed_in(dtype)) for each in node.args)
        return elementwise.COMPARISONS[_name(node)](*rounded)

    def choice(self, node: Node, shape: Shape, dtype: torch.dtype) -> Expression:
        condition = self.operand(node.args[0], torch.bool, shape)
        return apply("arith.select", condition, *(self.operand(each, dtype, shape) for each in node.args[1:]))

    def copy(self, node: Node, _: Shape, dtype: torch.dtype) -> Expression:
        source = self.values[node.args[0]].expression
        if node.kwargs.get("pin_memory"):
            raise Unsupported
        return source if dtype == self.examples[node.args[0]].dtype else cast(cast(source, dtype), computed_in(dtype))

    def fill(self, node: Node, _: Shape, dtype: torch.dtype) -> Expression:
        place = _FILLS[_name(node)]
        return constant(self.numbers(node.args[place]) if isinstance(place, int) else place, dtype)

    def view(self, node: Node, shape: Shape, dtype: torch.dtype) -> Any:
        source = node.args[0]
        function = torch.ops.aten.view.default if _name(node) == "_unsafe_view" else node.target
        if dtype != self.examples[source].dtype or node.target is torch.ops.aten.view.dtype:
            raise Unsupported
        if math.prod(shape) > self.examples[source].numel() and _is_costly(self.values[source].expression):
            self.in_memory(source)

        @functools.cache
        def viewed(strides: Shape) -> Any:
            stand_in = torch.empty_strided(self.values[source].shape, strides, device="meta")
            return function(stand_in, *self.numbers(node.args[1:]), **self.numbers(node.kwargs))

        def piece(example: torch.Tensor, pick: Callable[[Any], torch.Tensor]) -> Value:
            def move(leaf: Leaf) -> Leaf:
                moved = pick(viewed(leaf.strides))
                return Leaf(leaf.buffer, tuple(moved.stride()), leaf.offset + moved.storage_offset())

            return Value(tuple(example.shape), with_leaves(self.values[source].expression, move))

        if not isinstance(self.examples[node], torch.Tensor):
            if self.is_wanted_in_memory(node):
                self.in_memory(source)
            return [piece(each, operator.itemgetter(at)) for at, each in enumerate(self.examples[node])]
        try:
            return piece(self.examples[node], lambda moved: moved)
        except RuntimeError:  # Some leaf's axes cannot be merged.
            self.in_memory(source)
            return piece(self.examples[node], lambda moved: moved)

    def reduction(self, node: Node, shape: Shape, dtype: torch.dtype) -> Expression:
        name, source = _name(node), self.values[node.args[0]]
        given = self.numbers(node.args[1] if len(node.args) > 1 else node.kwargs.get("dim"))
        if (
            node.target.namespace != "aten"
            or not source.shape
            or (name in ("any", "all") and (dtype != torch.bool or given == []))
        ):
            raise Unsupported
        axes = {
            axis % len(source.shape)
            for axis in ([given] if isinstance(given, int) else given or range(len(source.shape)))
        }
        buffer = self.buffer_for(node, computed_in(dtype))
        kept = iter(
            stride for at, stride in enumerate(buffer.strides) if len(shape) < len(source.shape) or at not in axes
        )
        target = Leaf(buffer, tuple(0 if axis in axes else next(kept) for axis in range(len(source.shape))))
        start: float = name in ("prod", "all")
        if name in ("amax", "amin"):
            limits = (-math.inf, math.inf) if dtype.is_floating_point else (0, 1)
            limits = (
                limits
                if dtype.is_floating_point or dtype == torch.bool
                else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
            )
            start = limits[name == "amin"]
        is_cast = dtype != self.examples[node.args[0]].dtype
        terms = Value(
            source.shape, cast(cast(source.expression, dtype) if is_cast else source.expression, buffer.dtype)
        )
        self.steps.append(Nest(terms, target, _COMBINERS[name], start))
        total = _whole(buffer).expression
        count = math.prod(source.shape[axis] for axis in axes)
        return elementwise.divide(total, constant(count, buffer.dtype)) if name == "mean" else total

    def product(self, node: Node, shape: Shape, dtype: torch.dtype) -> Expression:
        if not dtype.is_floating_point or len(node.args) != 2 or node.kwargs:
            raise Unsupported
        a, b = map(self.in_memory, node.args)
        buffer = self.buffer_for(node, computed_in(dtype))
        *batch, row, step = a.expression.strides
        left = a.expression._replace(strides=(*batch, row, 0, step))
        *batch, step, column = b.expression.strides
        right = b.expression._replace(strides=(*batch, 0, column, step))
        terms = elementwise.multiply(cast(left, buffer.dtype), cast(right, buffer.dtype))
        target = Leaf(buffer, (*buffer.strides, 0))
        self.steps.append(Nest(Value((*shape, a.shape[-1]), terms), target, elementwise.add, is_product=True))
        return _whole(buffer).expression

    # The walk

    def by_rule(self, node: Node) -> Any:
        example = self.examples[node]
        results = list(example) if isinstance(example, list | tuple) and _name(node) in _VIEWS else [example]
        given = [self.examples[each] for each in node.all_input_nodes if isinstance(self.examples[each], torch.Tensor)]
        if _name(node) not in self.rules or not results:
            raise Unsupported
        for each in *results, *given:
            is_usual = _is_plain(each) and each.dtype in TYPES and each.numel() and each.ndim <= _MOST_AXES
            if (
                not is_usual
                or each.is_neg()
                or each.device != results[0].device
                or each.device.type not in ("cpu", "cuda")
            ):
                raise Unsupported
        rule, shape = self.rules[_name(node)], tuple(results[0].shape)
        made = rule(node, shape, results[0].dtype)
        if rule == self.view:
            return made
        is_fresh = rule in (self.reduction, self.product) and made.dtype == example.dtype
        return Value(shape, Operation("", made.dtype, (made,)) if isinstance(made, Leaf) and not is_fresh else made)

    def arrival(self, example: Any) -> Any:
        """What stands for an input, or for a result of PyTorch's."""
        if _is_plain(example):
            return Buffer(tuple(example.shape), tuple(example.stride()), example.dtype, example.device)
        return list(map(self.arrival, example)) if isinstance(example, list | tuple) else Outcome()

    def receive(self, node: Node) -> Any:
        arrival = self.arrival(self.examples[node])
        self.values[node] = map_aggregate(arrival, lambda each: _whole(each) if isinstance(each, Buffer) else each)
        return arrival

    def by_pytorch(self, node: Node) -> None:
        arguments: Any
        if node.op == "get_attr":
            function, arguments = operator.attrgetter(node.target), ((self.graph,), {})
        else:
            function, arguments = node.target, map_arg((node.args, node.kwargs), self.in_memory)
        self.steps.append(Call(function, arguments, self.receive(node)))

    def visit(self, node: Node) -> None:
        reads_data = _name(node) not in ("sym_size", "sym_numel", "sym_stride") and any(
            isinstance(self.values[each], Value | Outcome) for each in node.all_input_nodes
        )
        if isinstance(self.examples[node], int | float) and not reads_data:
            self.values[node] = self.examples[node]
            return
        try:
            if node.target is operator.getitem and isinstance(self.values[node.args[0]], list):
                self.values[node] = self.values[node.args[0]][node.args[1]]
            else:
                self.values[node] = self.by_rule(node)
        except Unsupported:
            self.by_pytorch(node)
        value = self.values[node]
        if isinstance(value, Value) and (self.is_wanted_in_memory(node) or self.is_better_stored(node, value)):
            self.in_memory(node)


def lower(graph: torch.fx.GraphModule, examples: Mapping[Node, Any]) -> Lowered:
    """`examples` has a fake tensor or a number for each node, with no symbolic size."""
    lowering = _Lowering(graph, examples)
    inputs = []
    for node in graph.graph.nodes:
        if node.op == "placeholder":
            inputs.append(lowering.receive(node))
            if isinstance(examples[node], int | float):
                lowering.values[node] = examples[node]
        elif node.op == "output":
            return Lowered(inputs, lowering.steps, map_arg(node.args[0], lowering.in_memory))
        else:
            lowering.visit(node)
    raise AssertionError("a graph ends with its output")
