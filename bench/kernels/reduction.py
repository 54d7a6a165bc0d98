"""Reductions over each axis, and the normalisations that are built on them."""

from hybrid.lang import allocate, exp, float32, int64, log, output_tensor, parallel, sqrt


def row_sum(x):
    y = output_tensor((x.shape[0],), x.dtype)
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            y[i] += x[i, j]
    return y


def middle_max(x):
    y = output_tensor((x.shape[0], x.shape[2]), x.dtype)
    for i in parallel(x.shape[0]):
        for k in range(x.shape[2]):
            peak = x[i, 0, k]
            for j in range(1, x.shape[1]):
                peak = max(peak, x[i, j, k])
            y[i, k] = peak
    return y


def column_moments(x):
    first = output_tensor((x.shape[1],), x.dtype)
    second = output_tensor((x.shape[1],), x.dtype)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            first[j] += x[i, j]
            second[j] += x[i, j] * x[i, j]
    return first, second


def summary(x):
    y = output_tensor((3,), x.dtype)
    low = x[0, 0]
    high = x[0, 0]
    total = 0.0
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            low = min(low, x[i, j])
            high = max(high, x[i, j])
            total += x[i, j]
    y[0] = low
    y[1] = high
    y[2] = total
    return y


def row_argmax(x):
    y = output_tensor((x.shape[0],), int64)
    for i in parallel(x.shape[0]):
        peak = x[i, 0]
        place = 0
        for j in range(1, x.shape[1]):
            if x[i, j] > peak:
                peak = x[i, j]
                place = j
        y[i] = place
    return y


def column_argmin(x):
    y = output_tensor((x.shape[1],), int64)
    for j in parallel(x.shape[1]):
        low = x[0, j]
        for i in range(1, x.shape[0]):
            if x[i, j] < low:
                low = x[i, j]
                y[j] = i
    return y


def rms_norm(x, gain):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        energy = 0.0
        for j in range(x.shape[1]):
            energy += x[i, j] * x[i, j]
        factor = 1.0 / sqrt(energy / float32(x.shape[1]) + 1e-5)
        for j in range(x.shape[1]):
            y[i, j] = x[i, j] * factor * gain[j]
    return y


def batch_norm(x):
    batch, channels, pixels = x.shape
    y = output_tensor(x.shape, x.dtype)
    for c in parallel(channels):
        total = 0.0
        for n in range(batch):
            for p in range(pixels):
                total += x[n, c, p]
        mean = total / float32(batch * pixels)
        spread = 0.0
        for n in range(batch):
            for p in range(pixels):
                spread += (x[n, c, p] - mean) * (x[n, c, p] - mean)
        factor = 1.0 / sqrt(spread / float32(batch * pixels) + 1e-5)
        for n in range(batch):
            for p in range(pixels):
                y[n, c, p] = (x[n, c, p] - mean) * factor
    return y


def channel_softmax(x):
    y = output_tensor(x.shape, x.dtype)
    for n in parallel(x.shape[0]):
        for p in range(x.shape[2]):
            peak = -1e30
            for c in range(x.shape[1]):
                if x[n, c, p] > peak:
                    peak = x[n, c, p]
            mass = 0.0
            for c in range(x.shape[1]):
                y[n, c, p] = exp(x[n, c, p] - peak)
                mass += y[n, c, p]
            for c in range(x.shape[1]):
                y[n, c, p] /= mass
    return y


def cross_entropy(x, label):
    peak = allocate((x.shape[0],), x.dtype)
    shifted = allocate(x.shape, x.dtype)
    loss = output_tensor((x.shape[0],), x.dtype)
    for i in parallel(x.shape[0]):
        peak[i] = x[i, 0]
        for j in range(x.shape[1]):
            peak[i] = max(peak[i], x[i, j])
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            shifted[i, j] = x[i, j] - peak[i]
    for i in parallel(x.shape[0]):
        mass = 0.0
        for j in range(x.shape[1]):
            mass += exp(shifted[i, j])
        loss[i] = log(mass) - shifted[i, label[i]]
    return loss


def global_pool(x):
    batch, channels, height, width = x.shape
    y = output_tensor((batch, channels), x.dtype)
    for n in parallel(batch):
        for c in range(channels):
            total = 0.0
            for i in range(height):
                for j in range(width):
                    total += x[n, c, i, j]
            y[n, c] = total / float32(height * width)
    return y
