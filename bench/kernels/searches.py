"""Functions whose inner loops end when the data say so. Numba and hybrid both take them as they are."""

import numpy as np
from numba import prange


def newton(a):
    roots = np.empty_like(a)
    for i in prange(len(a)):
        x = a[i]
        while abs(x * x * x - a[i]) > 1e-9 * a[i]:
            x -= (x * x * x - a[i]) / (3 * x * x)
        roots[i] = x
    return roots


def kepler(mean, eccentricity):
    anomaly = np.empty_like(mean)
    for i in prange(len(mean)):
        x = mean[i]
        for _ in range(50):
            step = (x - eccentricity[i] * np.sin(x) - mean[i]) / (1 - eccentricity[i] * np.cos(x))
            x -= step
            if abs(step) < 1e-12:
                break
        anomaly[i] = x
    return anomaly


def mandelbrot(xs, ys, most):
    counts = np.zeros((len(ys), len(xs)), np.int32)
    for row in prange(len(ys)):
        for column in range(len(xs)):
            x, y, n = 0.0, 0.0, 0
            while n < most and x * x + y * y <= 4:
                x, y = x * x - y * y + xs[column], 2 * x * y + ys[row]
                n += 1
            counts[row, column] = n
    return counts


def escape_time(c, most):
    z = 0j
    for n in range(most):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4:
            return n
    return most


def complex_mandelbrot(xs, ys, most):
    counts = np.zeros((len(ys), len(xs)), np.int64)
    for row in prange(len(ys)):
        for column in range(len(xs)):
            counts[row, column] = escape_time(complex(xs[column], ys[row]), most)
    return counts


def binary_search(table, keys):
    places = np.empty(len(keys), np.int64)
    for i in prange(len(keys)):
        low, high = 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < keys[i]:
                low = middle + 1
            else:
                high = middle
        places[i] = low
    return places


def collatz(starts):
    lengths = np.zeros(len(starts), np.int64)
    for i in prange(len(starts)):
        n = starts[i]
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            lengths[i] += 1
    return lengths


def common_divisor(a, b):
    divisors = np.empty_like(a)
    for i in prange(len(a)):
        x, y = a[i], b[i]
        while y:
            x, y = y, x % y
        divisors[i] = x
    return divisors


def first_above(x, limit):
    places = np.full(len(x), -1, np.int64)
    for i in prange(len(x)):
        for j in range(x.shape[1]):
            if x[i, j] > limit:
                places[i] = j
                break
    return places


def top_k(x, k):
    values = np.full((len(x), k), -np.inf, x.dtype)
    places = np.zeros((len(x), k), np.int64)
    for i in prange(len(x)):
        for j in range(x.shape[1]):
            v = x[i, j]
            if v > values[i, k - 1]:
                at = k - 1
                while at > 0 and values[i, at - 1] < v:
                    values[i, at] = values[i, at - 1]
                    places[i, at] = places[i, at - 1]
                    at -= 1
                values[i, at] = v
                places[i, at] = j
    return places


def top_k_in_locals(x, k):
    out = np.empty((len(x), k), x.dtype)
    for i in prange(len(x)):
        best = np.full(k, -np.inf, x.dtype)
        for j in range(x.shape[1]):
            if x[i, j] <= best[k - 1]:
                continue
            at = k - 1
            while at > 0 and best[at - 1] < x[i, j]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = x[i, j]
        out[i] = best
    return out


def top_k_by_selection(x, k):
    places = np.empty((len(x), k), np.int64)
    for i in prange(len(x)):
        row = x[i].copy()
        for n in range(k):
            places[i, n] = np.argmax(row)
            row[places[i, n]] = -np.inf
    return places


def insertion_sort(x):
    y = x.copy()
    for i in prange(len(y)):
        for j in range(1, y.shape[1]):
            v, at = y[i, j], j
            while at > 0 and y[i, at - 1] > v:
                y[i, at] = y[i, at - 1]
                at -= 1
            y[i, at] = v
    return y
