"""Each GPU schedule with its real tiles and thresholds: it is chosen, gives the CPU's result, and does not spill."""

import re
import subprocess
from pathlib import Path

import gpu
import hybrid
import ml_dtypes
import numpy as np
import pytest
from test_gpu_toolkit import from_toolkit

SOURCE = "".join(path.read_text() for path in sorted((Path(__file__).parents[2] / "bench" / "kernels").glob("*.py")))


def bench_kernel(name):
    return hybrid.from_source(re.search(rf"^def {name}\(.*?(?=^\S|\Z)", SOURCE, re.MULTILINE | re.DOTALL)[0])


def inputs(text, make):
    """From text such as "3,4 float16:4,5"."""
    parts = [each.rpartition(":") for each in text.split()]
    return [make([int(size) for size in shape.split(",")], dtype or "float32") for dtype, _, shape in parts]


def small_numbers(shape, dtype):
    return np.random.default_rng(shape).integers(0 if "int" in dtype else -3, 4, shape).astype(dtype)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("name", "shapes", "topic"),
    [
        ("matmul_nt", "70,37 133,37", "staged"),
        ("matmul_half", "float16:72,80 float16:80,136", "tensor cores"),
        ("conv_nchw", "2,5,9,9 20,5,3,3", "staged"),
        ("lower_matmul", "130,130 130,20", "filled"),
        ("rms_norm", "5,2000 2000", "kept"),
        ("summary", "50,1001", "chunks"),
        ("column_argmin", "600,64", "columns"),
        ("channels_last", "2,70,3,66", "transposed"),
        ("scatter_columns", "9,100 int64:9,100", "atomic"),
        ("max_pool", "3,21,24", "parallel"),
    ],
)
def test_schedule_gives_the_cpus_result(name, shapes, topic, dynamic):
    kernel, arguments = bench_kernel(name), inputs(shapes, small_numbers)
    on_device = kernel._with(dynamic=dynamic)
    assert dynamic or topic in {remark[0] for remark in on_device._remarks(*map(gpu.upload, arguments))}
    np.testing.assert_allclose(gpu.run(on_device, *arguments), kernel(*arguments), rtol=1e-6)


@pytest.mark.parametrize("machine", ["nest_work=1", "nest_work=1,copy_updates=1"], ids=["global", "shared"])
@pytest.mark.parametrize(
    ("dtype", "update", "ufunc"),
    [
        ("uint8", "y[at[i]] + x[i]", np.add),
        ("int8", "min(y[at[i]], x[i])", np.minimum),
        ("int16", "y[at[i]] ^ x[i]", np.bitwise_xor),
        ("uint16", "max(y[at[i]], x[i])", np.maximum),
        ("bool", "y[at[i]] | x[i]", np.logical_or),
        ("float16", "y[at[i]] + x[i]", np.add),
        ("float16", "max(y[at[i]], x[i])", np.maximum),
        ("bfloat16", "min(y[at[i]], x[i])", np.minimum),
    ],
)
def test_narrow_elements_are_scattered_in_parallel(dtype, update, ufunc, machine):
    source = f"def scatter(x, at, y):\n    for i in range(len(x)):\n        y[at[i]] = {update}"
    kernel, random = hybrid.from_source(source)._with(machine=machine), np.random.default_rng(0)
    x, y = (random.integers(-99, 99, size).astype(getattr(ml_dtypes, dtype, dtype)) for size in (200, 62))
    at = random.integers(0, 61, 200)
    if dtype == "bool":
        x[::2] = y[::3] = False
    elif "float" in dtype:
        x[5], x[6], y[9] = np.nan, -np.inf, np.nan
    wanted = y.copy()
    with np.errstate(invalid="ignore"):
        ufunc.at(wanted[1:], at, x)
    assert kernel.explain(x, at, y[1:], target="cuda").loops[0].parallel
    gpu.run(kernel, x, at, y[1:])
    np.testing.assert_array_equal(y.astype(float), wanted.astype(float))


def test_padding_does_not_meet_an_infinite_weight():
    x, w = inputs("1,4,8,8 16,4,3,3", lambda shape, dtype: np.ones(shape, dtype))
    w[:, :, 0, 0] = np.inf
    y = gpu.run(bench_kernel("conv_nchw"), x, w)
    assert y[0, 0, 0, 0] == 16
    assert np.isposinf(y[0, :, 1:, 1:]).all()


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("squared_distance", "4000,256 4000,256"),
        ("matmul_half", "float16:4096,4096 float16:4096,4096"),
        ("conv_nchw", "64,64,56,56 64,64,3,3"),
        ("rms_norm", "32768,8192 8192"),
    ],
)
def test_large_tiles_fit_the_registers(name, shapes, tmp_path):
    ptx = bench_kernel(name)._with(cpu="sm_90").ir(*inputs(shapes, np.empty), stage="ptx")
    (tmp_path / "k.ptx").write_text(ptx)
    command = [from_toolkit("bin/ptxas"), "-v", "-arch=" + re.search(r"\.target (\w+)", ptx)[1], "k.ptx"]
    report = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}


def test_temporary_that_grows_up_to_a_loaded_bound():
    kernel = hybrid.from_source("""
def grows(n, x):
    for i in range(n[0]):
        t = allocate((i + 2,), float32)
        t[i + 1] = x[i]
        x[i] = t[i + 1] + t[i // 2] + 1.0
""")
    x = np.arange(5, dtype=np.float32)
    gpu.run(kernel, np.int32([3]), x)
    assert x.tolist() == [1, 2, 3, 3, 4]


def test_an_atomic_update_that_changes_nothing_compiles():
    source = "def f(y, at):\n    for i in reduce(len(at)):\n        y[at[i]] *= float32(1)\n"
    y, at = np.zeros(50_000, np.float32), np.zeros(100_000, np.int32)
    assert "ld.relaxed" in hybrid.from_source(source).ir(y, at, stage="ptx")


def test_a_piece_that_is_left_empty_still_compiles():
    kernel = hybrid.from_source("""def k(a, rows, length):
    y = output_tensor((rows, rows, rows), int64)
    for h in range(rows):
        for i in range(rows):
            scratch = allocate((length,), int64)
            scratch[0] = scratch[0]
            y[h, i, 0] += a[0, h, 0]
    return y""")
    assert ".entry" in kernel._with(machine="nest_work=1").ir(np.ones((2, 2, 2), np.int64), 2, 2, stage="ptx")


@pytest.mark.parametrize("dtype", ["int8", "int16", "float16", "int32", "float32", "float64"])
@pytest.mark.parametrize("length", [3, 5, 6, 7, 11, 15])
def test_no_load_is_padded_past_the_end(length, dtype):
    kernel = hybrid.from_source("""def running(x):
    y = output_tensor((len(x) + 1,), x.dtype)
    for i in range(len(x)):
        y[i + 1] = y[i] + x[i]
    return y""")
    x = np.arange(length).astype(dtype)
    np.testing.assert_array_equal(gpu.run(kernel, x)[1:], np.cumsum(x))


def test_no_load_spans_what_another_thread_writes():
    kernel = hybrid.from_source("""def spread(x):
    for i in range(len(x) - 1):
        x[i + 1, 2] = x[i, 0] + x[i, 1] + x[i, 3]""")
    x = np.arange(260, dtype=np.int32).reshape(65, 4)
    wanted = x[:-1, [0, 1, 3]].sum(1)
    gpu.run(kernel, x)
    np.testing.assert_array_equal(x[1:, 2], wanted)


def test_seven_elements_take_three_loads():
    kernel = hybrid.from_source("def f(x, y):\n    for i in serial(7):\n        y[0] = 3 * y[0] + x[i]")
    aligned = kernel.ir(np.zeros(7, np.int32), np.zeros(1, np.int32), stage="ptx").split(".entry")[1]
    assert re.findall(r"ld\.global\.nc(\S*)", aligned) == [".v4.b32", ".v2.b32", ".b32"]


def test_a_loose_clamp_is_not_taken_for_a_temporarys_size():
    kernel = hybrid.from_source("""def mirrored(n, y):
    for i in range(len(n)):
        t = allocate((min(int(n[i]), 2**40),), y.dtype)
        for k in range(len(t)):
            t[k] = y[i] + k
        for k in range(len(t)):
            y[i] += t[len(t) - 1 - k] * t[k]""")
    y = np.ones(4)
    gpu.run(kernel, np.int64([0, 1, 2, 3]), y)
    assert y.tolist() == [1, 2, 5, 11]


def test_a_strip_has_the_memory_of_its_real_length():
    kernel = hybrid.from_source("""def chained(a, b, y):
    for h, i in grid((len(a), 8)):
        row = allocate((b.shape[1],), float64)
        for j, d in grid(b.shape[1:]):
            row[j] += a[h, i, d] * b[h, j, d]
        for j, d in grid(b.shape[1:]):
            y[h, i, d] += row[j] * b[h, j, d]""")._with(dynamic=True)
    a, b = (x.astype(np.float64) for x in inputs("2,8,3 2,300,3", small_numbers))
    y = np.zeros_like(a)
    assert "strips" in {remark[0] for remark in kernel._remarks(*map(gpu.upload, (a, b, y)))}
    gpu.run(kernel, a, b, y)
    np.testing.assert_array_equal(y, a @ b.transpose(0, 2, 1) @ b)
