"""MindSpore. An operator is an aot primitive whose function, in the extension, runs our code on MindSpore's memory."""

import ast
import ctypes
import functools
import hashlib
import inspect
import itertools
import linecache
import math
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np

from hybrid import _native, ops
from hybrid._custom.rules import Rule
from hybrid._dtypes import INEXACT, dtype_name, item_bytes, numpy_dtype
from hybrid._operator import (
    OPEN_RANK,
    Arguments,
    Backward,
    BorrowedMemory,
    Operator,
    Outline,
    TensorType,
    describe_constant,
    has_open_sizes,
    is_tensor,
    is_tensor_list,
    map_tensors,
    operators,
    tensors_in,
    with_dtype_names,
    with_tensors,
)

Resolver = Callable[[Arguments], tuple[Operator, Arguments]]
"""From a primitive's arguments to an operator's, with the same tensors in the same order."""


def _dtype(name: str) -> Any:
    return ms.bool_ if name == "bool" else getattr(ms, name)


def _type_of(shape: Sequence[int], dtype: Any) -> TensorType:
    return TensorType(tuple(shape), dtype_name(dtype) or str(dtype))


# What the extension runs


class _Site(NamedTuple):
    """An operator with its constants and dtypes. The shapes come from MindSpore at each run."""

    operator: Operator
    args: Arguments
    given: Arguments
    """As the primitive was given them."""
    parameters: tuple[int, ...]
    """Where each tensor is among MindSpore's, which include most constants."""


_sites: dict[int, _Site] = {}
_site_numbers: dict[object, int] = {}
_next_number = itertools.count(1)


def _is_constant_list(value: object) -> bool:
    return isinstance(value, list | tuple) and not is_tensor_list(value)


def _number_of(operator: Operator, args: Arguments, given: Arguments) -> int:
    widths = [len(each) if is_tensor_list(each) else int(not _is_constant_list(each)) for each in given]
    starts = itertools.accumulate(widths, initial=0)
    parameters = tuple(
        start + offset
        for each, start, width in zip(given, starts, widths, strict=False)
        if is_tensor(each) or is_tensor_list(each)
        for offset in range(width)
    )
    key = (
        operator._key,
        operator._version(args),
        describe_constant(map_tensors(lambda each: each.dtype, args)),
        parameters,
        len(given),
    )
    if key not in _site_numbers:
        number = next(_next_number)
        _sites[number] = _Site(operator, args, given, parameters)
        _site_numbers[key] = number
    return _site_numbers[key]


def _result_types(outline: Outline, tensors: Sequence[TensorType]) -> list[TensorType]:
    return [outline.outputs[result] if result >= 0 else tensors[~result] for result in outline.results]


def _pack(numbers: Sequence[Any]) -> bytes:
    return np.array(numbers, np.int64).tobytes()


def _bytes_in(each: TensorType) -> int:
    return int(math.prod(each.shape)) * item_bytes(each.dtype)


def _python_runner(operator: Operator, args: Arguments, outline: Outline) -> Callable[[bytes], None]:
    types = (*tensors_in(args), *outline.outputs)

    def run(addresses: bytes) -> None:
        arrays = [
            np.ndarray(
                each.shape, numpy_dtype(each.dtype), memoryview((ctypes.c_char * _bytes_in(each)).from_address(address))
            )
            for each, address in zip(types, np.frombuffer(addresses, np.uintp).tolist(), strict=True)
        ]
        values = operator._values(with_tensors(args, arrays), outline, BorrowedMemory())
        for output, value in zip(arrays[len(arrays) - len(values) :], values, strict=True):
            output[...] = value

    return run


def plan(number: int, shapes: Sequence[tuple[int, ...]]) -> tuple[object, bytes, bytes, bytes]:
    """For the extension: what to run, on which of MindSpore's parameters, and what to copy before and after it."""
    operator, args, _, parameters = _sites[number]
    tensors = [TensorType(shapes[at], each.dtype) for at, each in zip(parameters, tensors_in(args), strict=True)]
    args = with_tensors(args, tensors)
    outline = operator._outline(args)
    first = len(shapes) - max(len(outline.results), 1)
    types = _result_types(outline, tensors)
    if [each.shape for each in types] != list(shapes[first:][: len(types)]):
        raise RuntimeError(f"MindSpore allocated {shapes[first:]} for the results of '{operator._title()}'")
    # A written tensor is copied to its first result, and the kernel works there.
    homes = {result: first + outline.results.index(result) for result in outline.results}
    homes |= {~at: parameter for at, parameter in enumerate(parameters) if at not in outline.written}
    slots = [homes[~at] for at in range(len(tensors))] + [homes[at] for at in range(len(outline.outputs))]
    before = [(parameters[at], homes[~at], _bytes_in(tensors[at])) for at in outline.written]
    after = [
        (homes[r], first + at, _bytes_in(types[at])) for at, r in enumerate(outline.results) if homes[r] != first + at
    ]
    prepared = operator._prepare(args)
    runner = prepared.task if prepared else _python_runner(operator, args, outline)
    return runner, _pack(slots), _pack(before), _pack(after)


def _allocated(outline: Outline, args: Arguments) -> tuple[list[TensorType], bool]:
    """The primitive's outputs, and whether they are a tuple. MindSpore has no operator without one."""
    types = [
        each
        if each.shape == OPEN_RANK and has_open_sizes(args)
        else TensorType(tuple(max(n, -1) for n in each.shape), each.dtype)
        for each in _result_types(outline, tensors_in(args))
    ]
    return (types, outline.is_tuple) if types else ([TensorType((1,), "int32")], False)


def infer_shapes(number: int, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """For the extension: the output's shape, or each of them."""
    operator, args, *_ = _sites[number]
    args = with_tensors(args, (TensorType(s, each.dtype) for s, each in zip(shapes, tensors_in(args), strict=True)))
    types, is_tuple = _allocated(operator._outline(args), args)
    return [list(each.shape) for each in types] if is_tuple else list(types[0].shape)


# Primitives


def _read_argument(shape: Any, dtype: Any, value: Any) -> Any:
    """From MindSpore's description."""
    if isinstance(dtype, list | tuple):
        values = value if isinstance(value, list | tuple) else [None] * len(dtype)
        return type(dtype)(map(_read_argument, shape, dtype, values))
    if isinstance(dtype, ms.dtype.TensorType):
        return _type_of(shape, dtype)
    if value is None and dtype is not None:
        raise TypeError(f"a hybrid operator takes tensors and constants, but was given a variable {dtype}")
    return value


class Primitive(ms.ops.Custom):  # type: ignore[misc]
    def __init__(self, resolver: Resolver, bprop: Callable[..., Any] | None = None) -> None:
        super().__init__(f"{_native.__file__}:hybrid_mindspore", (1,), ms.float32, "aot")
        self.set_device("CPU")
        self._note("reg_op_name", "hybrid")  # MindSpore reads it when a size is known only at run time.
        self._resolver, self._own_bprop = resolver, bprop
        self._bprops: dict[int, Callable[..., Any]] = {}

    def _note(self, name: str, value: Any) -> None:
        """Sets an attribute that is for MindSpore, and not for the user's function."""
        ms.ops.Custom.add_prim_attr(self, name, value)

    def _clone(self) -> "Primitive":
        """A graph has a copy for each call, so that each can have its own site."""
        copy = Primitive(self._resolver, self._own_bprop)
        copy._bprops = self._bprops
        for name, value in self.attrs.items():
            copy.add_prim_attr(name, value)
        return copy

    def __deepcopy__(self, memo: object) -> "Primitive":
        return self

    def __infer__(self, *described: Any) -> dict[str, Any]:
        given = tuple(_read_argument(each["shape"], each["dtype"], each["value"]) for each in described)
        operator, args = self._resolver(with_dtype_names(given))
        outline = operator._outline(args)
        if any(~position not in outline.results for position in outline.written):
            raise ValueError(
                f"in MindSpore, '{operator._title()}' works on a copy of what it writes, and must return it"
            )
        self._note("hybrid_site", _number_of(operator, args, given))
        if any(map(_is_constant_list, given)):
            # MindSpore cannot pass such an argument, but it drops one that is named as an attribute.
            self._note("input_names", [f"x{at}" for at in range(len(given))])
            self._note("attr_names", [f"x{at}" for at, each in enumerate(given) if _is_constant_list(each)])
        if has_open_sizes(args):
            self._note("cpp_infer_shape", True)
        types, is_tuple = _allocated(outline, args)
        self._note("hybrid_tensors", len(tensors_in(args)))
        self._note("multi_output", is_tuple)
        shapes = tuple(each.shape for each in types)
        dtypes = tuple(ms.dtype.TensorType(_dtype(each.dtype)) for each in types)
        return {"shape": shapes if is_tuple else shapes[0], "dtype": dtypes if is_tuple else dtypes[0], "value": None}

    def get_bprop(self) -> Callable[..., Any]:
        if self._own_bprop:
            return self._own_bprop
        site = _sites[self.get_attr_dict()["hybrid_site"]]
        count = len(site.given)
        if bprop := site.operator._bprop_for(site.args):
            taken = next((n for n in range(count, 0, -1) if Rule(bprop).takes(n + 2)), count)
            return _as_def(bprop) if taken == count else _skipping_attributes(_as_def(bprop), taken, count)
        if count not in self._bprops:
            gradient = Primitive(_gradient_resolver(self._resolver, count))
            self._bprops[count] = _define(count, f"_differentiate(inner, ({_names(0, count)}), out, dout)", gradient)
        return self._bprops[count]


class Custom(Primitive):
    """A `mindspore.ops.Custom` that runs hybrid's code. It takes the arguments of `hybrid.ops.Custom`."""

    _operator: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        operator = ops.Custom(*args, **kwargs)
        super().__init__(resolver_of(operator))
        self._operator = operator

    __init__.__signature__ = inspect.signature(ops.Custom.__init__)  # type: ignore[attr-defined]

    def __call__(self, *inputs: Any) -> Any:
        return self._operator(*inputs)

    def add_prim_attr(self, name: str, value: Any) -> "Custom":
        """As for `hybrid.ops.Custom`. Whatever "primitive_target" says, the operator runs on the CPU."""
        if self._operator and name != "primitive_target" and isinstance(value, int | float | str | list | tuple):
            self._operator.add_prim_attr(name, value)
        self._note(name, "CPU" if name == "primitive_target" else value)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        args, kwargs = self._operator._made_with
        return functools.partial(Custom, *args, **kwargs), (), self._operator._attributes or None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            self.add_prim_attr(name, value)


Custom.__module__ = "hybrid.mindspore"


def resolver_of(operator: Operator, keywords: Sequence[str] = ()) -> Resolver:
    """The last arguments are the values of the keywords."""

    def resolve(given: Arguments) -> tuple[Operator, Arguments]:
        count = len(given) - len(keywords)
        args = operator._arrange(given[:count], dict(zip(keywords, given[count:], strict=True)))
        if any(a is not b for a, b in zip(tensors_in(args), tensors_in(given), strict=True)):
            raise TypeError(f"in a graph, '{operator._title()}' takes its tensors in the order of its parameters")
        return operator, args

    return resolve


# Gradients. MindSpore compiles the three functions that take tensors, so they keep to its subset of Python.


def _gradient_resolver(forward: Resolver, count: int) -> Resolver:
    """For `count` arguments, then a cotangent for each float result."""

    def resolve(given: Arguments) -> tuple[Operator, Arguments]:
        operator, args = forward(given[:count])
        kernel, args = operator._as_kernel(args)
        types = _result_types(kernel._outline(args), tensors_in(args))
        wanted = tuple(at for at, each in enumerate(args) if is_tensor(each) and each.dtype in INEXACT)
        seeds = tuple(at for at, each in enumerate(types) if each.dtype in INEXACT)
        return kernel._gradient(wanted, seeds), (*args, *given[count:])

    return resolve


def _is_inexact(value: Any) -> Any:
    return isinstance(value, ms.Tensor) and value.dtype in (
        ms.float16,
        ms.bfloat16,
        ms.float32,
        ms.float64,
        ms.complex64,
        ms.complex128,
    )


def _spread(values: Any, found: Any, used: int) -> Any:
    gradients: Any = ()
    for value in values:
        if _is_inexact(value):
            gradients += (found[used],)
            used += 1
        elif isinstance(value, (list, tuple)):
            inner, used = _spread(value, found, used)
            gradients += (list(inner) if isinstance(value, list) else inner,)
        else:
            gradients += (ms.ops.zeros_like(value) if isinstance(value, ms.Tensor) else value,)
    return gradients, used


def _differentiate(gradient: Any, args: Any, out: Any, dout: Any) -> Any:
    results = out if isinstance(out, tuple) else (out,)
    given = dout if isinstance(out, tuple) else (dout,)
    cotangents: Any = ()
    for position in range(len(results)):
        if _is_inexact(results[position]):
            cotangents += (given[position],)
    return _spread(args, gradient(*args, *cotangents), 0)[0]


def _as_file(text: str) -> str:
    """A name under which `inspect` finds this source."""
    file = f"<hybrid bprop {hashlib.blake2s(text.encode(), digest_size=8).hexdigest()}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    return file


def _find_lambda(code: CodeType) -> ast.Lambda | None:
    """The innermost one that holds all the code's instructions."""
    places = [(line, column) for line, _, column, end in code.co_positions() if line and end]
    found = None
    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
            found = node if all(start <= place < end for place in places) else found
    return found


@functools.cache
def _as_def(function: Callable[..., Any]) -> Callable[..., Any]:
    """MindSpore finds the source of a lambda only if it is a whole statement."""
    if not isinstance(function, FunctionType) or function.__code__.co_name != "<lambda>":
        return function
    node = _find_lambda(function.__code__)
    if node is None:
        return function
    file = _as_file(f"def bprop({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}\n")
    code = function.__code__.replace(co_filename=file, co_firstlineno=1, co_name="bprop", co_qualname="bprop")
    return FunctionType(code, function.__globals__, "bprop", function.__defaults__, function.__closure__)


def _names(start: int, stop: int) -> str:
    return "".join(f"x{position}, " for position in range(start, stop))


def _skipping_attributes(bprop: Callable[..., Any], taken: int, count: int) -> Callable[..., Any]:
    return _define(count, f"tuple(inner({_names(0, taken)}out, dout)) + ({_names(taken, count)})", bprop)


def _define(count: int, result: str, inner: object) -> Callable[..., Any]:
    """MindSpore reads a bprop's source, and wants a named parameter for each input."""
    text = f"def make(inner):\n    def bprop({_names(0, count)}out, dout):\n        return {result}\n    return bprop\n"
    scope = dict(globals())
    exec(compile(text, _as_file(text), "exec"), scope)
    return scope["make"](inner)  # type: ignore[no-any-return]


def _eager_bprop(operator: Operator, template: Arguments) -> Callable[..., Any]:
    """Gives the user's bprop the lists and constants that the primitive does not have."""

    def bprop(*values: Any) -> tuple[Any, ...]:
        *tensors, out, dout = values
        types = with_tensors(template, (_type_of(each.shape, each.dtype) for each in tensors))
        outline = operator._outline(types)
        numbers = [outline.value_number(result) for result in outline.results]
        out, dout = (each if outline.is_tuple else (each,) for each in (out, dout))
        cotangents: list[Any] = [None] * len(outline.value_types(tensors_in(types)))
        for number, each in zip(numbers, dout, strict=True):
            assert number is not None
            cotangents[number] = each if cotangents[number] is None or each is None else cotangents[number] + each
        kept: dict[Any, Any] = dict(zip(numbers, out, strict=True))
        wanted = tuple(position for position, each in enumerate(tensors) if _is_inexact(each))
        request = Backward(with_tensors(template, tensors), types, outline, wanted, kept, cotangents, ms.ops.zeros_like)
        found = dict(zip(wanted, operator._backward(request), strict=True))
        return tuple(ms.ops.zeros_like(t) if found.get(at) is None else found[at] for at, t in enumerate(tensors))

    return bprop


# Calls


class _MindSporeMemory(BorrowedMemory):
    def to_numpy(self, tensor: Any) -> Any:
        return self.copy(tensor.asnumpy())

    def from_numpy(self, array: Any) -> Any:
        return ms.Tensor(array)


def memory_of(tensor: Any) -> BorrowedMemory:
    return _MindSporeMemory()


def read_sizes(tensor: Any) -> list[int]:
    return [int(each) for each in tensor.asnumpy()]


@ms.ops.constexpr
def _primitive_for(key: str, keywords: tuple[str, ...]) -> Primitive:
    return Primitive(resolver_of(operators[key], keywords))


def entry_for(key: str) -> Callable[..., Any]:
    """What MindSpore compiles in place of a kernel or a `hybrid.ops.Custom`."""

    def entry(*args: Any, **kwargs: Any) -> Any:
        return _primitive_for(key, tuple(kwargs.keys()))(*args, *kwargs.values())

    return entry


def call(operator: Operator, args: Arguments) -> Any:
    """Outside a graph, each set of constants and dtypes has a primitive that takes only the tensors."""
    args = map_tensors(lambda each: ms.Tensor(each) if isinstance(each, np.ndarray) else each, with_dtype_names(args))
    types = map_tensors(lambda each: _type_of(each.shape, each.dtype), args)
    key = "mindspore", operator._version(types), describe_constant(map_tensors(lambda each: each.dtype, types))
    if key not in operator._glue:
        bprop = _eager_bprop(operator, types) if operator._bprop_for(types) else None
        operator._glue[key] = Primitive(lambda tensors: (operator, with_tensors(types, tensors)), bprop)
    # Inferring first raises an error here, as itself.
    outline = operator._outline(types)
    results = operator._glue[key](*tensors_in(args))
    return results if outline.results else outline.pack(())
