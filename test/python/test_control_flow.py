"""Loops that end early, what they run over, and names that outlive them, against Python running the same text."""

import textwrap

import hybrid
import numpy as np
import pytest
from plain_python import body, check, reals

X = np.array([0.5, 2.0, -1.0, 3.0, -4.0, 0.25])

PROGRAMS = [
    """
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps
    """,
    """
    total = 0.0
    for i in range(len(x)):
        if x[i] < -2:
            break
        if x[i] < 0:
            total -= 1
            continue
        total += x[i]
    else:
        total = 100.0
    return total, i
    """,
    """
    for i in range(len(x)):
        for j in range(i):
            if x[i] + x[j] > n / 9:
                return i, j
        else:
            x[i] += 0.125
    return -1, -1
    """,
    """
    while True:
        half = x[0] / 2
        if half < 1e-3:
            break
        x[0] = half
    while x[1] > 0:
        x[1] -= 0.75
    else:
        x[2] = half
    """,
    """
    for i in range(1, len(x)):
        key, j = x[i], i - 1
        while j >= 0 and x[j] > key:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = key
    """,
    """
    for scale in (1, 2, 4, 8):
        if x[1] * scale > 7:
            break
        if scale == 2:
            continue
        x[0] += scale
    for step in (3, 2, 1):
        if x[step] < 0:
            return scale * step
    return 0
    """,
    """
    for i, (a, b) in enumerate(zip(x, reversed(x[1:]), strict=False), start=1):
        x[i] = a - b * i
    for i, j in np.ndindex(2, 3):
        x[3 * i + j] *= i - j
    for low, high in x.reshape(3, 2):
        n += int(high > low)
    for i in reversed(range(1, 6, 2)):
        i -= 1
        x[i] += x[i + 1]
    return n
    """,
    """
    width = 1
    while width < len(x):
        for start in range(0, len(x) - width, 2 * width):
            x[start] += x[start + width]
        width *= 2
    """,
    """
    for i in range(len(x)):
        if i > 0:
            x[i] += previous
        previous = x[i] * 2
        if previous > 0:
            positive = i
        x[i] += positive if previous > 0 else 0
    """,
    """
    i = 7
    for t in range(3):
        x[t] = i
        for i in range(t):
            pass
    return i
    """,
    """
    if n < 0:
        raise ValueError("negative")
    y = np.zeros(3)
    for i in range(len(x)):
        if x[i] == 3:
            y[0] = i
            return y
    raise IndexError("absent")
    """,
]


@pytest.mark.parametrize("statements", PROGRAMS)
def test_program(statements):
    check(body("x, n", statements), X, 27)


def test_return_from_a_helpers_loop():
    helper = """
        def find(row, key):
            for j, v in enumerate(row):
                if v > key:
                    return j
            return -1
    """
    kernel = body("m, y", "for i in range(len(m)):\n    y[i] = find(m[i], 0.8)")
    check(textwrap.dedent(helper) + kernel, reals(40, 5), np.zeros(40, int))


SEARCH = """
for i in range(len(keys)):
    low, high = 0, len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle] < keys[i]:
            low = middle + 1
        else:
            high = middle
    places[i] = low
"""


def test_loop_around_a_while_runs_on_threads():
    arguments = np.sort(reals(1000)), reals(100_000), np.zeros(100_000, int)
    kernel = hybrid.from_source(body("table, keys, places", SEARCH))
    assert kernel.explain(*arguments).loops[0].parallel
    kernel(*arguments)
    np.testing.assert_array_equal(arguments[2], np.searchsorted(*arguments[:2]))


def test_break_leaves_at_once():
    statements = """
        for i in range(len(x)):
            for t in range(2**60):
                if x[i] > 9:
                    break
                x[i] += 1
    """
    check(body("x", statements), reals(50), ways=("compiled",))


@pytest.mark.parametrize(
    ("statements", "error", "words"),
    [
        ("for i in range(n - 3):\n    pass\nx[0] = i", ValueError, ":4:.*'i' is read before it is assigned"),
        ("if x[0] > 5:\n    y = 1\nx[0] = y", ValueError, ":4:.*'y' is read before it is assigned"),
        ("if x[0] < 5:\n    raise TypeError(f'{n} of {len(x)} {{')", TypeError, ":3:.*3 of 6 {"),
        ("if x[0] < 5:\n    raise NotImplementedError", RuntimeError, "NotImplementedError"),
        ("for i in range(n):\n    assert x[i] > 0, f'x[{i}] is negative'", AssertionError, r"x\[2\] is neg"),
        ("a, b = x", ValueError, "unpack"),
    ],
)
def test_fault(statements, error, words):
    kernel = hybrid.from_source(body("x, n", statements))
    for run in (kernel, kernel.interpret):
        with pytest.raises(error, match=words):
            run(X.copy(), 3)


def test_gradient_through_while():
    statements = """
        y = np.empty_like(x)
        for i in range(len(x)):
            root = x[i]
            while abs(root * root - x[i]) > 1e-13 * x[i]:
                root = 0.5 * (root + x[i] / root)
            y[i] = root
        return y
    """
    x = np.array([2.0, 9.0, 1e12])
    (slope,) = hybrid.from_source(body("x", statements)).vjp(x, np.ones(3))
    np.testing.assert_allclose(slope, 0.5 / np.sqrt(x), rtol=1e-9)
