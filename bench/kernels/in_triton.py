"""An addition, and the operators of tensor_cores.py with the usual care: tiles in strips for the second-level cache,
tensor maps on Hopper, `exp2`, and masks only on the diagonal. Every size is a multiple of its tile."""

import triton
import triton.language as tl


@triton.jit
def add(a, b, c, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(c + at, tl.load(a + at) + tl.load(b + at))


@triton.jit
def tile_of(x, row, column, PITCH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, MAPPED: tl.constexpr):
    if MAPPED:
        return x.load([row, column])
    else:
        return tl.load(x + (row * PITCH + column) + (tl.arange(0, ROWS)[:, None] * PITCH + tl.arange(0, COLUMNS)[None]))


@triton.jit
def store_tile(x, row, column, value, PITCH: tl.constexpr):
    rows, columns = row + tl.arange(0, value.shape[0]), column + tl.arange(0, value.shape[1])
    tl.store(x + rows[:, None] * PITCH + columns[None], value.to(tl.bfloat16))


@triton.jit
def sums_of(a, b, N: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, MAPPED: tl.constexpr,
            BY_ROWS: tl.constexpr, SUM: tl.constexpr):  # fmt: skip
    strip, within = tl.program_id(0) // (8 * (N // TN)), tl.program_id(0) % (8 * (N // TN))
    row, column = (strip * 8 + within % 8) * TM, within // 8 * TN
    sums = tl.zeros((TM, TN), SUM)
    for k in range(0, N, TK):
        right = tile_of(b, column, k, N, TN, TK, MAPPED).T if BY_ROWS else tile_of(b, k, column, N, TK, TN, MAPPED)
        sums = tl.dot(tile_of(a, row, k, N, TM, TK, MAPPED), right, sums, out_dtype=SUM)
    return row, column, sums


@triton.jit
def product(a, b, c, N: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, MAPPED: tl.constexpr):
    row, column, sums = sums_of(a, b, N, TM, TN, TK, MAPPED, False, tl.float32)
    store_tile(c, row, column, sums, N)


@triton.jit
def linear_silu(a, b, bias, c, N: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr,
                MAPPED: tl.constexpr):  # fmt: skip
    row, column, sums = sums_of(a, b, N, TM, TN, TK, MAPPED, True, tl.float32)
    sums += tl.load(bias + column + tl.arange(0, TN)).to(tl.float32)[None]
    store_tile(c, row, column, sums * tl.sigmoid(sums), N)


@triton.jit
def scaled_bytes(a, b, scale, c, N: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr,
                 MAPPED: tl.constexpr):  # fmt: skip
    row, column, sums = sums_of(a, b, N, TM, TN, TK, MAPPED, True, tl.int32)
    store_tile(c, row, column, sums.to(tl.float32) * tl.load(scale + column + tl.arange(0, TN))[None], N)


@triton.jit
def sweep(queries, k, v, top, total, sums, row, first, stop, D: tl.constexpr, TK: tl.constexpr, MAPPED: tl.constexpr,
          MASKS: tl.constexpr):  # fmt: skip
    scale: tl.constexpr = 1.44269504 / D**0.5
    for key in range(first, stop, TK):
        scores = tl.dot(queries, tile_of(k, key, 0, D, TK, D, MAPPED).T)
        if MASKS:
            is_seen = row + tl.arange(0, queries.shape[0])[:, None] >= key + tl.arange(0, TK)[None]
            scores = tl.where(is_seen, scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1) * scale)
        weights, fade = tl.exp2(scores * scale - higher[:, None]), tl.exp2(top - higher)
        top, total = higher, total * fade + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.bfloat16), tile_of(v, key, 0, D, TK, D, MAPPED), sums * fade[:, None])
    return top, total, sums


@triton.jit
def causal(q, k, v, out, N: tl.constexpr, TM: tl.constexpr, D: tl.constexpr, TK: tl.constexpr, MAPPED: tl.constexpr):
    row = tl.program_id(0) * TM
    queries = tile_of(q, row, 0, D, TM, D, MAPPED)
    top, total = tl.full((TM,), -float("inf"), tl.float32), tl.zeros((TM,), tl.float32)
    sums = tl.zeros((TM, D), tl.float32)
    top, total, sums = sweep(queries, k, v, top, total, sums, row, row // N * N, row, D, TK, MAPPED, False)
    top, total, sums = sweep(queries, k, v, top, total, sums, row, row, row + TM, D, TK, MAPPED, True)
    store_tile(out, row, 0, sums / total[:, None], D)
