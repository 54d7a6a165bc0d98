"""What is timed: each kernel of kernels/ with its inputs, and the same mathematics in PyTorch and NumPy."""

# ruff: noqa: C408

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

Form = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    name: str
    family: str
    inputs: str  # Such as "[M,K] int8[K,N]". The words before the brackets are in inputs.py.
    sizes: dict[str, int]
    grow: str  # The sizes that --scale enlarges, each repeated as often as it multiplies the work.
    torch: Form  # A peer and, on float64 data, the reference.
    numpy: Form | None = None
    flops: str = "0"  # Left at 0 where memory is the limit.
    kernel: str = ""  # The function in kernels/, if it is not called `name`.
    tolerance: float = 1e-4
    without: tuple[str, ...] = ()  # Peers that cannot run this case.
    fusible: Form | None = None  # A form that suits torch.compile better.


def product(a: Any, b: Any) -> Any:
    return a @ b


def matmul(name: str, m: int, k: int, n: int, inputs: str = "[M,K] [K,N]", kernel: str = "matmul_ijk") -> Case:
    return Case(name, "matmul", inputs, dict(M=m, K=k, N=n), "MKN", product, product, "2*M*K*N", kernel)


def half_product(a: Any, b: Any) -> Any:
    return (a.float() @ b.float()).to(a.dtype)


def min_plus_by_rows(a: Any, b: Any) -> Any:
    return torch.cat([(rows[:, :, None] + b).amin(1) for rows in a.split(4)])


def squared_distance(a: Any, b: Any) -> Any:
    return (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * (a @ b.T)


def causal_attention(query: Any, key: Any, value: Any) -> Any:
    return F.scaled_dot_product_attention(query[None], key[None], value[None], is_causal=True)[0]


def nchw(x: Any) -> Any:
    return x.permute(0, 3, 1, 2)


def nhwc(x: Any) -> Any:
    return x.permute(0, 2, 3, 1).contiguous()


def clamped_gradient(x: Any) -> Any:
    x = F.pad(x[None], (1, 1, 1, 1), mode="replicate")[0]
    return ((x[2:, 1:-1] - x[:-2, 1:-1]) ** 2 + (x[1:-1, 2:] - x[1:-1, :-2]) ** 2).sqrt()


def laplacian_3d(x: Any) -> Any:
    inner = slice(1, -1)
    total = x[:-2, inner, inner] + x[2:, inner, inner] + x[inner, :-2, inner] + x[inner, 2:, inner]
    return F.pad(total + x[inner, inner, :-2] + x[inner, inner, 2:] - 6 * x[inner, inner, inner], (1,) * 6)


def separable_blur(x: Any) -> Any:
    across = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
    return across[:-2] + 2 * across[1:-1] + across[2:]


def column_moments(x: Any) -> Any:
    return x.sum(0), (x * x).sum(0)


def discounted_return(reward: Any, keep: Any) -> Any:
    steps = [reward[:, -1]]
    for t in range(reward.shape[1] - 2, -1, -1):
        steps.append(torch.addcmul(reward[:, t], keep[:, t], steps[-1]))
    return torch.stack(steps[::-1], 1)


def byte_matmul(a: Any, b: Any) -> Any:
    return torch._int_mm(a, b)


def nibble_matmul(x: Any, pairs: Any) -> Any:
    return x @ torch.stack([pairs & 15, pairs >> 4], 2).flatten(1).T.to(x.dtype)


def expert_layers(x: Any, weights: Any, edges: Any) -> Any:
    return torch.cat([rows @ weight for rows, weight in zip(x.split(edges.diff().tolist()), weights, strict=True)])


def diffusion(x: Any) -> Any:
    x = x.clone()
    for _ in range(20):
        x[1:-1, 1:-1] += 0.125 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1])
    return x


def time_warping(a: Any, b: Any) -> Any:
    """A row's best path enters from above at some column, and then pays for each cell up to its own."""
    rows = [a.new_zeros(len(b) + 1)]
    for value in a:
        paid = F.pad((value - b).abs().cumsum(0), (1, 0))
        entries = F.pad(torch.minimum(rows[-1][1:], rows[-1][:-1]) - paid[:-1], (1, 0))
        rows.append(paid + entries.cummin(0).values)
    return torch.stack(rows)


def row_sum(name: str, family: str, m: int, n: int, grow: str) -> Case:
    return Case(name, family, "unit[M,N]", dict(M=m, N=n), grow, lambda x: x.sum(1), lambda x: x.sum(1),
                kernel="row_sum", tolerance=1e-3)  # fmt: skip


def scaled_add(name: str, family: str, m: int, n: int, grow: str) -> Case:
    return Case(name, family, "[M,N] [M,N]", dict(M=m, N=n), grow, lambda a, b: torch.add(b, a, alpha=2),
                lambda a, b: 2 * a + b, kernel="scaled_add")  # fmt: skip


CUBE = dict(M=768, K=768, N=768)
MATRIX = dict(M=3000, N=2500)

# fmt: off
CASES = [
    matmul("matmul_ijk", 768, 768, 768),
    matmul("matmul_ikj", 768, 768, 768, kernel="matmul_ikj"),
    Case("matmul_tn", "matmul", "[K,M] [K,N]", CUBE, "MKN", lambda a, b: a.T @ b, lambda a, b: a.T @ b, "2*M*K*N"),
    Case("matmul_nt", "matmul", "[M,K] [N,K]", CUBE, "MKN", lambda a, b: a @ b.T, lambda a, b: a @ b.T, "2*M*K*N"),
    matmul("matmul_fortran", 640, 640, 640, "fortran[M,K] fortran[K,N]"),
    matmul("matmul_float64", 600, 600, 600, "float64[M,K] float64[K,N]"),
    Case("matmul_half", "matmul", "float16[M,K] float16[K,N]", CUBE, "MKN", half_product,
         lambda a, b: (a.astype("f") @ b.astype("f")).astype("e"), "2*M*K*N", tolerance=2e-3, without=("numba",)),
    matmul("matmul_odd", 613, 509, 727),
    matmul("matmul_few_rows", 8, 2048, 2048),
    matmul("matmul_few_columns", 20000, 256, 10),
    matmul("matmul_deep", 48, 50000, 48),
    Case("batched_matmul", "matmul", "[B,N,N] [B,N,N]", dict(B=64, N=128), "B", product, product, "2*B*N**3"),
    Case("batched_small", "matmul", "[B,N,N] [B,N,N]", dict(B=10000, N=12), "B", product, product, "2*B*N**3",
         "batched_matmul"),
    Case("matvec", "matmul", "[M,N] [N]", dict(M=4000, N=4000), "MN", product, product),
    Case("vecmat", "matmul", "[M] [M,N]", dict(M=4000, N=4000), "MN", product, product),

    Case("min_plus", "contraction", "[N,N] [N,N]", dict(N=384), "NNN", min_plus_by_rows, flops="2*N**3",
         fusible=lambda a, b: (a[:, :, None] + b).amin(1)),
    Case("squared_distance", "contraction", "[M,K] [N,K]", dict(M=1200, N=1000, K=96), "MN", squared_distance,
         squared_distance, "3*M*N*K"),
    Case("dequantised_matmul", "contraction", "[M,K] int8[K,N] [N]", dict(M=128, K=1536, N=1536), "MKN",
         lambda x, w, s: x @ (w * s), lambda x, w, s: x @ (w * s), "2*M*K*N"),
    Case("residual_layer", "contraction", "[M,N] [N,N] [N]", dict(M=2000, N=384), "M",
         lambda x, w, b: x + torch.addmm(b, x, w).relu(), lambda x, w, b: x + np.maximum(x @ w + b, 0), "2*M*N*N"),
    Case("causal_attention", "contraction", "[H,L,D] [H,L,D] [H,L,D]", dict(H=6, L=640, D=64), "HLL",
         causal_attention, flops="2*H*L*L*D"),

    Case("byte_matmul", "narrow", "int8[M,K] int8[K,N]", dict(M=1024, K=1024, N=1024), "M", byte_matmul),
    Case("nibble_matmul", "narrow", "[M,2*K] uint8[N,K]", dict(M=8, K=1024, N=2048), "N", nibble_matmul,
         flops="4*M*K*N"),
    Case("expert_layers", "narrow", "[M,K] [E,K,K] edges(M)[E+1]", dict(M=2000, K=384, E=6), "M", expert_layers,
         flops="2*M*K*K", without=("inductor",)),

    Case("lu_by_elimination", "solver", "dominant[N,N]", dict(N=900), "NNN", lambda a: torch.linalg.lu_factor(a)[0],
         flops="2*N**3/3"),
    Case("cholesky_by_columns", "solver", "dominant[N,N]", dict(N=1100), "NNN",
         lambda a: torch.linalg.cholesky_ex(a)[0], np.linalg.cholesky, "N**3/3"),
    Case("both_products", "solver", "[M,N] [N] [M]", dict(M=4000, N=4000), "MN", lambda a, r, v: (a @ r, v @ a),
         lambda a, r, v: (a @ r, v @ a)),
    Case("diffusion", "solver", "[M,N]", dict(M=1500, N=1500), "MN", diffusion, flops="140*M*N", without=("inductor",)),
    Case("time_warping", "solver", "[M] [N]", dict(M=1500, N=1500), "MN", time_warping, tolerance=1e-3,
         without=("inductor",)),

    Case("lower_gram", "triangular", "[N,K]", dict(N=900, K=600), "NNK", lambda a: (a @ a.T).tril(),
         lambda a: np.tril(a @ a.T), "N*N*K"),
    Case("lower_matmul", "triangular", "[N,N] [N,M]", dict(N=800, M=700), "NNM", lambda a, b: a.tril() @ b,
         lambda a, b: np.tril(a) @ b, "N*N*M"),
    Case("solve_lower", "triangular", "dominant[N,N] [N]", dict(N=4000), "NN",
         lambda a, b: torch.linalg.solve_triangular(a, b[:, None], upper=False)[:, 0], flops="N*N"),
    Case("solve_upper", "triangular", "dominant[N,N] [N,M]", dict(N=700, M=600), "NNM",
         lambda a, b: torch.linalg.solve_triangular(a, b, upper=True), flops="N*N*M"),

    Case("conv_nchw", "convolution", "[B,C,H,H] [C,C,3,3]", dict(B=4, C=96, H=28), "B",
         lambda x, w: F.conv2d(x, w, padding=1), flops="18*B*C*C*H*H"),
    Case("conv_nchw_strided", "convolution", "[B,C,H,H] [F,C,3,3]", dict(B=4, C=48, F=96, H=56), "B",
         lambda x, w: F.conv2d(x, w, stride=2, padding=1), flops="4.5*B*C*F*H*H"),
    Case("conv_stem", "convolution", "[B,3,H,H] [F,3,7,7]", dict(B=2, F=64, H=224), "B",
         lambda x, w: F.conv2d(x, w, stride=2, padding=3), flops="73.5*B*F*H*H", kernel="conv_nchw_strided"),
    Case("conv_nhwc", "convolution", "[B,H,H,C] [3,3,C,C]", dict(B=4, C=64, H=40), "B",
         lambda x, w: nhwc(F.conv2d(nchw(x), w.permute(3, 2, 0, 1), padding=1)), flops="18*B*C*C*H*H"),
    Case("conv_nhwc_strided", "convolution", "[B,H,H,C] [F,3,3,C]", dict(B=4, C=64, F=96, H=57), "B",
         lambda x, w: nhwc(F.conv2d(nchw(x), nchw(w), stride=2)), flops="4.5*B*C*F*(H-1)**2"),
    Case("conv_transposed", "convolution", "[B,C,H,H] [C,C,3,3]", dict(B=4, C=64, H=28), "B",
         lambda x, w: F.conv_transpose2d(x, w, stride=2), flops="18*B*C*C*H*H"),
    Case("filter_gradient", "convolution", "[B,C,H+2,H+2] [B,C,H,H]", dict(B=6, C=64, H=28), "B",
         lambda x, dy: torch.nn.grad.conv2d_weight(x, (dy.shape[1], x.shape[1], 3, 3), dy), flops="18*B*C*C*H*H"),
    Case("fir_filter", "convolution", "[N] [K]", dict(N=1000000, K=63), "N",
         lambda x, w: F.conv1d(x[None], w[None, None])[0], np.correlate, "2*N*K"),

    Case("max_pool", "stencil", "[C,H,H]", dict(C=256, H=112), "C", lambda x: F.max_pool2d(x, 3, 2, 1)),
    Case("mean_pool_nhwc", "stencil", "[B,H,H,C]", dict(B=16, H=64, C=96), "B",
         lambda x: nhwc(F.avg_pool2d(nchw(x), 2))),
    Case("clamped_gradient", "stencil", "[M,N]", dict(M=2000, N=2000), "MN", clamped_gradient),
    Case("laplacian_3d", "stencil", "[N,N,N]", dict(N=160), "NNN", laplacian_3d),

    row_sum("row_sum", "reduction", 4000, 3000, "MN"),
    row_sum("short_row_sum", "reduction", 1000000, 6, "M"),
    Case("global_pool", "reduction", "[B,C,7,7]", dict(B=64, C=1024), "B", lambda x: x.mean((2, 3)),
         lambda x: x.mean((2, 3))),
    Case("middle_max", "reduction", "[B,M,N]", dict(B=60, M=500, N=300), "B", lambda x: x.amax(1), lambda x: x.max(1)),
    Case("column_moments", "reduction", "[M,N]", dict(M=20000, N=400), "M", column_moments, column_moments),
    Case("summary", "reduction", "[M,N]", MATRIX, "MN", lambda x: torch.stack([*x.aminmax(), x.sum()]),
         lambda x: np.array([x.min(), x.max(), x.sum()]), tolerance=1e-3),
    Case("row_argmax", "reduction", "[M,N]", MATRIX, "MN", lambda x: x.argmax(1), lambda x: x.argmax(1)),
    Case("column_argmin", "reduction", "[M,N]", dict(M=2000, N=1500), "MN", lambda x: x.min(0).indices,
         lambda x: x.argmin(0)),

    Case("rms_norm", "norm", "[M,N] [N]", dict(M=5000, N=768), "M", lambda x, g: F.rms_norm(x, g.shape, g, 1e-5)),
    Case("batch_norm", "norm", "[B,C,P]", dict(B=32, C=64, P=1600), "B",
         lambda x: F.batch_norm(x, None, None, training=True)),
    Case("channel_softmax", "norm", "[B,C,P]", dict(B=8, C=21, P=16384), "B", lambda x: x.softmax(1)),
    Case("column_softmax", "norm", "[1,C,P]", dict(C=1500, P=1500), "CP", lambda x: x.softmax(1),
         kernel="channel_softmax"),

    Case("cross_entropy", "chain", "[M,N] below(N)[M]", dict(M=1000, N=4000), "M",
         lambda x, label: F.cross_entropy(x, label, reduction="none")),
    Case("gated_chain", "chain", "[M,N] [M,N] [N]", dict(M=1500, N=1500), "MN",
         lambda x, g, b: x * (g + b).tanh() + (g + b), lambda x, g, b: x * np.tanh(g + b) + (g + b)),
    Case("separable_blur", "chain", "[M,N]", dict(M=2000, N=2000), "MN", separable_blur, separable_blur),

    Case("transpose", "layout", "[M,N]", dict(M=1024, N=4096), "MN", lambda x: x.T.contiguous(), lambda x: x.T.copy()),
    Case("symmetrise", "layout", "[N,N]", dict(N=1501), "NN", lambda x: 0.5 * (x + x.T), lambda x: 0.5 * (x + x.T)),
    Case("channels_last", "layout", "[B,C,H,H]", dict(B=16, C=64, H=56), "B", nhwc,
         lambda x: x.transpose(0, 2, 3, 1).copy()),
    Case("image_to_planes", "layout", "uint8[H,W,3] [3]", dict(H=1080, W=1920), "HW",
         lambda x, m: x.permute(2, 0, 1).contiguous() - m[:, None, None],
         lambda x, m: x.transpose(2, 0, 1).copy() - m[:, None, None]),

    Case("row_cumsum", "recurrence", "[M,N]", dict(M=2000, N=2000), "M", lambda x: x.cumsum(1), lambda x: x.cumsum(1)),
    Case("prefix_sums", "recurrence", "[M,N]", dict(M=1024, N=4096), "M", lambda x: x.cumsum(1), lambda x: x.cumsum(1)),
    Case("column_cumsum", "recurrence", "[M,N]", dict(M=1500, N=1500), "N", lambda x: x.cumsum(0),
         lambda x: x.cumsum(0)),
    Case("discounted_return", "recurrence", "[M,T] unit[M,T]", dict(M=4000, T=500), "M", discounted_return,
         without=("inductor",)),

    Case("embedding_bag", "indirect", "[V,D] below(V)[M,T]", dict(V=20000, D=96, M=8000, T=20), "M",
         lambda table, token: F.embedding_bag(token, table, mode="sum")),
    Case("gather", "indirect", "[V] below(V)[N]", dict(V=50000, N=3000000), "N", torch.take, np.take),
    Case("scatter_columns", "indirect", "[M,N] below(N)[M,N]", dict(M=2000, N=1000), "M",
         lambda x, place: torch.zeros_like(x).scatter_add_(1, place, x)),
    Case("histogram", "indirect", "uint8[N]", dict(N=8000000), "N", lambda x: x.bincount(minlength=256),
         lambda x: np.bincount(x, minlength=256), without=("inductor",)),

    scaled_add("three_long_rows", "shape", 3, 1000003, "N"),
    scaled_add("many_short_rows", "shape", 1000003, 3, "M"),
    row_sum("one_long_sum", "shape", 1, 10000019, "N"),
    scaled_add("tiny_add", "tiny", 4, 10, ""),
    Case("tiny_matmul", "tiny", "[N,N] [N,N]", dict(N=16), "", product, product, "2*N**3", "matmul_ijk"),
]
# fmt: on

BY_NAME = {case.name: case for case in CASES}
