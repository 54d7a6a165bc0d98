"""Real numbers for a case's inputs. Each kind takes a shape, a dtype's limits, a generator and perhaps an axis."""

import numpy as np


def sprinkled(values, odd, random):
    """A few of the odd values take a share of the places. They repeat, so they also make ties."""
    values, odd = np.asarray(values), random.choice(odd, random.integers(1, 5))
    is_odd = random.random(values.shape) < random.choice([0.01, 0.1, 0.5, 1])
    return np.where(is_odd, random.choice(odd, values.shape), values)


def real(shape, limits, random):
    return random.standard_normal(shape) * random.choice([0.1, 1, 1, 5])


def edges(shape, limits, random):
    sizes = [0, 0, 1, 2, 3, 0.1, np.inf, *map(float, (limits.max, limits.tiny, limits.smallest_subnormal))]
    return sprinkled(real(shape, limits, random), [*sizes, *(-float(size) for size in sizes), np.nan], random)


def extremes(shape, limits, random):
    """Whole numbers among the largest ones."""
    return sprinkled(random.integers(-3, 4, shape), [float(limits.min), float(limits.max), -np.inf], random)


def kinks(shape, limits, random):
    """Where `abs`, `max`, `%` and comparisons bend or jump."""
    return sprinkled(random.integers(-6, 7, shape) / 2, [0, 0, -0.0, 1, 3], random)


def masked_kinks(shape, limits, random):
    return np.where(random.random(shape) < 0.15, -np.inf, kinks(shape, limits, random))


def logits(shape, limits, random):
    values = random.standard_normal(shape) * random.choice([1, 10, 1e4]) + random.choice([0, 0, 1e6])
    return sprinkled(values, [-np.inf, float(limits.min), float(limits.min), -1e9, 0], random)


def sizes(shape, limits, random):
    return random.uniform(0.1, 2, shape)


def is_early(shape, axis):
    return np.indices(shape)[axis] < shape[axis] // 2


def gates(shape, limits, random, axis):
    early = random.choice([0.5, 2, 1e10, float(limits.max)])
    return np.where(is_early(shape, axis), early, sprinkled(random.random(shape), [0, 1, 0.5], random))


def late(shape, limits, random, axis):
    return np.where(is_early(shape, axis), 0, sizes(shape, limits, random))


def balanced(shape, limits, random, axis):
    factor = random.choice([2, 1e10, 1e-10])
    return np.where(np.indices(shape)[axis] % 2, 1 / factor, factor) * random.uniform(0.99, 1.01, shape)


REAL_VALUES = {
    kind.__name__: kind for kind in (real, edges, extremes, kinks, masked_kinks, logits, sizes, gates, late, balanced)
}
