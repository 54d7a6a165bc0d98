"""`Custom`: an operator made of a function of one of five kinds."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self

from hybrid._custom.akg import Compiled, Dsl, make_akg, make_hybrid
from hybrid._custom.kinds import Aot, Julia, Opaque, PyFunc
from hybrid._custom.registration import Inputs, Registration, Registrations
from hybrid._custom.rules import (
    Answer,
    Declared,
    Rule,
    are_swapped,
    dtype_of,
    pull_back,
    read_declared,
    run_bprop,
    shape_of,
)
from hybrid._kernel import Kernel
from hybrid._operator import (
    CPU,
    NUMPY,
    OPEN_RANK,
    Arguments,
    Backward,
    Memory,
    Operator,
    Outline,
    Prepared,
    Pullback,
    TensorType,
    as_text,
    describe_constant,
    has_open_rank,
    has_open_sizes,
    is_tensor,
    map_tensors,
    tensors_in,
    with_tensors,
)

_MAX_CHECKED = 256
_TARGET = "primitive_target"

FuncType = Literal["hybrid", "akg", "aot", "pyfunc", "julia"]

_KINDS: dict[str, Callable[[Any], Compiled | Opaque]] = {
    "hybrid": make_hybrid,
    "akg": make_akg,
    "aot": Aot,
    "pyfunc": PyFunc,
    "julia": Julia,
}


def _parameters(
    self: object,
    /,
    func: Any,
    out_shape: Any = None,
    out_dtype: Any = None,
    func_type: FuncType = "hybrid",
    bprop: Any = None,
    reg_info: Any = None,
) -> None: ...


_SIGNATURE = inspect.signature(_parameters)


def _bind(args: Arguments, kwargs: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The arguments by name, and whether `out_shape` and `bprop` may yet turn out to be in each other's place."""
    is_swapped = len(args) >= 2 and "out_shape" in kwargs
    exchange = {"out_shape": "bprop", "bprop": "out_shape"} if is_swapped else {}
    bound = _SIGNATURE.bind(None, *args, **{exchange.get(name, name): value for name, value in kwargs.items()})
    bound.apply_defaults()
    named = {exchange.get(name, name): value for name, value in bound.arguments.items()}
    if len(args) >= 5 and isinstance(named["bprop"], list | tuple) and not isinstance(args[1], list | tuple):
        return named | {"out_shape": named["bprop"], "bprop": named["out_shape"]}, False
    return named, len(args) >= 2 and not kwargs.keys() & {"out_shape", "bprop"}


class _Call(NamedTuple):
    """With TensorTypes."""

    types: Inputs
    registration: Registration
    out_shape: Rule
    bprop: Rule


class _Checked(NamedTuple):
    """A call that has passed every check. Another with the same types passes too, if the answers are the same."""

    version: object
    answers: tuple[Answer, ...]
    run: Callable[[Arguments, Memory], Any]


def _signature(args: Arguments, memory: Memory) -> object:
    """None unless every argument is a tensor or cannot change."""
    signature: list[object] = [memory.device]
    for value in args:
        if is_tensor(value):
            signature += value.shape, value.dtype
        elif value is None or isinstance(value, int | float | str):
            signature.append(describe_constant(value))
        else:
            return None
    return tuple(signature)


class Custom(Operator):
    """An operator for NumPy, PyTorch, JAX and CuPy arrays, with the arguments of `mindspore.ops.Custom`.

    `func` is a kernel (`func_type="hybrid"`), a DSL, `compute` or IR builder function ("akg"), a function of NumPy
    arrays ("pyfunc"), "file:function" ("aot") or "file.jl:Module:function" ("julia"). `out_shape` and `out_dtype` are
    values, or functions of the inputs' shapes or dtypes. `bprop(*inputs, out, dout)` gives a gradient for each input.
    `bprop` may also come second and `out_shape` fifth.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given, self._may_be_swapped = _bind(args, kwargs)

        self.func, self.func_type = given["func"], given["func_type"]
        if not isinstance(self.func_type, str) or self.func_type not in _KINDS:
            raise ValueError(f"there is no func_type {self.func_type!r}; choose from {', '.join(map(repr, _KINDS))}")
        self._kind = _KINDS[self.func_type](self.func)
        self._out_shape, self._out_dtype, self._bprop = (Rule(given[n]) for n in ("out_shape", "out_dtype", "bprop"))
        if given["bprop"] is not None and not self._bprop.is_function:
            raise TypeError(f"bprop must be a function, not {type(given['bprop']).__name__}")
        read_declared(str(self.func), *(None if r.is_function else r.value for r in (self._out_shape, self._out_dtype)))
        reg_info = getattr(self.func, "reg_info", None) if given["reg_info"] is None else given["reg_info"]
        self._registrations = Registrations(reg_info)
        self._made_with = args[:5], kwargs | {"reg_info": reg_info}
        is_bare = not self._registrations and given["out_shape"] is None and given["out_dtype"] is None
        self._bare_kernel = (
            self._kind.kernel if isinstance(self._kind, Dsl) and is_bare and not given["bprop"] else None
        )
        self._attributes: dict[str, Any] = {}
        self._start_afresh()

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]

    def _start_afresh(self) -> None:
        """Whatever has been kept of it, here or in a framework, is no longer found."""
        super().__init__()
        self._checked: dict[object, _Checked] = {}
        self._graph_key = as_text(self._describe())

    def add_prim_attr(self, name: str, value: Any) -> Self:
        """Sets an attr that `reg_info` declares, or any that an aot function reads.

        With "primitive_target" set to "CPU", an aot or julia function runs on copies of a GPU's tensors.
        """
        if not isinstance(name, str):
            raise TypeError(f"the name of an attr must be a str, not {type(name).__name__}")
        if name == _TARGET and value not in ("CPU", "GPU"):
            raise ValueError(f"there is no {_TARGET} {value!r}; choose from 'CPU' and 'GPU'")
        self._attributes = self._attributes | {name: value}
        self._start_afresh()
        return self

    def __call__(self, *inputs: Any) -> Any:
        """Runs where the tensors are, and gives the same kind of tensor."""
        return self._entry(*inputs)

    def _call(self, /, *inputs: Any, **_: Any) -> Any:
        if self._bare_kernel is not None and not any(isinstance(each, (list, tuple)) for each in inputs):
            return self._bare_kernel(*inputs)
        return self._dispatch(inputs)

    def _call_in_graph(self, /, *inputs: Any, **_: Any) -> Any:
        if self._bare_kernel is not None and not any(isinstance(each, (list, tuple)) for each in inputs):
            return self._bare_kernel._call_in_graph(*inputs)
        return super()._call_in_graph(*inputs)

    @property
    def _current(self) -> object:
        """Changes with the outside names of its kernel."""
        return self._kind.kernel._current if isinstance(self._kind, Dsl) else None

    def __repr__(self) -> str:
        return f"<hybrid {self.func_type} operator {self._title()}>"

    def __reduce__(self) -> tuple[object, ...]:
        args, kwargs = self._made_with
        return functools.partial(Custom, *args, **kwargs), (), self._attributes or None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            self.add_prim_attr(name, value)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _title(self) -> str:
        return self._kind.title

    def _arrange(self, args: Arguments, kwargs: dict[str, Any]) -> Arguments:
        return args

    def _stays_on_host(self) -> bool:
        return self._attributes.get(_TARGET) == "CPU" and isinstance(self._kind, Aot | Julia)

    def _read(self, types: Arguments) -> _Call:
        title = self._title()
        is_on_gpu = any(each.device != CPU for each in tensors_in(types)) and not self._stays_on_host()
        if is_on_gpu and isinstance(self._kind, Julia):
            raise ValueError(f"func_type='julia' runs only on the CPU, but the tensors of '{title}' are on a CUDA GPU")
        targets = ("CPU",) if not is_on_gpu else ("GPU", "CPU") if isinstance(self._kind, PyFunc) else ("GPU",)
        registration = self._registrations.choose(title, targets)
        if is_on_gpu and isinstance(self._kind, Aot) and not self._registrations.names("GPU"):
            self._kind.check_gpu()
        inputs = registration.sort(title, types, self._attributes)
        if self._attributes and isinstance(self._kind, Aot):
            inputs = inputs._replace(attributes={**self._attributes, **inputs.attributes})
        registration.output_dtypes(title, inputs.inputs)
        if self._may_be_swapped and are_swapped(self._out_shape, self._bprop, inputs):
            return _Call(inputs, registration, self._bprop, self._out_shape)
        return _Call(inputs, registration, self._out_shape, self._bprop)

    def _resolve(self, call: _Call, args: Arguments | None = None) -> tuple[Kernel, Arguments]:
        if isinstance(self._kind, Opaque):
            raise RuntimeError(
                f"'{self._title()}' has no bprop, which func_type={self.func_type!r} needs for a gradient"
            )
        return self._kind.resolve(_with_real(call, args), call.types)

    def _ask(self, call: _Call) -> tuple[Answer, Answer]:
        title = self._title()
        is_unknown = call.out_shape.is_function and has_open_rank(call.types.inputs)
        shape = Answer(None) if is_unknown else call.out_shape.ask(title, "out_shape", call.types, shape_of)
        return shape, self._out_dtype.ask(title, "out_dtype", call.types, dtype_of)

    def _outline_opaque(self, call: _Call, kind: Opaque, declared: Declared) -> Outline:
        shapes, dtypes, is_tuple = declared
        if (
            shapes is None
            and has_open_sizes(call.types.inputs)
            and (call.out_shape.is_function or isinstance(kind, Aot))
        ):
            shapes = (OPEN_RANK,) * (len(dtypes) if dtypes is not None else 1)
        shapes = (kind.infer_shape(call.types),) if shapes is None else shapes
        if dtypes is None:
            rows = call.registration.output_dtypes(kind.title, call.types.inputs)
            dtypes = next((row for row in rows if row and all(row)), None)
        if dtypes is None or len(dtypes) != len(shapes):
            raise TypeError(f"'{kind.title}' needs an out_dtype with a dtype for each of its {len(shapes)} shapes")
        device = next((each.device for each in tensors_in(call.types.inputs)), CPU)
        outputs = tuple(TensorType(shape, dtype, device) for shape, dtype in zip(shapes, dtypes, strict=True))
        for each in outputs:
            if any(isinstance(size, int) and size < 0 for size in each.shape) and not has_open_sizes(call.types.inputs):
                raise ValueError(f"the out_shape of '{kind.title}' has a negative size: {each.shape}")
        return Outline(outputs, tuple(range(len(outputs))), len(outputs) != 1 if is_tuple is None else is_tuple)

    def _outline_compiled(self, call: _Call, declared: Declared) -> Outline:
        kernel, args = self._resolve(call)
        outline = kernel._outline(args)
        results = _result_types(outline, call)
        for what, said, found in (
            ("out_shape", declared.shapes, tuple(each.shape for each in results)),
            ("out_dtype", declared.dtypes, tuple(each.dtype for each in results)),
        ):
            if said is not None and said != found and not (what == "out_shape" and has_open_sizes(call.types.inputs)):
                given, real = (each[0] if len(each) == 1 else each for each in (said, found))
                raise ValueError(f"the {what} of '{self._title()}' is {given}, but the function gives {real}")
        if declared.is_tuple is not None:
            outline = outline._replace(is_tuple=declared.is_tuple)
        return outline.copying_results() if call.bprop.is_function else outline

    def _outline_call(self, call: _Call, answers: Sequence[Answer] = ()) -> Outline:
        declared = read_declared(self._title(), *(each.value for each in answers or self._ask(call)))
        if isinstance(self._kind, Opaque):
            outline = self._outline_opaque(call, self._kind, declared)
        else:
            outline = self._outline_compiled(call, declared)
        call.registration.check_outputs(self._title(), call.types.inputs, _result_types(outline, call))
        return outline

    def _outline(self, args: Arguments) -> Outline:
        return self._outline_call(self._read(args))

    def _version(self, args: Arguments) -> object:
        return self._resolve(self._read(args))[0]._refresh() if isinstance(self._kind, Compiled) else None

    def _check_writes(self, args: Arguments, memory: Memory) -> None:
        kernel, args = self._resolve(self._read(map_tensors(memory.type_of, args)), args)
        kernel._check_writes(args, memory)

    def _execute(self, args: Arguments, memory: Memory) -> Any:
        if memory.device != CPU and self._stays_on_host():
            found = self._execute(map_tensors(memory.to_numpy, args), NUMPY)
            return map_tensors(memory.from_numpy, found) if isinstance(found, tuple) else memory.from_numpy(found)
        signature = _signature(args, memory)
        checked = self._checked.get(signature)
        if not checked or checked.version is not self._current or not all(map(Answer.holds, checked.answers)):
            checked = self._check(map_tensors(memory.type_of, args))
            if len(self._checked) >= _MAX_CHECKED:
                self._checked.clear()
            if signature and isinstance(self._kind, Dsl | Opaque):
                self._checked[signature] = checked
        return checked.run(args, memory)

    def _check(self, types: Arguments) -> _Checked:
        call, kind = self._read(types), self._kind
        answers = self._ask(call)
        outline = self._outline_call(call, answers)
        if isinstance(kind, Opaque):
            run = kind.runner(call.types, outline.outputs)
            count = len(call.types.inputs)
            return _Checked(None, answers, lambda args, memory: outline.pack(run(args[:count], memory)))
        kernel, arranged = self._resolve(call)
        if _is_same(arranged, types) and outline.is_tuple == kernel._outline(arranged).is_tuple:
            return _Checked(self._current, answers, kernel._execute)

        def run_kernel(args: Arguments, memory: Memory) -> Any:
            returned = kernel._execute(with_tensors(arranged, tensors_in(args)), memory)
            return outline.pack(returned if isinstance(returned, tuple) else [] if returned is None else [returned])

        return _Checked(self._current, answers, run_kernel)

    def _prepare(self, args: Arguments) -> Prepared | None:
        call = self._read(args)
        if self._stays_on_host() and any(each.device != CPU for each in tensors_in(args)):
            return None
        if isinstance(self._kind, Opaque):
            return self._kind.prepare(call.types, self._outline_call(call).outputs)
        kernel, args = self._resolve(call)
        return kernel._prepare(args)

    def _bprop_for(self, args: Arguments) -> Callable[..., Any] | None:
        bprop: Callable[..., Any] | None = self._read(args).bprop.value
        return bprop

    def _as_kernel(self, args: Arguments) -> tuple[Any, Arguments]:
        return self._resolve(self._read(args))

    def _values_to_keep(self, args: Arguments, outline: Outline, wanted: tuple[int, ...]) -> tuple[int, ...]:
        call = self._read(args)
        if call.bprop.is_function:
            return tuple(
                sorted({number for number in map(outline.value_number, outline.results) if number is not None})
            )
        if isinstance(self._kind, Opaque):
            return ()
        kernel, args = self._resolve(call)
        return kernel._values_to_keep(args, outline, wanted)

    def _backward(self, request: Backward) -> Sequence[Any]:
        call = self._read(request.types)
        if call.bprop.is_function:
            return run_bprop(self._title(), call.bprop, _with_real(call, request.args), request)
        kernel, args = self._resolve(call, request.args)
        return kernel._backward(request._replace(args=args))

    def _pullback(
        self, args: Arguments, outline: Outline, wanted: tuple[int, ...], kept: tuple[int, ...]
    ) -> Pullback | None:
        call = self._read(args)
        if call.bprop.is_function:
            is_direct = _is_same(call.bprop.arguments(call.types, 2) or (), args)
            return pull_back(self._title(), call.bprop, call.types, outline, wanted) if is_direct else None
        if not isinstance(self._kind, Dsl):
            return None
        kernel, arranged = self._resolve(call)
        return kernel._pullback(args, outline, wanted, kept) if _is_same(arranged, args) else None

    def _depends_on_sizes(self, args: Arguments) -> bool:
        return True

    def _is_opaque(self) -> bool:
        return isinstance(self._kind, Opaque)

    def _takes_halves(self, args: Arguments) -> bool:
        """Code that we cannot see would misread them, unless its registration lists their dtypes."""
        return super()._takes_halves(args) and (not self._is_opaque() or self._read(args).registration.lists_dtypes)

    def _describe(self, args: Arguments = (), template: Arguments = ()) -> dict[str, Any]:
        """Another process can run its kernel, if it has one, but none of its Python functions."""
        own = super()._describe()
        if not args or self._is_opaque():
            return own
        call = self._read(args)
        kernel, arranged = self._resolve(call)
        if isinstance(self._kind, Dsl):
            # Equal numbers may be one object, so the stand-ins themselves are arranged.
            held = tuple(value if tensors_in((value,)) else hole for value, hole in zip(args, template, strict=True))
            arranged = self._resolve(
                call._replace(types=call.registration.sort(self._title(), held, self._attributes))
            )[1]
        stored = kernel._describe().get("kernel")
        return own | {"kernel": stored, "arranged": arranged, "bprop": call.bprop.is_function} if stored else own


def _is_same(first: Arguments, second: Arguments) -> bool:
    return len(first) == len(second) and all(a is b for a, b in zip(first, second, strict=True))


def _with_real(call: _Call, args: Arguments | None) -> Inputs:
    return call.types if args is None else call.types._replace(inputs=args[: len(call.types.inputs)])


def _result_types(outline: Outline, call: _Call) -> list[TensorType]:
    tensors = tensors_in(call.types.inputs)
    return [outline.outputs[result] if result >= 0 else tensors[~result] for result in outline.results]
