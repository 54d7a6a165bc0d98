"""A maximum that only keeps `exp` in range takes no gradient. One that matters to a result does."""

import numpy as np
import pytest
import torch
from test_gpu_products import kernel

TOPS = """
top = allocate((len(x),), x.dtype)
total = allocate((len(x),), x.dtype)
p = allocate(x.shape, x.dtype)
for i in range(len(x)):
    top[i] = x[i, 0]
    for j in range(len(x)):
        top[i] = max(top[i], x[i, j])
for i, j in grid(x.shape):
    p[i, j] = {weight}
    total[{summed}] += p[i, j]
for i, j in grid(x.shape):
    y[i, j] = {result}"""

RUNNING = """
for i in range(len(x)):
    top = float("-inf")
    total = 0.0
    for j in range(len(x)):
        if x[i, j] > top:
            total = total * exp(top - x[i, j]) + 1.0
            top = x[i, j]
        else:
            total += exp(x[i, j] - top)
    y[i, 0] = {result}"""


def weights(x):
    return (x - x.amax(1, keepdim=True)).exp()


def first_column(values):
    return torch.nn.functional.pad(values[:, None], (0, 11))


# The loops, their parts, the same in PyTorch, and whether the maximum cancels.
CASES = {
    "softmax": (TOPS, {}, lambda x: x.softmax(1), True),
    "powers of two": (TOPS, {"weight": "exp2((x[i, j] - top[i]) * 0.5)", "result": "2.0 * log2(total[i]) + top[i]"},
                      lambda x: 2 * (x / 2).exp2().sum(1, keepdim=True).log2().expand(12, 12), True),
    "another base": (TOPS, {"result": "log2(total[i]) + top[i]"},
                     lambda x: (weights(x).sum(1).log2() + x.amax(1))[:, None].expand(12, 12), False),
    "damped": (TOPS, {"result": "p[i, j] / (total[i] + 0.5)"},
               lambda x: weights(x) / (weights(x).sum(1, keepdim=True) + 0.5), False),
    "summed across rows": (TOPS, {"summed": "j", "result": "p[i, j] / total[j]"},
                           lambda x: weights(x) / weights(x).sum(0), False),
    "another row's total": (TOPS, {"result": "p[i, j] / total[j]"}, lambda x: weights(x) / weights(x).sum(1), False),
    "another row's weight": (TOPS, {"result": "p[j, i] / total[i]"},
                             lambda x: weights(x).T / weights(x).sum(1, keepdim=True), False),
    "running": (RUNNING, {"result": "top + log(total)"}, lambda x: first_column(x.logsumexp(1)), True),
    "running, and returned": (RUNNING, {"result": "top + total"},
                              lambda x: first_column(x.amax(1) + weights(x).sum(1)), False),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_gradient_and_tangent(name):
    loops, parts, reference, cancels = CASES[name]
    parts = {"weight": "exp(x[i, j] - top[i])", "summed": "i", "result": "p[i, j] / total[i]"} | parts
    f = kernel("x", f"y = output_tensor(x.shape, x.dtype){loops.format(**parts)}\nreturn y")
    x, other = np.random.default_rng(0).standard_normal((2, 12, 12))
    tensors = torch.tensor(x), torch.tensor(other)
    np.testing.assert_allclose(f.vjp(x, other)[0], torch.autograd.functional.vjp(reference, *tensors)[1], atol=1e-12)
    np.testing.assert_allclose(f.jvp((x,), (other,)), torch.autograd.functional.jvp(reference, *tensors)[1], atol=1e-12)
    text = f.vjp.ir(x, other)
    assert ('"best_top"' in text or '"tape_' in text) != cancels
