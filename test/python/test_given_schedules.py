"""What the planner makes of a schedule that is given only in part."""

import hybrid
import numpy as np
import pytest

PRODUCT = hybrid.from_source("""
def product(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c
""")


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("given", "added", "never"),
    [
        ("vectorize j 4", ["jam i", "pack", "parallel"], ["vectorize j 8", "vectorize i"]),
        ("jam i 5", ["vectorize j", "pack"], ["jam i 4", "jam i 6"]),
        ("reorder i k j", ["vectorize j", "parallel i"], ["reorder i j", "jam i", "interchange"]),
        ("parallel i", ["vectorize j"], ["split i", "parallel j"]),
        ("split i 48 rows row\nparallel rows", ["vectorize j", "jam row"], ["split rows"]),
        ("split k 32 ko ki\nend", [], ["vectorize", "parallel"]),
    ],
)
def test_the_planner_completes_a_schedule_and_keeps_what_it_says(given, added, never):
    kernel, a, b = PRODUCT.with_schedule(given), whole_numbers(203, 301), whole_numbers(301, 257)
    planned = kernel.schedule(a, b, cpu="x86-64-v3").partition("normalise")[2]
    assert [step for step in added if step not in planned] == []
    assert [step for step in never if step in planned] == []
    np.testing.assert_array_equal(kernel(a, b), a @ b)


@pytest.mark.parametrize("sizes", [(0, 5, 6), (4, 0, 6), (4, 5, 0)])
def test_an_empty_input_does_not_make_a_schedule_an_error(sizes):
    a, b = whole_numbers(*sizes[:2]), whole_numbers(*sizes[1:])
    kernel = PRODUCT.with_schedule("split i 2 io ii\nreorder io k ii j\nparallel io\nvectorize j")
    np.testing.assert_array_equal(kernel(a, b), a @ b)
