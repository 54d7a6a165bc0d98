"""Writes loop nests as `linalg` on memrefs. Neighbours that share a tensor go into one kernel, for hybrid to fuse."""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import hybrid
from hybrid._torch_backend.expressions import (
    TYPES,
    Buffer,
    Expression,
    Leaf,
    Nest,
    Operation,
    Shape,
    constant,
    leaves,
    parts,
)

_MOST_NESTS = 8


class Window(NamedTuple):
    """A kernel's view of a buffer: the axes along which a leaf moves, with the largest stride first."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int

    def __str__(self) -> str:
        return f"memref<{''.join(f'{size}x' for size in self.shape)}{TYPES[self.buffer.dtype]}>"


def _axes(leaf: Leaf, shape: Shape) -> list[int]:
    moving = (axis for axis, size in enumerate(shape) if size > 1 and leaf.strides[axis])
    return sorted(moving, key=lambda axis: -leaf.strides[axis])


def _window(leaf: Leaf, shape: Shape) -> Window:
    axes = _axes(leaf, shape)
    return Window(leaf.buffer, tuple(shape[at] for at in axes), tuple(leaf.strides[at] for at in axes), leaf.offset)


def _reads(nest: Nest) -> list[Window]:
    return [_window(leaf, nest.value.shape) for leaf in leaves(nest.value.expression)]


def can_join(group: Sequence[Nest], nest: Nest) -> bool:
    """A kernel sees what it writes through one window, since hybrid refuses arguments that overlap such a tensor."""
    written = {each.target.buffer: _window(each.target, each.value.shape) for each in group}
    touched = {*written, *(window.buffer for each in group for window in _reads(each))}
    return (
        len(group) < _MOST_NESTS
        and not any(each.is_product for each in (*group, nest))
        and any(window.buffer in touched for window in _reads(nest))
        and all(written.get(window.buffer, window) == window for window in _reads(nest))
    )


def _statements(expression: Expression, names: dict[Expression, str]) -> Iterator[str]:
    known: dict[str, str] = {}
    for part in parts(expression):
        if part in names:
            continue
        assert isinstance(part, Operation)
        text = part.text.format(*(names[operand] for operand in part.operands))
        if text and text not in known:
            known[text] = f"%v{len(known)}"
            yield f"    {known[text]} = {text}"
        names[part] = known[text] if text else names[part.operands[0]]
    yield f"    linalg.yield {names[expression]} : {TYPES[expression.dtype]}"


def _generic(nest: Nest, names: dict[Window, str]) -> Iterator[str]:
    shape, read = nest.value.shape, leaves(nest.value.expression)
    kept = _axes(nest.target, shape)
    loops = kept + [axis for axis, size in enumerate(shape) if size > 1 and axis not in kept]
    variables = ", ".join(f"d{axis}" for axis in loops)
    windows = [_window(leaf, shape) for leaf in (*read, nest.target)]
    maps = [", ".join(f"d{axis}" for axis in _axes(leaf, shape)) for leaf in (*read, nest.target)]
    operands = [(names[window], str(window)) for window in windows]
    arguments: dict[Expression, str] = {leaf: f"%x{position}" for position, leaf in enumerate((*read, nest.target))}
    types = [TYPES[leaf.dtype] for leaf in arguments]
    # A loop takes its length from an operand, so one along which nothing moves needs a tensor that is never read.
    for axis in loops:
        if not any(axis in _axes(leaf, shape) for leaf in (*read, nest.target)):
            length = f"{operands[-1][0]}_d{axis}", f"memref<{shape[axis]}xi1>"
            yield f"  {length[0]} = memref.alloc() : {length[1]}"
            operands, maps, types = [length, *operands], [f"d{axis}", *maps], ["i1", *types]
    block = [*(f"%length{at}" for at in range(len(types) - len(arguments))), *arguments.values()]
    kinds = ", ".join('"parallel"' if axis in kept else '"reduction"' for axis in loops)
    yield f"  linalg.generic {{iterator_types = [{kinds}], indexing_maps = ["
    yield f"      {', '.join(f'affine_map<({variables}) -> ({each})>' for each in maps)}]}}"
    if operands[:-1]:
        yield f"      ins({' : '.join(map(', '.join, zip(*operands[:-1], strict=True)))})"
    yield f"      outs({' : '.join(operands[-1])}) {{"
    yield f"  ^bb0({', '.join(map(': '.join, zip(block, types, strict=True)))}):"
    expression = nest.value.expression
    yield from _statements(nest.combiner(nest.target, expression) if nest.combiner else expression, arguments)
    yield "  }"


def _nest(nest: Nest, names: dict[Window, str]) -> Iterator[str]:
    if nest.combiner:
        start, window = constant(nest.start, nest.target.dtype), _window(nest.target, nest.value.shape)
        assert isinstance(start, Operation)
        yield f"  {names[window]}_start = {start.text}"
        yield f"  linalg.fill ins({names[window]}_start : {TYPES[start.dtype]}) outs({names[window]} : {window})"
    yield from _generic(nest, names)


@functools.lru_cache(maxsize=1024)
def _kernel(text: str) -> hybrid.Kernel:
    """Layers of one shape share their code."""
    return hybrid.from_mlir(text)


def write_kernel(group: Sequence[Nest], wanted: Collection[Buffer]) -> tuple[hybrid.Kernel, list[Window]]:
    """The kernel and its arguments. A buffer that the group writes is a temporary, unless it is wanted."""
    written = [_window(nest.target, nest.value.shape) for nest in group]
    every = dict.fromkeys([*(window for nest in group for window in _reads(nest)), *written])
    names = {window: f"%t{position}" for position, window in enumerate(every)}
    temporaries = [window for window in written if window.buffer not in wanted]
    arguments = [window for window in every if window not in temporaries]
    name = "product" if group[0].is_product else "fused"
    lines = [f"func.func @{name}({', '.join(f'{names[window]}: {window}' for window in arguments)}) {{"]
    lines += (f"  {names[window]} = memref.alloc() : {window}" for window in temporaries)
    lines += (line for nest in group for line in _nest(nest, names))
    return _kernel("\n".join([*lines, "  return", "}"])), arguments
