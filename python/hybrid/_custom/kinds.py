"""The kinds of function that the compiler cannot see into: pyfunc, aot and julia."""

import errno
import inspect
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hybrid import _native
from hybrid._custom.registration import Inputs
from hybrid._dtypes import numpy_dtype
from hybrid._kernel import Kernel
from hybrid._operator import (
    CPU,
    NUMPY,
    Arguments,
    Memory,
    Prepared,
    TensorType,
    describe_constant,
    flatten,
    is_tensor,
    map_tensors,
    tensors_in,
)

Runner = Callable[[Arguments, Memory], Sequence[Any]]
"""From real inputs to the outputs."""

_MAX_PREPARED = 4096
# HyGpuUse.
_NEVER_USES_GPU, _MAY_USE_GPU, _USES_GPU = range(3)


class DeviceError(ValueError, RuntimeError):
    """CUDA code failed on the CPU's tensors. The fault may lie in the call or in the code."""


class Recent:
    """Makes a thing once for each key, and forgets the one that has been unused for longest."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._items: OrderedDict[object, Any] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: object, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._items:
                self._items[key] = make()
                if len(self._items) > self._limit:
                    self._items.popitem(last=False)
            self._items.move_to_end(key)
            return self._items[key]


def concrete(each: TensorType) -> TensorType:
    """With numbers for a framework's symbols, which ties its trace to them."""
    return TensorType(tuple(map(int, each.shape)), each.dtype, each.device)


def signature_of(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def fit(
    title: str, signature: inspect.Signature | None, inputs: Inputs, may_nest: bool = True
) -> tuple[Arguments, dict[str, Any]]:
    """Arguments for a Python function: lists whole or spread out, and attributes by name or in order."""
    forms = (inputs.inputs, flatten(inputs.inputs)) if may_nest else (flatten(inputs.inputs),)
    calls = [(form, dict(inputs.attributes)) for form in forms]
    named = {name: value for name, value in inputs.attributes.items() if name not in inputs.given}
    calls += [((*form, *inputs.given.values()), named) for form in forms if inputs.given]
    if signature is None:
        return calls[0]
    cause = None
    for args, keywords in calls:
        try:
            signature.bind(*args, **keywords)
        except TypeError as error:
            cause = cause or error
        else:
            return args, keywords
    if inputs.is_registered:
        raise ValueError(f"the inputs and attrs in reg_info do not match the parameters of '{title}': {cause}")
    raise TypeError(f"'{title}' cannot take these {len(inputs.inputs)} arguments: {cause}")


class Opaque:
    """A function whose outputs must be declared."""

    title: str

    def infer_shape(self, inputs: Inputs) -> tuple[int, ...]:
        """For TensorTypes, when there is no `out_shape`."""
        raise TypeError(f"'{self.title}' needs an out_shape")

    def prepare(self, inputs: Inputs, outputs: Sequence[TensorType]) -> Prepared | None:
        """For TensorTypes."""
        raise NotImplementedError

    def runner(self, types: Inputs, outputs: Sequence[TensorType]) -> Runner:
        prepared = self.prepare(types, outputs)
        assert prepared is not None
        run, due = prepared.task.run, [(each.shape, each.dtype) for each in (*outputs, *prepared.scratch)]

        def run_task(inputs: Arguments, memory: Memory) -> Sequence[Any]:
            made = [memory.empty(shape, dtype) for shape, dtype in due]
            run((*map(memory.contiguous, tensors_in(inputs)), *made), memory.stream())
            return made[: len(outputs)]

        return run_task


class PyFunc(Opaque):
    def __init__(self, function: Any) -> None:
        if not callable(function):
            raise TypeError(f"with func_type='pyfunc', func must be a function, not {type(function).__name__}")
        self.title = getattr(function, "__name__", type(function).__name__)
        self._is_kernel = isinstance(function, Kernel)
        self._function = function.interpret if self._is_kernel else function
        self._signature = signature_of(function)

    def prepare(self, inputs: Inputs, outputs: Sequence[TensorType]) -> None:
        return None

    def runner(self, types: Inputs, outputs: Sequence[TensorType]) -> Runner:
        return lambda inputs, memory: self._run(types._replace(inputs=inputs), outputs, memory)

    def _run(self, inputs: Inputs, outputs: Sequence[TensorType], memory: Memory) -> Sequence[Any]:
        on_host = inputs._replace(inputs=map_tensors(memory.to_numpy, inputs.inputs))
        args, keywords = fit(self.title, self._signature, on_host, may_nest=not self._is_kernel)
        found = self._function(*args, **keywords)
        is_several = isinstance(found, tuple) or (isinstance(found, list) and all(map(is_tensor, found)))
        found = found if is_several else () if found is None else (found,)
        if len(found) != len(outputs):
            raise ValueError(f"'{self.title}' returned {len(found)} arrays, but {len(outputs)} are declared")
        return [memory.from_numpy(self._check(*each)) for each in zip(found, outputs, strict=True)]

    def _check(self, value: Any, declared: TensorType) -> Any:
        is_weak = type(value) in (bool, int, float)
        array = np.asarray(value, np.result_type(value, numpy_dtype(declared.dtype)) if is_weak else None)
        found = NUMPY.type_of(array)
        if (found.shape, found.dtype) != (declared.shape, declared.dtype):
            error = ValueError if found.dtype == declared.dtype or found.shape != declared.shape else TypeError
            raise error(f"'{self.title}' returned {found}, but out_shape and out_dtype declare {declared}")
        return array


class _InFile(Opaque):
    """Native code, named as "file:...". The file is opened at the first call."""

    def __init__(self, func: Any, func_type: str, form: str) -> None:
        path, *self._names = func.rsplit(":", form.count(":")) if isinstance(func, str) else [""]
        if not path or len(self._names) != form.count(":") or not all(self._names):
            raise TypeError(f"with func_type={func_type!r}, func must be a string like {form!r}, not {func!r}")
        self.title = self._names[-1]
        self._path = os.path.abspath(path)
        self._recent = Recent(_MAX_PREPARED)

    def prepare(self, inputs: Inputs, outputs: Sequence[TensorType]) -> Prepared:
        prepared: Prepared = self._once(self._prepare, inputs, outputs)
        return prepared

    def _prepare(self, entries: tuple[tuple[TensorType, Any], ...], inputs: Inputs) -> Prepared:
        raise NotImplementedError

    def _once(self, work: Callable[..., Any], inputs: Inputs, outputs: Sequence[TensorType]) -> Any:
        values = map_tensors(concrete, (*flatten(inputs.inputs), *outputs))
        key = work.__name__, *(each if is_tensor(each) else describe_constant(each) for each in values)
        attributes = describe_constant(tuple(inputs.attributes.items()))
        return self._recent.get((key, attributes), lambda: work(tuple(map(self._entry, values)), inputs))

    def _entry(self, value: Any) -> tuple[TensorType, Any]:
        """A number is passed as a tensor of rank 0, in the CPU's memory."""
        if isinstance(value, TensorType):
            return value, None
        if not isinstance(value, int | float | np.generic):
            raise TypeError(f"'{self.title}' takes tensors and numbers, not {value!r}; declare an attr in reg_info")
        array = np.array(value)
        return NUMPY.type_of(array), array

    def _existing_path(self) -> bytes:
        if not os.path.exists(self._path):
            raise FileNotFoundError(errno.ENOENT, f"There is no file for '{self.title}'", self._path)
        return os.fsencode(self._path)


class Aot(_InFile):
    def __init__(self, func: Any) -> None:
        super().__init__(func, "aot", "file.so:function")
        self._library: object = None

    def _load(self) -> object:
        self._library = self._library or _native.load_aot(self._existing_path(), self.title)
        return self._library

    def runner(self, types: Inputs, outputs: Sequence[TensorType]) -> Runner:
        is_on_cpu = all(each.device == CPU for each in tensors_in(types.inputs))
        if not is_on_cpu or _native.aot_gpu_use(self._load()) != _USES_GPU:
            return super().runner(types, outputs)

        def run(inputs: Arguments, memory: Memory) -> Sequence[Any]:
            try:
                return Opaque.runner(self, types, outputs)(inputs, memory)
            except RuntimeError as error:
                raise DeviceError(str(error)) from None

        return run

    def check_gpu(self) -> None:
        """Refuses a GPU's tensors if the function could only take their addresses for the host's, and crash."""
        if _native.aot_gpu_use(self._load()) == _NEVER_USES_GPU:
            raise ValueError(
                f"'{self.title}' in '{self._path}' makes no use of CUDA, but its tensors are on a GPU; "
                "move them to the CPU, or register the operator for the target 'GPU' if it can take them"
            )

    def infer_shape(self, inputs: Inputs) -> tuple[int, ...]:
        shape: tuple[int, ...] = self._once(self._infer, inputs, ())
        return shape

    def _infer(self, entries: tuple[tuple[TensorType, Any], ...], inputs: Inputs) -> tuple[int, ...]:
        return _native.infer_aot(self._load(), entries, dict(inputs.attributes))

    def _prepare(self, entries: tuple[tuple[TensorType, Any], ...], inputs: Inputs) -> Prepared:
        count = len(flatten(inputs.inputs))
        task, scratch = _native.prepare_aot(self._load(), entries, dict(inputs.attributes), count)
        device = next((each.device for each, _ in entries if each.device != CPU), CPU)
        return Prepared(task, (TensorType((scratch,), "uint8", device),) if scratch else ())


class Julia(_InFile):
    def __init__(self, func: Any) -> None:
        super().__init__(func, "julia", "file.jl:Module:function")

    def _prepare(self, entries: tuple[tuple[TensorType, Any], ...], inputs: Inputs) -> Prepared:
        count = len(flatten(inputs.inputs))
        return Prepared(_native.prepare_julia(self._existing_path(), self._names[0], self.title, entries, count))
