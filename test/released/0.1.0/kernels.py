from hybrid import kernel


@kernel
def project(x, w, y):
    for i, j in grid(y.shape):
        for k in range(w.shape[0]):
            y[i, j] += x[i, k] * w[k, j]


@kernel
def tally(values, bins, totals):
    for n in range(len(values)):
        if values[n] > 0:
            totals[bins[n]] += values[n] // 2


@kernel
def squash(x, gain=2.0):
    y = output_tensor(x.shape, x.dtype)
    peaks = output_tensor((x.shape[0],), int32)
    for i in parallel(x.shape[0]):
        row = allocate((x.shape[1],), x.dtype)
        for j in range(x.shape[1]):
            row[j] = tanh(gain * x[i, j])
            if row[j] > row[peaks[i]]:
                peaks[i] = j
        for j in range(x.shape[1]):
            y[i, j] = row[j] - row[peaks[i]]
    return y, peaks
