"""The gradient of attention, in many spellings, keeps no scores on a GPU, and is what PyTorch's is in float64."""

import gpu
import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16
from test_gpu_attention import AGAIN, NONE, ONE_PASS, PASSES, attention, inputs, normal
from test_gpu_products import ARCHS, kernel, wide

ROWS, KEYS = torch.arange(70)[:, None], torch.arange(90)
MASK = (np.random.default_rng(0).random((70, 90)) < 0.5) & ((KEYS < 10) | (KEYS > 70)).numpy()
LENGTHS = (np.arange(70) * 37 % 90 + 1).astype(np.int32)


def is_float(array):
    return isinstance(array, np.ndarray) and array.dtype.kind in "fV"


def run(f, arguments, dout, device=gpu.SM_90):
    wanted = tuple(at for at, each in enumerate(arguments) if is_float(each))
    return gpu.run(f._gradient(wanted, (0,)), *arguments, dout, device=0 if gpu.is_real() else device)


def check(f, arguments, dout, reference, tolerance=5e-3, device=gpu.SM_90):
    """The error is measured against each gradient's largest element."""
    plan = f.vjp.explain(*arguments, dout, target="cuda", arch=ARCHS[device])
    assert "recomputed" in str(plan) and plan.launches <= 12, plan
    tensors = [torch.tensor(wide(x), requires_grad=True) if is_float(x) else torch.tensor(x) for x in arguments]
    wanted = [each for each in tensors if each.requires_grad]
    expected = torch.autograd.grad(reference(*tensors), wanted, torch.tensor(wide(dout)), materialize_grads=True)
    for got, right in zip(run(f, arguments, dout, device), expected, strict=True):
        np.testing.assert_allclose(wide(got), right, rtol=0, atol=tolerance * right.abs().max())


def softmax(scores, mask=None):
    return torch.softmax(scores if mask is None else scores.masked_fill(~mask, -np.inf), -1)


def damped(scores):
    weights = (scores - scores.max(-1, keepdim=True).values).exp()
    return weights / (weights.sum(-1, keepdim=True) + 3)


# The row, its parts, the fourth argument, and the weights in terms of the scores and that argument.
SPELLINGS = {
    "window": (PASSES, {"keys": "range(max(i - 40, 0), i + 7)"}, NONE,
               lambda s, x: softmax(s / 4, (KEYS >= ROWS - 40) & (KEYS < ROWS + 7))),
    "lengths": (PASSES, {"keys": "range(x[i])", "start": "-1e30"}, LENGTHS,
                lambda s, x: softmax(s / 4, x[:, None] > KEYS)),
    "infinite": (PASSES, {"score": "s * 0.25 + (0.0 if x[i, j] else float('-inf'))"}, MASK,
                 lambda s, x: softmax(s / 4, x)),
    "capped, with slopes": (PASSES, {"score": "3.0 * tanh(s / 3.0) - x[h] * float32(abs(i - j))"},
                            np.array([0.1, 0.02], np.float32),
                            lambda s, x: softmax(3 * torch.tanh(s / 3) - x[:, None, None] * abs(ROWS - KEYS))),
    "bias": (PASSES, {"score": "s * 0.25 + x[i, j]", "term": "score[j] / total", "result": "s"},
             normal(70, 90, dtype=np.float32), lambda s, x: softmax(s / 4 + x)),
    "bias for each head": (PASSES, {"score": "s * 0.25 + float32(x[h, i, j])"}, normal(2, 70, 90),
                           lambda s, x: softmax(s / 4 + x)),
    "bias by distance": (PASSES, {"keys": "range(i + 1)", "score": "s * 0.25 + x[i - j]"}, normal(70, dtype=np.float32),
                         lambda s, x: softmax(s / 4 + x[abs(ROWS - KEYS) % 70], KEYS <= ROWS)),
    "one pass": (ONE_PASS, {"condition": "x[i, j]"}, MASK, lambda s, x: softmax(s / 4, x)),
    "computed again": (AGAIN, {"condition": "j <= i"}, NONE, lambda s, x: softmax(s / 4, KEYS <= ROWS)),
    "the maximum matters": (PASSES, {"result": "s / (total + 3.0)"}, NONE, lambda s, x: damped(s / 4)),
}  # fmt: skip


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    row, parts, extra, weights = SPELLINGS[name]
    device = [gpu.SM_90, gpu.SM_80][list(SPELLINGS).index(name) % 2]
    arguments, dout = (*inputs(70, 90, 32, 32), extra), normal(2, 70, 32, dtype=np.float32, seed=3)
    check(attention(row, **parts), arguments, dout, lambda q, k, v, x: weights(q @ k.mT, x) @ v, device=device)


GROUPED = """
    y = output_tensor(q.shape, q.dtype)
    group = q.shape[1] // k.shape[1]
    for b, h, i in grid(q.shape[:3]):
        score = allocate((q.shape[2],), float32)
        top = float("-inf")
        for j in range(i + 1):
            for d in range(q.shape[3]):
                score[j] += float32(q[b, h, i, d]) * float32(k[b, h // group, j, d])
            score[j] /= sqrt(q.shape[3])
            top = max(top, score[j])
        total = 0.0
        for j in range(i + 1):
            score[j] = exp(score[j] - top)
            total += score[j]
        for d in range(q.shape[3]):
            s = 0.0
            for j in range(i + 1):
                s += score[j] * float32(v[b, h // group, j, d])
            y[b, h, i, d] = s / total
    return y"""


def grouped_inputs(batch, heads, shared, length, width, dtype=bfloat16):
    counts = heads, shared, shared, heads
    return [normal(batch, count, length, width, dtype=dtype, seed=seed) for seed, count in enumerate(counts)]


def causal(q, k, v):
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize(
    ("batch", "dtype", "device", "tolerance"),
    [(1, bfloat16, gpu.SM_90, 5e-3), (2, np.float16, gpu.SM_80, 6e-4), (1, np.float32, gpu.SM_90, 2e-6)],
)
def test_grouped_heads_from_strips(batch, dtype, device, tolerance):
    *arguments, dout = grouped_inputs(batch, 4, 2, 72, 16, dtype)
    f = kernel("q, k, v", GROUPED)._with(machine="kept_bytes=10000")
    assert "step" in f.vjp.ir(*arguments, dout)
    check(f, arguments, dout, causal, tolerance, device)


def test_sizes_left_to_the_call():
    f = kernel("q, k, v", GROUPED)._with(dynamic=True)
    for sizes in (1, 4, 2, 40, 24), (2, 3, 3, 3, 5):
        *arguments, dout = grouped_inputs(*sizes)
        check(f, arguments, dout, causal)


@pytest.mark.parametrize("arch", ["sm_90", "sm_80"])
def test_a_large_gradient_stores_three_numbers_for_each_row(arch):
    q, k, v, dout = (np.empty((1, heads, 4096, 128), bfloat16) for heads in (32, 8, 8, 32))
    f = kernel("q, k, v", GROUPED)
    plan = f.vjp.explain(q, k, v, dout, target="cuda", arch=arch)
    assert plan.launches <= 4 and (plan.waits, plan.temporary_bytes) == (0, 3 * 32 * 4096 * 4)
    schedule = f.vjp.schedule(q, k, v, dout, target="cuda", arch=arch)
    assert schedule.count("tensor-cores") == plan.launches
    assert f.vjp.with_schedule(schedule).schedule(q, k, v, dout, target="cuda", arch=arch) == schedule


def test_numbers_that_are_not_finite_reach_what_they_reach_on_a_cpu():
    f = attention(PASSES, keys="range(i)")
    q, k, v = inputs(36, 36, 16, 16, heads=1)
    dout = normal(1, 36, 16, dtype=np.float32)
    assert "recomputed" in str(f.vjp.explain(q, k, v, NONE, dout, target="cuda"))
    q[0, 3], dout[0, 3] = np.nan, 0  # A row that the loss ignores.
    k[0, 35] = v[0, 35] = np.nan  # No row has this key, and row 0 has none.
    dout[0, 6, 2] = np.inf
    for got, right in zip(run(f, (q, k, v, NONE), dout), f.vjp(q, k, v, NONE, dout), strict=True):
        assert np.isfinite(right).any()
        np.testing.assert_array_equal(np.isfinite(got), np.isfinite(right))
        np.testing.assert_allclose(wide(got[np.isfinite(got)]), wide(right[np.isfinite(right)]), rtol=1e-2, atol=1e-4)


def test_huge_scores_get_the_same_weights_in_every_launch():
    f = attention(PASSES)
    q, k, v = inputs(36, 36, 16, 16, np.float32, heads=1)
    q[0, :5] *= 2.0**30
    dout = normal(1, 36, 16, dtype=np.float32)
    assert "recomputed" in str(f.vjp.explain(q, k, v, NONE, dout, target="cuda"))
    weights = softmax(torch.tensor(wide(q) @ wide(k).mT) / 4).numpy()
    np.testing.assert_allclose(run(f, (q, k, v, NONE), dout)[2], weights.mT @ dout, atol=1e-5)


LOSS = """
    loss = output_tensor((len(x),), float32)
    for i in range(len(x)):
        logits = allocate((len(w),), float32)
        for j in range(len(w)):
            for d in range(x.shape[1]):
                logits[j] += float32(x[i, d]) * float32(w[j, d])
        top = float("-inf")
        for j in range(len(w)):
            top = max(top, logits[j])
        total = 0.0
        for j in range(len(w)):
            total += exp(logits[j] - top)
        loss[i] = top + log(total) - logits[label[i]]
    return loss"""


def test_a_loss_stores_no_logits():
    f = kernel("x, w, label", LOSS)
    arguments, dout = (normal(70, 32), normal(90, 32), LENGTHS - 1), normal(70, dtype=np.float32)
    loss = torch.nn.CrossEntropyLoss(reduction="none")
    check(f, arguments, dout, lambda x, w, label: loss(x @ w.T, label.long()))
    with pytest.raises(IndexError, match="index 90"):
        run(f, (*arguments[:2], LENGTHS), dout)


OTHERS = {
    "whole arrays": ("""
        for h in range(x.shape[1]):
            s = x[0, h].astype(float32) @ x[1, h].astype(float32).T
            p = exp(s - s.max(axis=1, keepdims=True))
            y[h] = (p / p.sum(axis=1, keepdims=True)) @ x[2, h].astype(float32)""",
        lambda x, n: softmax(x[0] @ x[1].mT) @ x[2]),
    "padded, with no softmax": ("""
        for h in range(x.shape[1]):
            for i in range(n[h]):
                for j in range(n[h]):
                    s = 0.0
                    for d in range(x.shape[3]):
                        s += float32(x[0, h, i, d]) * float32(x[0, h, j, d])
                    for d in range(x.shape[3]):
                        y[h, i, d] += sigmoid(s) * float32(x[2, h, j, d])""",
        lambda x, n: ((x[0] @ x[0].mT).sigmoid() * (torch.maximum(ROWS, ROWS.T) < n[:, None, None])) @ x[2]),
}  # fmt: skip


@pytest.mark.parametrize("name", OTHERS)
def test_operands_in_one_tensor(name):
    body, reference = OTHERS[name]
    f = kernel("x, n", f"\n        y = output_tensor(x.shape[1:], float32){body}\n        return y")
    check(f, (normal(3, 2, 70, 16), np.array([70, 23], np.int32)), normal(2, 70, 16, dtype=np.float32), reference)


def test_projections_are_stored_and_scores_are_not():
    f = kernel("x, w", """
        y = output_tensor((w.shape[1], *x.shape), float32)
        for h in range(w.shape[1]):
            q = x.astype(float32) @ w[0, h].astype(float32)
            k = x.astype(float32) @ w[1, h].astype(float32)
            v = x.astype(float32) @ w[2, h].astype(float32)
            for i in range(len(x)):
                s = k @ q[i]
                p = exp(s - s.max())
                y[h, i] = (p / p.sum()) @ v
        return y""")  # fmt: skip
    x, w = normal(70, 16), normal(3, 2, 16, 16) / bfloat16(8)

    def reference(x, w):
        return softmax((x @ w[0]) @ (x @ w[1]).mT) @ (x @ w[2])

    assert "swept" in str(f.explain(x, w, target="cuda"))
    np.testing.assert_allclose(gpu.run(f, x, w), reference(torch.tensor(wide(x)), torch.tensor(wide(w))), atol=1e-5)
    check(f, (x, w), normal(2, 70, 16, dtype=np.float32), reference)
