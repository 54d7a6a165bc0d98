"""Lists, records, functions and global arrays as inputs, and random numbers."""

import dataclasses
from typing import NamedTuple

import hybrid
import numpy as np
import pytest
from plain_python import reals

TABLE = np.arange(4.0)


class Line(NamedTuple):
    slope: np.ndarray
    offset: float


@dataclasses.dataclass
class Body:
    position: np.ndarray
    speed: float


def halve(x):
    return x / 2


def negate(x):
    return -x


@hybrid.kernel
def dropout(x):
    y = np.empty_like(x)
    for i in range(len(x)):
        y[i] = x[i] if np.random.random() < 0.75 else 0.0
    return y


def test_lists_of_arrays():
    @hybrid.kernel
    def descend(weights, slopes):
        for weight, slope in zip(weights, slopes):  # noqa: B905
            weight -= 0.5 * slope

    weights, slopes = [reals(3), reals(2, 2)], [reals(3), reals(2, 2)]
    expected = [weight - 0.5 * slope for weight, slope in zip(weights, slopes, strict=True)]
    descend(weights, slopes)
    np.testing.assert_equal(weights, expected)


def test_records_and_functions():
    @hybrid.kernel
    def move(body, line, shape):
        body.position[:] += shape(line.slope * body.speed + line.offset)

    for shape in halve, negate:
        body = Body(np.ones(4), 2.0)
        move(body, Line(np.arange(4.0), 3.0), shape)
        np.testing.assert_array_equal(body.position, 1 + shape(np.arange(4.0) * 2 + 3))


def test_a_global_array_is_read_at_each_call(monkeypatch):
    @hybrid.kernel
    def scaled(x):
        return x * TABLE

    np.testing.assert_array_equal(scaled(np.ones(4)), np.arange(4.0))
    monkeypatch.setitem(globals(), "TABLE", np.full(4, 7.0))
    np.testing.assert_array_equal(scaled(np.ones(4)), TABLE)
    np.testing.assert_array_equal(scaled.vjp(np.ones(4), np.ones(4))[0], TABLE)


def test_random_numbers_follow_the_seed():
    x = np.ones(20_000)
    hybrid.seed(3)
    first, second = dropout(x), dropout(x)
    assert first.mean() == pytest.approx(0.75, abs=0.02)
    assert (first == second).mean() == pytest.approx(0.625, abs=0.02)
    hybrid.seed(3)
    np.testing.assert_array_equal(dropout(x), first)


def test_autograd_sees_the_same_random_numbers():
    torch = pytest.importorskip("torch")
    x = torch.ones(200, requires_grad=True)
    y = dropout(x)
    dropout(x)
    y.sum().backward()
    assert torch.equal(x.grad, y)
