"""Products in many spellings go to tensor cores, and give what NumPy gives."""

import textwrap

import gpu
import hybrid
import numpy as np
import pytest
from ml_dtypes import bfloat16

ARCHS = {gpu.SM_90: "sm_90", gpu.SM_80: "sm_80", gpu.SM_75: "sm_75"}


def whole(*shape, dtype=np.float16, low=-4, high=5):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng([*shape, high - low]).integers(low, high, shape).astype(dtype)


def wide(x):
    return x.astype(np.float64)


def kernel(parameters, body, **attributes):
    text = f"def f({parameters}):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return hybrid.from_source(text, "f", compile_attrs=attributes)


def product(term, dtype="float32", extra="", result="s", **attributes):
    """A sum over `k` of a term that may use `i` and `j`, for `a` of [i, k] and `b` of [k, j]."""
    body = f"""
        c = output_tensor((len(a), b.shape[1]), {dtype})
        for i in range(len(a)):
            for j in range(b.shape[1]):
                s = {"0" if dtype == "int32" else "0.0"}
                for k in range(a.shape[1]):
                    s += {term}
                c[i, j] = {result}
        return c"""
    return kernel("a, b" + extra, body, **attributes)


def run(f, *arguments, device=gpu.SM_90, instruction="mma"):
    if gpu.is_real():
        device = 0
    assert instruction in f.ir(*arguments, stage="ptx", arch=ARCHS[device])
    return gpu.run(f, *arguments, device=device)


PLAIN = "float32(a[i, k]) * float32(b[k, j])"
A, B = whole(70, 104), whole(104, 136)


@pytest.mark.parametrize("device", [gpu.SM_90, gpu.SM_80])
@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("CC", "pipeline i 4; tensor-cores i 64 144 16 16 144"),
        ("CF", "pipeline i 3; tensor-cores i 128 64 32 32 64"),
        ("FC", "pipeline i 2; tensor-cores i 128 128 64 16 128"),
        ("FF", "pipeline i 3 3; tensor-cores i 64 48 16 16 48"),
        ("CC", "pipeline i 5 2; tensor-cores i 32 96 32 16 48"),
        ("FF", "tensor-cores i 96 64 48 48 32"),
    ],
)
def test_layouts_and_shapes(device, layout, numbers):
    f = product(PLAIN).with_schedule("normalise\nlaunch i\nlaunches\n" + numbers.replace("; ", "\n"))
    a, b = (np.asarray(x.astype(bfloat16), order=order) for x, order in zip((A, B), layout, strict=True))
    np.testing.assert_array_equal(run(f, a, b, device=device), wide(A) @ wide(B))


@pytest.mark.parametrize("device", ARCHS)
def test_odd_sizes_and_views(device):
    a, b = whole(40, 80)[::-1, 3:70], whole(67, 70)[:, ::2]
    np.testing.assert_array_equal(run(product(PLAIN), a, b, device=device), wide(a) @ wide(b))


def test_blocks_take_turns_at_sizes_left_to_the_call():
    f = product(PLAIN, result="s + i")._with(machine="grid_blocks=2")
    for rows, depth, columns in [(70, 64, 72), (33, 40, 50), (140, 90, 81), (1, 1, 1), (9, 0, 9), (0, 3, 3)]:
        a, b = whole(rows, depth), whole(depth, columns)
        np.testing.assert_array_equal(gpu.run(f, a, b), wide(a) @ wide(b) + np.arange(rows)[:, None])


S, Q, R = (
    whole(104, 136, dtype=np.int8),
    whole(104, 136, dtype=np.uint8, low=0, high=256),
    whole(70, dtype=np.int32, low=0, high=70),
)
ROWS, DEPTH = np.arange(70)[:, None], np.arange(104)
SPELLINGS = {
    "scaled": (f"0.5 * {PLAIN}", (B,), 0.5 * wide(A) @ wide(B)),
    "subtracted": (f"-({PLAIN}) / 4.0 * float32(x[i])", (B, R), -(wide(A) @ wide(B)) / 4 * R[:, None]),
    "gathered": ("float32(a[x[i], k]) * float32(b[k, j])", (B, R), wide(A[R]) @ wide(B)),
    "two terms": (f"{PLAIN} - 2.0 * float32(a[i, 103 - k]) * float32(x[k, j])", (B, S),
                  wide(A) @ wide(B) - 2 * wide(A[:, ::-1]) @ S),
    "int8 weights": (PLAIN, (S,), wide(A) @ S),
    "nibbles": ("float32(a[i, k]) * (float32(b[k // 2, j] >> 4 * (k % 2) & 15) - 8.0)", (Q,),
                wide(A) @ ((Q[DEPTH // 2] >> 4 * (DEPTH[:, None] % 2) & 15) - 8.0)),
    "float32 weights": (PLAIN, (wide(B).astype(np.float32) * 1025,), wide(A) @ wide(B) * 1025),
    "masked": (f"{PLAIN} if (i + k) % 3 else 0.0", (B,), (wide(A) * ((ROWS + DEPTH) % 3 > 0)) @ wide(B)),
    "rectified": ("max(float32(a[i, k]), 0.0) * float32(b[k, j])", (B,), np.maximum(wide(A), 0) @ wide(B)),
}  # fmt: skip


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    term, others, expected = SPELLINGS[name]
    f = product(term, extra=", x" * (len(others) - 1))
    np.testing.assert_array_equal(run(f, A, *others, device=[gpu.SM_90, gpu.SM_80][len(name) % 2]), expected)


def test_a_gathered_row_out_of_range_is_an_error():
    f = product(SPELLINGS["gathered"][0], extra=", x")
    with pytest.raises(IndexError, match="index 70 is out of range"):
        run(f, A, B, np.where(np.arange(70) == 66, 70, R).astype(np.int32))


@pytest.mark.parametrize("device", [gpu.SM_90, gpu.SM_80])
def test_bytes(device):
    a = whole(130, 104, dtype=np.int8, low=-128, high=128)
    result = run(product("int32(a[i, k]) * int32(b[k, j])", "int32"), a, Q, device=device, instruction="s32.s8.u8")
    np.testing.assert_array_equal(result, a.astype(np.int32) @ Q)


def test_a_zero_point():
    a = whole(70, 104, dtype=np.uint8, low=0, high=256)
    f = product("(int32(a[i, k]) - x[i]) * int32(b[k, j])", "int32", ", x")
    np.testing.assert_array_equal(run(f, a, S, R), (a - R[:, None]) @ S)


@pytest.mark.parametrize("device", [gpu.SM_90, gpu.SM_80])
def test_float32_takes_tensor_cores_only_when_fast(device):
    a, b = A.astype(np.float32), B.astype(np.float32)
    assert "mma" not in product(PLAIN).ir(a, b, stage="ptx")
    assert "mma" not in product(PLAIN, math="exact").ir(A, B, stage="ptx")
    np.testing.assert_array_equal(run(product(PLAIN, math="fast"), a, b, device=device, instruction="tf32"), a @ b)


def test_several_sums_and_outputs():
    f = kernel("x, up, gate, y", """
        kept = output_tensor((len(up), len(x)), bool)
        for i in range(len(x)):
            for j in range(len(up)):
                u = 0.0
                for k in range(x.shape[1]):
                    u += float32(x[i, k]) * float32(up[j, k])
                g = 1.0
                for k in range(x.shape[1]):
                    g -= float32(x[i, k]) * float32(gate[k, j])
                kept[j, i] = g > 0
                if g > 0:
                    y[i, j] += u * g
        return kept""")  # fmt: skip
    up, y = whole(136, 104), whole(70, 136, dtype=np.float32)
    gate = 1 - wide(A) @ wide(B)
    expected = y + (wide(A) @ wide(up).T) * np.maximum(gate, 0)
    assert f.explain(A, up, B, y, target="cuda").temporary_bytes == 0
    np.testing.assert_array_equal(run(f, A, up, B, y), gate.T > 0)
    np.testing.assert_array_equal(y, expected)


CONVOLUTION = """
    y = output_tensor((len(x), x.shape[1], x.shape[2], len(w)), float32)
    for n, i, j, f in grid(y.shape):
        for p, q in grid((3, 3)):
            if 0 <= i + p - 1 < x.shape[1] and 0 <= j + q - 1 < x.shape[2]:
                for c in range(x.shape[3]):
                    y[n, i, j, f] += float32(x[n, i + p - 1, j + q - 1, c]) * float32(w[f, p, q, c])
    return y"""


@pytest.mark.parametrize(("channels", "device"), [(64, gpu.SM_90), (20, gpu.SM_80), (3, gpu.SM_90)])
def test_padding_is_not_taken_for_zeros(channels, device):
    x, w = whole(2, 7, 9, channels, low=1), whole(40, 3, 3, channels)
    w[5, 0, 0, 1] = np.inf
    expected = np.zeros((2, 7, 9, 40))
    for p, q in np.ndindex(3, 3):
        rows, columns = slice(max(1 - p, 0), min(8 - p, 7)), slice(max(1 - q, 0), min(10 - q, 9))
        window = wide(x)[:, rows.start + p - 1 : rows.stop + p - 1, columns.start + q - 1 : columns.stop + q - 1]
        expected[:, rows, columns] += (window[..., None, :] * wide(w)[:, p, q]).sum(-1)
    np.testing.assert_array_equal(run(kernel("x, w", CONVOLUTION), x, w, device=device), expected)


GROUPS = """
    y = output_tensor((len(x), w.shape[1]), float32)
    for e in range(len(w)):
        for i in range(start[e], start[e + 1]):
            for j in range(w.shape[1]):
                for k in range(x.shape[1]):
                    y[i, j] += float32(x[i, k]) * float32(w[e, j, k])
    return y"""


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ragged_groups(dtype):
    f = kernel("x, w, start", GROUPS)._with(machine="multiprocessors=2,multiprocessor_shared_bytes=1000")
    x, w = whole(300, 64), whole(4, 40, 64)
    for start in ([0, 3, 3, 270, 300], [5, 100, 50, 60, 70]):
        expected = np.zeros((300, 40))
        for e in range(4):
            expected[start[e] : start[e + 1]] += wide(x[start[e] : start[e + 1]]) @ wide(w[e]).T
        np.testing.assert_array_equal(run(f, x, w, np.array(start, dtype)), expected)
    with pytest.raises(IndexError):
        run(f, x, w, np.array([0, 3, 3, 270, 301], dtype))


@pytest.mark.parametrize(
    ("row", "first", "second"),
    [
        ("s[0] + t[0] + i", -(2**31), -(2**31)),
        ("s[0] + (i - t[0]) - t[0]", 2, -(2**31) + 1),
        ("int64(s[0] + i + 1) - int64(t[0])", 2**31 - 1, -(2**31)),
    ],
)
def test_indices_that_wrap_back_into_range(row, first, second):
    f = kernel("a, b, s, t", f"""
        c = output_tensor((len(a), b.shape[1]), float32)
        for i, j in grid((20, b.shape[1])):
            for k in range(a.shape[1]):
                c[{row}, j] += float32(a[{row}, k]) * float32(b[k, j])
        return c""")  # fmt: skip
    s, t = np.array([first], np.int32), np.array([second], np.int32)
    rows = eval(row, {"s": s[:, None], "t": t[:, None], "i": np.arange(20, dtype=np.int32), "int64": np.int64})
    expected = np.zeros((70, 136))
    expected[rows] = wide(A[rows]) @ wide(B)
    np.testing.assert_array_equal(gpu.run(f, A, B, s, t), expected)
