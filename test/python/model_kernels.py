"""The operators of today's models, as plain loops. model_cases.py has their inputs and what they must give."""

from hybrid import kernel

# Products


@kernel
def half_product(left, right):
    out = output_tensor((len(left), right.shape[1]), bfloat16)
    for m, n in grid(out.shape):
        dot = float32(0)
        for r in range(len(right)):
            dot += float32(left[m, r]) * float32(right[r, n])
        out[m, n] = bfloat16(dot)
    return out


@kernel
def dense_gelu(tokens, weight, bias):
    out = output_tensor((len(tokens), len(weight)), bfloat16)
    for t, unit in grid(out.shape):
        z = float32(bias[unit])
        for r in range(weight.shape[1]):
            z += float32(weight[unit, r]) * float32(tokens[t, r])
        out[t, unit] = bfloat16(z / 2 * (1 + tanh(sqrt(2 / 3.141592653589793) * z * (1 + 0.044715 * z * z))))
    return out


@kernel
def few_tokens_product(tokens, weight):
    out = output_tensor((len(tokens), len(weight)), bfloat16)
    for t, unit in grid(out.shape):
        dot = float32(0)
        for r in range(weight.shape[1]):
            dot += float32(weight[unit, r]) * float32(tokens[t, r])
        out[t, unit] = bfloat16(dot)
    return out


@kernel
def byte_product(tokens, weight, token_step, weight_step):
    out = output_tensor((len(tokens), len(weight)), bfloat16)
    for t, unit in grid(out.shape):
        dot = int32(0)
        for r in range(weight.shape[1]):
            dot += int32(weight[unit, r]) * int32(tokens[t, r])
        out[t, unit] = bfloat16(token_step[t] * weight_step[unit] * float32(dot))
    return out


@kernel
def nibble_product(tokens, pairs, steps):
    """An even column's weight is a byte's low four bits, less 8. Each run of 64 weights has its own step."""
    out = output_tensor((len(tokens), len(pairs)), bfloat16)
    for t, unit in grid(out.shape):
        dot = float32(0)
        for r in range(tokens.shape[1]):
            pair = pairs[unit, r // 2]
            code = pair >> 4 if r % 2 == 1 else pair & 0xF
            dot += float32(bfloat16(float32(steps[unit, r // 64]) * (float32(code) - 8))) * float32(tokens[t, r])
        out[t, unit] = bfloat16(dot)
    return out


@kernel
def expert_products(tokens, weights, offsets):
    out = output_tensor((len(tokens), weights.shape[1]), bfloat16)
    for expert in range(len(weights)):
        for t in range(offsets[expert], offsets[expert + 1]):
            for unit in range(weights.shape[1]):
                dot = float32(0)
                for r in range(weights.shape[2]):
                    dot += float32(weights[expert, unit, r]) * float32(tokens[t, r])
                out[t, unit] = bfloat16(dot)
    return out


# Attention


@kernel
def shared_key_attention(query, key, value):
    """Causal. Several heads of queries share one of keys and values."""
    out = output_tensor(query.shape, bfloat16)
    sharing, depth = query.shape[1] // key.shape[1], query.shape[3]
    for n, head, t in grid(query.shape[:3]):
        weight = allocate((key.shape[2],), float32)
        peak = float("-inf")
        for u in range(t + 1):
            dot = float32(0)
            for c in range(depth):
                dot += float32(key[n, head // sharing, u, c]) * float32(query[n, head, t, c])
            weight[u] = dot * depth**-0.5
            peak = max(weight[u], peak)
        mass = float32(0)
        for u in range(t + 1):
            weight[u] = exp(weight[u] - peak)
            mass += weight[u]
        for c in range(depth):
            mix = float32(0)
            for u in range(t + 1):
                mix += float32(value[n, head // sharing, u, c]) * float32(bfloat16(weight[u]))
            out[n, head, t, c] = bfloat16(mix / mass)
    return out


@kernel
def sliding_attention(query, key, value, reach):
    """Each token sees itself and the `reach` before it."""
    out = output_tensor(query.shape, bfloat16)
    depth = query.shape[3]
    for n, head, t in grid(query.shape[:3]):
        weight = allocate((key.shape[2],), float32)
        oldest = max(t - reach, 0)
        peak = float("-inf")
        for u in range(oldest, t + 1):
            dot = float32(0)
            for c in range(depth):
                dot += float32(key[n, head, u, c]) * float32(query[n, head, t, c])
            weight[u] = dot * depth**-0.5
            peak = max(weight[u], peak)
        mass = float32(0)
        for u in range(oldest, t + 1):
            weight[u] = exp(weight[u] - peak)
            mass += weight[u]
        for c in range(depth):
            mix = float32(0)
            for u in range(oldest, t + 1):
                mix += float32(value[n, head, u, c]) * float32(bfloat16(weight[u]))
            out[n, head, t, c] = bfloat16(mix / mass)
    return out


@kernel
def cached_attention(query, keys, values, pages, filled):
    """The next token of each sequence. Its past is the first `filled` rows of its `pages` in the two caches."""
    out = output_tensor(query.shape, bfloat16)
    rows, sharing, depth = keys.shape[1], query.shape[1] // keys.shape[2], query.shape[2]
    for n, head in grid(query.shape[:2]):
        weight = allocate((rows * pages.shape[1],), float32)
        peak = float("-inf")
        for u in range(filled[n]):
            dot = float32(0)
            for c in range(depth):
                dot += float32(keys[pages[n, u // rows], u % rows, head // sharing, c]) * float32(query[n, head, c])
            weight[u] = dot * depth**-0.5
            peak = max(weight[u], peak)
        mass = float32(0)
        for u in range(filled[n]):
            weight[u] = exp(weight[u] - peak)
            mass += weight[u]
        for c in range(depth):
            mix = float32(0)
            for u in range(filled[n]):
                mix += float32(values[pages[n, u // rows], u % rows, head // sharing, c]) * weight[u]
            out[n, head, c] = bfloat16(mix / mass)
    return out


# Convolutions


@kernel
def channels_last_convolution(image, filters):
    rows, columns = image.shape[1], image.shape[2]
    out = output_tensor((len(image), rows, columns, len(filters)), bfloat16)
    for n, y, x, f in grid(out.shape):
        dot = float32(0)
        for dy, dx in grid((3, 3)):
            v, u = y + dy - 1, x + dx - 1
            if v >= 0 and v < rows and u >= 0 and u < columns:
                for c in range(image.shape[3]):
                    dot += float32(filters[f, dy, dx, c]) * float32(image[n, v, u, c])
        out[n, y, x, f] = bfloat16(dot)
    return out


@kernel
def channelwise_convolution(image, filters):
    out = output_tensor(image.shape, bfloat16)
    side = filters.shape[1]
    for n, y, x, c in grid(out.shape):
        dot = float32(0)
        for dy, dx in grid((side, side)):
            v, u = y + dy - side // 2, x + dx - side // 2
            if v >= 0 and v < image.shape[1] and u >= 0 and u < image.shape[2]:
                dot += float32(filters[c, dy, dx]) * float32(image[n, v, u, c])
        out[n, y, x, c] = bfloat16(dot)
    return out


@kernel
def upsampling_convolution(image, filters):
    """Each pixel adds a 4 x 4 patch to an image of twice the size."""
    out = output_tensor((len(image), filters.shape[1], image.shape[2] * 2, image.shape[3] * 2), float32)
    for n, c, f in grid((len(image), len(filters), filters.shape[1])):
        for y, x, dy, dx in grid((image.shape[2], image.shape[3], 4, 4)):
            v, u = y * 2 + dy - 1, x * 2 + dx - 1
            if v >= 0 and v < out.shape[2] and u >= 0 and u < out.shape[3]:
                out[n, f, v, u] += filters[c, f, dy, dx] * image[n, c, y, x]
    return out


# Passes over rows


@kernel
def residual_norm(update, stream, weight):
    normed, summed = output_tensor(stream.shape, bfloat16), output_tensor(stream.shape, bfloat16)
    for t in range(len(stream)):
        energy = float32(0)
        for c in range(len(weight)):
            summed[t, c] = stream[t, c] + update[t, c]
            energy += float32(summed[t, c]) * float32(summed[t, c])
        inverse = rsqrt(1e-5 + energy / len(weight))
        for c in range(len(weight)):
            normed[t, c] = bfloat16(float32(weight[c]) * inverse * float32(summed[t, c]))
    return normed, summed


@kernel
def norm_gradients(seed, x, centre, inverse, weight):
    """Of a layer norm, for its input, its weight and its bias."""
    for_x = output_tensor(x.shape, float32)
    for_weight, for_bias = output_tensor(weight.shape, float32), output_tensor(weight.shape, float32)
    for t in range(len(x)):
        plain, tilted = float32(0), float32(0)
        for c in range(len(weight)):
            unit = inverse[t] * (x[t, c] - centre[t])
            plain += weight[c] * seed[t, c]
            tilted += weight[c] * seed[t, c] * unit
            for_bias[c] += seed[t, c]
            for_weight[c] += unit * seed[t, c]
        for c in range(len(weight)):
            unit = inverse[t] * (x[t, c] - centre[t])
            for_x[t, c] = inverse[t] * (weight[c] * seed[t, c] - (plain + tilted * unit) / len(weight))
    return for_x, for_weight, for_bias


@kernel
def rotary_embedding(x, real, imaginary):
    out = output_tensor(x.shape, bfloat16)
    pairs = real.shape[1]
    for n, t, head, c in grid((x.shape[0], x.shape[1], x.shape[2], pairs)):
        a, b = float32(x[n, t, head, c]), float32(x[n, t, head, pairs + c])
        out[n, t, head, c] = bfloat16(real[t, c] * a - imaginary[t, c] * b)
        out[n, t, head, pairs + c] = bfloat16(imaginary[t, c] * a + real[t, c] * b)
    return out


@kernel
def silu_gate(both):
    out = output_tensor((len(both), both.shape[1] // 2), bfloat16)
    for t, c in grid(out.shape):
        z = float32(both[t, c])
        out[t, c] = bfloat16(float32(both[t, out.shape[1] + c]) * z * sigmoid(z))
    return out


@kernel
def token_loss(scores, wanted):
    """Cross entropy, and its gradient."""
    losses, slopes = output_tensor(wanted.shape, float32), output_tensor(scores.shape, bfloat16)
    words = scores.shape[1]
    for t in range(len(scores)):
        peak = float("-inf")
        for w in range(words):
            peak = max(float32(scores[t, w]), peak)
        mass = float32(0)
        for w in range(words):
            mass += exp(float32(scores[t, w]) - peak)
        losses[t] = log(mass) + peak - float32(scores[t, wanted[t]])
        for w in range(words):
            slopes[t, w] = bfloat16(exp(float32(scores[t, w]) - peak) / mass - (1.0 if w == wanted[t] else 0.0))
    return losses, slopes


@kernel
def adam_step(weight, slope, mean, square, count):
    """With a rate of 0.02, betas of 0.8 and 0.95, and a decoupled decay of 0.05."""
    for i in range(len(weight)):
        mean[i] = 0.8 * mean[i] + 0.2 * slope[i]
        square[i] = 0.95 * square[i] + 0.05 * slope[i] ** 2
        spread = sqrt(square[i] / (1 - 0.95**count)) + 1e-6
        weight[i] -= 0.02 * (0.05 * weight[i] + mean[i] / (1 - 0.8**count) / spread)
    return weight, mean, square


# Recurrences


@kernel
def state_space_scan(signal, interval, rate, into, out_of, direct):
    out = output_tensor(signal.shape, bfloat16)
    for n, c in grid((len(signal), len(rate))):
        memory = allocate((rate.shape[1],), float32)
        for t in range(signal.shape[1]):
            dt, u = float32(interval[n, t, c]), float32(signal[n, t, c])
            reading = u * direct[c]
            for m in range(len(memory)):
                memory[m] = memory[m] * exp(rate[c, m] * dt) + u * dt * float32(into[n, t, m])
                reading += float32(out_of[n, t, m]) * memory[m]
            out[n, t, c] = bfloat16(reading)
    return out


@kernel
def fading_attention(query, key, value, keep):
    out = output_tensor(value.shape, bfloat16)
    for n, head in grid(query.shape[:2]):
        memory = allocate((key.shape[3], value.shape[3]), float32)
        for t in range(query.shape[2]):
            for a, b in grid(memory.shape):
                memory[a, b] = memory[a, b] * keep[head] + float32(value[n, head, t, b]) * float32(key[n, head, t, a])
            for b in range(memory.shape[1]):
                reading = float32(0)
                for a in range(len(memory)):
                    reading += memory[a, b] * float32(query[n, head, t, a])
                out[n, head, t, b] = bfloat16(reading)
    return out


@kernel
def running_total(counts):
    totals = output_tensor(counts.shape, int32)
    so_far = int32(0)
    for i in range(len(counts)):
        so_far += counts[i]
        totals[i] = so_far
    return totals


# Irregular accesses


@kernel
def pooled_lookup(vectors, words, offsets):
    out = output_tensor((len(offsets) - 1, vectors.shape[1]), float32)
    for text in range(len(out)):
        for at in range(offsets[text], offsets[text + 1]):
            for c in range(out.shape[1]):
                out[text, c] += vectors[words[at], c]
    return out


@kernel
def sum_at_nodes(edges, heads, count):
    out = output_tensor((count, edges.shape[1]), float32)
    for edge, c in grid(edges.shape):
        out[heads[edge], c] += edges[edge, c]
    return out


@kernel
def sparse_product(offsets, places, entries, dense):
    out = output_tensor((len(offsets) - 1, dense.shape[1]), float32)
    for row in range(len(out)):
        for entry in range(offsets[row], offsets[row + 1]):
            for c in range(out.shape[1]):
                out[row, c] += dense[places[entry], c] * entries[entry]
    return out


@kernel
def bilinear_warp(image, points):
    """A point is (x, y), each from -1 to 1 between the image's outer edges. Beyond them the image is 0."""
    rows, columns = image.shape[2], image.shape[3]
    out = output_tensor((len(image), image.shape[1], points.shape[1], points.shape[2]), float32)
    for n, c, i, j in grid(out.shape):
        x = (points[n, i, j, 0] + 1) * (columns / 2) - 0.5
        y = (points[n, i, j, 1] + 1) * (rows / 2) - 0.5
        mix = float32(0)
        for dy, dx in grid((2, 2)):
            v, u = dy + int(floor(y)), dx + int(floor(x))
            if v >= 0 and v < rows and u >= 0 and u < columns:
                mix += image[n, c, v, u] * (1 - abs(float32(v) - y)) * (1 - abs(float32(u) - x))
        out[n, c, i, j] = mix
    return out
