"""A call as a schema can hold it. Tensors and numbers travel as themselves, and all else as one text, the *form*.

A form holds a kernel whole, so equal ones compute the same in any process. That makes it both the key under which
PyTorch caches compiled graphs, and what an exported program stores.
"""

import functools
import json
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from hybrid import _stored
from hybrid._dtypes import FLOATS, numpy_dtype
from hybrid._frameworks.torch.tensors import type_of
from hybrid._kernel import restore
from hybrid._operator import (
    Arguments,
    Operator,
    Outline,
    TensorType,
    as_text,
    describe_constant,
    is_tensor,
    is_tensor_list,
    map_tensors,
    operators,
    origins,
    tensors_in,
    with_tensors,
)

_ANY_TENSOR = TensorType((), "")
_MAX_FORMS = 1024


class _Number(NamedTuple):
    """Where a number was, so that a new value needs no new form."""

    kind: str
    """"int", "float", or a dtype of floats."""
    position: int
    """Among the integers or the floats."""

    def read(self, integers: Sequence[Any], floats: Sequence[float]) -> Any:
        if self.kind == "int":
            return integers[self.position]
        return floats[self.position] if self.kind == "float" else numpy_dtype(self.kind).type(floats[self.position])


class Form:
    """An operator, with those of its arguments that are neither tensors nor numbers."""

    def __init__(self, operator: Operator, template: Arguments, text: str, lost_bprop: bool = False) -> None:
        self.operator, self.text, self.lost_bprop = operator, text, lost_bprop
        self.title = operator._title()
        self._template = template
        self._is_all_tensors = all(each is _ANY_TENSOR for each in template)
        self._count = len(tensors_in(each for each in template if not isinstance(each, _Number)))

    def fill(self, tensors: Sequence[Any], integers: Sequence[Any], floats: Sequence[float]) -> Arguments:
        if len(tensors) != self._count:
            raise ValueError(f"'{self.title}' was traced with {self._count} tensors, but was given {len(tensors)}")
        if self._is_all_tensors:
            return tuple(tensors)
        filled = (each.read(integers, floats) if isinstance(each, _Number) else each for each in self._template)
        return with_tensors(filled, tensors)


class Site(NamedTuple):
    """A call without its tensors."""

    form: Form
    integers: Sequence[Any]
    floats: Sequence[float]

    def fill(self, tensors: Sequence[Any]) -> Arguments:
        return self.form.fill(tensors, self.integers, self.floats)

    def types(self, tensors: Sequence[torch.Tensor]) -> Arguments:
        return self.fill([type_of(each) for each in tensors])

    def outline(self, tensors: Sequence[torch.Tensor]) -> Outline:
        outline = self.form.operator._outline(self.types(tensors))
        return outline.copying_results() if self.form.lost_bprop else outline

    def schema(self, types: Sequence[TensorType]) -> tuple[Any, ...]:
        """The operators' last arguments. They spell out the results, which a tracer then need not ask for."""
        sizes = [size for each in types for size in each.shape]
        return self.form.text, self.integers, self.floats, " ".join(f"{t.dtype}:{len(t.shape)}" for t in types), sizes


# Writing

_forms: weakref.WeakValueDictionary[str, Form] = weakref.WeakValueDictionary()
_in_graphs: set[Form] = set()


def _without_symbols(value: Any) -> Any:
    if isinstance(value, list | tuple) and not is_tensor_list(value):
        return (list if isinstance(value, list) else tuple)(map(_without_symbols, value))
    for symbol, kind in (torch.SymInt, int), (torch.SymFloat, float), (torch.SymBool, bool):
        if isinstance(value, symbol):
            return kind(value)
    return value


def _write_template(template: Arguments) -> _stored.Json:
    def write(value: Any) -> _stored.Json:
        if isinstance(value, _Number):
            return {"number": list(value)}
        if is_tensor(value) or is_tensor_list(value):
            return {"tensors": None if is_tensor(value) else len(value)}
        return _stored.write_value(value)

    return list(map(write, template))


def _store(operator: Operator, template: Arguments, types: Arguments) -> dict[str, Any]:
    description = operator._describe(types, template)
    arranged = description.pop("arranged", None)
    try:
        if arranged is not None:
            description["arguments"] = _write_template(arranged)
            description["given"] = describe_constant(template)
        elif "kernel" in description:
            description["arguments"] = _write_template(template)
        else:
            raise _stored.NotStorable
    except _stored.NotStorable:
        return Operator._describe(operator) | {"given": describe_constant(template)}
    return description


def _make_form(operator: Operator, template: Arguments, types: Arguments) -> Form:
    description = _store(operator, template, types)
    text = as_text(description)
    if "token" not in description:
        operator = _pinned(operator._graph_key)
    return _forms.setdefault(text, Form(operator, template, text))


def site_of(operator: Operator, args: Arguments) -> Site:
    template: list[Any] = []
    integers: list[Any] = []
    floats: list[float] = []
    for value in map_tensors(lambda _: _ANY_TENSOR, args):
        if isinstance(value, torch.SymInt) or (type(value) is int and -(2**62) < value < 2**63):
            template.append(_Number("int", len(integers)))
            integers.append(value)
        elif isinstance(value, float | np.float32 | np.float16 | torch.SymFloat):
            template.append(_Number(value.dtype.name if isinstance(value, np.generic) else "float", len(floats)))
            floats.append(float(value))
        else:
            template.append(_without_symbols(value))
    types = map_tensors(lambda each: each if isinstance(each, TensorType) else type_of(each), args)
    known = operator._glue.setdefault("forms", {})
    key = operator._version(types), describe_constant(template)
    if key not in known:
        if len(known) >= _MAX_FORMS:
            known.clear()
        known[key] = _make_form(operator, tuple(template), types)
    return Site(known[key], integers, floats)


def keep(site: Site) -> None:
    """A graph names the form, and may run at any later time. One that is stored whole can be read again."""
    if site.form.operator._token in site.form.text:
        _in_graphs.add(site.form)


# Reading


def _parse(text: str) -> dict[str, Any]:
    with _stored.reading():
        description: dict[str, Any] = json.loads(text)
        version = description["format"]
    _stored.check_format(version)
    return description


def _restore(description: dict[str, Any]) -> Operator:
    if "kernel" not in description:
        raise RuntimeError(
            f"the hybrid operator {description.get('name')!r} belongs to the process that traced it, since it needs "
            "Python objects or files that a program cannot carry; trace or export the model again here"
        )
    with _stored.reading():
        return restore(description["kernel"])


@functools.lru_cache(_MAX_FORMS)
def _pinned(key: str) -> Operator:
    """It shares compiled code with the kernel that gave the key, if that has not changed since."""
    description = _parse(key)
    origin = origins.get(key)
    return origin._pin(description["kernel"]) if origin and origin._graph_key == key else _restore(description)


@functools.lru_cache(_MAX_FORMS)
def _token_in(key: str) -> str:
    return str(_parse(key).get("token"))


def operator_for(key: str) -> Operator:
    """The inverse of `_graph_key`."""
    return operators.get(_token_in(key)) or _pinned(key)


def _read_template(data: _stored.Json) -> Arguments:
    def read(item: _stored.Json) -> Any:
        match item:
            case {"number": [str(kind), int(position)]} if kind in ("int", "float", *FLOATS):
                return _Number(kind, position)
            case {"tensors": count}:
                return _ANY_TENSOR if count is None else [_ANY_TENSOR] * count
        return _stored.read_value(item)

    return tuple(map(read, data))


@functools.lru_cache(_MAX_FORMS)
def _read_form(text: str) -> Form:
    description = _parse(text)
    operator = _pinned(as_text({name: description[name] for name in ("name", "kernel") if name in description}))
    with _stored.reading():
        return Form(operator, _read_template(description["arguments"]), text, bool(description.get("bprop")))


def find_form(text: str) -> Form:
    return _forms.get(text) or _read_form(text)
