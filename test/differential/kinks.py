"""Compares gradients with those of duals.py, on data that sit on the kinks."""

import itertools

import duals
import numpy as np
from case import DifferenceError, UnfitError
from gradients import is_real
from judge import FAULTS, call, kernel_of, thread_counts

MOST_DOUBTFUL_SITES = 3


def expected_slopes(code, arguments, directions, cotangents):
    """The slope along the directions and its error, for each way in which the ties may rightly fall."""
    choices, sites = [frozenset()], set()
    for reducing in choices:
        ties = duals.Ties(reducing)
        results = duals.run(code, arguments, directions, ties)
        slope = size = 0.0
        for number, cotangent in cotangents(results).items():
            for weight, each in zip(cotangent.flat, map(duals.dual, results[number].flat), strict=True):
                slope, size = slope + weight * (each.slope or 0), size + abs(weight) * each.size
        yield slope, 1e-11 * (1 + size)
        sites |= ties.met
        if len(sites) > MOST_DOUBTFUL_SITES:
            raise UnfitError("many ties")
        subsets = (frozenset(each) for count in range(len(sites) + 1) for each in itertools.combinations(sites, count))
        choices += [each for each in subsets if each not in choices]


def judge(case):
    arguments, random = case.arguments()[0], np.random.default_rng(case.seed)
    reals = [position for position, each in enumerate(arguments) if is_real(each)]
    wanted = [position for position in reals if random.random() < 0.85] or reals
    if not wanted:
        raise UnfitError("refused")
    directions = {position: random.standard_normal(arguments[position].shape) for position in wanted}
    seeds = {}

    def cotangents(results):
        if not seeds:
            seeds.update({number: random.standard_normal(each.shape) for number, each in results.items()})
        return seeds

    slopes = expected_slopes(duals.with_sites(case.source()), arguments, directions, cotangents)
    allowed = [next(slopes)]
    gradient = kernel_of(case)._gradient(tuple(wanted), tuple(seeds))
    for threads in thread_counts(case):
        try:
            got = call(case, gradient, [*arguments, *seeds.values()], threads)
        except (ValueError, TypeError, *FAULTS):
            raise UnfitError("refused or faults") from None
        except Exception as error:
            raise DifferenceError(f"{type(error).__name__} in the gradient", str(error)) from None
        mine = sum(np.sum(each * directions[position]) for position, each in zip(wanted, got, strict=True))
        while not any(abs(mine - slope) <= error for slope, error in allowed):
            if not (another := next(slopes, None)):
                right = " or ".join(str(slope) for slope, _ in allowed)
                detail = f"The slope along arguments {wanted} is {mine}, not {right}, with {threads} thread(s)"
                raise DifferenceError("wrong result", detail)
            allowed.append(another)
    return {}
