"""Layers and losses whose gradients bench/gradients.py times, beside some kernels of the other files."""

from hybrid.lang import allocate, cos, erf, exp, output_tensor, parallel, rsqrt, serial, tanh


def gelu_layer(x, weight, bias):
    rows, width = x.shape
    y = output_tensor((rows, len(bias)), x.dtype)
    for row in parallel(rows):
        for unit in range(len(bias)):
            z = bias[unit]
            for k in range(width):
                z += weight[unit, k] * x[row, k]
            y[row, unit] = z * (0.5 + 0.5 * erf(z * 0.5**0.5))
    return y


def full_attention(query, key, value):
    heads, length, depth = query.shape
    out = output_tensor(query.shape, query.dtype)
    for h in parallel(heads):
        for i in range(length):
            weight = allocate((length,), query.dtype)
            largest = float("-inf")
            for j in range(length):
                for d in range(depth):
                    weight[j] += query[h, i, d] * key[h, j, d]
                largest = max(largest, weight[j])
            norm = 0.0
            for j in range(length):
                weight[j] = exp((weight[j] - largest) * depth**-0.5)
                norm += weight[j]
            for d in range(depth):
                mixed = 0.0
                for j in range(length):
                    mixed += weight[j] * value[h, j, d]
                out[h, i, d] = mixed / norm
    return out


def manhattan_distance(a, b):
    distance = output_tensor((len(a), len(b)), a.dtype)
    for i in parallel(len(a)):
        for j in range(len(b)):
            for k in range(a.shape[1]):
                distance[i, j] += abs(a[i, k] - b[j, k])
    return distance


def cosine_features(x, frequency):
    y = output_tensor((len(x), frequency.shape[1]), x.dtype)
    for i in parallel(len(x)):
        for j in range(frequency.shape[1]):
            for k in range(x.shape[1]):
                y[i, j] += cos(x[i, k] * frequency[k, j])
    return y


def electric_field(place, charge):
    field = output_tensor(place.shape, place.dtype)
    for i in parallel(len(place)):
        for j in range(len(place)):
            spread = 0.05
            for axis in range(3):
                spread += (place[i, axis] - place[j, axis]) ** 2
            nearness = rsqrt(spread)
            for axis in range(3):
                field[i, axis] += (place[i, axis] - place[j, axis]) * charge[j] * nearness * nearness * nearness
    return field


def depthwise_conv(x, w):
    batch, channels, height, width = x.shape
    y = output_tensor(x.shape, x.dtype)
    for n in parallel(batch):
        for c in range(channels):
            for i in range(height):
                for j in range(width):
                    for p in range(-1, 2):
                        for q in range(-1, 2):
                            if 0 <= i + p < height and 0 <= j + q < width:
                                y[n, c, i, j] += w[c, p + 1, q + 1] * x[n, c, i + p, j + q]
    return y


def diffusion(start):
    height, width = start.shape
    heat = output_tensor(start.shape, start.dtype)
    for i in parallel(height):
        for j in range(width):
            heat[i, j] = start[i, j]
    flow = allocate(start.shape, start.dtype)
    for _ in serial(12):
        for i in parallel(1, height - 1):
            for j in range(1, width - 1):
                flow[i, j] = heat[i - 1, j] + heat[i + 1, j] + heat[i, j - 1] + heat[i, j + 1] - 4.0 * heat[i, j]
        for i in parallel(1, height - 1):
            for j in range(1, width - 1):
                heat[i, j] += 0.2 * flow[i, j]
    return heat


def leaky_memory(decay, signal):
    batch, steps, units = signal.shape
    out = output_tensor(signal.shape, signal.dtype)
    for n in parallel(batch):
        for unit in range(units):
            memory = 0.0
            for t in serial(steps):
                memory = tanh(decay[n, t, unit] * memory + signal[n, t, unit])
                out[n, t, unit] = memory
    return out


def segment_sum(x, segment):
    totals = output_tensor((512, x.shape[1]), x.dtype)
    for row in range(len(x)):
        for j in range(x.shape[1]):
            totals[segment[row], j] += x[row, j]
    return totals


def row_softmax(x):
    rows, width = x.shape
    p = output_tensor(x.shape, x.dtype)
    for row in parallel(rows):
        largest = float("-inf")
        for j in range(width):
            largest = max(largest, x[row, j])
        norm = 0.0
        for j in range(width):
            p[row, j] = exp(x[row, j] - largest)
            norm += p[row, j]
        for j in range(width):
            p[row, j] = p[row, j] / norm
    return p


def standardise(x, gain, shift):
    rows, width = x.shape
    y = output_tensor(x.shape, x.dtype)
    for row in parallel(rows):
        total = 0.0
        for j in range(width):
            total += x[row, j]
        centre = total / width
        squares = 0.0
        for j in range(width):
            squares += (x[row, j] - centre) ** 2
        for j in range(width):
            y[row, j] = shift[j] + gain[j] * (x[row, j] - centre) * rsqrt(squares / width + 1e-5)
    return y


def mean_squared_error(guess, truth):
    loss = output_tensor((), guess.dtype)
    total = 0.0
    for i in range(len(guess)):
        total += (guess[i] - truth[i]) ** 2
    loss[()] = total / len(guess)
    return loss
