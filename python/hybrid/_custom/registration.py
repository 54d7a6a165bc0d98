"""`reg_info`: writing it, and checking a call against it."""

import contextlib
import copy
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from hybrid._dtypes import dtype_name
from hybrid._operator import Arguments, TensorType, is_tensor, is_tensor_list

_Function = TypeVar("_Function")
_Pair = tuple[str, str]


def _pairs(dtype: str) -> tuple[_Pair, _Pair, _Pair, _Pair]:
    return (dtype, ""), (dtype, "DefaultFormat"), (dtype, "NCHW"), (dtype, "NHWC")


class DataType:
    """Pairs of a dtype and a format, for `CustomRegOp.dtype_format`. An empty dtype matches any."""

    None_None, None_Default = _pairs("")[:2]
    BOOL_None, BOOL_Default, BOOL_NCHW, BOOL_NHWC = _pairs("bool")
    I8_None, I8_Default, I8_NCHW, I8_NHWC = _pairs("int8")
    I16_None, I16_Default, I16_NCHW, I16_NHWC = _pairs("int16")
    I32_None, I32_Default, I32_NCHW, I32_NHWC = _pairs("int32")
    I64_None, I64_Default, I64_NCHW, I64_NHWC = _pairs("int64")
    U8_None, U8_Default, U8_NCHW, U8_NHWC = _pairs("uint8")
    U16_None, U16_Default, U16_NCHW, U16_NHWC = _pairs("uint16")
    U32_None, U32_Default, U32_NCHW, U32_NHWC = _pairs("uint32")
    U64_None, U64_Default, U64_NCHW, U64_NHWC = _pairs("uint64")
    F16_None, F16_Default, F16_NCHW, F16_NHWC = _pairs("float16")
    BF16_None, BF16_Default, BF16_NCHW, BF16_NHWC = _pairs("bfloat16")
    F32_None, F32_Default, F32_NCHW, F32_NHWC = _pairs("float32")
    F64_None, F64_Default, F64_NCHW, F64_NHWC = _pairs("float64")


def _add_ascend_formats() -> None:
    """Registrations for Ascend are ignored, but they must still be possible to write."""
    formats = {
        name: name for name in ("C1HWNCoC0", "ChannelLast", "HWCN", "NC1HWC0", "NCDHW", "ND", "NDC1HWC0", "NDHWC")
    }
    formats |= {"5HD": "NC1HWC0", "FracZ": "FRACTAL_Z", "FracNZ": "FRACTAL_NZ"}
    for name, pair in list(vars(DataType).items()):
        for suffix, text in formats.items() if name.endswith("_NCHW") else ():
            setattr(DataType, name.removesuffix("NCHW") + suffix, (pair[0], text))


_add_ascend_formats()


class CustomRegOp:
    """Builds the registration of an operator for one target. Each method but the last returns the builder."""

    def __init__(self, op_name: str = "Custom") -> None:
        if not isinstance(op_name, str) or not op_name.strip():
            raise ValueError(f"op_name must be a name, not {op_name!r}")
        self._info: dict[str, Any] = {"op_name": op_name, "inputs": [], "outputs": [], "attr": []}
        self._info |= {"fusion_type": "", "dtype_format": [], "target": "UnKnown"}

    def input(
        self, index: int | None = None, name: str | None = None, param_type: str = "required", **more: Any
    ) -> Self:
        """`param_type` is "required", "optional", or "dynamic" for a list of tensors."""
        return self._add("inputs", index=index, name=name, paramType=param_type, **more)

    def output(
        self, index: int | None = None, name: str | None = None, param_type: str = "required", **more: Any
    ) -> Self:
        return self._add("outputs", index=index, name=name, paramType=param_type, **more)

    def attr(
        self,
        name: str | None = None,
        param_type: str | None = None,
        value_type: str | None = None,
        default_value: Any = None,
        value: Any = None,
        **more: Any,
    ) -> Self:
        """An attribute without a `value` is passed after the tensors at each call."""
        fields = {"name": name, "paramType": param_type, "type": value_type, "defaultValue": default_value}
        return self._add("attr", **fields, value=value, **more)

    def dtype_format(self, *pairs: tuple[str, ...]) -> Self:
        """Allows one combination: a `DataType` for each input, then one for each output."""
        _read_row(pairs, len(self._info["inputs"]), len(self._info["outputs"]))
        self._info["dtype_format"].append(pairs)
        return self

    def target(self, target: str | None = None) -> Self:
        """Takes "CPU" or "GPU". A registration for "Ascend" is ignored."""
        self._info["target"] = target
        return self

    def fusion_type(self, fusion_type: str) -> Self:
        """Has no effect."""
        self._info["fusion_type"] = fusion_type
        return self

    def get_op_info(self) -> dict[str, Any]:
        return copy.deepcopy(self._info)

    def _add(self, section: str, /, **fields: Any) -> Self:
        self._info[section].append({key: value for key, value in fields.items() if value is not None})
        return self


def custom_info_register(*reg_info: object) -> Callable[[_Function], _Function]:
    """Attaches registrations to a function, for a `Custom` that is given none."""

    def attach(function: _Function) -> _Function:
        function.reg_info = reg_info  # type: ignore[attr-defined]
        return function

    return attach


class Inputs(NamedTuple):
    """A call's arguments, sorted out. Each tensor is a TensorType, or each is real."""

    inputs: Arguments
    given: Mapping[str, Any]
    """The attributes that followed them."""
    attributes: Mapping[str, Any]
    """Those, and the ones that the registration supplies."""
    is_registered: bool


def _read_row(row: Any, inputs: int, outputs: int) -> tuple[str, ...]:
    is_row = isinstance(row, list | tuple)
    if not is_row or not all(isinstance(pair, list | tuple) and len(pair) in (2, 3) for pair in row):
        raise ValueError(f"dtype_format takes pairs such as DataType.F32_Default, but was given {row!r}")
    if inputs and len(row) != inputs + outputs and (outputs or len(row) < inputs):
        raise ValueError(f"dtype_format has {len(row)} pairs for {inputs} inputs and {outputs} outputs")
    names = tuple(
        pair[0] if pair[0] == "" else dtype_name("float32" if pair[0] == "float" else pair[0]) for pair in row
    )
    if None in names:
        raise ValueError(f"dtype_format has the unknown dtype {row[names.index(None)][0]!r}")
    return names  # type: ignore[return-value]


def _read_section(info: Mapping[str, Any], section: str) -> list[dict[str, Any]]:
    items = info.get(section) or []
    if not isinstance(items, list | tuple) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"in reg_info, {section!r} must be a list of dicts, not {items!r}")
    items = [{**item, "paramType": item.get("paramType") or item.get("param_type") or "required"} for item in items]
    for item in items:
        if item["paramType"] not in ("required", "optional", "dynamic"):
            raise ValueError(f"in reg_info, param_type {item['paramType']!r} is not required, optional or dynamic")
        if section == "attr" and not isinstance(item.get("name"), str):
            raise ValueError(f"in reg_info, an attr has no name: {item!r}")
    return items


def _default_of(attribute: Mapping[str, Any]) -> Any:
    """MindSpore writes a default as text, whatever its type."""
    default = attribute["defaultValue"]
    if isinstance(default, str) and attribute.get("type") != "str":
        with contextlib.suppress(ValueError):
            return json.loads(default.lower())
    return default


def _matches(names: Sequence[str], values: Sequence[Any]) -> bool:
    return all(
        not name or not isinstance(each, TensorType) or each.dtype == name
        for name, value in zip(names, values, strict=False)
        for each in (value if is_tensor_list(value) else (value,))
    )


def _dtypes_of(values: Sequence[Any]) -> str:
    words = (f"[{_dtypes_of(v)}]" if is_tensor_list(v) else getattr(v, "dtype", type(v).__name__) for v in values)
    return ", ".join(map(str, words))


class Registration:
    """What one dict of `reg_info` says."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        self._inputs, self._outputs = _read_section(info, "inputs"), _read_section(info, "outputs")
        attributes = _read_section(info, "attr")
        if len({each["name"] for each in attributes}) < len(attributes):
            raise ValueError("in reg_info, two attrs have the same name")
        self._fixed = {each["name"]: each["value"] for each in attributes if each.get("value") is not None}
        self._open = [each for each in attributes if each["name"] not in self._fixed]
        rows = info.get("dtype_format") or []
        if not isinstance(rows, list | tuple):
            raise ValueError(f"in reg_info, 'dtype_format' must be a list, not {rows!r}")
        self._rows = [_read_row(row, len(self._inputs), len(self._outputs)) for row in rows]

    @property
    def lists_dtypes(self) -> bool:
        return bool(self._rows)

    def sort(self, title: str, args: Arguments, preset: Mapping[str, Any]) -> Inputs:
        """`preset` gives values for attrs that the call leaves out."""
        tensors_end = max(
            (at + 1 for at, each in enumerate(args) if is_tensor(each) or is_tensor_list(each)), default=0
        )
        required = sum(each["paramType"] != "optional" for each in self._inputs)
        end = max(tensors_end, required) if self._open else len(args)
        if self._inputs:
            self._check_inputs(title, args, tensors_end, required)
        if len(args) - end > len(self._open):
            raise ValueError(f"'{title}' is registered with {len(self._open)} attrs to pass, but got {len(args) - end}")
        given = {each["name"]: value for each, value in zip(self._open, args[end:], strict=False)}
        defaults = {}
        for each in self._open[len(given) :]:
            if each["name"] in preset:
                defaults[each["name"]] = preset[each["name"]]
            elif each.get("defaultValue") is not None:
                defaults[each["name"]] = _default_of(each)
            elif each["paramType"] != "optional":
                raise ValueError(f"'{title}' needs a value for its attr {each['name']!r}, after the tensors")
        fixed = {name: preset.get(name, value) for name, value in self._fixed.items()}
        return Inputs(args[:end], given, given | defaults | fixed, bool(self._inputs or self._open or self._fixed))

    def _check_inputs(self, title: str, args: Arguments, tensors_end: int, required: int) -> None:
        if len(args) < required or tensors_end > len(self._inputs):
            count = len(args) if len(args) < required else tensors_end
            raise ValueError(f"'{title}' is registered with {len(self._inputs)} inputs, but was given {count}")
        for position, (each, value) in enumerate(zip(self._inputs, args, strict=False)):
            if is_tensor_list(value) and each["paramType"] != "dynamic":
                name = each.get("name", position)
                raise ValueError(f"input {name!r} of '{title}' is a list, but is not registered as 'dynamic'")

    def output_dtypes(self, title: str, inputs: Arguments) -> list[tuple[str, ...]]:
        """The outputs' part of each row that allows these inputs."""
        count = len(self._inputs) or sum(is_tensor(each) or is_tensor_list(each) for each in inputs)
        values = inputs if self._inputs else [each for each in inputs if is_tensor(each) or is_tensor_list(each)]
        rows = [row[count:] for row in self._rows if _matches(row[:count], values)]
        if self._rows and not rows:
            allowed = " or ".join(f"({', '.join(name or 'any' for name in row[:count])})" for row in self._rows)
            raise TypeError(f"'{title}' is registered for {allowed}, but was given ({_dtypes_of(values)})")
        return rows

    def check_outputs(self, title: str, inputs: Arguments, results: Sequence[TensorType]) -> None:
        kinds = [each["paramType"] for each in self._outputs]
        if kinds and "dynamic" not in kinds and not kinds.count("required") <= len(results) <= len(kinds):
            raise ValueError(f"'{title}' is registered with {len(kinds)} outputs, but has {len(results)}")
        rows = self.output_dtypes(title, inputs)
        values = [list(results)] if kinds == ["dynamic"] else results
        if rows and not any(_matches(row, values) for row in rows):
            raise TypeError(f"'{title}' gives ({_dtypes_of(results)}), which its dtype_format does not allow")


_UNREGISTERED = Registration({})
_PROCESSORS = {"cuda": "GPU", "aicore": "Ascend", "aicpu": "Ascend", "cpu": "CPU"}


def _dicts_in(reg_info: object) -> Iterator[Mapping[str, Any]]:
    if isinstance(reg_info, str):
        try:
            reg_info = json.loads(reg_info)
        except ValueError as error:
            raise ValueError(f"reg_info is not JSON: {error}") from None
    if isinstance(reg_info, Mapping):
        yield reg_info
    elif isinstance(reg_info, list | tuple):
        for each in reg_info:
            yield from _dicts_in(each)
    elif reg_info is not None:
        advice = "; end the chain with get_op_info()" if isinstance(reg_info, CustomRegOp) else ""
        raise TypeError(f"reg_info must be a dict, its JSON or a list of them, not {type(reg_info).__name__}{advice}")


class Registrations:
    """An operator's `reg_info`, by target. One that names no target serves for all."""

    def __init__(self, reg_info: object) -> None:
        self._by_target: dict[str | None, Registration] = {}
        for info in _dicts_in(reg_info):
            target = info.get("target")
            if target in (None, "", "UnKnown"):
                target = _PROCESSORS.get(str(info.get("processor")).lower())
            if target not in (None, "CPU", "GPU", "Ascend"):
                raise ValueError(f"reg_info has the target {target!r}; choose from 'CPU', 'GPU' and 'Ascend'")
            if target != "Ascend":
                self._by_target.setdefault(target, Registration(info))

    def __bool__(self) -> bool:
        return bool(self._by_target)

    def names(self, target: str) -> bool:
        return target in self._by_target

    def choose(self, title: str, targets: Sequence[str]) -> Registration:
        """For the first of the targets that has one."""
        for target in (*targets, None):
            if target in self._by_target:
                return self._by_target[target]
        if not self._by_target:
            return _UNREGISTERED
        known = " and ".join(map(str, self._by_target))
        raise ValueError(f"'{title}' is registered only for the {known}, but its tensors are on the {targets[0]}")
