"""The state of one run, and what rewritten code calls for tensors, loops, scalars and helpers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .arrays import COMPLEX, FromEnd, Native, checked_index, is_array, to_numpy
from .exact import exact_version, name_of_intrinsic
from .functions import FUNCTIONS
from .halves import Sums, Unrounded
from .operators import OPERATORS
from .values import DTYPES, HALVES, KIND_OF_ELEMENT, TYPED_FLOATS, TYPED_INTEGERS, Kind, adopt, dtype_of, number

Site = tuple[str, int, int, int, int]  # What it is, then where it starts and ends.
WEAK_KINDS = {"int64": int, "float64": float, "bool": bool}
FAULTS = (IndexError, ZeroDivisionError, AssertionError, MemoryError, ValueError, TypeError, RuntimeError)
ORDINARY = frozenset((TYPED_FLOATS | TYPED_INTEGERS) - HALVES)


def fail(message: object = "assertion failed") -> None:
    raise AssertionError(message)


def throw(name: str, *parts: object) -> None:
    message = ", ".join(map(str, parts))
    if error := next((error for error in FAULTS if error.__name__ == name), None):
        raise error(message or name)
    raise RuntimeError(f"{name}: {message}" if parts else name)


def elements(items: Any) -> Any:
    return map(number, items) if is_array(items) and items.ndim == 1 else items


def side_by_side(*sequences: Any, strict: bool = False) -> Any:
    """A tuple stays one, since a loop over it is unrolled."""
    zipped = zip(*map(elements, sequences), strict=strict)
    return tuple(zipped) if tuple in map(type, sequences) else zipped


def backwards(items: Any) -> Any:
    return items[::-1]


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
            "ndindex": self.grid,
            "zip": side_by_side,
            "enumerate": lambda items, start=0: side_by_side(itertools.count(int(start)), items),
            "reversed": backwards,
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
            "elements": elements,
            "fail": fail,
            "throw": throw,
            "update": self.update,
        }

    def is_intrinsic(self, value: Any) -> bool:
        return isinstance(value, Native) or (callable(value) and value in self.intrinsics.values())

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
        if type(base) is not np.ndarray:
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
        kind = KIND_OF_ELEMENT.get(tensor.dtype.type, tensor.dtype.type)
        if is_array(value) or type(value) is tuple:
            given = to_numpy(value)
            tensor[index] = given.copy() if is_array(given) and np.may_share_memory(given, tensor) else given
            return
        if kind in HALVES and len(index) == tensor.ndim and all(type(part) is int for part in index):
            self.sums.store(value, tensor, index)
        tensor[index] = adopt(value, kind)

    def update(self, old: Any, new: Any) -> Any:
        """What a name holds after `+=`, which changes an array in place."""
        if type(old) is not np.ndarray:
            return new
        self.store(new, old, ... if old.ndim else ())
        return old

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
            if isinstance(item, COMPLEX):  # It has two entries, and NumPy finds its type.
                next(remaining, None)
            if isinstance(item, (Unrounded, *COMPLEX)):  # It has its type already.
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
        return self.unrolled(items) if isinstance(items, tuple) else elements(items)

    def unrolled(self, items: tuple[Any, ...]) -> Iterator[Any]:
        outside = self.path
        try:
            for count, item in enumerate(items):
                self.path = f"{outside}/#{count}"
                yield item
        finally:  # A loop that is left early drops its generator.
            self.path = outside

    def inline(self, site: Site, helper: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
        outside = self.path
        self.path = f"{outside}/{site[1]}:{site[2]}"
        result = helper(*arguments, **keywords)
        self.path = outside
        return self.typed(result, site)
