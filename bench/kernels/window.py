"""Convolutions, pooling and stencils: each output reads a window of its input."""

from hybrid.lang import allocate, output_tensor, parallel, sqrt


def conv_nchw(x, w):
    batch, channels, height, width = x.shape
    y = output_tensor((batch, w.shape[0], height, width), x.dtype)
    for n in parallel(batch):
        for f in range(w.shape[0]):
            for i in range(height):
                for j in range(width):
                    total = 0.0
                    for c in range(channels):
                        for p in range(3):
                            for q in range(3):
                                if 0 <= i + p - 1 < height and 0 <= j + q - 1 < width:
                                    total += x[n, c, i + p - 1, j + q - 1] * w[f, c, p, q]
                    y[n, f, i, j] = total
    return y


def conv_nchw_strided(x, w):
    batch, channels, height, width = x.shape
    y = output_tensor((batch, w.shape[0], (height + 1) // 2, (width + 1) // 2), x.dtype)
    for n in parallel(batch):
        for f in range(w.shape[0]):
            for c in range(channels):
                for i in range(y.shape[2]):
                    for j in range(y.shape[3]):
                        for p in range(w.shape[2]):
                            for q in range(w.shape[3]):
                                row = 2 * i + p - w.shape[2] // 2
                                column = 2 * j + q - w.shape[3] // 2
                                if row >= 0 and row < height and column >= 0 and column < width:
                                    y[n, f, i, j] += x[n, c, row, column] * w[f, c, p, q]
    return y


def conv_nhwc(x, w):
    batch, height, width, channels = x.shape
    y = output_tensor((batch, height, width, w.shape[3]), x.dtype)
    for n in parallel(batch):
        for i in range(height):
            for j in range(width):
                for p in range(3):
                    for q in range(3):
                        if 0 <= i + p - 1 < height and 0 <= j + q - 1 < width:
                            for c in range(channels):
                                for f in range(w.shape[3]):
                                    y[n, i, j, f] += x[n, i + p - 1, j + q - 1, c] * w[p, q, c, f]
    return y


def conv_nhwc_strided(x, w):
    batch, height, width, channels = x.shape
    y = output_tensor((batch, (height - 1) // 2, (width - 1) // 2, w.shape[0]), x.dtype)
    for n in parallel(batch):
        for i in range(y.shape[1]):
            for j in range(y.shape[2]):
                for f in range(w.shape[0]):
                    total = 0.0
                    for p in range(3):
                        for q in range(3):
                            for c in range(channels):
                                total += x[n, 2 * i + p, 2 * j + q, c] * w[f, p, q, c]
                    y[n, i, j, f] = total
    return y


def fir_filter(x, taps):
    y = output_tensor((x.shape[0] - taps.shape[0] + 1,), x.dtype)
    for t in parallel(y.shape[0]):
        total = 0.0
        for k in range(taps.shape[0]):
            total += x[t + k] * taps[k]
        y[t] = total
    return y


def max_pool(x):
    planes, height, width = x.shape
    y = output_tensor((planes, (height + 1) // 2, (width + 1) // 2), x.dtype)
    for c in parallel(planes):
        for i in range(y.shape[1]):
            for j in range(y.shape[2]):
                peak = -1e30
                for p in range(-1, 2):
                    for q in range(-1, 2):
                        if 0 <= 2 * i + p < height and 0 <= 2 * j + q < width:
                            peak = max(peak, x[c, 2 * i + p, 2 * j + q])
                y[c, i, j] = peak
    return y


def mean_pool_nhwc(x):
    batch, height, width, channels = x.shape
    y = output_tensor((batch, height // 2, width // 2, channels), x.dtype)
    for n in parallel(batch):
        for i in range(height // 2):
            for j in range(width // 2):
                for c in range(channels):
                    total = 0.0
                    for p in range(2):
                        for q in range(2):
                            total += x[n, 2 * i + p, 2 * j + q, c]
                    y[n, i, j, c] = total * 0.25
    return y


def clamped_gradient(x):
    height, width = x.shape
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(height):
        for j in range(width):
            down = x[min(i + 1, height - 1), j] - x[max(i - 1, 0), j]
            across = x[i, min(j + 1, width - 1)] - x[i, max(j - 1, 0)]
            y[i, j] = sqrt(down * down + across * across)
    return y


def laplacian_3d(x):
    y = output_tensor(x.shape, x.dtype)
    for i in parallel(1, x.shape[0] - 1):
        for j in range(1, x.shape[1] - 1):
            for k in range(1, x.shape[2] - 1):
                around = x[i - 1, j, k] + x[i + 1, j, k] + x[i, j - 1, k] + x[i, j + 1, k]
                y[i, j, k] = around + x[i, j, k - 1] + x[i, j, k + 1] - 6.0 * x[i, j, k]
    return y


def separable_blur(x):
    height, width = x.shape
    across = allocate((height, width - 2), x.dtype)
    y = output_tensor((height - 2, width - 2), x.dtype)
    for i in parallel(height):
        for j in range(width - 2):
            across[i, j] = x[i, j] + 2.0 * x[i, j + 1] + x[i, j + 2]
    for i in parallel(height - 2):
        for j in range(width - 2):
            y[i, j] = across[i, j] + 2.0 * across[i + 1, j] + across[i + 2, j]
    return y


def conv_transposed(x, w):
    batch, channels, height, width = x.shape
    y = output_tensor((batch, w.shape[1], 2 * height + 1, 2 * width + 1), x.dtype)
    for n in parallel(batch):
        for c in range(channels):
            for f in range(w.shape[1]):
                for i in range(height):
                    for j in range(width):
                        for p in range(3):
                            for q in range(3):
                                y[n, f, 2 * i + p, 2 * j + q] += x[n, c, i, j] * w[c, f, p, q]
    return y


def filter_gradient(x, dy):
    batch, channels = x.shape[0], x.shape[1]
    dw = output_tensor((dy.shape[1], channels, 3, 3), x.dtype)
    for f in parallel(dy.shape[1]):
        for n in range(batch):
            for c in range(channels):
                for i in range(dy.shape[2]):
                    for j in range(dy.shape[3]):
                        for p in range(3):
                            for q in range(3):
                                dw[f, c, p, q] += dy[n, f, i, j] * x[n, c, i + p, j + q]
    return dw
