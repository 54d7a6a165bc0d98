"""Operators for tensor cores as plain loops. in_triton.py has the same ones."""


def product(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), "bfloat16")
    for i, j in grid(c.shape):
        s = 0.0
        for k in range(a.shape[1]):
            s += float32(a[i, k]) * float32(b[k, j])
        c[i, j] = bfloat16(s)
    return c


def linear_silu(a, b, bias):
    c = output_tensor((a.shape[0], b.shape[0]), "bfloat16")
    for i, j in grid(c.shape):
        s = float32(bias[j])
        for k in range(a.shape[1]):
            s += float32(a[i, k]) * float32(b[j, k])
        c[i, j] = bfloat16(s * sigmoid(s))
    return c


def scaled_bytes(a, b, scale):
    c = output_tensor((a.shape[0], b.shape[0]), "bfloat16")
    for i, j in grid(c.shape):
        s = 0
        for k in range(a.shape[1]):
            s += int32(a[i, k]) * int32(b[j, k])
        c[i, j] = bfloat16(float32(s) * scale[j])
    return c


def causal(q, k, v):
    heads, length, width = q.shape
    out = output_tensor(q.shape, "bfloat16")
    for h, i in grid((heads, length)):
        score = allocate((length,), "float32")
        top = float("-inf")
        for j in range(i + 1):
            for d in range(width):
                score[j] += float32(q[h, i, d]) * float32(k[h, j, d])
            score[j] /= sqrt(width)
            top = max(top, score[j])
        total = 0.0
        for j in range(i + 1):
            score[j] = exp(score[j] - top)
            total += score[j]
        for d in range(width):
            s = 0.0
            for j in range(i + 1):
                s += float32(bfloat16(score[j])) * float32(v[h, j, d])
            out[h, i, d] = bfloat16(s / total)
    return out
