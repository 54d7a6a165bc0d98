"""Attention in many spellings is one launch with no scores in memory, and gives what NumPy gives."""

import gpu
import numpy as np
import pytest
from ml_dtypes import bfloat16
from test_gpu_products import ARCHS, kernel, run, whole, wide

SCORE = """s = 0.0
for d in range(q.shape[2]):
    s += float32(q[h, i, d]) * float32(k[h, j, d])"""

PASSES = """
score = allocate((k.shape[1],), float32)
top = {start}
for j in {keys}:
    SCORE
    score[j] = {score}
    top = max(top, score[j])
total = 0.0
for j in {keys}:
    score[j] = exp(score[j] - top)
    total += score[j]
for d in range(v.shape[2]):
    s = 0.0
    for j in {keys}:
        s += {term} * float32(v[h, j, d])
    y[h, i, d] = {result}"""

ONE_PASS = """
sums = allocate((v.shape[2],), float32)
top = {start}
total = 0.0
for j in {keys}:
    if {condition}:
        SCORE
        s = {score}
        new = max(top, s)
        fade = exp(top - new)
        weight = exp(s - new)
        total = total * fade + weight
        for d in range(v.shape[2]):
            sums[d] = sums[d] * fade + weight * float32(v[h, j, d])
        top = new
for d in range(v.shape[2]):
    y[h, i, d] = sums[d] / total"""

AGAIN = """
top = {start}
for j in {keys}:
    if {condition}:
        SCORE
        if {score} > top:
            top = {score}
total = 0.0
for j in {keys}:
    if {condition}:
        SCORE
        total += exp({score} - top)
for j in {keys}:
    if {condition}:
        SCORE
        for d in range(v.shape[2]):
            y[h, i, d] += {weight} * float32(v[h, j, d])"""


def attention(row, dtype="float32", **parts):
    defaults = {
        "start": "float('-inf')",
        "keys": "range(k.shape[1])",
        "score": "s * 0.25",
        "term": "score[j]",
        "result": "s / total",
        "condition": "True",
        "weight": "exp(s * 0.25 - top) / total",
    }
    lines = [f"y = output_tensor((len(q), q.shape[1], v.shape[2]), {dtype})", "for h, i in grid(q.shape[:2]):"]
    for line in row.format(**defaults | parts).splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        lines += ["    " + each for each in line.replace("SCORE", SCORE.replace("\n", "\n" + indent)).splitlines()]
    return kernel("q, k, v, x", "\n".join([*lines, "return y"]))


def normal(*shape, dtype=bfloat16, seed=0):
    return np.random.default_rng([*shape, seed]).standard_normal(shape).astype(dtype)


def inputs(rows=100, keys=150, width=32, columns=48, dtype=bfloat16, heads=2):
    sizes = [(rows, width), (keys, width), (keys, columns)]
    return [normal(heads, *size, dtype=dtype, seed=seed) for seed, size in enumerate(sizes)]


def softmax_product(q, k, v, mask=True, change=lambda s: s * 0.25):
    with np.errstate(invalid="ignore"):
        scores = np.where(mask, change(wide(q) @ wide(k).mT), -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return weights @ wide(v) / weights.sum(-1, keepdims=True)


def check(f, arguments, expected, tolerance=2e-6, device=gpu.SM_90):
    plan = f.explain(*arguments, target="cuda", arch=ARCHS[device])
    assert "swept" in str(plan), plan
    np.testing.assert_allclose(wide(run(f, *arguments, device=device)), expected, rtol=tolerance, atol=tolerance)


ROWS, KEYS = np.arange(100)[:, None], np.arange(150)
MASK = (np.random.default_rng(0).random((100, 150)) < 0.5) & ((KEYS < 20) | (KEYS > 130))
LENGTHS = (np.arange(100) * 37 % 150 + 1).astype(np.int32)
BIAS = normal(100, 150, dtype=np.float32)
NONE = np.zeros(1, np.float32)
SPELLINGS = {
    "plain": (PASSES, {}, NONE, True, None),
    "causal": (PASSES, {"keys": "range(i + 1)", "score": "s / sqrt(16)"}, NONE, KEYS <= ROWS, None),
    "window": (PASSES, {"keys": "range(max(i - 40, 0), i + 7)"}, NONE, (KEYS >= ROWS - 40) & (KEYS < ROWS + 7), None),
    "lengths": (PASSES, {"keys": "range(x[i])", "start": "-1e30"}, LENGTHS, LENGTHS[:, None] > KEYS, None),
    "infinite": (PASSES, {"score": "s * 0.25 if j <= i else float('-inf')"}, NONE, KEYS <= ROWS, None),
    "lowest": (PASSES, {"score": "s * 0.25 if j > i else -1e30"}, NONE, KEYS > ROWS, None),
    "added": (PASSES, {"score": "s * 0.25 + (0.0 if x[i, j] else float('-inf'))"}, MASK, MASK, None),
    "bias": (PASSES, {"score": "s / x[0, 0] + x[i, j]"}, BIAS + 5, True, lambda s: s / (BIAS[0, 0] + 5) + (BIAS + 5)),
    "capped": (PASSES, {"score": "3.0 * tanh(s / 3.0) - 0.01 * float32(abs(i - j))"}, NONE, True,
               lambda s: 3 * np.tanh(s / 3) - 0.01 * abs(ROWS - KEYS)),
    "divided first": (PASSES, {"term": "score[j] / total", "result": "s"}, NONE, True, None),
    "one pass": (ONE_PASS, {"keys": "range(i + 1)"}, NONE, KEYS <= ROWS, None),
    "one pass, masked": (ONE_PASS, {"condition": "x[i, j]"}, MASK, MASK, None),
    "computed again": (AGAIN, {"condition": "j < 10 or (j <= i and j % 2 == 0)"}, NONE,
                       (KEYS < 10) | (KEYS <= ROWS) & (KEYS % 2 == 0), None),
    "two sweeps": (AGAIN, {"weight": "exp(s * 0.25 - (top + log(total)))"}, NONE, True, None),
}  # fmt: skip


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    row, parts, extra, mask, change = SPELLINGS[name]
    q, k, v = inputs()
    expected = softmax_product(q, k, v, mask, *[change] * bool(change))
    check(attention(row, **parts), (q, k, v, extra), expected, 1e-5, [gpu.SM_90, gpu.SM_80][len(name) % 2])


@pytest.mark.parametrize(
    ("dtype", "device"),
    [(np.float16, gpu.SM_75), (np.float16, gpu.SM_90), (np.float32, gpu.SM_90), (np.float32, gpu.SM_80)],
)
def test_other_types_keep_their_precision(dtype, device):
    q, k, v = inputs(dtype=dtype, heads=1)
    check(attention(PASSES), (q, k, v, NONE), softmax_product(q, k, v), 3e-6, device)


@pytest.mark.parametrize(
    "numbers",
    [
        "pipeline h 3; tensor-cores h 128 48 32 16 48",
        "pipeline h 2; tensor-cores h 128 32 64 32 32",
        "pipeline h 4 3; tensor-cores h 64 48 16 16 48",
        "pipeline h 3 7; tensor-cores h 32 16 48 32 16",
    ],
)
def test_rounded_weights_in_given_tiles(numbers):
    f = attention(
        PASSES, "bfloat16", keys="range(i + 1)", term="float32(bfloat16(score[j]))", result="bfloat16(s / total)"
    )
    f = f.with_schedule("normalise\nlaunch h\nlaunches\n" + numbers.replace("; ", "\n"))
    q, k, v = inputs()
    check(f, (q, k, v, NONE), softmax_product(q, k, v, KEYS <= ROWS), 1e-2)


def test_what_a_mask_leaves_out_does_not_reach_the_result():
    q, k, v = inputs(40, 40, 16, 16, heads=1)
    expected = softmax_product(q, k, v, np.tri(40, dtype=bool))
    k[0, 39], v[0, 37, 3], v[0, 35, 5] = np.nan, np.nan, np.inf
    expected[0, 35:, 5], expected[0, 37:, 3], expected[0, 39] = np.inf, np.nan, np.nan
    check(attention(PASSES, keys="range(i + 1)"), (q, k, v, NONE), expected, 1e-5)


def test_rows_with_no_keys():
    q, k, v = inputs(40, 40, 16, 16, heads=1)
    mask = np.tri(40, k=-3, dtype=bool)
    expected = softmax_product(q, k, v, mask)
    check(attention(PASSES, score="s * 0.25 if x[i, j] else float('-inf')"), (q, k, v, mask), expected, 1e-5)
    check(attention(AGAIN, condition="x[i, j]"), (q, k, v, mask), np.nan_to_num(expected), 1e-5)


def test_a_row_of_low_scores_weighs_all_its_keys_alike():
    q, k, v = inputs(40, 40, 16, 16, heads=1)
    expected = softmax_product(q, k, v, change=lambda s: np.where(np.tri(40, k=-3, dtype=bool), s, -1e9) * 0.25)
    check(attention(PASSES, score="(s if j <= i - 3 else -1e9) * 0.25"), (q, k, v, NONE), expected, 1e-5)


def test_huge_scores():
    q, k, v = inputs(40, 40, 16, 16, heads=1)
    q[0, :5] *= 2.0**40
    check(attention(PASSES), (q, k, v, NONE), softmax_product(q, k, v), 1e-5)


DECODING = """
    y = output_tensor(q.shape, float32)
    for b, h in grid(q.shape[:2]):
        score = allocate((table.shape[1] * 8,), float32)
        top = float("-inf")
        for t in range(length[b]):
            s = 0.0
            for d in range(q.shape[2]):
                s += float32(q[b, h, d]) * float32(k[table[b, t // 8], t % 8, h // group, d])
            score[t] = s * 0.25
            top = max(top, score[t])
        total = 0.0
        for t in range(length[b]):
            total += exp(score[t] - top)
        for d in range(q.shape[2]):
            for t in range(length[b]):
                y[b, h, d] += exp(score[t] - top) * float32(v[table[b, t // 8], t % 8, h // group, d])
            y[b, h, d] /= total
    return y"""


@pytest.mark.parametrize("group", [1, 3])
def test_decoding_splits_the_keys(group):
    f = kernel("q, k, v, table, length, group", DECODING)._with(machine="launch_work=1000")
    q, k, v = normal(2, 2 * group, 32), normal(81, 8, 2, 32, seed=1), normal(81, 8, 2, 32, seed=2)
    table, length = (
        np.random.default_rng(0).permutation(80).reshape(2, 40).astype(np.int32),
        np.array([317, 5], np.int32),
    )
    table[1, 1:] = -1
    k[table[1, 0], 5:] = v[table[1, 0], 5:] = np.nan
    expected = np.empty(q.shape)
    for b, h in np.ndindex(2, 2 * group):
        keys, values = (cache[table[b], :, h // group].reshape(-1, 32)[: length[b]] for cache in (k, v))
        expected[b, h] = softmax_product(q[b, h, None], keys, values)
    assert "blocks share it" in str(f.explain(q, k, v, table, length, group, target="cuda"))
    check(f, (q, k, v, table, length, group), expected, 1e-5)
    with pytest.raises(IndexError, match="index -1"):
        run(f, q, k, v, table, np.array([317, 9], np.int32), group)


def test_ragged_batches():
    f = kernel("q, k, v, start", """
        y = output_tensor(q.shape, float32)
        for b in range(len(start) - 1):
            first = start[b]
            for i in range(first, start[b + 1]):
                for h in range(q.shape[1]):
                    score = allocate((start[b + 1] - first,), float32)
                    top = float("-inf")
                    for j in range(first, i + 1):
                        for d in range(q.shape[2]):
                            score[j - first] += float32(q[i, h, d]) * float32(k[j, h, d])
                        top = max(top, score[j - first])
                    total = 0.0
                    for j in range(first, i + 1):
                        weight = exp(score[j - first] - top)
                        total += weight
                        for d in range(q.shape[2]):
                            y[i, h, d] += weight * float32(v[j, h, d])
                    for d in range(q.shape[2]):
                        y[i, h, d] /= total
        return y""")._with(machine="multiprocessors=3")  # fmt: skip
    q, k, v = (normal(200, 2, 16, seed=seed) for seed in range(3))
    start = np.array([0, 10, 10, 170, 200], np.int32)
    sequence = np.searchsorted(start, np.arange(200), "right")
    mask = np.tri(200, dtype=bool) & (sequence[:, None] == sequence)
    expected = softmax_product(*(x.swapaxes(0, 1) for x in (q, k, v)), mask, lambda s: s).swapaxes(0, 1)
    plan = f.explain(q, k, v, start, target="cuda")
    assert plan.launches <= 4 and plan.waits <= 1
    check(f, (q, k, v, start), expected, 1e-5)


@pytest.mark.parametrize("device", [gpu.SM_90, gpu.SM_80])
def test_a_loss_stores_no_logits(device):
    f = kernel("x, w, label", """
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
        return loss""")  # fmt: skip
    x, w, label = normal(70, 264), normal(150, 264), LENGTHS[:70] - 1
    logits = wide(x) @ wide(w).T
    check(f, (x, w, label), np.logaddexp.reduce(logits, 1) - logits[np.arange(70), label], 1e-4, device)


@pytest.mark.parametrize("better", [">", ">=", "<"])
def test_the_best_key_is_found_without_storing_scores(better):
    f = kernel("x, w, label", f"""
        found = output_tensor((len(x),), int64)
        total = output_tensor((1,), float32)
        for i in range(len(x)):
            best = 3.0
            picked = 0.0
            found[i] = -1
            for j in range(len(w)):
                s = 0.0
                for d in range(x.shape[1]):
                    s += float32(x[i, d]) * float32(w[j, d])
                if s {better} best:
                    best = s
                    found[i] = j
                if j == label[i]:
                    picked = s
            total[0] += best - picked
        return found, total""")  # fmt: skip
    x, w, label = whole(40, 16, low=-1, high=2), whole(90, 16, low=-1, high=2), LENGTHS[:40]
    x[7] = 0
    scores = (wide(x) @ wide(w).T) * (-1 if better == "<" else 1)
    start, best = (-3 if better == "<" else 3), scores.max(1)
    at = 89 - scores[:, ::-1].argmax(1) if better == ">=" else scores.argmax(1)
    picked = np.where(label < 90, (wide(x) @ wide(w).T)[np.arange(40), label % 90], 0)
    assert "swept" in str(f.explain(x, w, label, target="cuda"))
    found, total = run(f, x, w, label)
    np.testing.assert_array_equal(found, np.where(best >= start + (better != ">="), at, -1))
    assert total[0] == (np.maximum(best, start) * np.sign(start) - picked).sum()


def test_keys_in_pages():
    f = kernel("q, k, v, table, n", """
        y = output_tensor(q.shape, float32)
        for b, h in grid(q.shape[:2]):
            sums = allocate((q.shape[2],), float32)
            top = float("-inf")
            total = 0.0
            for g in range((n[b] + 7) // 8):
                page = table[b, g]
                for t in range(min(8, n[b] - 8 * g)):
                    s = 0.0
                    for d in range(q.shape[2]):
                        s += float32(q[b, h, d]) * float32(k[page, t, d])
                    new = max(top, s)
                    total = total * exp(top - new) + exp(s - new)
                    for d in range(q.shape[2]):
                        sums[d] = sums[d] * exp(top - new) + exp(s - new) * float32(v[page, t, d])
                    top = new
            for d in range(q.shape[2]):
                y[b, h, d] = sums[d] / total
        return y""")  # fmt: skip
    q, k, v = normal(2, 5, 16), normal(20, 8, 16, seed=1), normal(20, 8, 16, seed=2)
    table, n = np.arange(20, dtype=np.int32)[::-1].reshape(2, 10).copy(), np.array([75, 9], np.int32)
    rows = [[cache[table[b]].reshape(-1, 16)[: n[b]] for cache in (k, v)] for b in range(2)]
    check(f, (q, k, v, table, n), [softmax_product(q[b], *rows[b], change=lambda s: s) for b in range(2)], 1e-5)


def test_sizes_left_to_the_call():
    f = attention(PASSES, keys="range(min(i + 1, k.shape[1]))", score="s / sqrt(q.shape[2])")._with(dynamic=True)
    for rows, keys, width, columns in [(40, 33, 24, 20), (3, 5, 2, 7), (4, 4, 4, 0)]:
        q, k, v = inputs(rows, keys, width, columns)
        expected = softmax_product(q, k, v, np.tri(rows, keys, dtype=bool), lambda s, n=width: s / np.sqrt(n))
        np.testing.assert_allclose(gpu.run(f, q, k, v, NONE), expected, rtol=1e-5, atol=1e-5)


def test_many_columns_compute_their_scores_again():
    q, k, v = inputs(20, 40, 16, 704, heads=1)
    f = attention(PASSES)
    assert f.explain(q, k, v, NONE, target="cuda").temporary_bytes == 0
    check(f, (q, k, v, NONE), softmax_product(q, k, v), 1e-5)
