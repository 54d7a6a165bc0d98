"""From a seed to cases."""

import ast
import dataclasses
import platform
import random

import exits
import gpu_patterns
import numerics
import patterns
import respelt
import states
import waves
from case import Case
from freeform import freeform
from mutate import NEAR_MISSES, RESPELLINGS, RISKS, mutate
from sketch import Sketch, is_float

FAMILY_WEIGHTS = {
    freeform: 24,
    patterns.contraction: 16,
    exits.iteration: 12,
    patterns.window: 9,
    patterns.chain: 9,
    patterns.reduction: 8,
    patterns.indirect: 5,
    patterns.stencil: 4,
    waves.ragged: 3,
    waves.time_steps: 3,
    waves.factorisation: 3,
    waves.narrow_product: 3,
    patterns.normalisation: 4,
    patterns.recurrence: 4,
    patterns.substitution: 4,
    patterns.argmax: 3,
    patterns.layout: 3,
    patterns.whole_rows: 3,
    patterns.attention: 2,
    patterns.number_rules: 3,
    patterns.half_sum: 2,
    patterns.elimination: 2,
    respelt.overlap: 4,
    respelt.divided: 3,
    respelt.clamped_window: 2,
    respelt.search: 2,
    respelt.weighted_rows: 2,
    respelt.recurrent_layer: 2,
    states.overwritten: 3,
    states.extremes: 3,
    states.prefixes: 4,
}
GPU_WEIGHTS = FAMILY_WEIGHTS | {
    gpu_patterns.half_product: 4,
    gpu_patterns.spelt_product: 6,
    gpu_patterns.sweep: 6,
    gpu_patterns.loaded_control: 5,
    patterns.layout: 6,
}
FAMILIES = {family.__name__: family for family in GPU_WEIGHTS | states.INEXACT}
NEVER_MUTATED = (patterns.half_sum, patterns.number_rules, gpu_patterns.loaded_control)
MOST_ITERATIONS_ON_DUALS = 1500
OLDER_CPUS = ["x86-64-v2"] if platform.machine() == "x86_64" else []


def propose(seed, family, chooser, is_large, kind):
    s = Sketch(chooser, is_large)
    while kind not in ("whole", "gradients") and not is_float(s.dtype):
        s.dtype = s.any_dtype()
    if kind == "kinks":
        s.budget = min(s.budget, MOST_ITERATIONS_ON_DUALS)
    family(s)
    is_fixed = family in NEVER_MUTATED or family.__module__ == numerics.__name__ or family in states.INEXACT
    is_fixed |= family is exits.iteration  # An edit could make one of its loops endless.
    count = 0 if is_fixed else s.pick(0, 0, 0, 1) if family is freeform else s.pick(0, 0, 0, 1, 1, 1, 2, 3)
    edits = [s.pick(*NEAR_MISSES) for _ in range(count)]
    if not is_fixed and s.chance(0.2):
        edits.append(s.pick(*RESPELLINGS))
    has_risk = kind == "whole" and not is_fixed and s.chance(0.12)
    edits += [s.pick(*RISKS)] if has_risk else []
    if not is_fixed and seed % 7 == 3:  # These come last, since the others know only `for`.
        edits += [s.pick(*exits.EXITS) for _ in range(s.pick(1, 1, 2))]
    mutate(s, edits)
    case = Case(
        seed=seed,
        family=family.__name__,
        body=ast.unparse(ast.parse(s.body())),
        sizes=s.sizes,
        spellings={name: s.pick("shape", "shape", "shape", "literal", "parameter") for name in s.sizes},
        inputs=s.inputs,
        dynamic=s.chance(0.25),
        cpu=s.pick(*OLDER_CPUS) if OLDER_CPUS and s.chance(0.1) else None,
        rounds_halves=s.rounds_halves,
        is_large=is_large,
        mutated=bool(edits),
        kind=kind,
    )
    return case, has_risk or not edits or s.chance(0.2)


def tamed(case):
    """With data that grows more slowly."""
    inputs = [
        dataclasses.replace(item, values="sparse") if item.values in ("small", "wide", "extremes") else item
        for item in case.inputs
    ]
    return case.but(inputs=inputs)


def proposals(seed, families=(), is_large=False, weights=FAMILY_WEIGHTS, kind="whole"):
    """Endless cases of one family, each with whether it may be a faulting one."""
    chooser = random.Random(seed)
    allowed = [FAMILIES[name] for name in families] or list(weights)
    if is_large and not families:
        allowed = [family for family in allowed if family not in NEVER_MUTATED]
    family = chooser.choices(allowed, [weights.get(family, 1) for family in allowed])[0]
    while True:
        yield propose(seed, family, chooser, is_large, kind)
