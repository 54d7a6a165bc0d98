#!/usr/bin/env python3
"""Derives the polynomials of the inline maths functions.

    python scripts/fit_polynomials.py | clang-format-22 > lib/lower/common/polynomials.h

Each minimises the largest relative error of the function that it serves. Coefficients are rounded one at a time,
lowest first, and the rest are fitted again to make up for it. float64 needs a long double wider than a double.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
POINTS = 2000
HALF_LN2 = 0.3467
SINE_SHORTFALL = 1.1e-8


@dataclass
class Fit:
    name: str
    formula: str
    dtype: type[np.floating[Any]]
    terms: int
    interval: tuple[float, float]
    # The value that the polynomial should have, and the relative error that a unit of difference causes.
    goal: Callable[[Array], tuple[Array, Array]]


def exp_goal(r: Array) -> tuple[Array, Array]:
    return np.expm1(r) / r, r / np.exp(r)


def expm1_goal(r: Array) -> tuple[Array, Array]:
    return (np.expm1(r) - r) / r**2, r**2 / np.expm1(r)


def log_goal(f: Array) -> tuple[Array, Array]:
    return (np.log1p(f) - f) / f**2, f**2 / np.log1p(f)


def sin_goal(s: Array) -> tuple[Array, Array]:
    r = np.sqrt(s)
    # It aims a little low at the peak, so that rounding errors never carry a sine past 1.
    sine = np.sin(r) * (1 - SINE_SHORTFALL * (2 * r / np.pi) ** 8)
    return (sine / r - 1) / s, r * s / sine


def erf_goal(a: Array) -> tuple[Array, Array]:
    erf = np.array([math.erf(x) for x in a])
    erfc = np.array([math.erfc(x) for x in a])
    return np.where(a < 1, np.log1p(-erf), np.log(erfc)) / a, a * erfc / erf


FITS = [
    Fit("exp_f32", "exp(r) = 1 + r P(r)", np.float32, 5, (-HALF_LN2, HALF_LN2), exp_goal),
    Fit("exp_f64", "exp(r) = 1 + r P(r)", np.float64, 11, (-HALF_LN2, HALF_LN2), exp_goal),
    Fit("expm1_f32", "expm1(r) = r + r^2 P(r)", np.float32, 5, (-HALF_LN2, HALF_LN2), expm1_goal),
    Fit("expm1_f64", "expm1(r) = r + r^2 P(r)", np.float64, 11, (-HALF_LN2, HALF_LN2), expm1_goal),
    Fit("log_f32", "log(1 + f) = f + f^2 P(f)", np.float32, 8, (-0.2929, 0.4143), log_goal),
    Fit("sin_f32", "sin(r) = r + r^3 P(r^2)", np.float32, 4, (0, 1.585**2), sin_goal),
    Fit("erf_f32", "erf(a) = -expm1(a P(a))", np.float32, 9, (0, 4), erf_goal),
]


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's iteration: least squares, with more weight each time where the error is large."""
    scale = np.abs(basis).max(axis=0)
    weight = np.ones(len(target))
    for _ in range(300):
        root = np.sqrt(weight)
        solution = np.linalg.lstsq(basis / scale * root[:, None], target * root, rcond=None)[0] / scale
        weight *= np.abs(basis @ solution - target) + 1e-300
        weight /= weight.max()
    return np.asarray(solution)


def solve(fit: Fit) -> tuple[Array, float]:
    low, high = fit.interval
    x = (low + (high - low) * (1 - np.cos((np.arange(POINTS) + 0.5) * np.pi / POINTS)) / 2).astype(np.longdouble)
    goal, effect = fit.goal(x)
    basis = effect[:, None] * x[:, None] ** np.arange(fit.terms)
    coefficients = np.zeros(fit.terms, np.longdouble)
    for first in range(fit.terms):
        # LAPACK works in doubles, so it solves for a correction, twice.
        for _ in range(2):
            residual = effect * goal - basis @ coefficients
            coefficients[first:] += minimax(basis[:, first:].astype(float), residual.astype(float))
        coefficients[first] = fit.dtype(coefficients[first])
    return coefficients, float(np.abs(effect * goal - basis @ coefficients).max())


def main() -> None:
    print("/* Written by scripts/fit_polynomials.py. The constant term comes first. */")
    print("#ifndef HY_PASSES_LOWER_POLYNOMIALS_H\n#define HY_PASSES_LOWER_POLYNOMIALS_H\n")
    for fit in FITS:
        coefficients, error = solve(fit)
        low, high = fit.interval
        print(f"/* {fit.formula}, with P on [{low:.4g}, {high:.4g}]. The relative error is {error:.1e}. */")
        print(f"static const double {fit.name}[] = {{{', '.join(repr(float(c)) for c in coefficients)}}};\n")
    print("#endif")


if __name__ == "__main__":
    main()
