"""Pairs of kernels that are one edit apart."""

from hybrid.lang import allocate, exp, output_tensor


def sum_under_if(x):
    y = output_tensor((1,), x.dtype)
    s = 0.0
    for i in range(len(x)):
        if x[i] > 0:
            s += x[i]
    y[0] = s
    return y


def sum_by_choice(x):
    y = output_tensor((1,), x.dtype)
    s = 0.0
    for i in range(len(x)):
        s = s + x[i] if x[i] > 0 else s
    y[0] = s
    return y


def extremes_by_ifs(x):
    y = output_tensor((2,), x.dtype)
    low, high = float("inf"), float("-inf")
    for i in range(len(x)):
        if x[i] < low:
            low = x[i]
        if x[i] > high:
            high = x[i]
    y[0], y[1] = low, high
    return y


def extremes_by_elif(x):
    y = output_tensor((2,), x.dtype)
    low, high = float("inf"), float("-inf")
    for i in range(len(x)):
        if x[i] < low:
            low = x[i]
        elif x[i] > high:
            high = x[i]
    y[0], y[1] = low, high
    return y


def flag_by_or(x):
    y = output_tensor((1,), "int32")
    for i in range(len(x)):
        if x[i] > 0:
            y[0] |= 1
    return y


def flag_by_store(x):
    y = output_tensor((1,), "int32")
    for i in range(len(x)):
        if x[i] > 0:
            y[0] = 1
    return y


def product(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def product_skipping_zeros(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            if a[i, k] != 0:
                for j in range(b.shape[1]):
                    c[i, j] += a[i, k] * b[k, j]
    return c


def attention_in_passes(q, k, v):
    heads, length, width = q.shape
    out = output_tensor(q.shape, q.dtype)
    for h in range(heads):
        for i in range(length):
            score = allocate((length,), q.dtype)
            top = float("-inf")
            for j in range(length):
                s = 0.0
                for d in range(width):
                    s += q[h, i, d] * k[h, j, d]
                score[j] = s * 0.125
                top = max(top, score[j])
            total = 0.0
            for j in range(length):
                score[j] = exp(score[j] - top)
                total += score[j]
            for d in range(width):
                s = 0.0
                for j in range(length):
                    s += score[j] * v[h, j, d]
                out[h, i, d] = s / total
    return out


def attention_running(q, k, v):
    heads, length, width = q.shape
    out = output_tensor(q.shape, q.dtype)
    for h in range(heads):
        for i in range(length):
            row = allocate((width,), q.dtype)
            top, total = float("-inf"), 0.0
            for j in range(length):
                s = 0.0
                for d in range(width):
                    s += q[h, i, d] * k[h, j, d]
                s *= 0.125
                new = max(top, s)
                fade, weight = exp(top - new), exp(s - new)
                total = total * fade + weight
                for d in range(width):
                    row[d] = row[d] * fade + weight * v[h, j, d]
                top = new
            for d in range(width):
                out[h, i, d] = row[d] / total
    return out


def lower_product(a, b):
    c = output_tensor(a.shape, a.dtype)
    for i in range(len(a)):
        for j in range(i + 1):
            for k in range(len(a)):
                c[i, j] += a[i, k] * b[j, k]
    return c


def triangle_by_triangle(a, b):
    c = output_tensor(a.shape, a.dtype)
    for i in range(len(a)):
        for j in range(i + 1):
            for k in range(j, i + 1):
                c[i, j] += a[i, k] * b[k, j]
    return c
