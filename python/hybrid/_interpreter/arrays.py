"""Whole arrays, complex numbers and the libraries' other functions, which NumPy and Python run as they are."""

from __future__ import annotations

import cmath
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._seeds import draw_seed
from .values import HALVES, KIND_OF_ELEMENT, Dtype, dtype_of, number, promote, weak_complex, weak_float, weak_int

Function = Callable[..., Any]
COMPLEX = (complex, np.complexfloating)
WEAK = (bool, int, float, complex)
SUMS = ("sum", "prod", "mean", "var", "std", "trace", "matmul", "dot", "inner", "vdot")


class FromEnd(int):
    """A negative literal index, the only kind that counts from the end."""


def is_array(value: Any) -> bool:
    return type(value) is np.ndarray and (value.ndim > 0 or value.dtype.kind == "c")


def is_native(value: Any) -> bool:
    return is_array(value) or isinstance(value, COMPLEX)


def to_numpy(value: Any) -> Any:
    if isinstance(value, Dtype) or value is weak_int or value is weak_float or value is weak_complex:
        return np.dtype(dtype_of(value).kind)
    if type(value) is tuple:
        return tuple(map(to_numpy, value))
    return number(value) if type(value) in KIND_OF_ELEMENT else value


def from_numpy(value: Any, is_weak: bool = False) -> Any:
    if type(value) in (tuple, list):
        return tuple(from_numpy(item, is_weak) for item in value)
    if isinstance(value, np.dtype):
        return dtype_of(value)
    if is_weak and isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return number(value) if type(value) in KIND_OF_ELEMENT else value


def summing_in_float32(function: Function) -> Function:
    """NumPy may round each step of a half-precision sum, and ml_dtypes always does. The language rounds once."""
    owner = getattr(function, "__self__", None)
    if type(owner) is np.ndarray:
        return functools.partial(summing_in_float32(getattr(np, function.__name__)), owner)

    def apply(*arguments: Any, **keywords: Any) -> Any:
        kinds = [each.dtype for each in arguments if type(each) is np.ndarray]
        named = [each for each in (*arguments, keywords.get("dtype")) if isinstance(each, np.dtype | str)]
        kind = dtype_of(named[0] if named else functools.reduce(promote, kinds)).kind if kinds else None
        if kind not in HALVES or "out" in keywords:
            return function(*arguments, **keywords)

        def widened(each: Any) -> Any:
            if type(each) is np.ndarray:
                return each.astype(np.float32)
            return np.float32 if isinstance(each, np.dtype | str) else each

        wide = function(*map(widened, arguments), **{name: widened(each) for name, each in keywords.items()})
        return wide if function is np.matmul and np.dtype(kind).itemsize == 1 else wide.astype(kind)

    return apply


class Native:
    """A function or a method of a library. An elementwise one keeps weak numbers weak, as the language does."""

    def __init__(self, function: Function) -> None:
        self.function = summing_in_float32(function) if getattr(function, "__name__", "") in SUMS else function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        given = to_numpy(arguments)
        result = self.function(*given, **{name: to_numpy(value) for name, value in keywords.items()})
        is_elementwise = isinstance(self.function, np.ufunc) or self.function in (np.clip, np.where, np.sinc, np.angle)
        return from_numpy(result, is_elementwise and all(type(each) in WEAK or each is None for each in given))


def each_element(function: Function) -> Function:
    def apply(*arguments: Any) -> Any:
        sample = function(*(number(each.dtype.type(1)) if is_array(each) else each for each in arguments))
        places = [place for place, each in enumerate(arguments) if is_array(each)]
        spread = np.broadcast_arrays(*(arguments[place] for place in places))
        result = np.empty(spread[0].shape, type(sample))
        for index in np.ndindex(result.shape):
            elements = {place: number(array[index]) for place, array in zip(places, spread, strict=True)}
            result[index] = function(*(elements.get(place, each) for place, each in enumerate(arguments)))
        return result

    return apply


def also_on_arrays(on_numbers: Function, on_arrays: Function | None) -> Function:
    """With no function for arrays, the one for numbers serves each element."""
    native = Native(on_arrays) if on_arrays else each_element(on_numbers)

    def apply(*arguments: Any, **keywords: Any) -> Any:
        for each in arguments:
            if type(each) not in KIND_OF_ELEMENT and is_native(each):
                return native(*arguments, **keywords)
        return native(*arguments, **keywords) if "out" in keywords else on_numbers(*arguments, **keywords)

    return apply


def refusing_zero(divide: Function) -> Function:
    def apply(left: Any, right: Any) -> Any:
        if np.result_type(left, right).kind in "iub" and np.size(left) and not np.all(right):
            raise ZeroDivisionError("integer division or modulo by zero")
        return divide(left, right)

    return apply


def checked_index(tensor: Any, index: Any) -> tuple[Any, ...]:
    given = index if type(index) is tuple else (index,)
    parts: list[Any] = [np.array(part) if type(part) is tuple else part for part in given]
    widths = [
        0 if part is None or part is ... else part.ndim if is_array(part) and part.dtype == bool else 1
        for part in parts
    ]
    axis = 0
    for place, part in enumerate(parts):
        if type(part) is slice:
            parts[place] = slice(
                *(bound if bound is None else int(bound) for bound in (part.start, part.stop, part.step))
            )
        elif part is ...:
            axis += tensor.ndim - sum(widths)
        elif is_array(part):
            if part.dtype != bool and np.any(part < 0):
                raise IndexError(f"index {part.min()} is out of range for axis {axis}, of size {tensor.shape[axis]}")
        elif part is not None:
            size = tensor.shape[axis]
            parts[place] = int(part) + (size if type(part) is FromEnd else 0)
            if not 0 <= parts[place] < size:
                raise IndexError(f"index {int(part)} is out of range for axis {axis}, of size {size}")
        axis += widths[place]
    return tuple(parts)


def to_integer(rounding: Function) -> Function:
    def apply(value: Any) -> Any:
        whole = rounding(value)
        return int(whole) if type(whole) is not int and abs(float(whole)) < 2.0**63 else whole

    return apply


class Libraries:
    """Finds a function that is none of the plain names. Its random numbers are not those of compiled code."""

    def __init__(self) -> None:
        self._generator: Any = None

    def find(self, library: str, name: str) -> Any:
        if library == "random":
            self._generator = self._generator or np.random.RandomState(draw_seed(()) % 2**32)
            return Native(getattr(self._generator, name))
        is_pythons = library == "cmath" or (library == "math" and name in ("isclose", "remainder", "hypot", "isqrt"))
        found = (
            getattr(cmath if library == "cmath" else math, name)
            if is_pythons
            else getattr(np, "sum" if name == "fsum" else name, None)
        )
        found = getattr(math, name) if found is None and name != "newaxis" else found
        if isinstance(found, type) and issubclass(found, np.generic):
            return dtype_of(found)
        return Native(found) if callable(found) else found
