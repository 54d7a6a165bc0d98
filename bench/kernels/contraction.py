"""Products of matrices and their relatives, in the loop orders and layouts that people write."""

from hybrid.lang import allocate, exp, float32, output_tensor, parallel, sqrt


def matmul_ikj(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def matmul_ijk(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total
    return c


def matmul_tn(a, b):
    c = output_tensor((a.shape[1], b.shape[1]), a.dtype)
    for k in range(a.shape[0]):
        for i in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] = c[i, j] + a[k, i] * b[k, j]
    return c


def matmul_nt(a, b):
    c = output_tensor((a.shape[0], b.shape[0]), a.dtype)
    for j in parallel(b.shape[0]):
        for i in range(a.shape[0]):
            c[i, j] = 0.0
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[j, k]
    return c


def matmul_half(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def batched_matmul(a, b):
    c = output_tensor((a.shape[0], a.shape[1], b.shape[2]), a.dtype)
    for n in parallel(a.shape[0]):
        for i in range(a.shape[1]):
            for j in range(b.shape[2]):
                for k in range(a.shape[2]):
                    c[n, i, j] += a[n, i, k] * b[n, k, j]
    return c


def matvec(a, x):
    y = output_tensor((a.shape[0],), a.dtype)
    for i in parallel(a.shape[0]):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * x[k]
        y[i] = total
    return y


def vecmat(x, a):
    y = output_tensor((a.shape[1],), a.dtype)
    for j in parallel(a.shape[1]):
        for k in range(a.shape[0]):
            y[j] += x[k] * a[k, j]
    return y


def min_plus(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[1]):
            shortest = 1e30
            for k in range(a.shape[1]):
                shortest = min(shortest, a[i, k] + b[k, j])
            c[i, j] = shortest
    return c


def squared_distance(a, b):
    c = output_tensor((a.shape[0], b.shape[0]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for k in range(a.shape[1]):
                gap = a[i, k] - b[j, k]
                total += gap * gap
            c[i, j] = total
    return c


def dequantised_matmul(x, weight, scale):
    restored = allocate(weight.shape, x.dtype)
    y = output_tensor((x.shape[0], weight.shape[1]), x.dtype)
    for k in parallel(weight.shape[0]):
        for j in range(weight.shape[1]):
            restored[k, j] = float32(weight[k, j]) * scale[j]
    for i in parallel(x.shape[0]):
        for j in range(weight.shape[1]):
            for k in range(x.shape[1]):
                y[i, j] += x[i, k] * restored[k, j]
    return y


def residual_layer(x, weight, bias):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            total = bias[j]
            for k in range(x.shape[1]):
                total += x[i, k] * weight[k, j]
            y[i, j] = x[i, j] + max(total, 0.0)
    return y


def lower_gram(a):
    c = output_tensor((a.shape[0], a.shape[0]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(i + 1):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * a[j, k]
    return c


def lower_matmul(a, b):
    c = output_tensor(b.shape, a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0.0
            for k in range(i + 1):
                total += a[i, k] * b[k, j]
            c[i, j] = total
    return c


def solve_lower(a, b):
    x = output_tensor(b.shape, b.dtype)
    for i in range(a.shape[0]):
        rest = b[i]
        for k in range(i):
            rest -= a[i, k] * x[k]
        x[i] = rest / a[i, i]
    return x


def solve_upper(a, b):
    x = output_tensor(b.shape, b.dtype)
    for j in parallel(b.shape[1]):
        for i in range(a.shape[0] - 1, -1, -1):
            rest = b[i, j]
            for k in range(i + 1, a.shape[0]):
                rest -= a[i, k] * x[k, j]
            x[i, j] = rest / a[i, i]
    return x


def causal_attention(query, key, value):
    heads, length, width = query.shape
    y = output_tensor(query.shape, query.dtype)
    for h in parallel(heads):
        for i in range(length):
            weight = allocate((length,), query.dtype)
            peak = -1e30
            for j in range(i + 1):
                score = 0.0
                for d in range(width):
                    score += query[h, i, d] * key[h, j, d]
                weight[j] = score / sqrt(float32(width))
                peak = max(peak, weight[j])
            mass = 0.0
            for j in range(i + 1):
                weight[j] = exp(weight[j] - peak)
                mass += weight[j]
            for j in range(i + 1):
                for d in range(width):
                    y[h, i, d] += weight[j] * value[h, j, d]
            for d in range(width):
                y[h, i, d] /= mass
    return y
