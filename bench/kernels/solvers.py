"""Factorisations, stencils over time, and tables that are filled in order. Each leaves its arguments as they are."""

from hybrid.lang import allocate, output_tensor, parallel, sqrt


def lu_by_elimination(a):
    n = a.shape[0]
    y = output_tensor(a.shape, a.dtype)
    for i in parallel(n):
        for j in range(n):
            y[i, j] = a[i, j]
    for step in range(n):
        for i in parallel(step + 1, n):
            ratio = y[i, step] / y[step, step]
            y[i, step] = ratio
            for j in range(step + 1, n):
                y[i, j] -= ratio * y[step, j]
    return y


def cholesky_by_columns(a):
    n = a.shape[0]
    root = output_tensor(a.shape, a.dtype)
    for j in range(n):
        for i in range(j, n):
            rest = a[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = sqrt(rest) if i == j else rest / root[j, j]
    return root


def both_products(a, right, left):
    down = output_tensor((a.shape[0],), a.dtype)
    across = output_tensor((a.shape[1],), a.dtype)
    for i in parallel(a.shape[0]):
        for j in range(a.shape[1]):
            down[i] += a[i, j] * right[j]
    for j in parallel(a.shape[1]):
        for i in range(a.shape[0]):
            across[j] += left[i] * a[i, j]
    return down, across


def diffusion(x):
    rows, columns = x.shape
    now = output_tensor(x.shape, x.dtype)
    flow = allocate(x.shape, x.dtype)
    for i in parallel(rows):
        for j in range(columns):
            now[i, j] = x[i, j]
    for _ in range(20):
        for i in parallel(1, rows - 1):
            for j in range(1, columns - 1):
                flow[i, j] = now[i - 1, j] + now[i + 1, j] + now[i, j - 1] + now[i, j + 1] - 4.0 * now[i, j]
        for i in parallel(1, rows - 1):
            for j in range(1, columns - 1):
                now[i, j] += 0.125 * flow[i, j]
    return now


def time_warping(a, b):
    cost = output_tensor((a.shape[0] + 1, b.shape[0] + 1), a.dtype)
    for i in range(1, a.shape[0] + 1):
        for j in range(1, b.shape[0] + 1):
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost
