"""How a call is shared among devices, each of which runs the operator on its own part of the tensors."""

import math
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from hybrid._dtypes import item_bytes

MeshAxis = TypeVar("MeshAxis", bound=Hashable)


class ShardingWarning(UserWarning):
    """A tensor is sharded along an axis that the kernel needs whole, so it is gathered first."""


class Factor(NamedTuple):
    """Axes that are cut together, as lib/analysis/factors.h defines. It names tensors by number."""

    axes: Mapping[int, int]
    summed: frozenset[int] = frozenset()
    obstacle: str = ""


# The factors of a derived kernel follow from those of its primal. These number tensors as `Kernel._gradient` does.


def _with_companions(factor: Factor, first: int, models: Sequence[int]) -> dict[int, int]:
    """The axes of the parameters, and of new ones from position `first` on, which are cut as their models are."""
    own = {tensor: axis for tensor, axis in factor.axes.items() if tensor < 0}
    return own | {~(first + at): factor.axes[model] for at, model in enumerate(models) if model in factor.axes}


def _results_like(factor: Factor, models: Sequence[int]) -> dict[int, int]:
    return {at: factor.axes[model] for at, model in enumerate(models) if model in factor.axes}


def of_gradient(
    factor: Factor, count: int, wanted: Sequence[int], seeds: Sequence[int], saved: Sequence[int]
) -> Factor:
    """Every part adds to the gradient of what they all read."""
    axes = _with_companions(factor, count, (*seeds, *saved)) | _results_like(factor, [~each for each in wanted])
    differs = [seed in factor.axes or seed in factor.summed for seed in seeds]
    summed = frozenset(at for at, each in enumerate(wanted) if ~each not in factor.axes and any(differs))
    if summed and not all(differs):
        return Factor(axes, obstacle=factor.obstacle or "the kernel also has a result that every device computes whole")
    if factor.summed.intersection(saved):
        return Factor(axes, obstacle=factor.obstacle or "the gradient reads a result that is a sum along that axis")
    return Factor(axes, summed, factor.obstacle)


def of_tangent(factor: Factor, count: int, varied: Sequence[int], values: Sequence[int]) -> Factor:
    axes = _with_companions(factor, count, [~each for each in varied]) | _results_like(factor, values)
    return Factor(axes, frozenset(at for at, each in enumerate(values) if each in factor.summed), factor.obstacle)


def of_batch(factors: Sequence[Factor], mapped: Sequence[int], outputs: Sequence[int]) -> list[Factor]:
    grown = {*(~each for each in mapped), *outputs}
    shifted = (each._replace(axes={t: axis + (t in grown) for t, axis in each.axes.items()}) for each in factors)
    return [Factor(dict.fromkeys(grown, 0)), *shifted]


class Rule(NamedTuple):
    """The factors of one call. They number its tensors from 0, and then its values."""

    title: str
    shapes: Sequence[tuple[int, ...]]
    dtypes: Sequence[str]
    factors: Sequence[Factor]

    def obstacle(self, factor: Factor) -> str:
        is_even = len({self.shapes[tensor][axis] for tensor, axis in factor.axes.items()}) <= 1
        return factor.obstacle or ("" if is_even else "a loop walks it beside an axis of another size")

    def choose(
        self, cuts: Mapping[MeshAxis, Mapping[int, int]], fits: Callable[[int, Sequence[MeshAxis]], bool]
    ) -> tuple[dict[MeshAxis, Factor], list[str]]:
        """The factor that each axis of a mesh will cut, if any, and what the user should know of the others.

        `cuts` gives the axis along which each tensor is cut now. `fits` tells if those mesh axes can cut that size.
        """
        chosen: dict[MeshAxis, Factor] = {}
        notes = []
        for mesh_axis, now in cuts.items():
            kept: dict[int, int] = {}
            for tensor, axis in now.items():
                number = next((n for n, each in enumerate(self.factors) if each.axes.get(tensor) == axis), None)
                factor = Factor({}, obstacle="the kernel needs it whole") if number is None else self.factors[number]
                along = [*(other for other, each in chosen.items() if each is factor), mesh_axis]
                cause = self.obstacle(factor) or ("" if fits(self.shapes[tensor][axis], along) else "it is too uneven")
                if cause or number is None:
                    notes.append(
                        f"'{self.title}' gathers its tensor {tensor}, which is sharded on axis {axis}: {cause}"
                    )
                else:
                    kept[number] = kept.get(number, 0) + math.prod(self.shapes[tensor]) * item_bytes(
                        self.dtypes[tensor]
                    )
            if kept:
                chosen[mesh_axis] = self.factors[max(kept, key=kept.__getitem__)]
        return chosen, notes


def warn(notes: Sequence[str]) -> None:
    for note in notes[:1]:
        warnings.warn(note, ShardingWarning, stacklevel=2)
