"""Kernels that mostly move data: maps, layout changes, recurrences and indirect accesses."""

from hybrid.lang import allocate, float32, int64, output_tensor, parallel, tanh


def scaled_add(a, b):
    c = output_tensor(a.shape, a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(a.shape[1]):
            c[i, j] = 2.0 * a[i, j] + b[i, j]
    return c


def gated_chain(x, gate, bias):
    moved = allocate(x.shape, x.dtype)
    squashed = allocate(x.shape, x.dtype)
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            moved[i, j] = gate[i, j] + bias[j]
    for j in parallel(x.shape[1]):
        for i in range(x.shape[0]):
            squashed[i, j] = tanh(moved[i, j])
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            y[i, j] = x[i, j] * squashed[i, j] + moved[i, j]
    return y


def symmetrise(x):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            y[i, j] = 0.5 * (x[i, j] + x[j, i])
    return y


def channels_last(x):
    batch, channels, height, width = x.shape
    y = output_tensor((batch, height, width, channels), x.dtype)
    for n in parallel(batch):
        for c in range(channels):
            for i in range(height):
                for j in range(width):
                    y[n, i, j, c] = x[n, c, i, j]
    return y


def image_to_planes(image, mean):
    height, width, channels = image.shape
    y = output_tensor((channels, height, width), float32)
    for i in parallel(height):
        for j in range(width):
            for c in range(channels):
                y[c, i, j] = float32(image[i, j, c]) - mean[c]
    return y


def row_cumsum(x):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        total = 0.0
        for j in range(x.shape[1]):
            total += x[i, j]
            y[i, j] = total
    return y


def column_cumsum(x):
    y = output_tensor(x.shape, x.dtype)
    for j in parallel(x.shape[1]):
        y[0, j] = x[0, j]
        for i in range(1, x.shape[0]):
            y[i, j] = y[i - 1, j] + x[i, j]
    return y


def discounted_return(reward, keep):
    y = output_tensor(reward.shape, reward.dtype)
    for i in parallel(reward.shape[0]):
        future = 0.0
        for t in range(reward.shape[1] - 1, -1, -1):
            future = reward[i, t] + keep[i, t] * future
            y[i, t] = future
    return y


def embedding_bag(table, token):
    y = output_tensor((token.shape[0], table.shape[1]), table.dtype)
    for i in parallel(token.shape[0]):
        for t in range(token.shape[1]):
            for d in range(table.shape[1]):
                y[i, d] += table[token[i, t], d]
    return y


def gather(table, place):
    y = output_tensor(place.shape, table.dtype)
    for i in parallel(place.shape[0]):
        y[i] = table[place[i]]
    return y


def scatter_columns(x, place):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        for j in range(x.shape[1]):
            y[i, place[i, j]] += x[i, j]
    return y


def histogram(x):
    count = output_tensor((256,), int64)
    for i in range(x.shape[0]):
        count[x[i]] += 1
    return count


def transpose(x):
    y = output_tensor((x.shape[1], x.shape[0]), x.dtype)
    for row in parallel(y.shape[0]):
        for column in range(y.shape[1]):
            y[row, column] = x[column, row]
    return y


def prefix_sums(x):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(x.shape[0]):
        for t in range(x.shape[1]):
            y[i, t] = x[i, t]
            if t > 0:
                y[i, t] += y[i, t - 1]
    return y
