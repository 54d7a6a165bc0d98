"""`f.vjp` and `f.jvp`: from the arguments of a call to the kernel that computes its derivatives."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hybrid._dtypes import INEXACT, dtype_name
from hybrid._expansion import Layout
from hybrid._explanation import Explanation
from hybrid._kernel_operator import TANGENT, Choice
from hybrid._operator import Arguments, is_tensor, types_of, with_dtype_names
from hybrid._rooms import Rooms, finds_room
from hybrid._schedules import checked_schedule
from hybrid._targets import take_keywords
from hybrid._tuning import Tuning, tune

if TYPE_CHECKING:
    from hybrid._kernel import Kernel, Stage


class Plan(NamedTuple):
    """A call of a kernel, and how it looks to the user."""

    kernel: "Kernel"
    arguments: Arguments
    given: tuple[Layout, ...]
    """Where each of the user's arguments is among `arguments`."""
    results: tuple[Layout, ...] | None
    """Where each of the user's results is among the kernel's; None if they are the same."""


def _arrange(layout: Layout, find: Callable[[int], Any]) -> Any:
    if isinstance(layout, tuple):
        return tuple(_arrange(item, find) for item in layout)
    return None if layout is None else find(layout)


def _positions(layout: Layout) -> list[int]:
    if isinstance(layout, tuple):
        return [position for item in layout for position in _positions(item)]
    return [] if layout is None else [layout]


def _holds_floats(value: Any) -> bool:
    return is_tensor(value) and dtype_name(value.dtype) in INEXACT


def _as_tensor(cotangent: Any) -> Any:
    return np.asarray(cotangent) if isinstance(cotangent, np.generic | float | complex) else cotangent


def _match(layout: Layout, dout: Any) -> dict[int, Any]:
    """The cotangents of a gradient's own results, by position."""
    if dout is None:
        return {}
    if isinstance(layout, int):
        return {layout: dout}
    if layout is None:
        raise TypeError("'dout' must hold None where the gradient is None")
    if not isinstance(dout, tuple | list) or len(dout) != len(layout):
        raise ValueError(f"'dout' must be a tuple of {len(layout)}, like the gradients that it goes with")
    return {at: each for pair in zip(layout, dout, strict=True) for at, each in _match(*pair).items()}


def _chosen(plan: Plan, wrt: Any) -> list[int]:
    parameters = plan.kernel._refresh().parameters
    if wrt is None:
        return [at for at in _positions(plan.given) if _holds_floats(plan.arguments[at])]
    names: Iterable[str] = (wrt,) if isinstance(wrt, str) else wrt
    chosen = set()
    for name in names:
        if name not in parameters:
            raise ValueError(f"wrt names {name!r}, but the parameters are {', '.join(map(repr, parameters))}")
        chosen.add(parameters.index(name))
    return sorted(chosen)


def _differentiate(plan: Plan, dout: Any, wrt: Any) -> Plan:
    several = isinstance(dout, tuple | list)
    if plan.results is None:
        cotangents = {at: each for at, each in enumerate(dout if several else (dout,)) if each is not None}
        count = len(dout) if several else -1 if dout is None else 1
    else:
        cotangents = _match(plan.results, dout if several or len(plan.results) > 1 else (dout,))
        count = -1
    places = iter(range(len(plan.arguments), len(plan.arguments) + len(cotangents)))

    def place(each: Any) -> Layout:
        return tuple(map(place, each)) if isinstance(each, tuple | list) else None if each is None else next(places)

    wanted = _chosen(plan, wrt)
    kernel = plan.kernel._gradient(tuple(wanted), tuple(cotangents), (), count)
    arguments = (*plan.arguments, *map(_as_tensor, cotangents.values()))
    results = _arrange(plan.given, lambda at: wanted.index(at) if at in wanted else None)
    return Plan(kernel, arguments, (*plan.given, place(dout)), results)


def push_forward(kernel: "Kernel", args: Sequence[Any], tangents: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if not isinstance(args, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("jvp takes a tuple of arguments, and a tuple with a tangent or None for each")
    if len(args) != len(tangents):
        raise ValueError(f"jvp was given {len(args)} arguments, but {len(tangents)} tangents")
    kernel, arguments, layout = kernel._flatten(kernel._arrange(tuple(args), kwargs), repeats_seed=True)
    arguments = with_dtype_names(arguments)
    given = {at: _as_tensor(each) for pair in zip(layout, tangents, strict=False) for at, each in _match(*pair).items()}
    for position in given:
        if not _holds_floats(arguments[position]):
            raise TypeError(
                f"the tangent of '{kernel._current.parameters[position]}' must be None, since that is not a tensor of "
                "floats; pass a number as a tensor of rank 0 to give it one"
            )
    formulas = kernel._formulas(types_of(arguments))
    dtypes = [each[1] for at, each in enumerate(formulas.results_of_any_size(0)) if at not in formulas.cuts.values()]
    floats = [at for at, dtype in enumerate(dtypes) if dtype in INEXACT]
    found = kernel._derive(Choice(TANGENT, tuple(given), tuple(floats)))(*arguments, *given.values())
    results = [found[floats.index(at)] if at in floats else None for at in range(len(dtypes))]
    return tuple(results) if formulas.is_tuple else next(iter(results), None)


class Vjp:
    """The vector-Jacobian product of a kernel: `f.vjp(*args, dout)` gives one gradient for each argument.

    `dout` is the cotangent of the result, or a tuple of them with None for an integer result. An argument that is not
    a tensor of real or complex floats gets None, and so does one that the keyword `wrt`, a name or several, leaves out.
    """

    _schedule: str | None = None  # One that release 0.1.0 pickled has none of its own.

    def __init__(self, kernel: "Kernel", order: int = 1, schedule: str | None = None) -> None:
        self._kernel = kernel
        self._order = order
        self._schedule = schedule
        self._scheduled: dict[Kernel, Kernel] = {}

    @finds_room
    def __call__(self, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        plan = self._plan(args, kwargs)
        gradients = plan.kernel(*plan.arguments)
        return tuple(_arrange(plan.results, gradients.__getitem__))

    @property
    def vjp(self) -> "Vjp":
        """The same for this function, whose arguments end with `dout` and whose results are the gradients."""
        return Vjp(self._kernel, self._order + 1)

    @finds_room
    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        """What the compiler does with the loops that each loop of the source gives rise to."""
        aim = self._kernel._aim(kwargs)
        plan = self._plan(args, kwargs)
        return plan.kernel._explain(plan.arguments, {}, aim)

    @finds_room
    def ir(self, /, *args: Any, stage: "Stage" = "hybrid", **kwargs: Any) -> str:
        """The code for these arguments at one stage of compilation."""
        aim = self._kernel._aim(kwargs)
        plan = self._plan(args, kwargs)
        return plan.kernel._ir(plan.arguments, {}, aim, stage)

    @finds_room
    def schedule(self, /, *args: Any, **kwargs: Any) -> str:
        """The steps that the gradient's loops go through for these arguments, as text."""
        aim = self._kernel._aim(kwargs)
        plan = self._plan(args, kwargs)
        return plan.kernel._refresh().schedule(plan.arguments, {}, aim)

    def with_schedule(self, text: str) -> "Vjp":
        """The same function, following this schedule."""
        checked_schedule(text)
        return Vjp(self._kernel, self._order, text)

    def tune(self, /, *args: Any, **kwargs: Any) -> Tuning:
        """Searches for a faster schedule for the gradient, as `Kernel.tune` does for a kernel."""
        seconds = self._kernel._seconds(kwargs)
        plan = self._plan(args, kwargs)
        return tune(plan.kernel, plan.arguments, seconds)

    def __repr__(self) -> str:
        return f"{self._kernel!r}{'.vjp' * self._order}"

    @property
    def _rooms(self) -> Rooms:
        return self._kernel._rooms

    def _plan(self, args: Arguments, kwargs: dict[str, Any]) -> Plan:
        function = self._kernel._refresh()
        own = take_keywords(kwargs, function.parameters, "dout", "wrt")
        args = (*args, own["dout"]) if "dout" in own else args
        count = len(args) - self._order
        try:
            arguments = function.arrange(args[: max(count, 0)], kwargs)
            if count < 0:
                raise TypeError("an argument is missing")
        except TypeError as error:
            error.add_note("vjp takes the kernel's arguments, and then the cotangent of its result.")
            raise
        given = tuple(at for at, name in enumerate(function.parameters) if at < count or name in kwargs)
        kernel, arguments, layout = self._kernel._flatten(arguments, repeats_seed=True)
        plan = Plan(kernel, arguments, tuple(layout[at] for at in given), None)
        for order, dout in enumerate(args[count:], 1):
            plan = _differentiate(plan, dout, own.get("wrt") if order == self._order else None)
        if self._schedule is None:
            return plan
        if plan.kernel not in self._scheduled:
            self._scheduled[plan.kernel] = plan.kernel.with_schedule(self._schedule)
        return plan._replace(kernel=self._scheduled[plan.kernel])
