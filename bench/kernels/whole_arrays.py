"""Cases of the benchmark as a NumPy user would write them. Each is named after its case."""

import numpy as np


def matmul_ijk_by_arrays(a, b):
    return a @ b


def matmul_nt_by_arrays(a, b):
    return a @ b.T


def batched_small_by_arrays(a, b):
    return a @ b


def matvec_by_arrays(a, x):
    return a @ x


def min_plus_by_arrays(a, b):
    return (a[:, :, None] + b).min(axis=1)


def squared_distance_by_arrays(a, b):
    return ((a[:, None] - b) ** 2).sum(axis=2)


def dequantised_matmul_by_arrays(x, weight, scale):
    return x @ (weight * scale)


def residual_layer_by_arrays(x, weight, bias):
    return x + np.maximum(x @ weight + bias, 0)


def causal_attention_by_arrays(query, key, value):
    y = np.empty_like(query)
    for h in range(len(query)):
        for i in range(query.shape[1]):
            score = key[h, : i + 1] @ query[h, i] / query.shape[2] ** 0.5
            weight = np.exp(score - score.max())
            y[h, i] = weight @ value[h, : i + 1] / weight.sum()
    return y


def expert_layers_by_arrays(x, weights, edges):
    y = np.zeros_like(x)
    for e in range(len(weights)):
        y[edges[e] : edges[e + 1]] = x[edges[e] : edges[e + 1]] @ weights[e]
    return y


def lu_by_elimination_by_arrays(a):
    y = a.copy()
    for k in range(len(a)):
        y[k + 1 :, k] /= y[k, k]
        y[k + 1 :, k + 1 :] -= np.outer(y[k + 1 :, k], y[k, k + 1 :])
    return y


def diffusion_by_arrays(x):
    y = x.copy()
    for _ in range(20):
        y[1:-1, 1:-1] += 0.125 * (y[:-2, 1:-1] + y[2:, 1:-1] + y[1:-1, :-2] + y[1:-1, 2:] - 4 * y[1:-1, 1:-1])
    return y


def lower_gram_by_arrays(a):
    return np.tril(a @ a.T)


def solve_upper_by_arrays(a, b):
    x = np.empty_like(b)
    for i in range(len(a) - 1, -1, -1):
        x[i] = (b[i] - a[i, i + 1 :] @ x[i + 1 :]) / a[i, i]
    return x


def fir_filter_by_arrays(x, taps):
    y = np.empty(len(x) - len(taps) + 1, x.dtype)
    for i in range(len(y)):
        y[i] = x[i : i + len(taps)] @ taps
    return y


def mean_pool_nhwc_by_arrays(x):
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).mean(axis=(2, 4))


def global_pool_by_arrays(x):
    return x.mean(axis=(2, 3))


def column_moments_by_arrays(x):
    return x.sum(axis=0), (x * x).sum(axis=0)


def summary_by_arrays(x):
    return np.array([x.min(), x.max(), x.sum()])


def row_argmax_by_arrays(x):
    return x.argmax(axis=1)


def column_argmin_by_arrays(x):
    return x.argmin(axis=0)


def rms_norm_by_arrays(x, gain):
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5) * gain


def batch_norm_by_arrays(x):
    return (x - x.mean(axis=(0, 2), keepdims=True)) / np.sqrt(x.var(axis=(0, 2), keepdims=True) + 1e-5)


def channel_softmax_by_arrays(x):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def cross_entropy_by_arrays(x, label):
    shifted = x - x.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(x)), label]


def gated_chain_by_arrays(x, gate, bias):
    shifted = gate + bias
    return x * np.tanh(shifted) + shifted


def separable_blur_by_arrays(x):
    across = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
    return across[:-2] + 2 * across[1:-1] + across[2:]


def channels_last_by_arrays(x):
    return x.transpose(0, 2, 3, 1).copy()


def row_cumsum_by_arrays(x):
    return x.cumsum(axis=1)


def discounted_return_by_arrays(reward, keep):
    y = np.empty_like(reward)
    future = np.zeros(len(reward), reward.dtype)
    for t in range(reward.shape[1] - 1, -1, -1):
        future = reward[:, t] + keep[:, t] * future
        y[:, t] = future
    return y


def embedding_bag_by_arrays(table, token):
    return table[token].sum(axis=1)
