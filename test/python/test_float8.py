"""The two float8 dtypes give the bits that ml_dtypes gives, on the CPU, on a GPU and in the interpreter."""

import platform
import re
import textwrap

import gpu
import hybrid
import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOAT8 = pytest.mark.parametrize("dtype", [float8_e4m3fn, float8_e5m2])
WAYS = {
    "cpu": lambda f, *arguments: f(*arguments),
    "plain cpu": lambda f, *arguments: f._with(cpu="x86-64" if platform.machine() == "x86_64" else None)(*arguments),
    "gpu": gpu.run,
    "older gpu": lambda f, *arguments: gpu.run(f, *arguments, device=0 if gpu.is_real() else gpu.SM_80),
    "interpreter": lambda f, *arguments: f.interpret(*arguments),
}
EVERY_WAY = pytest.mark.parametrize("call", WAYS.values(), ids=WAYS)
USUAL = ["cpu", "gpu", "interpreter"]
USUAL_WAYS = pytest.mark.parametrize("call", [WAYS[way] for way in USUAL], ids=USUAL)
COMPILED = pytest.mark.parametrize("call", [WAYS["cpu"], gpu.run], ids=["cpu", "gpu"])


def kernel(parameters, body, **attributes):
    text = f"import numpy as np\ndef f({parameters}):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return hybrid.from_source(text, compile_attrs=attributes)


def each(parameters, *expressions):
    """A tuple of arrays, one for each expression, which has the elements of its parameters."""
    names = parameters.split(", ")
    lines = [f"{parameters} = {', '.join(f'{name}s[0]' for name in names)}"]
    lines += [f"r{at} = np.empty(len({names[0]}s), np.asarray({text}).dtype)" for at, text in enumerate(expressions)]
    lines += [f"for i in range(len({names[0]}s)):", f"    {parameters} = {', '.join(f'{name}s[i]' for name in names)}"]
    lines += [f"    r{at}[i] = {text}" for at, text in enumerate(expressions)]
    lines += ["return " + "".join(f"r{at}, " for at in range(len(expressions)))]
    return kernel(", ".join(f"{name}s" for name in names), "\n".join(lines))


def all_values(dtype):
    return np.arange(256, dtype=np.uint8).view(dtype)


def assert_same(found, due, about=""):
    """The same bits, but for those of a NaN."""
    assert found.dtype == due.dtype, about
    found, due = found.astype(np.float64), due.astype(np.float64)
    np.testing.assert_array_equal(found, due, about)
    np.testing.assert_array_equal(np.signbit(found[due == 0]), np.signbit(due[due == 0]), about)


def nearest(values, dtype):
    """Found by search, as some releases of ml_dtypes round a float64 twice."""
    grid = all_values(dtype)[: np.array(ml_dtypes.finfo(dtype).max).view(np.uint8) + 1].astype(np.float64)
    grid = np.append(grid, 2 * grid[-1] - grid[-2])
    distances = np.abs(np.minimum(np.abs(values), grid[-1])[:, None] - grid)
    is_near = distances == distances.min(1, keepdims=True)
    codes = np.argmax(is_near * (2 - np.arange(len(grid)) % 2), 1) | np.signbit(values) << 7
    return np.where(np.isnan(values), 0x7F, codes).astype(np.uint8).view(dtype)


def boundaries(dtype, wide):
    grid = np.unique(np.abs(all_values(dtype).astype(np.float64)))
    grid = grid[np.isfinite(grid)]
    grid = np.append(grid, 2 * grid[-1] - grid[-2])
    points = np.concatenate([grid, (grid[1:] + grid[:-1]) / 2, [1e-40, 1e-10, 1e10, 3e38, np.inf, np.nan]]).astype(wide)
    points = np.concatenate([points, np.nextafter(points, wide(np.inf)), np.nextafter(points, wide(0))])
    return np.concatenate([points, -points])


@FLOAT8
@EVERY_WAY
def test_every_value_widens(dtype, call):
    wider = [np.float16, bfloat16, np.float32, np.float64, float8_e4m3fn, float8_e5m2, np.bool_]
    x = all_values(dtype)
    *found, bits = call(each("x", *(f"cast(x, '{np.dtype(kind).name}')" for kind in wider), "bitcast(x, uint8)"), x)
    for values, kind in zip(found, wider, strict=True):
        assert_same(values, x.astype(np.float32).astype(kind))
    assert bits.tolist() == list(range(256))


@FLOAT8
@EVERY_WAY
def test_rounding_at_every_boundary(dtype, call):
    single, double = boundaries(dtype, np.float32), boundaries(dtype, np.float64)
    half = boundaries(dtype, np.float16)
    whole = np.resize(np.r_[-300:300, 463, 464, 465, 61439, 61440, 2**40, -(2**63), 2**63 - 1], len(single))
    found = call(each("x, y, z, n", *(f"{dtype.__name__}({name})" for name in "xyzn")), single, double, half, whole)
    assert_same(found[0], single.astype(dtype))
    for values, given in zip(found, [single, double, half, whole], strict=True):
        assert_same(values, nearest(given.astype(np.float64), dtype))


@FLOAT8
@pytest.mark.parametrize("way", USUAL)
def test_operators_and_functions(dtype, way):
    texts = ["x + y", "x - y", "x * y", "x / y", "x < y", "x == y", "abs(np.maximum(x, y))", "np.copysign(x, y)", "-x"]
    texts += [
        "x % y",
        "np.nextafter(x, y)",
        "abs(np.fmax(x, y))",
        "x * 3",
        "x + 0.3",
        "x > 1000",
        "abs(x)",
        "np.sign(x) < 0",
    ]
    texts += [f"np.{name}(x)" for name in ("sqrt", "floor", "rint", "isfinite", "isinf", "isnan", "signbit", "square")]
    x, y = (side.ravel()[:: 1 if way == "cpu" else 53] for side in np.meshgrid(*[all_values(dtype)] * 2))
    for found, text in zip(WAYS[way](each("x, y", *texts), x.copy(), y.copy()), texts, strict=True):
        text = text.replace("3", "dtype(3)") if text == "x * 3" else text.replace("0.3", "dtype(0.3)")
        assert_same(found, eval(text.replace("1000", "dtype(1000)"), {"np": np, "x": x, "y": y, "dtype": dtype}), text)


@FLOAT8
def test_maths_is_rounded_from_float32(dtype):
    x = all_values(dtype)
    names = ["exp", "log", "tanh", "sin", "cbrt", "log10", "arctan", "sinh", "expm1"]
    *found, fused = each("x", *(f"np.{name}(x)" for name in names), "fma(x, x, -x)")(x)
    for values, name in zip(found, names, strict=True):
        assert_same(values, nearest(getattr(np, name)(x.astype(np.float64)), dtype), name)
    wide = x.astype(np.float64)
    assert_same(fused, nearest(wide * wide - wide, dtype))


@FLOAT8
def test_promotion_and_limits(dtype):
    others = [np.bool_, np.int8, np.uint8, np.int16, np.int32, np.float16, bfloat16, np.float32, np.float64]
    f = kernel("x, y", "return x + y, np.zeros(1, promote(y.dtype, x.dtype))")
    for other in [*others, float8_e4m3fn, float8_e5m2, np.complex64]:
        x, y = np.ones(2, dtype), np.ones(2, other)
        due = np.float32 if other is np.float16 else np.promote_types(dtype, other)
        assert [result.dtype for result in (*f(x, y), *f.interpret(x, y))] == [due] * 4, other
    f = kernel("x", "info = np.finfo(x.dtype)\nreturn info.eps, info.max, info.min, info.tiny, info.bits")
    info = ml_dtypes.finfo(dtype)
    assert f(x) == f.interpret(x) == (info.eps, info.max, info.min, info.tiny, 8)
    assert kernel("x, scale", "return x * scale")(x, dtype(-1.5)).tolist() == [-1.5, -1.5]


@pytest.mark.parametrize("dtype", [float8_e4m3fn, float8_e5m2, bfloat16])
@USUAL_WAYS
def test_a_sum_is_rounded_once(dtype, call):
    body = """
        rows = np.zeros(len(x), x.dtype)
        total = 0.0
        for i in range(len(x)):
            for j in range(x.shape[1]):
                rows[i] += x[i, j] * x[i, j]
                total += x[i, j]
        return rows, np.full(1, total), x.sum(axis=1), x.mean(axis=0)"""
    x = np.random.default_rng(0).integers(0, 3, (3, 210)).astype(dtype)
    wide = x.astype(np.float32)
    due = [(wide * wide).sum(1).astype(dtype), wide.sum()[None], wide.sum(1).astype(dtype), wide.mean(0).astype(dtype)]
    for found, values in zip(call(kernel("x", body), x), due, strict=True):
        assert_same(found, values)


@FLOAT8
@COMPILED
def test_extremes_need_no_infinity(dtype, call):
    body = """
        top = x[0, 0]
        low = np.full(4, 448, x.dtype)
        for i in range(len(x)):
            for j in range(x.shape[1]):
                top = max(top, x[i, j])
                low[at[i, j]] = min(low[at[i, j]], x[i, j])
        return np.full(1, top), low, x.max(axis=1), x.min(axis=0), x.argmax(axis=1)"""
    rng = np.random.default_rng(0)
    x, at = rng.uniform(-400, -1, (40, 700)).astype(dtype), rng.integers(0, 3, (40, 700))
    x[3] = -448
    wide, low = x.astype(np.float32), np.full(4, 448, np.float32)
    np.minimum.at(low, at, wide)
    *found, best = call(kernel("x, at", body), x, at)
    for values, due in zip(found, [wide.max()[None], low, wide.max(1), wide.min(0)], strict=True):
        assert_same(values, due.astype(dtype))
    np.testing.assert_array_equal(best, wide.argmax(1))


PRODUCT = """
    c = np.zeros((len(a), b.shape[1]), np.float32)
    for i in range(len(a)):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])
    return c"""


def factors(left, right, is_transposed=True):
    """Eighths, whose sums are exact in any order."""
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-8, 9, shape) / 8 for shape in [(128, 96), (128, 96)])
    return a.astype(left), b.astype(right).T if is_transposed else b.T.astype(right, order="C"), a @ b.T


@pytest.mark.parametrize(
    ("left", "right", "math", "arch", "instruction", "is_transposed"),
    [
        (float8_e4m3fn, float8_e5m2, "default", "sm_90", "wgmma.*f32.f16.f16", True),
        (float8_e4m3fn, float8_e4m3fn, "fast", "sm_80", "mma.*f32.f16.f16", False),
        (bfloat16, float8_e4m3fn, "fast", "sm_90", "wgmma.*f32.bf16.bf16", False),
        (float8_e5m2, float8_e4m3fn, "fast", "sm_90", "wgmma.*k32.f32.e5m2.e4m3", True),
        (float8_e4m3fn, float8_e4m3fn, "fast", "sm_90", "wgmma.*k32.f32.e4m3.e4m3", False),
    ],
)
def test_products_reach_tensor_cores(left, right, math, arch, instruction, is_transposed):
    a, b, due = factors(left, right, is_transposed)
    f = kernel("a, b", PRODUCT, math=math)._with(machine="multiprocessors=1")
    assert re.search(instruction, f.ir(a, b, stage="ptx", arch=arch))
    device = 0 if gpu.is_real() else gpu.SM_90 if arch == "sm_90" else gpu.SM_80
    np.testing.assert_array_equal(gpu.run(f, a, b, device=device), due)


@USUAL_WAYS
def test_whole_array_product(call):
    a, b, due = factors(float8_e4m3fn, float8_e4m3fn)
    f = kernel("a, b", "return a @ b, np.dot(a, b)")
    assert "mma" in f.ir(a, b, stage="ptx", arch="sm_90")
    wide, narrow = call(f, a, b)
    assert_same(wide, due.astype(np.float32))
    assert_same(narrow, due.astype(float8_e4m3fn))


@FLOAT8
def test_gradient_is_summed_in_float32(dtype):
    f = kernel("x, w", "return x.astype(np.float32) * w[:, None]")
    x, w = np.array([1, -2, 0.5], dtype), np.ones(100, np.float32)
    dx, dw = f.vjp(x, w, np.ones((100, 3), np.float32))
    assert_same(dx, np.full(3, 100).astype(dtype))
    assert dw.tolist() == [-0.5] * 100


@FLOAT8
def test_built_library(dtype, tmp_path):
    kernel("x, scale", "return x * scale").export(tmp_path / "libf.so", f"{dtype.__name__}[N], {dtype.__name__}")
    assert "const uint8_t *x" in (tmp_path / "libf.h").read_text()
    x = all_values(dtype)
    assert_same(hybrid.load(tmp_path / "libf.so").f(x, dtype(-1.5)), x * dtype(-1.5))


def test_standard_mlir():
    text = """
    func.func @f(%x: tensor<256xf8E4M3FN>) -> tensor<256xf8E5M2> {
      %half = arith.constant dense<0.5> : tensor<256xf8E4M3FN>
      %scaled = arith.mulf %x, %half : tensor<256xf8E4M3FN>
      %wide = arith.extf %scaled : tensor<256xf8E4M3FN> to tensor<256xf32>
      %y = arith.truncf %wide : tensor<256xf32> to tensor<256xf8E5M2>
      return %y : tensor<256xf8E5M2>
    }"""
    x = all_values(float8_e4m3fn)
    assert_same(hybrid.from_mlir(text)(x), (x * float8_e4m3fn(0.5)).astype(np.float32).astype(float8_e5m2))
