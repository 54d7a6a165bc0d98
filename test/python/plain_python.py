"""Runs one text both as a kernel and as plain Python on NumPy arrays, and compares all that each leaves behind."""

import cmath
import copy
import math
import textwrap
from typing import Any

import hybrid
import numpy as np

_generator = np.random.default_rng(15)


def reals(*shape: int, dtype: Any = np.float64) -> Any:
    return _generator.standard_normal(shape).astype(dtype)


def integers(limit: int, *shape: int, dtype: Any = np.int64) -> Any:
    return _generator.integers(0, limit, shape).astype(dtype)


def complexes(*shape: int, dtype: Any = np.complex128) -> Any:
    return (reals(*shape) + 1j * reals(*shape)).astype(dtype)


def assert_same(got: Any, want: Any) -> None:
    if isinstance(want, tuple):
        assert isinstance(got, tuple)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif want is None:
        assert got is None
    else:
        assert isinstance(got, np.ndarray) == isinstance(want, np.ndarray)
        assert np.shape(got) == np.shape(want)
        assert not isinstance(want, np.ndarray) or got.dtype == want.dtype
        is_inexact = np.asarray(got).dtype.kind in "fc"
        tolerance = 2000 * np.finfo(np.asarray(got).dtype).eps ** 1.1 if is_inexact else 0
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def check(text: str, *arguments: Any, ways: tuple[str, ...] = ("compiled", "dynamic", "interpreted")) -> None:
    """The kernel is the last function of the text."""
    text = textwrap.dedent(text).lstrip("\n")
    kernel = hybrid.from_source(text)
    names = {"np": np, "math": math, "cmath": cmath}
    exec(text, names)
    expected = copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        want = names[kernel.__name__](*expected)  # type: ignore[operator]
    runs = {"compiled": kernel, "dynamic": kernel._with(dynamic=True), "interpreted": kernel.interpret}
    for way in ways:
        given = copy.deepcopy(arguments)
        try:
            assert_same(runs[way](*given), want)  # type: ignore[operator]
            for before, after in zip(given, expected, strict=True):
                if isinstance(after, np.ndarray):
                    assert_same(before, after)
        except Exception as error:
            error.add_note(f"when {way}:\n{text}")
            raise


def body(parameters: str, statements: str) -> str:
    return f"def k({parameters}):\n" + textwrap.indent(textwrap.dedent(statements).strip("\n"), "    ") + "\n"
