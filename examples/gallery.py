"""Short kernels to start from. Run as a script, it checks each against the same function in plain Python."""

# mypy: allow-untyped-defs, allow-untyped-calls
import inspect

import hybrid
import numpy as np


@hybrid.kernel
def escape_times(points, limit):
    """The Mandelbrot set: complex numbers, and a loop that ends early."""
    times = np.zeros(points.shape, np.int32)
    for i, j in np.ndindex(points.shape):
        z = 0j
        for _ in range(limit):
            z = z * z + points[i, j]
            if z.real**2 + z.imag**2 > 4:
                break
            times[i, j] += 1
    return times


@hybrid.kernel
def life(board, generations):
    """Conway's game: a stencil in slices, and two buffers that swap."""
    now, then = board.copy(), np.zeros_like(board)
    for _ in range(generations):
        rows = now[:-2] + now[1:-1] + now[2:]
        block = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
        then[:] = 0
        then[1:-1, 1:-1] = (block == 3) | ((block == 4) & (now[1:-1, 1:-1] == 1))
        now, then = then, now
    return now


@hybrid.kernel
def edit_distance(a, b):
    """Dynamic programming, with a number for its result."""
    row = np.arange(len(b) + 1)
    for i, x in enumerate(a):
        corner, row[0] = row[0], i + 1
        for j, y in enumerate(b):
            corner, row[j + 1] = row[j + 1], min(row[j] + 1, row[j + 1] + 1, corner + (x != y))
    return row[-1]


@hybrid.kernel
def cluster(points, count, rounds):
    """k-means: whole-array expressions inside loops, and a scatter."""
    centres = points[:count].copy()
    for _ in range(rounds):
        sums, members = np.zeros_like(centres), np.zeros(len(centres))
        for point in points:
            nearest = ((centres - point) ** 2).sum(axis=1).argmin()
            sums[nearest] += point
            members[nearest] += 1
        centres[:] = sums / np.maximum(members, 1)[:, None]
    return centres


@hybrid.kernel
def peaks(signal):
    """A result whose length depends on the data."""
    places, count = np.empty(len(signal), np.int64), 0
    for i in range(1, len(signal) - 1):
        if signal[i - 1] < signal[i] > signal[i + 1]:
            places[count] = i
            count += 1
    return places[:count]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    calls: list[tuple[hybrid.Kernel, tuple[object, ...]]] = [
        (escape_times, (np.linspace(-2, 1, 30) + 1j * np.linspace(-1, 1, 20)[:, None], 20)),
        (life, (rng.integers(0, 2, (20, 20), np.uint8), 5)),
        (edit_distance, (np.frombuffer(b"kitten", np.uint8), np.frombuffer(b"sitting", np.uint8))),
        (cluster, (rng.random((200, 2)), 3, 4)),
        (peaks, (rng.random(50),)),
    ]
    for kernel, arguments in calls:
        np.testing.assert_allclose(kernel(*arguments), inspect.unwrap(kernel)(*arguments))
        print(f"{kernel.__name__} matches Python.")
