"""The kinds of case. Each has its own families, data and math mode, and in worker.py its own judge."""

import ast
import dataclasses
import random
import re

import gpu_patterns
import numerics
import patterns
import states
import waves
from generate import FAMILY_WEIGHTS, GPU_WEIGHTS, NEVER_MUTATED, proposals
from gradients import smoothed
from machines import small_machine
from on_gpu import for_gpu
from prints import with_prints
from sketch import is_float
from spellings import respelt

NUMERIC_FAMILIES = {
    "elementwise": {numerics.elementwise: 1},
    "spellings": {numerics.curves: 1},
    "halves": {numerics.half_total: 1},
    "reordered": {numerics.softmax: 6, numerics.gated_sum: 2, numerics.balanced_product: 1, numerics.distance: 1}
    | states.INEXACT,
}
# Seed n has the kind at n modulo the length of this list.
CYCLE = [
    *("exact", "whole", "elementwise", "reordered", "whole", "exact", "kinks", "spellings", "whole", "elementwise"),
    *("exact", "halves", "serial", "whole", "elementwise", "exact", "kinks", "whole", "reordered", "spellings"),
]
KINDS = [*dict.fromkeys(CYCLE), "gradients", "prints"]
SCHEDULINGS = ["planned"] * 3 + ["random"] * 4 + ["edited"] * 3
DATA = ("small", "wide", "positive", "sparse", "special", "any")


def with_values(case, choose):
    """`choose` names new values for each input of floats that is mere data."""
    inputs = [
        dataclasses.replace(item, values=choose(item)) if is_float(item.dtype) and item.values in DATA else item
        for item in case.inputs
    ]
    return case.but(inputs=inputs)


def with_real_data(case, chooser):
    share = chooser.choice([0, 0, 0.5, 1])
    return with_values(case, lambda item: "edges" if chooser.random() < share else "real")


def with_twins(case):
    """Inputs that are alike become equal."""
    first = {}
    inputs = [
        dataclasses.replace(item, twin=first.setdefault((item.dtype, item.values, *sorted(item.shape)), item.name))
        for item in case.inputs
    ]
    return case.but(inputs=inputs)


def has_square(body):
    """A sum of squares may be fused, even in a `serial` loop."""
    products = [node for node in ast.walk(ast.parse(body)) if isinstance(getattr(node, "op", None), ast.Mult)]
    return any(isinstance(node, ast.BinOp) and ast.dump(node.left) == ast.dump(node.right) for node in products)


def adapted(case, chooser):
    """Fits a family's case to its kind. None if it cannot serve."""
    if case.kind == "whole":
        return with_values(case, lambda item: "extremes") if chooser.random() < 0.04 else case
    if not any(is_float(item.dtype) for item in case.used_inputs()):
        return None
    if case.kind in ("gradients", "kinks"):
        values = "masked_kinks" if chooser.random() < 0.1 else "kinks"
        case = smoothed(case, chooser)
        return with_values(case, lambda item: values) if case.kind == "kinks" else case
    if case.kind == "prints":
        return with_real_data(with_prints(case, chooser), chooser)
    if case.kind == "serial":
        only_counts = re.search(r"while w\d+ < (?!.* and )", case.body)  # That is a `range`.
        if "grid" in case.body or "float16" in case.to_json() or has_square(case.body) or only_counts:
            return None
        case = case.but(body=re.sub(r"\b(range|parallel|vectorize|reduce|unroll)\(", "serial(", case.body))
    if case.kind == "halves" or (case.kind != "spellings" and chooser.random() < 0.4):
        case = case.but(body=respelt(case.body, chooser.randrange(1 << 30)))
    if case.kind == "spellings" and case.family != "curves":
        case = case.but(body=re.sub(r"\bround\((?=exp|sin|tanh)", "(", case.body), math="exact")
    case = case.but(math="exact") if case.kind == "exact" else case
    return case if case.kind == "halves" else with_real_data(case, chooser)


def weights_for(kind, seed, on_gpu):
    general = GPU_WEIGHTS if on_gpu else FAMILY_WEIGHTS
    if kind != "whole":  # The other kinds need floats.
        general = {family: weight for family, weight in general.items() if family is not waves.factorisation}
    if kind == "spellings" and random.Random(f"general {seed}").random() < 0.3:
        return {patterns.normalisation: 2, patterns.attention: 1, patterns.chain: 1}
    if kind in ("kinks", "serial", "prints"):
        unsuited = (*NEVER_MUTATED, gpu_patterns.half_product, gpu_patterns.spelt_product, gpu_patterns.sweep)
        return {family: weight for family, weight in general.items() if family not in unsuited}
    if kind == "exact":
        return general | {numerics.elementwise: 8}
    return NUMERIC_FAMILIES.get(kind, general)


def with_scheduling(case, on_gpu):
    """A budget that runs out does so at another point when the planner is left out, so such a case is not replayed."""
    chooser = random.Random(f"machine {case.seed}")
    is_small = not case.is_large and chooser.random() < 0.8
    machine = small_machine(chooser, on_gpu, case.kind in ("kinks", "gradients")) if is_small else None
    replays = chooser.random() < 0.2 and "work_limit" not in (machine or "")
    return case.but(machine=machine, scheduling=chooser.choice(SCHEDULINGS), replays=replays)


def cases(seed, kinds=(), families=(), is_large=False, on_gpu=False):
    """Endless cases of one kind, each with whether it may be a faulting one. The first that can be judged counts."""
    kinds = kinds or (["whole"] if is_large or families else CYCLE)
    kind, chooser = kinds[seed % len(kinds)], random.Random(f"data {seed}")
    drafts = proposals(seed, families, is_large, weights_for(kind, seed, on_gpu), kind)
    for tries, (draft, may_fault) in enumerate(drafts):
        case = adapted(draft, chooser)
        if case and (case.used_inputs() or not on_gpu):
            case = with_twins(case) if chooser.random() < (0.5 if case.family == "distance" else 0.2) else case
            case = with_scheduling(case, on_gpu)
            yield for_gpu(case) if on_gpu else case, may_fault
        elif tries > 1000:
            raise SystemExit(f"The family {draft.family} has no case of the kind {kind}.")
