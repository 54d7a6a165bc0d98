"""A kernel as the frameworks see it."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hybrid import _frameworks, _native
from hybrid._dtypes import INEXACT
from hybrid._formulas import Formulas, NoFormula, Result
from hybrid._operator import (
    CPU,
    Arguments,
    Backward,
    CutResultError,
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
    origins,
    tensors_in,
    types_of,
    with_dtype_names,
)
from hybrid._sharding import Factor
from hybrid._stored import NotStorable

GRADIENT, TANGENT, BATCH, WHOLE = "vjp", "jvp", "batched", "whole"

_MAX_REMEMBERED = 256


class Choice(NamedTuple):
    """HyDerivedChoice."""

    kind: str
    parameters: tuple[int, ...]
    values: tuple[int, ...] = ()
    saved: tuple[int, ...] = ()
    result_count: int = -1


def _is_integer(value: Any) -> bool:
    return type(value) is int or type(value).__name__ == "SymInt"


def _example(value: Any) -> Any:
    """With values that its symbols and open sizes may have, found without tying them to those."""

    def hint(number: Any) -> int:
        found = number if isinstance(number, int) else number.node.hint
        return found if isinstance(found, int) and (found >= 0 or number is value) else 2

    return _map_integers(hint, value)


def _map_integers(function: Any, value: Any) -> Any:
    if isinstance(value, TensorType):
        return TensorType(tuple(map(function, value.shape)), value.dtype, value.device)
    return function(value) if _is_integer(value) else value


def _family(value: Any) -> object:
    """What the arguments that share their formulas have in common."""
    if isinstance(value, TensorType):
        return value.dtype, len(value.shape)
    return int if _is_integer(value) else float if type(value) is float else describe_constant(value)


def _tensor_parameters(args: Arguments) -> list[int]:
    return [position for position, value in enumerate(args) if is_tensor(value)]


def make_outline(args: Arguments, results: Sequence[Result], written: Sequence[int], is_tuple: bool) -> Outline:
    parameters = _tensor_parameters(args)
    device = next((args[at].device for at in parameters if args[at].device != CPU), CPU)
    if not {*written, *(argument for _, _, argument, _ in results if argument >= 0)} <= set(parameters):
        raise TypeError(
            "only a plain call of a kernel can write or return a tensor of an unknown library; "
            "convert it with numpy.from_dlpack, or your framework's from_dlpack"
        )
    outputs: list[TensorType] = []
    numbers: list[int] = []
    for position, (shape, dtype, argument, same_as) in enumerate(results):
        if argument >= 0:
            numbers.append(~parameters.index(argument))
        elif same_as != position:
            numbers.append(numbers[same_as])
        else:
            numbers.append(len(outputs))
            outputs.append(TensorType(shape, dtype, device))
    changed = tuple(parameters.index(parameter) for parameter in written)
    return Outline(tuple(outputs), tuple(numbers), is_tuple, changed, changed)


def _seeds(args: Arguments, outline: Outline) -> list[int]:
    """Each value's number as `_gradient` counts: a result's position, or ~p for what parameter p ends as."""
    parameters = _tensor_parameters(args)
    outputs = [outline.results.index(number) for number in range(len(outline.outputs))]
    return outputs + [~parameters[position] for position in outline.copied]


def _traceable_call(self: "KernelOperator", *args: Any, **kwargs: Any) -> Any:
    """Compiles if need be, and runs."""
    return self._entry(*args, **kwargs)


class KernelOperator(Operator, _native.Dispatcher):
    if TYPE_CHECKING:
        __name__: str

        def _refresh(self) -> _native.Function: ...

    def __init_subclass__(cls) -> None:
        cls.__call__ = _native.Dispatcher.__call__  # type: ignore[method-assign]
        _native.show_call(cls, _traceable_call)

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        return _native.Dispatcher.__call__(self, *args, **kwargs)

    def _mends(self, error: ValueError) -> bool:
        """True if a call that was refused like this should be made again, by `_call_flat`."""
        return False

    def _as_kernel(self, args: Arguments) -> tuple[Any, Arguments]:
        return self, args

    def _title(self) -> str:
        return self.__name__

    def _arrange(self, args: Arguments, kwargs: dict[str, Any]) -> Arguments:
        return self._current.arrange(args, kwargs)

    def _by_name(self, args: Arguments) -> tuple[Arguments, dict[str, Any]]:
        count = self._current.positional_count
        return args[:count], dict(zip(self._current.parameters[count:], args[count:], strict=True))

    def _on_host(self, run: Callable[[Arguments, dict[str, Any]], Any], args: Arguments, kwargs: dict[str, Any]) -> Any:
        """Runs Python code on NumPy copies of any framework's tensors, as a call would run on the tensors."""
        framework = _frameworks.find((*args, *kwargs.values()), self)
        if framework is None:
            return run(args, kwargs)
        tensors = {id(each): each for each in (*args, *kwargs.values()) if _frameworks.name_of(each)}
        memory: Memory = framework.memory_of(next(iter(tensors.values())))
        copies = {key: memory.to_numpy(each) for key, each in tensors.items()}
        values = with_dtype_names(tuple(copies.get(id(each), each) for each in (*args, *kwargs.values())))
        returned = run(values[: len(args)], dict(zip(kwargs, values[len(args) :], strict=True)))
        results = {id(copy): memory.store(tensors[key], copy) for key, copy in copies.items()}
        for array in returned if isinstance(returned, tuple) else () if returned is None else (returned,):
            if id(array) not in results:
                results[id(array)] = memory.from_numpy(array)
        return (
            tuple(results[id(each)] for each in returned) if isinstance(returned, tuple) else results.get(id(returned))
        )

    def _remember(self, topic: object, args: Arguments, find: Any) -> Any:
        """What `find` says of a function and example arguments, asked once for arguments of any size."""
        function = self._current
        known = self._glue.setdefault("answers", {})
        key = (topic, function, *map(_family, args))
        answer = known.get(key)
        if answer is None:
            if len(known) >= _MAX_REMEMBERED:
                known.clear()
            answer = known[key] = find(function, tuple(map(_example, args)))
        return answer

    def _formulas(self, args: Arguments) -> Formulas:
        formulas: Formulas = self._remember("formulas", args, _read)
        if not formulas.fixed:
            return formulas
        fixed = describe_constant([_map_integers(int, args[position]) for position in formulas.fixed])
        tied: Formulas = self._remember(fixed, args, _read)
        if tied.fixed != formulas.fixed:
            raise NoFormula
        return tied

    def _written(self, args: Arguments) -> Sequence[int]:
        """The positions of the arguments that a call may write."""
        formulas: Formulas = self._remember("formulas", types_of(args), _read)
        return list(formulas.written)

    def _uncut(self, formulas: Formulas) -> Formulas:
        if formulas.cuts:
            raise CutResultError(self._title(), formulas.cuts, formulas.is_tuple)
        return formulas

    def _whole(self) -> Any:
        return self._derive(Choice(WHOLE, ()))

    def _outline(self, args: Arguments) -> Outline:
        if has_open_sizes(args):
            if has_open_rank(args):
                raise ValueError(f"'{self._title()}' needs to know the rank of each tensor when the graph is compiled")
            formulas = self._uncut(self._remember("formulas", args, _read))
            return make_outline(args, formulas.results_of_any_size(-1), formulas.written, formulas.is_tuple)
        try:
            formulas = self._uncut(self._formulas(args))
            return make_outline(args, formulas.results(args), formulas.written, formulas.is_tuple)
        except NoFormula:
            return make_outline(args, *self._refresh().outline(tuple(_map_integers(int, value) for value in args)))

    def _version(self, args: Arguments) -> object:
        return self._current

    def _check_writes(self, args: Arguments, memory: Memory) -> None:
        self._refresh().outline(args)

    def _execute(self, args: Arguments, memory: Memory) -> Any:
        if memory.is_numpy:
            return self._launch(args, None, None, 0, False)
        return self._launch(
            args, memory.empty, memory.touch, memory.stream(), memory.is_deterministic(), memory.scratch
        )

    def _prepare(self, args: Arguments) -> Prepared:
        function = self._refresh()
        types = (*tensors_in(args), *make_outline(args, *function.outline(args)).outputs)
        return Prepared(function.task(args, tuple((each, None) for each in types)))

    def _values_to_keep(self, args: Arguments, outline: Outline, wanted: tuple[int, ...]) -> tuple[int, ...]:
        parameters, seeds = _tensor_parameters(args), _seeds(args, outline)
        types = outline.value_types(tensors_in(args))
        floats = tuple(seed for seed, each in zip(seeds, types, strict=True) if each.dtype in INEXACT)
        find = functools.partial(self._find_reused, tuple(parameters[position] for position in wanted), floats)
        return tuple(seeds.index(seed) for seed in self._remember(("reused", wanted), args, find))

    def _find_reused(self, wanted: tuple[int, ...], seeds: tuple[int, ...], _: object, args: Arguments) -> Any:
        try:
            return self._reused(wanted, seeds, args) if wanted and seeds else ()
        except (TypeError, ValueError):
            return ()  # The error is raised if a gradient is ever asked for.

    def _backward(self, request: Backward) -> Sequence[Any]:
        parameters, seeds = _tensor_parameters(request.args), _seeds(request.args, request.outline)
        given = {seed: each for seed, each in zip(seeds, request.cotangents, strict=True) if each is not None}
        if not given or not request.wanted:
            return [None] * len(request.wanted)
        wanted = tuple(parameters[position] for position in request.wanted)
        gradient = self._gradient(wanted, tuple(given), tuple(seeds[number] for number in request.kept))
        return tuple(gradient._dispatch((*request.args, *given.values(), *request.kept.values())))

    def _pullback(
        self, args: Arguments, outline: Outline, wanted: tuple[int, ...], kept: tuple[int, ...]
    ) -> Pullback | None:
        parameters = _tensor_parameters(args)
        seeds = tuple(number for number, each in enumerate(outline.outputs) if each.dtype in INEXACT)
        gradient = self._gradient(tuple(parameters[position] for position in wanted), seeds, kept)
        is_all_floats = len(seeds) == len(outline.outputs)

        def pull(args: Arguments, cotangents: Sequence[Any], values: Sequence[Any], memory: Memory | None) -> Any:
            operands = (*args, *(cotangents if is_all_floats else [cotangents[at] for at in seeds]), *values)
            return gradient._execute(operands, memory) if memory else gradient._dispatch(operands)

        return pull

    def _depends_on_sizes(self, args: Arguments) -> bool:
        return bool(self._remember("formulas", args, _read).fixed)

    def _describe(self, args: Arguments = (), template: Arguments = ()) -> dict[str, Any]:
        try:
            return {"name": self._title(), "kernel": self._store(self._current)}
        except NotStorable:
            return super()._describe()

    def _find_graph_key(self) -> str:
        """What the extension's `_graph_key` gives. Dynamo runs that, where it would trace a property."""
        known = self._glue.get("key")
        if not known or known[0] is not self._current:
            known = self._glue["key"] = self._current, as_text(self._describe())
            origins[known[1]] = self
        return str(known[1])

    def _tangents(self, args: Arguments, types: Arguments, outline: Outline, tangents: Sequence[Any]) -> list[Any]:
        parameters, seeds = _tensor_parameters(types), _seeds(types, outline)
        given = {parameters[position]: each for position, each in enumerate(tangents) if each is not None}
        values = outline.value_types(tensors_in(types))
        floats = tuple(seed for seed, each in zip(seeds, values, strict=True) if each.dtype in INEXACT)
        found = (
            self._derive(Choice(TANGENT, tuple(given), floats))._dispatch((*args, *given.values())) if floats else ()
        )
        return [found[floats.index(seed)] if seed in floats else None for seed in seeds]

    def _for_batch(self, args: Arguments, mapped: Sequence[int]) -> Any:
        parameters = _tensor_parameters(args)
        return self._derive(Choice(BATCH, tuple(parameters[position] for position in mapped)))

    def _result_numbers(self, args: Arguments) -> list[int]:
        """For each result, the first that is the same tensor, or ~p if it is parameter p."""
        return [first if at < 0 else ~at for _, _, at, first in self._formulas(args).results_of_any_size(0)]

    def _own_factors(self, args: Arguments) -> list[Factor]:
        """With tensors numbered in that way."""
        fixed = describe_constant(
            [_map_integers(int, args[at]) for at in self._remember("formulas", args, _read).fixed]
        )
        factors: list[Factor] = self._remember(("factors", fixed), args, _read_factors)
        return factors

    def _factors(self, args: Arguments, outline: Outline) -> list[Factor]:
        """As a Rule has them."""
        parameters = [~position for position in _tensor_parameters(args)]
        numbers = [*parameters, *_seeds(args, outline)]
        return [
            Factor(
                {at: each.axes[number] for at, number in enumerate(numbers) if number in each.axes},
                frozenset(at for at, number in enumerate(numbers) if number in each.summed),
                each.obstacle,
            )
            for each in self._own_factors(args)
        ]


def _on_cpu(example: Arguments) -> Arguments:
    return tuple(TensorType(each.shape, each.dtype) if isinstance(each, TensorType) else each for each in example)


def _read(function: _native.Function, example: Arguments) -> Formulas:
    return Formulas(function.formulas(_on_cpu(example)))


def _read_factors(function: _native.Function, example: Arguments) -> list[Factor]:
    """A factor that ties two axes of one tensor has an obstacle, which each of them should report."""
    factors = []
    for axes, summed, obstacle in json.loads(function.factors(_on_cpu(example))):
        groups = [[each] for each in axes] if obstacle else [axes]
        factors += [Factor(dict(group), frozenset(summed), obstacle) for group in groups]
    return factors
