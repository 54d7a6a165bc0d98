"""Runs a call on each device's own parts, whether the mesh's axes are explicit or left to the partitioner."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.experimental.custom_partitioning import ArrayMapping, SdyShardingRule, custom_partitioning

from hybrid import _sharding
from hybrid._frameworks.jax.sites import Site

Run = Callable[..., list[Any]]
"""From a site and its tensors to its values."""


class Layout(NamedTuple):
    """How a call is spread over a mesh."""

    inputs: tuple[Any, ...]
    values: tuple[Any, ...]
    """Each is a PartitionSpec."""
    summed: tuple[tuple[Any, ...], ...]
    """For each value, the mesh axes along which a device has only a term of it."""
    notes: Sequence[str]

    def run(self, run: Run, site: Site, *parts: Any) -> tuple[Any, ...]:
        values = run(site.resized(parts), *parts)
        return tuple(jax.lax.psum(each, axes) if axes else each for each, axes in zip(values, self.summed, strict=True))


def _rule_of(site: Site) -> _sharding.Rule:
    return site.operator._sharding_rule(site.args, site.outline)


def lay_out(site: Site, mesh: Any, specs: Sequence[Any]) -> Layout:
    rule = _rule_of(site)
    cuts: dict[Any, dict[int, int]] = {}
    for position, spec in enumerate(specs):
        for axis, names in enumerate(spec):
            for name in names if isinstance(names, tuple) else () if names is None else (names,):
                cuts.setdefault(name, {})[position] = axis
    chosen, notes = rule.choose(cuts, lambda size, names: size > 0 and not size % math.prod(map(mesh.shape.get, names)))

    def spec_of(number: int) -> Any:
        axes = range(len(rule.shapes[number]))
        return jax.P(
            *(tuple(n for n, each in chosen.items() if each.axes.get(number) == axis) or None for axis in axes)
        )

    values = range(len(specs), len(rule.shapes))
    summed = tuple(tuple(name for name, each in chosen.items() if number in each.summed) for number in values)
    return Layout(tuple(map(spec_of, range(len(specs)))), tuple(map(spec_of, values)), summed, notes)


# Explicit axes


def explicit_mesh(types: Sequence[Any]) -> Any:
    """None unless one of these types says that it is sharded."""
    return next((each.sharding.mesh for each in types if any(names is not None for names in each.sharding.spec)), None)


def run_explicit(run: Run, site: Site, *tensors: Any) -> list[Any]:
    types = [jax.typeof(each) for each in tensors]
    mesh = explicit_mesh(types)
    layout = lay_out(site, mesh, [each.sharding.spec for each in types])
    _sharding.warn(layout.notes)
    with jax.sharding.use_abstract_mesh(mesh):
        spread = jax.shard_map(
            functools.partial(layout.run, run, site),
            in_specs=layout.inputs,
            out_specs=layout.values,
            axis_names=set(mesh.explicit_axes),
            check_vma=False,
        )
        return list(spread(*map(jax.sharding.reshard, tensors, layout.inputs)))


def sharded_like(value: Any, model: Any) -> Any:
    """`model` is a type."""
    mesh = explicit_mesh([jax.typeof(value), model])
    is_same = mesh is None or jax.typeof(value).sharding.spec == model.sharding.spec
    return value if is_same else jax.sharding.reshard(value, jax.NamedSharding(mesh, model.sharding.spec))


# Automatic axes


def _for_shardy(rule: _sharding.Rule, count: int) -> SdyShardingRule:
    """An axis that cannot be cut is tied to no other. So it arrives as it is, and the user hears why it is gathered."""
    names = [[f"t{number}a{axis}" for axis in range(len(shape))] for number, shape in enumerate(rule.shapes)]
    summed = []
    for position, factor in enumerate(each for each in rule.factors if each.axes and not rule.obstacle(each)):
        for number, axis in factor.axes.items():
            names[number][axis] = f"f{position}"
        if factor.summed and max(factor.axes) < count:
            summed.append(f"f{position}")
    mappings = tuple(ArrayMapping(*each) for each in names)
    return SdyShardingRule(mappings[:count], mappings[count:], reduction_factors=tuple(summed))


def run_automatic(run: Run, site: Site, *tensors: Any) -> list[Any]:
    def partition(mesh: Any, inputs: Any, _: Any) -> tuple[Any, ...]:
        layout = lay_out(site, mesh, [each.sharding.spec for each in inputs[0]])
        _sharding.warn(layout.notes)
        values, inputs = (tuple(jax.NamedSharding(mesh, s) for s in specs) for specs in (layout.values, layout.inputs))
        return mesh, lambda parts: layout.run(run, site, *parts), values, (inputs,)

    def infer(mesh: Any, inputs: Any, _: Any) -> tuple[Any, ...]:
        layout = lay_out(site, mesh, [each.sharding.spec if each.sharding else () for each in inputs[0]])
        return tuple(jax.NamedSharding(mesh, spec) for spec in layout.values)

    whole = custom_partitioning(lambda tensors: tuple(run(site, *tensors)))
    whole.def_partition(partition, infer, sharding_rule=_for_shardy(_rule_of(site), len(tensors)))
    return list(whole(tensors))
