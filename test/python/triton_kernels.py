"""A product and attention in Triton, which compiles them with no GPU. Its PTX is known to be right on hardware."""

import dataclasses

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def load_tile(x, row, column, shape: tl.constexpr, tile: tl.constexpr, flipped: tl.constexpr, mapped: tl.constexpr):
    """A tile of a matrix, with zeros past its edges. A flipped matrix is stored by columns."""
    if mapped:
        return x.load([column, row]).T if flipped else x.load([row, column])
    else:
        i, j = row + tl.arange(0, tile[0])[:, None], column + tl.arange(0, tile[1])[None]
        offsets = j * shape[0] + i if flipped else i * shape[1] + j
        if shape[0] % tile[0] == 0 and shape[1] % tile[1] == 0:
            return tl.load(x + offsets)
        else:
            return tl.load(x + offsets, (i < shape[0]) & (j < shape[1]), 0.0)


@triton.jit
def store_tile(x, row, column, value, shape: tl.constexpr, mapped: tl.constexpr):
    if mapped:
        x.store([row, column], value.to(x.dtype))
    else:
        i, j = row + tl.arange(0, value.shape[0])[:, None], column + tl.arange(0, value.shape[1])[None]
        tl.store(x + i * shape[1] + j, value, (i < shape[0]) & (j < shape[1]))


@triton.jit
def product(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr,
            TK: tl.constexpr, FLIP_A: tl.constexpr, FLIP_B: tl.constexpr, MAPPED: tl.constexpr, SUM: tl.constexpr,
            ROLES: tl.constexpr):  # fmt: skip
    row, column = tl.program_id(0) // tl.cdiv(N, TN) * TM, tl.program_id(0) % tl.cdiv(N, TN) * TN
    sums = tl.zeros((TM, TN), SUM)
    for k in tl.range(0, K, TK, warp_specialize=ROLES):
        x = load_tile(a, row, k, (M, K), (TM, TK), FLIP_A, MAPPED)
        y = load_tile(b, k, column, (K, N), (TK, TN), FLIP_B, MAPPED)
        sums = tl.dot(x, y, sums, out_dtype=SUM)
    store_tile(c, row, column, sums, (M, N), MAPPED and not ROLES)


@triton.jit
def attention(q, k, v, out, L: tl.constexpr, D: tl.constexpr, TM: tl.constexpr, TN: tl.constexpr, MAPPED: tl.constexpr):
    """One causal head."""
    row = tl.program_id(0) * TM
    queries = load_tile(q, row, 0, (L, D), (TM, D), False, MAPPED)
    top, total = tl.full((TM,), -float("inf"), tl.float32), tl.zeros((TM,), tl.float32)
    sums = tl.zeros((TM, D), tl.float32)
    for key in range(0, row + TM, TN):
        scores = tl.dot(queries, load_tile(k, 0, key, (D, L), (D, TN), True, MAPPED)) * (1.44269504 / D**0.5)
        scores = tl.where(row + tl.arange(0, TM)[:, None] >= key + tl.arange(0, TN)[None], scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, correction = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        top, total = higher, total * correction + tl.sum(weights, 1)
        values = load_tile(v, key, 0, (L, D), (TN, D), False, MAPPED)
        sums = tl.dot(weights.to(values.dtype), values, sums * correction[:, None])
    store_tile(out, row, 0, sums / total[:, None], (L, D), MAPPED)


@dataclasses.dataclass(frozen=True)
class Product:
    """c = a @ b. `majors` has the contiguous axis of a and of b."""

    arch: int
    dtype: str
    majors: str
    tile: tuple[int, int, int]
    sizes: tuple[int, int, int]
    mapped: bool = False
    warps: int = 4
    roles: bool = False  # Warps either copy or multiply.

    @property
    def result(self):
        return "i32" if self.dtype == "i8" else "fp32"

    def compile(self):
        (tm, tn, tk), flips = self.tile, (self.majors[0] == "m", self.majors[1] == "k")
        boxes = [(tk, tm) if flips[0] else (tm, tk), (tn, tk) if flips[1] else (tk, tn)]
        boxes.append(None if self.roles else (tm, tn))  # Triton cannot store through a map from warps with roles.
        constants = (
            *self.sizes,
            *self.tile,
            *flips,
            self.mapped,
            tl.int32 if self.dtype == "i8" else tl.float32,
            self.roles,
        )
        return _compile(self, product, zip([self.dtype, self.dtype, self.result], boxes, strict=True), constants)


@dataclasses.dataclass(frozen=True)
class Attention:
    arch: int
    dtype: str
    tile: tuple[int, int]
    length: int
    depth: int
    mapped: bool = False
    warps: int = 4

    def compile(self):
        tensors = [(self.dtype, (self.tile[axis], self.depth)) for axis in (0, 1, 1, 0)]
        return _compile(self, attention, tensors, (self.length, self.depth, *self.tile, self.mapped))


def _compile(case, function, tensors, constants):
    kinds = [
        f"tensordesc<{dtype}[{box[0]},{box[1]}]>" if case.mapped and box else f"*{dtype}" for dtype, box in tensors
    ]
    source = triton.compiler.ASTSource(
        function,
        dict(zip(function.arg_names, kinds + ["constexpr"] * len(constants), strict=True)),
        dict(zip(function.arg_names[len(kinds) :], constants, strict=True)),
        {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(kinds) if kind[0] == "*"},
    )
    return triton.compile(source, GPUTarget("cuda", case.arch, 32), {"num_warps": case.warps, "num_stages": 3})
