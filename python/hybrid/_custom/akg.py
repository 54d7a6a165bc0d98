"""The kinds of function that become kernels: hybrid, and the three forms of akg."""

import inspect
from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any

from hybrid._custom import tvm
from hybrid._custom.kinds import Recent, concrete, fit, signature_of
from hybrid._custom.registration import Inputs
from hybrid._custom.tracing import Program
from hybrid._kernel import Kernel, from_source, kernel
from hybrid._operator import Arguments, describe_constant, flatten, has_open_sizes, map_tensors, tensors_in
from hybrid._source import closure_of, loaded_names
from hybrid._wrappers import unwrap

_MAX_KERNELS = 256


class Compiled:
    """A function that comes down to a kernel."""

    title: str

    def resolve(self, inputs: Inputs, types: Inputs) -> tuple[Kernel, Arguments]:
        """The kernel and its arguments, which hold the inputs' tensors in order."""
        raise NotImplementedError


class Dsl(Compiled):
    def __init__(self, function: Kernel) -> None:
        self.kernel = function

    @property
    def title(self) -> str:  # type: ignore[override]
        return self.kernel._title()

    def resolve(self, inputs: Inputs, types: Inputs) -> tuple[Kernel, Arguments]:
        parameters = self.kernel._refresh().parameters
        named = {
            name: each for name, each in inputs.attributes.items() if name in parameters or name not in inputs.given
        }
        unnamed = (each for name, each in inputs.given.items() if name not in parameters)
        try:
            return self.kernel, self.kernel._arrange((*flatten(inputs.inputs), *unnamed), named)
        except TypeError as error:
            if not inputs.is_registered:
                raise
            raise ValueError(f"the inputs and attrs in reg_info do not match the function:\n{error}") from None


def _outside_values(function: FunctionType) -> dict[str, Any]:
    return {n: function.__globals__[n] for n in loaded_names(function) if n in function.__globals__} | closure_of(
        function
    )


def _with_helpers(function: FunctionType, found: dict[FunctionType, list[str]]) -> dict[FunctionType, list[str]]:
    """The function, and those that it reaches in its own module or that name `tvm`, with the names that each loads."""
    found[function] = list(loaded_names(function))
    for value in _outside_values(function).values():
        is_new = isinstance(value, FunctionType) and value not in found
        if is_new and (value.__globals__ is function.__globals__ or "tvm" in loaded_names(value)):
            _with_helpers(value, found)
    return found


def _supply_tvm(function: FunctionType) -> FunctionType:
    """A copy in which `tvm` is ours, as it is in the helpers. The user's globals stay as they are."""
    copies = {}
    for original in _with_helpers(function, {}):
        cells = tuple(CellType() for _ in original.__code__.co_freevars)
        names = {"te": tvm} | original.__globals__ | {"tvm": tvm}
        copies[original] = FunctionType(original.__code__, names, None, original.__defaults__, cells)
        copies[original].__kwdefaults__ = original.__kwdefaults__
    for original, copy in copies.items():
        cells_by_name = dict(zip(original.__code__.co_freevars, copy.__closure__ or (), strict=True))
        for name, value in _outside_values(original).items():
            is_tvm = name == "tvm" or (inspect.ismodule(value) and value.__name__ in ("tvm.te", "akg.tvm"))
            value = tvm if is_tvm else copies.get(value, value) if isinstance(value, FunctionType) else value
            if name in cells_by_name:
                cells_by_name[name].cell_contents = value
            else:
                copy.__globals__[name] = value
    return copies[function]


class Traced(Compiled):
    """A `compute` or IR builder function. Calling it on stand-ins writes a kernel for one set of shapes."""

    def __init__(self, function: FunctionType, uses_builder: bool) -> None:
        self.title = function.__name__
        self._function, self._uses_builder = function, uses_builder
        self._functions = _with_helpers(function, {})
        self._signature = signature_of(function)
        self._kernels, self._by_text = Recent(_MAX_KERNELS), Recent(_MAX_KERNELS)

    def resolve(self, inputs: Inputs, types: Inputs) -> tuple[Kernel, Arguments]:
        if has_open_sizes(types.inputs):
            raise ValueError(f"'{self.title}' uses tvm, so it needs every size when the graph is compiled")
        types = types._replace(inputs=map_tensors(concrete, types.inputs))
        outside = tuple(self._outside())
        key = describe_constant((types.inputs, tuple(types.attributes.items()), outside))
        # The values are kept, so that no other object takes an address that the key holds.
        found, _ = self._kernels.get(key, lambda: (self._trace(types), (types, outside)))
        return found, tuple(tensors_in(inputs.inputs))

    def _outside(self) -> Iterator[object]:
        for function, names in self._functions.items():
            yield from (function.__globals__.get(name) for name in names if name[0] != ".")
            yield from closure_of(function).values()

    def _trace(self, types: Inputs) -> Kernel:
        function = _supply_tvm(self._function)
        with Program() as program:
            if self._uses_builder:
                results = function(list(map_tensors(program.add_input, flatten(types.inputs))), dict(types.attributes))
            else:
                args, keywords = fit(self.title, self._signature, types)
                results = function(*map_tensors(program.add_input, args), **keywords)
            text = program.finish(self.title, results)
        found: Kernel = self._by_text.get(text, lambda: from_source(text))
        return found


def make_hybrid(func: Any) -> Compiled:
    if not isinstance(func, Kernel):
        raise TypeError(f"with func_type='hybrid', func must be decorated with @kernel, but it is {func!r}")
    return Dsl(func)


def make_akg(func: Any) -> Compiled:
    if isinstance(func, Kernel):
        return Dsl(func)
    function = unwrap(func)
    if not isinstance(function, FunctionType):
        raise TypeError(f"with func_type='akg', func must be a function, not {type(func).__name__}")
    names = {name for each in _with_helpers(function, {}).values() for name in each}
    if names & {".ir_builder", ".compute"}:
        return Traced(function, uses_builder=".ir_builder" in names)
    return Dsl(kernel(function))
