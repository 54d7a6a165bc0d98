"""Products of 8-bit and 4-bit numbers, and products over groups whose sizes are data."""

from hybrid.lang import float32, int32, output_tensor, parallel


def byte_matmul(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), int32)
    for i in parallel(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += int32(a[i, k]) * int32(b[k, j])
    return c


def nibble_matmul(x, pairs):
    y = output_tensor((x.shape[0], pairs.shape[0]), x.dtype)
    for j in parallel(pairs.shape[0]):
        for i in range(x.shape[0]):
            for k in range(x.shape[1]):
                y[i, j] += x[i, k] * float32(pairs[j, k // 2] >> 4 * (k % 2) & 15)
    return y


def expert_layers(x, weights, edges):
    y = output_tensor((x.shape[0], weights.shape[2]), x.dtype)
    for expert in range(weights.shape[0]):
        for token in parallel(edges[expert], edges[expert + 1]):
            for k in range(x.shape[1]):
                for j in range(weights.shape[2]):
                    y[token, j] += x[token, k] * weights[expert, k, j]
    return y
