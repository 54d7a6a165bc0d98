"""The kernel object, and the ways to make one."""

import array
import functools
import hashlib
import itertools
import linecache
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any, Literal, NamedTuple, Self, overload

from hybrid import _native, _sharding, _stored
from hybrid._expansion import SEED, Expansion, Layout, Needs, find_needs, has_parts, is_traced
from hybrid._explanation import Explanation, Loop
from hybrid._gradient import Vjp, push_forward
from hybrid._kernel_operator import BATCH, GRADIENT, TANGENT, WHOLE, Choice, KernelOperator
from hybrid._operator import Arguments, TensorType, types_of
from hybrid._outside import Resolver, defaults_of
from hybrid._pickling import is_importable, pack_function
from hybrid._returning import Returning
from hybrid._rooms import Rooms, finds_room, undone_if_short
from hybrid._schedules import checked_schedule
from hybrid._source import MlirSource, Source, capture, source_of
from hybrid._targets import TARGETS, Aim, Target, aim_at, position_of, take_keywords, take_target
from hybrid._tuning import DEFAULT_SECONDS, Tuning, tune
from hybrid._wrappers import unwrap

Stage = Literal["hybrid", "affine", "scheduled", "llvm", "asm", "ptx"]

# In the order of hybrid_stage, hybrid_language, hybrid_math and HyDerivedKind.
_STAGES = ("hybrid", "affine", "scheduled", "llvm", "asm", "ptx")
_LANGUAGES = ("python", "mindspore")
_MATH_MODES = ("default", "exact", "fast")
_KINDS = (GRADIENT, TANGENT, BATCH, WHOLE)
# How many sets of values of its outside names a kernel keeps code for.
_MAX_ENVIRONMENTS = 8
_MAX_FLAT_KERNELS = 64
_DRAWS = re.compile(r"\brandom\s*\.")


class TypeEntry(NamedTuple):
    """An entry of the front end's types report."""

    site: str
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    leaf: int
    dtype: str
    is_weak: bool


class _Switches(NamedTuple):
    cpu: str | None = None
    dynamic: bool = False
    deferred: bool = False
    math: int = 0
    machine: str | None = None
    schedule: bytes | None = None
    language: int = 0


def _read_compile_attrs(attrs: Mapping[str, object] | None) -> dict[str, Any]:
    """The `_Switches` that they set. MindSpore's own keys are ignored."""
    if attrs is None:
        return {}
    if not isinstance(attrs, Mapping):
        raise TypeError(f"compile_attrs must be a dict, not {type(attrs).__name__}")
    switches: dict[str, Any] = {}
    if position_of("kind of checks", str(attrs.get("checks", "immediate")), ("immediate", "deferred")):
        switches["deferred"] = True
    if "math" in attrs:
        switches["math"] = position_of("math mode", attrs["math"], _MATH_MODES)
    if "language" in attrs:
        switches["language"] = position_of("language", attrs["language"], _LANGUAGES)
    return switches


class Kernel(Returning, KernelOperator):
    """A function that is compiled when it is called. `kernel` and `from_source` make one."""

    __name__: str
    reg_info: object = None
    """What a `Custom` operator that is given no registration uses."""

    def __init__(self, origin: FunctionType | Source, name: str | None = None) -> None:
        super().__init__()
        self._origin = origin
        self._name = name
        self._function = None if isinstance(origin, Source) else origin
        self._switches = _Switches()
        self._flat_kernels: dict[object, Kernel] = {}
        self._inputs: dict[tuple[int, str], str] | None = None  # Of a flat kernel: see `Resolver`.
        self._seed: int | None = None  # That of the latest call.
        self._rooms = Rooms() if type(self) is Kernel else Rooms(most=0)
        self._environments: dict[_Switches, tuple[_native.Function, ...]] = {}
        self._derived: dict[Choice, Derived] = {}
        if self._function is not None:
            functools.update_wrapper(self, self._function, updated=())
            self._name = self._function.__code__.co_name
            capture(self._function)

    def interpret(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the kernel in Python, statement by statement, with the same rules for numbers."""
        from hybrid._interpreter import interpret

        if isinstance(self._origin, MlirSource):
            raise TypeError("a kernel that was made from MLIR has no Python to interpret")
        if self._function is None:
            text, file, _ = self._source
            linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        kernel, args, kwargs = self._question(args, kwargs)
        return kernel._on_host(functools.partial(interpret, kernel), args, kwargs)

    @property
    def vjp(self) -> Vjp:
        """`f.vjp(*args, dout)` gives the gradient for each argument, from the cotangent of the result."""
        return Vjp(self)

    @finds_room
    def jvp(self, args: Sequence[Any], tangents: Sequence[Any], /, **kwargs: Any) -> Any:
        """The tangents of the results, from a tangent for each of `args`. None stands for zeros, or for no floats."""
        return push_forward(self, args, tangents, kwargs)

    @finds_room
    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """What the compiler does with each loop for these arguments. The kernel is not run.

        Like `ir` and `schedule`, it takes `target="cuda"`, `arch="sm_90"` or `cpu="znver4"`, and needs no such machine.
        """
        aim = self._aim(kwargs)
        return Kernel._explain(*self._question(args, kwargs), aim)

    @finds_room
    def ir(self, /, *args: Any, stage: Stage = "hybrid", **kwargs: Any) -> str:
        """The code for these arguments at one stage of compilation. The kernel is not run."""
        aim = self._aim(kwargs)
        return Kernel._ir(*self._question(args, kwargs), aim, stage)

    @finds_room
    def schedule(self, /, *args: Any, **kwargs: Any) -> str:
        """The steps that the loops go through for these arguments, as text. The kernel is not run."""
        aim = self._aim(kwargs)
        kernel, args, kwargs = self._question(args, kwargs)
        return kernel._refresh().schedule(args, kwargs, aim)

    def with_schedule(self, text: str) -> "Kernel":
        """A kernel that follows this schedule, which the planner completes. Its gradient does not follow it.

        Text that does not parse is a ValueError here. A step that cannot be taken is one at the call, which then writes
        nothing.
        """
        copy = self._with(schedule=checked_schedule(text))
        copy._environments = {}
        copy.reg_info = self.reg_info
        return copy

    def tune(self, /, *args: Any, **kwargs: Any) -> Tuning:
        """Searches for a faster schedule for these arguments, for up to `seconds=60`, on copies of them.

        Later calls with such arguments use the winner, in other processes too. Ctrl-C gives the best so far.
        """
        seconds = self._seconds(kwargs)
        return tune(*self._flatten(self._arrange(args, kwargs))[:2], seconds)

    def export(
        self,
        path: str | os.PathLike[str],
        signature: str | Sequence[str],
        target: Target = "cpu",
        *,
        cpu: str | None = None,
        arch: str | None = None,
        name: str | None = None,
    ) -> None:
        """Writes a shared library (`.so`) or an object file (`.o`), and a C header beside it.

        It has code for each signature, and for each CPU in a list such as "x86-64,x86-64-v4". A kernel from MLIR has
        its own types, and takes the signature "".
        """
        position_of("target", target, TARGETS)
        signatures = [signature] if isinstance(signature, str) else list(signature)
        if not all(isinstance(each, str) for each in signatures):
            raise TypeError("a signature must be a str")
        if any("\0" in each for each in signatures):
            raise ValueError("a signature cannot hold a null character")
        joined = "".join(f"{each}\0" for each in signatures).encode()
        self._refresh().export(os.fsencode(path), joined, name, *aim_at(target, cpu, arch))

    def __repr__(self) -> str:
        return f"<hybrid kernel {self._name}>" if self._name else "<hybrid kernel>"

    def __getattr__(self, name: str) -> Any:
        """The name of a kernel made from text is known only once that is parsed."""
        if name in ("__name__", "__qualname__"):
            return self._parsed.name()
        return super().__getattr__(name)

    def __reduce__(self) -> str | tuple[object, ...]:
        state = self._switches._asdict()
        if self._function is None:
            return Kernel, (self._origin, self._name), state
        if is_importable(self):
            return str(self.__qualname__)
        return Kernel, (pack_function(self._function),), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 pickled its switches by position. Only the fourth was a user's to set."""
        self._switches = _Switches(deferred=state["_switches"][3]) if "_switches" in state else _Switches(**state)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def _math(self) -> str:
        """The math mode: "default", "exact" or "fast"."""
        return _MATH_MODES[self._switches.math]

    @property
    def _source(self) -> Source:
        return self._origin if isinstance(self._origin, Source) else source_of(self._origin)

    @property
    def _parsed(self) -> _native.Function:
        if "_syntax" not in vars(self):
            self._syntax = self._source.parse(self._name)
        return self._syntax

    def _refresh(self) -> _native.Function:
        """The function as compiled for the present values of its outside names."""
        known = self._environments.get(self._switches, ())
        current = next((function for function in known if function.is_current()), None) or self._configure()
        others = (function for function in known if function is not current)
        self._environments[self._switches] = (current, *others)[:_MAX_ENVIRONMENTS]
        return current

    def _aim(self, kwargs: dict[str, Any]) -> Aim:
        """Takes the keywords that name a target out of a question's arguments."""
        return aim_at(**take_target(kwargs, self._refresh().parameters))

    def _seconds(self, kwargs: dict[str, Any]) -> object:
        """Takes the time to search for out of the arguments of `tune`."""
        return take_keywords(kwargs, self._refresh().parameters, "seconds").get("seconds", DEFAULT_SECONDS)

    def _explain(self, args: Arguments, kwargs: dict[str, Any], aim: Aim) -> Explanation:
        table, loops, _, costs = self._refresh().explain(args, kwargs, aim)
        counts = (cost if math.isinf(cost) else int(cost) for cost in costs)
        return Explanation(table, [Loop(*loop) for loop in loops], *counts)

    def _ir(self, args: Arguments, kwargs: dict[str, Any], aim: Aim, stage: Stage) -> str:
        return self._refresh().ir(args, kwargs, aim, position_of("stage", stage, _STAGES))

    def _configure(self) -> _native.Function:
        if self._function is None:
            needs = Needs(seed=bool(_DRAWS.search(self._source.text)))
            function = self._parsed.configure(None, [], None, *self._switches)
        else:
            resolver = Resolver(self._function, self._inputs)
            needs = Needs() if self._inputs is not None else find_needs(self._function, resolver.guard)
            function = self._parsed.configure(resolver, resolver.guards, defaults_of(self._function), *self._switches)
        needs = needs._replace(seed=needs.seed and SEED not in function.parameters)
        function.needs = needs if any(needs) else None
        return function

    def _flatten(
        self, args: Arguments, repeats_seed: bool = False, rooms: Sequence[int] = ()
    ) -> tuple["Kernel", Arguments, tuple[Layout, ...]]:
        """A kernel of tensors and numbers alone that does this call, its arguments, and where those given here went."""
        function, is_nested = self._current, has_parts(args)
        if self._rooms.count:
            rooms = self._rooms.sizes_for(args, can_repeat=not self._switches.deferred and not is_traced(args))
        if not is_nested and not function.needs and not rooms:
            return self, args, tuple(range(len(args)))
        expansion = Expansion(function, args)
        if not is_nested:  # Otherwise the functions among the arguments may add to the needs, so they wait a round.
            needs = function.needs or Needs()
            expansion.supply(needs, self._seed if repeats_seed else None, rooms)
            self._seed = expansion.arguments[-1] if needs.seed else None
        key = (function, expansion.text, *map(id, expansion.functions.values()))
        if (flat := self._flat_kernels.get(key)) is None:
            flat = Kernel(expansion.function(self._function or self))
            flat._rooms = Rooms(most=0)
            flat._switches, flat._inputs = self._switches, None if is_nested else expansion.inputs
            self._flat_kernels = dict([*self._flat_kernels.items(), (key, flat)][-_MAX_FLAT_KERNELS:])
        flat._threads = self._threads
        flatter = flat._flatten(tuple(expansion.arguments), repeats_seed, rooms if is_nested else ())
        return *flatter[:2], tuple(expansion.layout)

    def _call_flat(self, args: Arguments) -> Any:
        """What a call does if its arguments may have parts, or if it needs more than those."""
        return self._call_with_room(args, itertools.count())

    @finds_room
    def _call_with_room(self, args: Arguments, tries: Iterator[int]) -> Any:
        kernel, flat, _ = self._flatten(args, repeats_seed=next(tries) > 0)
        if kernel is self:
            return self._dispatch(args)
        if not self._rooms.count:
            return kernel(*flat)
        self._current.needs = self._current.needs or Needs()  # Later calls come straight here.
        return undone_if_short(lambda: kernel(*flat), [flat[at] for at in kernel._written(flat)])

    def _mends(self, error: ValueError) -> bool:
        return self._rooms.begin(error)

    def _question(self, args: Arguments, kwargs: dict[str, Any]) -> tuple["Kernel", Arguments, dict[str, Any]]:
        """The kernel to ask about these arguments."""
        kernel, flat, _ = self._flatten(self._arrange(args, kwargs), repeats_seed=True)
        return (self, args, kwargs) if kernel is self else (kernel, flat, {})

    def _gradient(
        self, wanted: tuple[int, ...], seeds: tuple[int, ...], saved: tuple[int, ...] = (), result_count: int = -1
    ) -> "Kernel":
        """A kernel that takes every parameter, the seeds' cotangents and the saved tensors, and returns gradients."""
        return self._derive(Choice(GRADIENT, wanted, seeds, saved, result_count))

    def _derive(self, choice: Choice) -> "Kernel":
        schedule = self._switches.schedule if choice.kind == WHOLE else None  # Only that has the same loops.
        return self._derived.get(choice) or self._derived.setdefault(choice, Derived(self, choice, schedule))

    def _store(self, function: _native.Function) -> _stored.Json:
        """One of its functions as data. Raises NotStorable."""
        switches = {n: v for n, v in self._switches._asdict().items() if v != _Switches._field_defaults[n]}
        if self._switches.schedule is not None:
            switches["schedule"] = self._switches.schedule.decode()
        return {
            "source": _stored.write_source(self._source, self._name),
            "scopes": _stored.write_scopes(function.resolver) if function.resolver else None,
            "defaults": None if function.defaults is None else _stored.write_mapping(function.defaults),
            "options": switches | ({"threads": self._threads} if self._threads else {}),
        }

    def _pin(self, data: _stored.Json) -> "Kernel":
        return Pinned(self._current, data, self._threads)

    def _reused(self, wanted: tuple[int, ...], seeds: tuple[int, ...], args: Arguments) -> tuple[int, ...]:
        """Those of the seeded tensors that the gradient would rather be given than compute again."""
        args = types_of(args)
        results = self._refresh().outline(args)[0]
        types = tuple(args[~seed] if seed < 0 else TensorType(*results[seed][:2]) for seed in seeds)
        gradient = self._gradient(wanted, seeds, seeds)._refresh()
        reads = gradient.reads(args + types * 2, {}, Aim(), len(args) + len(seeds))
        return tuple(seed for seed, is_read in zip(seeds, reads, strict=True) if is_read)

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object]) -> dict[str, object]:
        """The arguments by name. A parameter left to a default that only the source holds is absent."""
        return self._refresh().bind(args, kwargs)

    def _types(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[list[TypeEntry], list[tuple[str, int, str]]]:
        """The types report and the remarks on half precision, after every check that a call makes before it runs."""
        entries, remarks = self._refresh().types(args, kwargs)
        return [TypeEntry(*entry) for entry in entries], remarks

    def _remarks(self, /, *args: object, **kwargs: object) -> list[tuple[str, int, str]]:
        """For tests: the topic, line and text of each remark that the passes make."""
        return self._refresh().explain(args, kwargs, self._aim(kwargs))[2]

    def _with(self, threads: int | None = None, **switches: Any) -> "Kernel":
        """A copy with a thread count or other `_Switches`. Copies share their compiled code."""
        copy = Kernel(self._origin, self._name)
        copy._environments = self._environments
        copy._switches = self._switches._replace(**switches)
        copy._threads = self._threads if threads is None else threads
        return copy


class Derived(Kernel):
    """What `Kernel._derive` gives."""

    def __init__(self, primal: Kernel, choice: Choice, schedule: bytes | None = None) -> None:
        suffix = "" if choice.kind == WHOLE else f"_{choice.kind}"
        super().__init__(Source("", "", 1), primal._name + suffix if primal._name else None)
        self._primal = primal
        self._choice = choice
        self._threads = primal._threads
        self._switches = primal._switches._replace(schedule=schedule)
        self._functions: dict[_native.Function, _native.Function] = {}

    def with_schedule(self, text: str) -> "Derived":
        return Derived(self._primal, self._choice, checked_schedule(text))

    def __reduce__(self) -> tuple[object, ...]:
        if self._switches.schedule is not None:
            return Derived, (self._primal, self._choice, self._switches.schedule)
        return Kernel._derive, (self._primal, self._choice)

    @property
    def _parsed(self) -> _native.Function:
        return self._refresh()

    def _refresh(self) -> _native.Function:
        primal = self._primal._refresh()
        function = self._functions.get(primal)
        if function is None:
            kind, *lists, result_count = self._choice
            parameters, values, saved = (array.array("i", numbers).tobytes() for numbers in lists)
            function = primal.derive(
                _KINDS.index(kind), parameters, values, saved, result_count, self._switches.schedule
            )
            self._functions = dict([*self._functions.items(), (primal, function)][-_MAX_ENVIRONMENTS:])
        return function

    def _store(self, function: _native.Function) -> _stored.Json:
        schedule = self._switches.schedule
        return {
            "of": self._primal._store(self._primal._current),
            "derived": _stored.write_value(tuple(self._choice)),
            "schedule": None if schedule is None else schedule.decode(),
        }

    def _own_factors(self, args: Arguments) -> list[_sharding.Factor]:
        kind, parameters, values, saved, _ = self._choice
        count = len(self._primal._current.parameters)
        args = tuple(
            TensorType(each.shape[1:], each.dtype) if kind == BATCH and position in parameters else each
            for position, each in enumerate(args[:count])
        )
        factors, names = self._primal._own_factors(args), self._primal._result_numbers(args)
        values, saved = (tuple(each if each < 0 else names[each] for each in part) for part in (values, saved))
        if kind == WHOLE:
            return factors
        if kind == BATCH:
            return _sharding.of_batch(factors, parameters, [each for each in names if each >= 0])
        if kind == GRADIENT:
            return [_sharding.of_gradient(each, count, parameters, values, saved) for each in factors]
        return [_sharding.of_tangent(each, count, parameters, values) for each in factors]


class Pinned(Kernel):
    """A kernel with the values that its outside names had when it was stored."""

    def __init__(self, function: _native.Function, data: _stored.Json, threads: int) -> None:
        super().__init__(Source("", "", 1), function.name())
        self._pinned, self._data, self._threads = function, data, threads

    @property
    def _parsed(self) -> _native.Function:
        return self._pinned

    def _refresh(self) -> _native.Function:
        return self._pinned

    def _store(self, function: _native.Function) -> _stored.Json:
        return self._data

    def _own_factors(self, args: Arguments) -> list[_sharding.Factor]:
        return restore(self._data)._own_factors(args) if "of" in self._data else super()._own_factors(args)


def restore(data: _stored.Json) -> Kernel:
    """The inverse of `Kernel._store`."""
    if "of" in data:
        schedule = None if data["schedule"] is None else data["schedule"].encode()
        derived = Derived(restore(data["of"]), Choice(*_stored.read_value(data["derived"])), schedule)
        derived._refresh()
        return derived
    options = dict(data["options"])
    threads = options.pop("threads", 0)
    switches = _Switches(**options | ({"schedule": options["schedule"].encode()} if "schedule" in options else {}))
    source, name = _stored.read_source(data["source"])
    resolver = None if data["scopes"] is None else _stored.StoredResolver(data["scopes"])
    defaults = None if data["defaults"] is None else _stored.read_mapping(data["defaults"])
    return Pinned(source.parse(name).configure(resolver, [], defaults, *switches), data, threads)


@overload
def kernel(
    fn: Callable[..., Any], reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Kernel: ...


@overload
def kernel(
    fn: None = None, reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Callable[[Callable[..., Any]], Kernel]: ...


def kernel(
    fn: Callable[..., Any] | None = None, reg_info: object = None, compile_attrs: Mapping[str, object] | None = None
) -> Kernel | Callable[[Callable[..., Any]], Kernel]:
    """Makes a kernel of a function. Nothing in it is checked until its first use.

    `reg_info` is for `Custom`. In `compile_attrs`, "math" is "exact", "default" or "fast", and says what the compiler
    may reorder and fuse. With "checks" set to "deferred", a call on a GPU never waits for its checks, and a later one
    raises their fault. "language" is "python" or "mindspore", which keeps the errors of MindSpore's subset.
    MindSpore's own keys are ignored.
    """
    switches = _read_compile_attrs(compile_attrs)
    if fn is None:
        return functools.partial(kernel, reg_info=reg_info, compile_attrs=compile_attrs)
    if isinstance(fn, Kernel):
        if reg_info is None and fn._switches._replace(**switches) == fn._switches:
            return fn
        made = fn._with(**switches)
        made.reg_info = fn.reg_info if reg_info is None else reg_info
        return made
    function = unwrap(fn)
    if not isinstance(function, FunctionType):
        advice = "; for source text, use hybrid.from_source" if isinstance(fn, str) else ""
        raise TypeError(f"a kernel must be a function written with 'def', not {type(fn).__name__}{advice}")
    made = Kernel(function)
    made._switches = _Switches(**switches)
    made.reg_info = getattr(fn, "reg_info", None) if reg_info is None else reg_info
    return made


def from_source(text: str, name: str | None = None, *, compile_attrs: Mapping[str, object] | None = None) -> Kernel:
    """Makes a kernel of a function in Python source: the last one, unless it is named. The text is never executed.

    `compile_attrs` is as for `kernel`.
    """
    if not isinstance(text, str):
        raise TypeError(f"the source must be a str, not {type(text).__name__}")
    digest = hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=4).hexdigest()
    made = Kernel(Source(text, f"<source {digest}>", 1), name)
    made._switches = _Switches(**_read_compile_attrs(compile_attrs))
    return made


class CacheInfo(NamedTuple):
    """How the code that this process has loaded was obtained."""

    compiles: int
    disk_hits: int


def cache_info() -> CacheInfo:
    """How many times this process compiled a kernel, and how many times it found the code on disk instead."""
    return CacheInfo(*_native.cache_counts())
