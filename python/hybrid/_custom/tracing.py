"""Writes a kernel's source as a `compute` or IR builder function runs."""

import contextlib
import itertools
import math
import operator
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self

from hybrid._custom.expressions import Code, Expr, cast, code_of, is_float, join, read_dtype
from hybrid._custom.rules import Shape
from hybrid._operator import TensorType

_current: ContextVar["Program"] = ContextVar("program")
INDENT = "    "


class Size(int):
    """In TVM a size is a constant expression."""

    @property
    def value(self) -> int:
        return int(self)

    def astype(self, dtype: Any) -> Expr:
        return Expr(code_of(self)).astype(dtype)


def read_shape(shape: Any) -> Shape:
    return Shape(Size(operator.index(size)) for size in (shape if isinstance(shape, list | tuple) else [shape]))


def as_index(value: Any) -> Code:
    code = code_of(value)
    if is_float(code.type):
        raise TypeError(f"an index or a loop's bound must be an integer, but {code.text} is {code.type}")
    return code


class Tensor:
    """An input, the result of `compute` or `extern`, or a buffer."""

    def __init__(self, name: str, shape: Any, dtype: str) -> None:
        self.name, self.shape, self.dtype = name, read_shape(shape), dtype
        self.ndim = len(self.shape)

    def element(self, index: Any) -> Code:
        indices = list(index) if isinstance(index, list | tuple) else [index]
        if len(indices) != self.ndim:
            raise ValueError(f"'{self.name}' has {self.ndim} axes, but was given {len(indices)} indices")
        return join(f"{self.name}[{', '.join(['{}'] * self.ndim) or '()'}]", self.dtype, *map(as_index, indices))

    def __getitem__(self, index: Any) -> "Expr | _Part":
        indices = tuple(index) if isinstance(index, list | tuple) else (index,)
        return _Part(self, indices) if len(indices) < self.ndim else Expr(self.element(indices))

    def __call__(self, *indices: Any) -> Expr:
        return Expr(self.element(indices))

    def __iter__(self) -> Iterator[Expr]:
        raise TypeError(f"'{self.name}' is a tensor, which cannot be iterated")


class _Part:
    """`a[i]`, on the way to `a[i][j]`."""

    def __init__(self, tensor: Tensor, indices: tuple[Any, ...]) -> None:
        self._tensor, self._indices = tensor, indices
        self.shape = tensor.shape[len(indices) :]

    def __getitem__(self, index: Any) -> "Expr | _Part":
        return self._tensor[self._indices + (index if isinstance(index, tuple) else (index,))]


class Buffer(Tensor):
    """A tensor in an IR builder function, where one index also counts through all its elements."""

    def element(self, index: Any) -> Code:
        indices = list(index) if isinstance(index, list | tuple) else [index]
        if len(indices) == 1 and self.ndim != 1:
            steps = [math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)]
            sizes = zip(steps, self.shape, strict=True)
            indices = [
                indices[0] // step % size if axis else indices[0] // step for axis, (step, size) in enumerate(sizes)
            ]
        return super().element(indices)

    def __getitem__(self, index: Any) -> Expr:
        return Expr(self.element(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        Program.current().store(self, index, value)


class Program:
    """The kernel that is being written. Statements go into it in the order in which they are made."""

    def __init__(self) -> None:
        self._inputs: list[Tensor] = []
        self._lines: list[str] = []
        self._depth = 1
        self._numbers = itertools.count()
        self.ends_with_if = False

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    @staticmethod
    def current() -> "Program":
        return _current.get()

    def fresh(self, hint: object) -> str:
        return re.sub(r"\W|^(?=\d)", "_", f"{hint}_{next(self._numbers)}", flags=re.ASCII)

    def variable(self, hint: object) -> Expr:
        return Expr(Code(self.fresh(hint), "int"))

    def add_input(self, given: TensorType) -> Tensor:
        self._inputs.append(Tensor(self.fresh("input"), given.shape, given.dtype))
        return self._inputs[-1]

    def write(self, code: Code) -> None:
        self._lines += [textwrap.indent(text, INDENT * self._depth) for text in (*code.setup, code.text)]
        self.ends_with_if = False

    @contextlib.contextmanager
    def block(self, header: Code) -> Iterator[None]:
        self.write(header)
        self._depth += 1
        start = len(self._lines)
        yield
        if len(self._lines) == start:
            self.write(Code("pass", ""))
        self._depth -= 1
        self.ends_with_if = header.text.startswith("if ")

    @contextlib.contextmanager
    def loops(self, bounds: Sequence[tuple[Any, Any]], hint: object) -> Iterator[list[Expr]]:
        variables = [self.variable(hint) for _ in bounds]
        with contextlib.ExitStack() as stack:
            for variable, (low, high) in zip(variables, bounds, strict=True):
                stack.enter_context(self.block(loop_header(variable, low, high)))
            yield variables

    def allocate(self, shape: Any, dtype: Any, hint: object) -> Buffer:
        buffer = Buffer(self.fresh(hint), shape, read_dtype(dtype))
        self.write(Code(f"{buffer.name} = allocate({tuple(map(int, buffer.shape))}, '{buffer.dtype}')", ""))
        return buffer

    def store(self, buffer: Tensor, index: Any, value: Any) -> None:
        self.write(join("{} = {}", "", buffer.element(index), cast(code_of(value), buffer.dtype)))

    def finish(self, title: str, results: Any) -> str:
        is_several = isinstance(results, list | tuple)
        if not results or not all(isinstance(each, Tensor) for each in (results if is_several else [results])):
            raise TypeError(f"'{title}' must return what tvm.compute or tvm.extern gives, not {results!r}")
        returned = "".join(f"{each.name}, " for each in results) if is_several else results.name
        header = f"def {title if title.isidentifier() else 'akg'}({', '.join(each.name for each in self._inputs)}):"
        return "\n".join([header, *self._lines, f"{INDENT}return {returned}", ""])


def loop_header(variable: Expr, low: Any, high: Any) -> Code:
    return join("for {} in range({}, {}):", "", variable.code, as_index(low), as_index(high))


class IrBuilder:
    """What `tvm.ir_builder.create()` gives. Loop kinds and memory scopes are left to the scheduler."""

    def __init__(self) -> None:
        self._program = Program.current()

    @contextlib.contextmanager
    def for_range(self, begin: Any, end: Any, name: str = "i", *_: Any, **__: Any) -> Iterator[Expr]:
        with self._program.loops([(begin, end)], name) as (variable,):
            yield variable

    def for_range_n(self, extents: Sequence[Any], name: str = "i", *_: Any, **__: Any) -> Any:
        return self._program.loops([(0, extent) for extent in extents], name)

    def if_scope(self, condition: Any) -> Any:
        return self._program.block(join("if {}:", "", code_of(condition)))

    def else_scope(self) -> Any:
        if not self._program.ends_with_if:
            raise ValueError("else_scope must come straight after an if_scope")
        return self._program.block(Code("else:", ""))

    def new_scope(self) -> Any:
        return contextlib.nullcontext()

    def scope_attr(self, *_: Any) -> None:
        pass

    def allocate(self, dtype: Any, shape: Any, name: str = "buffer", scope: Any = None) -> Buffer:
        return self._program.allocate(shape, dtype, name)

    def buffer_ptr(self, buffer: Tensor) -> Buffer:
        return Buffer(buffer.name, buffer.shape, buffer.dtype)

    def load(self, buffer: Tensor, index: Any) -> Expr:
        return Expr(buffer.element(index))

    def store(self, buffer: Tensor, index: Any, value: Any) -> None:
        self._program.store(buffer, index, value)

    def get(self) -> Self:
        return self
