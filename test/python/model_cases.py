"""For each kernel of model_kernels.py: its arguments, sizes small and large, and the same mathematics in NumPy."""

import dataclasses
from collections.abc import Callable

import ml_dtypes
import model_kernels
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BF16 = ml_dtypes.bfloat16


class Data:
    """Makes arguments."""

    def __init__(self):
        self.random = np.random.default_rng(0)

    def real(self, *shape, dtype=np.float32):
        return self.random.standard_normal(shape, np.float32).astype(dtype)

    def half(self, *shape):
        return self.real(*shape, dtype=BF16)

    def between(self, low, high, *shape, dtype=np.float32):
        return self.random.uniform(low, high, shape).astype(dtype)

    def whole(self, low, high, *shape, dtype=np.int32):
        return self.random.integers(low, high, shape, dtype)

    def offsets(self, groups, total):
        """Of uneven groups, of which the first is empty."""
        return np.int32([0, 0, *np.sort(self.random.integers(0, total, groups - 2)), total])


class Shapes(Data):
    """Makes arguments that serve only to compile for. Their memory is never touched."""

    def real(self, *shape, dtype=np.float32):
        return np.empty(shape, dtype)

    def between(self, low, high, *shape, dtype=np.float32):
        return np.empty(shape, dtype)

    def whole(self, low, high, *shape, dtype=np.int32):
        return np.empty(shape, dtype)


@dataclasses.dataclass
class Case:
    arguments: Callable  # From a Data and sizes.
    reference: Callable  # From the arguments, with their floats in float64.
    full: tuple  # The sizes in a real model.
    cpu: tuple  # The least that get the same transformations.
    gpu: tuple
    slack: float = 2e-5  # The error allowed besides the result's rounding, as a share of its typical size.


def rounded(x):
    return x.astype(BF16).astype(float)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def gelu(z):
    return 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))


def nibble_product(tokens, pairs, steps):
    codes = np.dstack([pairs % 16, pairs // 16]).reshape(len(pairs), -1)
    return tokens @ rounded((codes - 8.0) * steps.repeat(64, 1)).T


def expert_products(tokens, weights, offsets):
    return np.vstack([some @ weight.T for some, weight in zip(np.split(tokens, offsets[1:-1]), weights, strict=True)])


def attention(query, key, value, reach=np.inf):
    key, value = (each.repeat(query.shape[1] // key.shape[1], 1) for each in (key, value))
    age = np.subtract.outer(*[np.arange(query.shape[2])] * 2)
    scores = query @ key.swapaxes(2, 3) / np.sqrt(query.shape[3])
    return softmax(np.where((age >= 0) & (age <= reach), scores, -np.inf)) @ value


def cached_attention(query, keys, values, pages, filled):
    def one(query, pages, filled):
        key, value = (np.vstack(all[pages])[:filled].repeat(len(query) // all.shape[2], 1) for all in (keys, values))
        return np.einsum("hu,uhc->hc", softmax(np.einsum("hc,uhc->hu", query, key) / np.sqrt(key.shape[2])), value)

    return np.stack(list(map(one, query, pages, filled)))


def patches(image, side):
    padded = np.pad(image, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)])
    return sliding_window_view(padded, (side, side), (1, 2))


def upsampling_convolution(image, filters):
    rows, columns = 2 * image.shape[2], 2 * image.shape[3]
    out = np.zeros((len(image), filters.shape[1], rows + 2, columns + 2))
    for dy, dx in np.ndindex(4, 4):
        patch = np.einsum("ncyx,cf->nfyx", image, filters[:, :, dy, dx], optimize=True)
        out[:, :, dy : dy + rows : 2, dx : dx + columns : 2] += patch
    return out[:, :, 1:-1, 1:-1]


def residual_norm(update, stream, weight):
    summed = rounded(update + stream)
    return weight * summed / np.sqrt(np.mean(summed**2, 1, keepdims=True) + 1e-5), summed


def norm_gradients(seed, x, centre, inverse, weight):
    unit, slope = (x - centre[:, None]) * inverse[:, None], seed * weight
    for_x = slope - slope.mean(1, keepdims=True) - unit * (slope * unit).mean(1, keepdims=True)
    return for_x * inverse[:, None], (seed * unit).sum(0), seed.sum(0)


def rotary_embedding(x, real, imaginary):
    a, b = np.split(x, 2, -1)
    turned = (a + 1j * b) * (real + 1j * imaginary)[:, None]
    return np.concatenate([turned.real, turned.imag], -1)


def silu_gate(both):
    z, passed = np.hsplit(both, 2)
    return passed * z / (1 + np.exp(-z))


def token_loss(scores, wanted):
    chances, is_wanted = softmax(scores), np.arange(scores.shape[1]) == wanted[:, None]
    return -np.log(chances[is_wanted]), chances - is_wanted


def adam_step(weight, slope, mean, square, count):
    mean, square = mean + 0.2 * (slope - mean), square + 0.05 * (slope**2 - square)
    move = mean / (1 - 0.8**count) / (np.sqrt(square / (1 - 0.95**count)) + 1e-6)
    return 0.999 * weight - 0.02 * move, mean, square


def state_space_scan(signal, interval, rate, into, out_of, direct):
    memory, out = 0, signal * direct
    for t in range(signal.shape[1]):
        dt = interval[:, t, :, None]
        memory = memory * np.exp(dt * rate) + dt * signal[:, t, :, None] * into[:, t, None]
        out[:, t] += (memory * out_of[:, t, None]).sum(2)
    return out


def fading_attention(query, key, value, keep):
    age = np.subtract.outer(*[np.arange(query.shape[2])] * 2)
    return np.tril(query @ key.swapaxes(2, 3) * keep[:, None, None] ** np.abs(age)) @ value


def group_sums(rows, offsets):
    return np.diff(np.vstack([np.zeros_like(rows[0]), rows.cumsum(0)])[offsets], axis=0)


def sum_at_nodes(edges, heads, count):
    return np.stack([np.bincount(heads, column, count) for column in edges.T], 1)


def bilinear_warp(image, points):
    def tents(coordinate, size):
        return np.maximum(1 - np.abs(((coordinate[..., None] + 1) * size - 1) / 2 - np.arange(size)), 0)

    across, down = tents(points[..., 0], image.shape[3]), tents(points[..., 1], image.shape[2])
    return np.einsum("ncyx,nijy,nijx->ncij", image, down, across, optimize=True)


# Each weight is rounded to bfloat16 before it meets the values.
ROUNDED_WEIGHTS = 0.03

# fmt: off
CASES = {
    "half_product": Case(
        lambda d, m, r, n: [d.half(m, r), d.half(r, n)], np.matmul,
        (4096, 4096, 4096), (301, 1100, 523), (136, 72, 136)),
    "dense_gelu": Case(
        lambda d, t, r, n: [d.half(t, r), d.between(-0.1, 0.1, n, r, dtype=BF16), d.half(n)],
        lambda tokens, weight, bias: gelu(tokens @ weight.T + bias),
        (4096, 2048, 8192), (301, 1100, 523), (131, 72, 136)),
    "few_tokens_product": Case(
        lambda d, t, r, n: [d.half(t, r), d.half(n, r)], lambda tokens, weight: tokens @ weight.T,
        (8, 8192, 14336), (8, 2100, 1031), (8, 520, 136)),
    "byte_product": Case(
        lambda d, t, r, n: [d.whole(-128, 128, t, r, dtype=np.int8), d.whole(-128, 128, n, r, dtype=np.int8),
                            d.between(0.01, 0.02, t), d.between(0.01, 0.02, n)],
        lambda tokens, weight, a, b: tokens.astype(float) @ weight.T.astype(float) * np.outer(a, b),
        (4096, 4096, 4096), (301, 4100, 523), (70, 48, 136)),
    "nibble_product": Case(
        lambda d, t, r, n: [d.half(t, r), d.whole(0, 256, n, r // 2, dtype=np.uint8), d.half(n, r // 64)],
        nibble_product, (16, 8192, 14336), (16, 2112, 523), (16, 576, 136)),
    "expert_products": Case(
        lambda d, e, t, r, n: [d.half(t, r), d.half(e, n, r), d.offsets(e, t)], expert_products,
        (16, 16384, 2048, 2048), (4, 301, 1100, 523), (3, 140, 1032, 520)),
    "shared_key_attention": Case(
        lambda d, h, t, c: [d.half(1, h, t, c), d.half(1, h // 2, t, c), d.half(1, h // 2, t, c)], attention,
        (32, 2048, 128), (4, 333, 128), (4, 136, 32), ROUNDED_WEIGHTS),
    "sliding_attention": Case(
        lambda d, h, t, c, reach: [d.half(1, h, t, c), d.half(1, h, t, c), d.half(1, h, t, c), reach], attention,
        (8, 4096, 128, 511), (3, 333, 128, 99), (2, 200, 32, 17), ROUNDED_WEIGHTS),
    "cached_attention": Case(
        lambda d, n, h, p, c: [d.half(n, h, c), d.half(n * p, 16, h // 4, c), d.half(n * p, 16, h // 4, c),
                               d.whole(0, n * p, n, p), d.whole(1, 16 * p + 1, n)],
        cached_attention, (32, 32, 128, 128), (3, 8, 21, 128), (2, 8, 33, 32)),
    "channels_last_convolution": Case(
        lambda d, n, y, c, f: [d.half(n, y, y + 2, c), d.half(f, 3, 3, c)],
        lambda image, filters: np.einsum("nyxcab,fabc->nyxf", patches(image, 3), filters, optimize=True),
        (64, 56, 128, 128), (2, 19, 128, 72), (2, 7, 16, 40)),
    "channelwise_convolution": Case(
        lambda d, n, y, c: [d.half(n, y, y + 2, c), d.half(c, 7, 7)],
        lambda image, filters: np.einsum("nyxcab,cab->nyxc", patches(image, 7), filters),
        (64, 56, 128), (2, 19, 136), (2, 31, 136)),
    "upsampling_convolution": Case(
        lambda d, n, c, f, y: [d.real(n, c, y, y + 2), d.real(c, f, 4, 4)], upsampling_convolution,
        (16, 256, 128, 32), (2, 261, 72, 17), (2, 12, 72, 22)),
    "residual_norm": Case(
        lambda d, t, c: [d.half(t, c), d.half(t, c), d.half(c)], residual_norm,
        (8192, 4096), (67, 4099), (5, 4104)),
    "norm_gradients": Case(
        lambda d, t, c: [d.real(t, c), d.real(t, c), d.real(t), d.between(0.5, 2, t), d.real(c)], norm_gradients,
        (8192, 4096), (301, 2051), (4099, 512)),
    "rotary_embedding": Case(
        lambda d, n, t, h: [d.half(n, t, h, 128), d.real(t, 64), d.real(t, 64)], rotary_embedding,
        (8, 2048, 32), (2, 131, 9), (2, 259, 17)),
    "silu_gate": Case(lambda d, t, c: [d.half(t, 2 * c)], silu_gate, (4096, 14336), (67, 2051), (131, 4104)),
    "token_loss": Case(
        lambda d, t, w: [d.half(t, w), d.whole(0, w, t, dtype=np.int64)], token_loss,
        (2048, 128000), (19, 20011), (133, 4104)),
    "adam_step": Case(
        lambda d, n: [d.real(n), d.real(n), d.real(n), d.between(0.1, 1, n), 7], adam_step,
        (1 << 25,), (200003,), (540004,)),
    "state_space_scan": Case(
        lambda d, n, t, c: [d.half(n, t, c), d.between(0.01, 0.2, n, t, c, dtype=BF16), d.between(-9, -0.1, c, 16),
                            d.half(n, t, 16), d.half(n, t, 16), d.real(c)],
        state_space_scan, (8, 2048, 2048), (2, 101, 131), (4, 5, 2052)),
    "fading_attention": Case(
        lambda d, n, h, t, c: [d.half(n, h, t, c), d.half(n, h, t, c), d.half(n, h, t, c), d.between(0.8, 1, h)],
        fading_attention, (4, 16, 2048, 128), (1, 3, 101, 128), (1, 2, 11, 128)),
    "running_total": Case(lambda d, n: [d.whole(0, 50, n)], np.cumsum, (1 << 24,), (300007,), (5003,)),
    "pooled_lookup": Case(
        lambda d, v, n, c: [d.real(v, c), d.whole(0, v, 20 * n), d.offsets(n, 20 * n)],
        lambda vectors, words, offsets: group_sums(vectors[words], offsets),
        (500000, 32768, 128), (1000, 1031, 128), (100, 2111, 128)),
    "sum_at_nodes": Case(
        lambda d, e, n, c: [d.real(e, c), d.whole(0, n, e, dtype=np.int64), n], sum_at_nodes,
        (1000000, 100000, 64), (20011, 9001, 64), (8451, 4201, 64)),
    "sparse_product": Case(
        lambda d, n, e, c: [d.offsets(n, e), d.whole(0, n, e), d.real(e), d.real(n, c)],
        lambda offsets, places, entries, dense: group_sums(entries[:, None] * dense[places], offsets),
        (100000, 3000000, 128), (1031, 20011, 128), (2111, 9001, 128)),
    "bilinear_warp": Case(
        lambda d, n, c, y: [d.real(n, c, y, y + 2), d.between(-1.2, 1.2, n, y - 2, y + 4, 2)], bilinear_warp,
        (8, 64, 256), (2, 19, 43), (1, 9, 124), 2e-4),
}
# fmt: on


def check(name, sizes, run):
    """Compares `run(kernel, *arguments)` with the reference, element by element."""
    case = CASES[name]
    arguments = case.arguments(Data(), *sizes)
    wanted = case.reference(*(a.astype(float) if np.asarray(a).dtype.kind in "fV" else a for a in arguments))
    got = run(getattr(model_kernels, name), *arguments)
    for mine, right in zip(*(each if isinstance(each, tuple) else (each,) for each in (got, wanted)), strict=True):
        if mine.dtype.kind == "i":
            np.testing.assert_array_equal(mine, right)
        else:
            typical, rounding = np.abs(right).mean(), float(ml_dtypes.finfo(mine.dtype).eps) / 2
            np.testing.assert_allclose(mine.astype(float), right, rounding, case.slack * typical, equal_nan=False)


def transformations(name, sizes, remarks):
    """What the compiler does at these sizes, from `remarks(kernel, *arguments)`."""
    found = remarks(getattr(model_kernels, name), *CASES[name].arguments(Shapes(), *sizes))
    return {topic for topic, _, _ in found} - {"loop", "reason", "check", "prefetched"}
