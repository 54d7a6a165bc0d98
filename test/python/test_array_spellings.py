"""Whole-array expressions get the transformations that their loops do, and NumPy's results."""

import hybrid
import numpy as np
import pytest
from plain_python import body, check, reals

ELIMINATION = """
    for k in range(len(a)):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
"""
PREFIXES = """
    y = np.empty_like(a)
    for i in range(len(a)):
        weight = np.exp(a[: i + 1] @ a[i])
        y[i] = weight @ a[: i + 1] / weight.sum()
    return y
"""


def kernel_of(statements):
    return hybrid.from_source("import numpy as np\n" + body("a", statements))


@pytest.mark.parametrize(("statements", "step"), [(ELIMINATION, "separate"), (PREFIXES, "split-triangle")])
def test_slices_that_follow_a_loop_are_blocked(statements, step):
    a = np.eye(300) + reals(300, 300) / 300
    assert step in kernel_of(statements).schedule(a, cpu="znver4")
    check("import numpy as np\n" + body("a", statements), a, ways=("compiled", "dynamic"))


def test_reductions_of_one_array_share_a_pass():
    kernel, a = kernel_of("return a.min(), a.max() - 1, a.sum()"), reals(40, 100)
    assert kernel.schedule(a).count("vectorize") == 1
    np.testing.assert_allclose(kernel(a), (a.min(), a.max() - 1, a.sum()))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "uint64", "int64", "float16", "float32", "float64"])
def test_the_place_of_an_extreme_is_the_first(dtype):
    if dtype.startswith("float"):
        info = np.finfo(dtype)
        values = [0.0, -0.0, info.smallest_subnormal, -info.smallest_subnormal, -1, info.min, -np.inf, np.inf, -np.nan]
    else:
        values = [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
    generator = np.random.default_rng(0)
    picks = generator.integers(0, generator.integers(1, len(values) + 1, (40, 1)), (40, 70))
    a = np.array(values, dtype)[picks]
    statements = "return a.argmax(1), a.argmin(axis=1, keepdims=True), a.argmin(0), a.argmax(), a[3].argmin()"
    check(body("a", statements), a, ways=("compiled",))


def test_swapped_buffers_are_the_results_themselves():
    statements = """
        first, old, new = a[:3] * 2, a.copy(), a.copy()
        for _ in range(6):
            new[1:-1] = (old[:-2] + old[2:]) / 2
            old, new = new, old
        return new, first, old
    """
    assert kernel_of(statements).explain(reals(100_000)).temporary_bytes == 0
    check(body("a", statements), reals(50))


@pytest.mark.parametrize(
    ("value", "advice"),
    [("a.sum(where=a > 0)", "np.where"), ("min(a[0], a[1], key=abs)", "argmin"), ("a.nbytes", "itemsize")],
)
def test_a_refusal_says_what_to_write(value, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        kernel_of(f"return {value}")(reals(3))
