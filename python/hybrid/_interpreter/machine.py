"""The state of one run, and what rewritten code calls for tensors, loops, scalars and helpers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .exact import exact_version, name_of_intrinsic
from .functions import FUNCTIONS
from .halves import Sums, Unrounded
from .operators import OPERATORS
from .values import DTYPES, HALVES, KIND_OF_ELEMENT, TYPED_FLOATS, TYPED_INTEGERS, Kind, adopt, dtype_of, number

Site = tuple[str, int, int, int, int]  # What it is, then where it starts and ends.
WEAK_KINDS = {"int64": int, "float64": float, "bool": bool}
ORDINARY = frozenset((TYPED_FLOATS | TYPED_INTEGERS) - HALVES)


class FromEnd(int):
    """A negative literal index, the only kind that counts from the end."""


def checked_index(tensor: Any, index: Any) -> tuple[Any, ...]:
    parts = []
    for axis, (part, size) in enumerate(zip(index if type(index) is tuple else (index,), tensor.shape, strict=False)):
        if type(part) is slice:
            parts.append(part)
            continue
        position: Any = int(part) + (size if type(part) is FromEnd else 0)
        if not 0 <= position < size:
            raise IndexError(f"index {int(part)} is out of range for axis {axis}, of size {size}")
        parts.append(position)
    return tuple(parts)


def fail(message: object = "assertion failed") -> None:
    raise AssertionError(message)


class Machine:
    def __init__(self, types: Iterable[Any], sums: Sums) -> None:
        self.path = ""  # Which copy of the source is running, as the checker names it.
        self.types: dict[tuple[str, Site], list[Kind]] = {}
        self.sums = sums
        for entry in sorted(types, key=lambda entry: entry.leaf):
            site = entry.site, entry.line, entry.column, entry.end_line, entry.end_column
            kind = WEAK_KINDS[entry.dtype] if entry.is_weak else DTYPES[entry.dtype].kind
            self.types.setdefault((entry.path, site), [])[entry.leaf : entry.leaf + 1] = [kind]
        self.typed_sites = {site for _, site in self.types}
        self.intrinsics: dict[str, Any] = {
            **FUNCTIONS,
            **dict.fromkeys(("range", "parallel", "vectorize", "reduce", "unroll", "serial"), self.loop),
            "const_range": lambda *bounds: tuple(range(*map(int, bounds))),
            "grid": self.grid,
            "allocate": self.allocate,
            "output_tensor": self.allocate,
        }
        self.operations: dict[str, Callable[..., Any]] = {
            **OPERATORS,
            "load": self.load,
            "store": self.store,
            "typed": self.typed,
            "exact": self.exact,
            "iterate": self.iterate,
            "unrounded": lambda *arguments: sums.apply(self.path, *arguments),
            "summing": lambda *arguments: sums.watch(self.path, *arguments),
            "from_end": FromEnd,
            "slice": slice,
            "tuple": tuple,
            "fail": fail,
        }

    def is_intrinsic(self, value: Any) -> bool:
        return callable(value) and value in self.intrinsics.values()

    def allocate(self, shape: Any, dtype: Any = "float32", scope: Any = None) -> Any:
        sizes = [int(size) for size in (shape if type(shape) is tuple else (shape,))]
        if min(sizes, default=0) < 0:
            raise ValueError(f"a tensor cannot have the negative size {min(sizes)}")
        kind = dtype_of(dtype).kind
        try:
            return np.zeros(sizes, kind)
        except (MemoryError, ValueError):
            raise MemoryError(f"there is no memory for a tensor of shape {tuple(sizes)}") from None

    def load(self, base: Any, index: Any) -> Any:
        """An element, a view, or part of a tuple."""
        if type(base) is tuple:
            return base[index]
        for part in index if type(index) is tuple else (index,):
            if type(part) is not int or part < 0:
                break
        else:
            try:
                value = base[index]
            except IndexError:
                pass
            else:
                if type(value) in ORDINARY:
                    return value
        index = checked_index(base, index)
        value = base[index]
        if type(value) in HALVES:
            return self.sums.load(base, index)
        return value if type(value) is np.ndarray else number(value)

    def store(self, value: Any, tensor: Any, index: Any) -> None:
        if type(value) is tensor.dtype.type and type(value) in ORDINARY:
            for part in index if type(index) is tuple else (index,):
                if type(part) is not int or part < 0:
                    break
            else:
                try:
                    tensor[index] = value
                except IndexError:
                    pass
                else:
                    return
        index = checked_index(tensor, index)
        kind = KIND_OF_ELEMENT[tensor.dtype.type]
        if kind in HALVES:
            self.sums.store(value, tensor, index)
        tensor[index] = adopt(value, kind)

    def typed(self, value: Any, site: Site) -> Any:
        """The value in the type that the checker gave this place."""
        kinds = self.types.get((self.path, site))
        if kinds is None:
            return value
        if type(value) is kinds[0]:
            return adopt(value, int) if kinds[0] is int else value
        remaining = iter(kinds)

        def visit(item: Any) -> Any:
            if type(item) is tuple:
                return tuple(map(visit, item))
            if isinstance(item, Unrounded):  # It has its type already.
                next(remaining, None)
                return item
            if type(item) in KIND_OF_ELEMENT or isinstance(item, int) or (type(item) is np.ndarray and item.ndim == 0):
                return adopt(item, next(remaining, type(number(item))))
            return item

        return visit(value)

    def exact(self, site: Site, usual: Any, name: str | None = None) -> Any:
        """The operator or function to use here: Python's own if the checker folded constants by it."""
        name = name or name_of_intrinsic(usual)
        return exact_version(name, usual) if name and (self.path, site) in self.types else usual

    def loop(self, *bounds: Any) -> Iterable[int]:
        return range(*map(int, bounds))

    def grid(self, *sizes: Any) -> Iterator[tuple[int, ...]]:
        if len(sizes) == 1 and type(sizes[0]) is tuple:
            sizes = sizes[0]
        return itertools.product(*(range(int(size)) for size in sizes))

    def iterate(self, items: Any) -> Any:
        return self.unrolled(items) if type(items) is tuple else items

    def unrolled(self, items: tuple[Any, ...]) -> Iterator[Any]:
        outside = self.path
        for count, item in enumerate(items):
            self.path = f"{outside}/#{count}"
            yield item
        self.path = outside

    def inline(self, site: Site, helper: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
        outside = self.path
        self.path = f"{outside}/{site[1]}:{site[2]}"
        result = helper(*arguments, **keywords)
        self.path = outside
        return self.typed(result, site)
