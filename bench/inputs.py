"""Seeded inputs for a case, the same in every process."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from cases import Case
from numpy.typing import NDArray


def evaluate(case: Case, formula: str, scale: float) -> Any:
    """The value of a formula in the case's sizes, when the work is `scale` times as large."""
    factor = scale ** (1 / max(len(case.grow), 1))
    sizes = {name: max(1, round(size * factor)) if name in case.grow else size for name, size in case.sizes.items()}
    return eval(formula, {}, sizes)


def make_array(kind: str, shape: tuple[int, ...], limit: int, random: np.random.Generator) -> NDArray[Any]:
    if kind == "below":
        return random.integers(0, limit, shape)
    if kind in ("int8", "uint8"):
        return random.integers(0, 256, shape, np.uint8).view(kind)
    if kind == "edges":  # Of uneven groups that cover 0 to the limit.
        return np.array([0, *np.sort(random.integers(0, limit, shape[0] - 2)), limit], np.int32)
    if kind == "unit":
        return random.random(shape, np.float32)
    values: NDArray[Any] = random.standard_normal(shape, np.float32)
    if kind == "fortran":
        return np.asfortranarray(values)
    if kind == "dominant":  # Either triangle is well conditioned.
        values /= np.float32(shape[0])
        np.fill_diagonal(values, 1)
        return values
    return np.asarray(values, kind or np.float32)


def make_inputs(case: Case, scale: float, seed: int) -> list[NDArray[Any]]:
    random = np.random.default_rng(seed)
    return [
        make_array(kind, evaluate(case, f"({shape},)", scale), evaluate(case, limit or "0", scale), random)
        for kind, limit, shape in re.findall(r"(\w*)(?:\((\w+)\))?\[(.*?)\]", case.inputs)
    ]
