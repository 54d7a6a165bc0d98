"""Libraries of several kernels, signatures and CPUs, and `hybrid.load`."""

import ctypes
import os
import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import gpu
import hybrid
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pages import run_page

KERNELS = """
def axpy(alpha, x, y):
    for i in range(x.shape[0]):
        y[i] += alpha * x[i]
    return y

def pick(x, at, times=2):
    out = output_tensor(at.shape, x.dtype)
    for i in range(at.shape[0]):
        out[i] = times * x[at[i]]
    return out

def weigh(a, b, c, d, e, f, g, h, i, j, n, m):
    out = output_tensor((n, m), "float32")
    out[0, 0] = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j
    return out
"""
NEGATE = """func.func @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.negf %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""


def hybrid_tool(*words, cwd):
    return subprocess.run(["hybrid", *words], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loaded")
    (folder / "k.py").write_text(KERNELS)
    (folder / "k.mlir").write_text(NEGATE)
    words = ["k.py:axpy", "--signature", "float, float32[N], float32[N]", "--signature", "0.1, float64[N], float64[N]"]
    words += ["k.py:pick", "--signature", "int16[?], int32[?]", "k.mlir", "--name", "minus"]
    words += ["k.py:weigh", "--signature", "float32, " + "float, " * 9 + "int, int"]
    done = hybrid_tool("build", *words, "-o", "libk.so", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_each_kernel_is_called_as_its_source_would_be(folder):
    library, before = hybrid.load(folder / "libk.so"), hybrid.cache_info()
    assert dir(library) == ["axpy", "minus", "pick", "weigh"]
    x, y = np.arange(6, dtype=np.float32), np.ones(12, np.float32)
    every_other = y[::-2]
    assert library.axpy(2.0, y=every_other, x=x) is every_other
    assert_array_equal(y[::-2], 1 + 2 * x)
    assert_array_equal(y[::2], 1)
    assert_allclose(library.axpy(0.1, x.astype(float), np.zeros(6)), np.arange(6) / 10)
    assert_array_equal(pickle.loads(pickle.dumps(library.minus))(x), -x)
    assert_array_equal(library.pick(np.int16([4, 5]), np.int32([1, 1, 0])), [10, 10, 8])
    assert library.weigh(np.float32(1), *map(float, range(2, 11)), 1, 2).tolist() == [[385, 0]]
    assert hybrid.cache_info() == before


def test_what_a_loaded_kernel_refuses(folder):
    library, x = hybrid.load(folder / "libk.so"), np.ones(3, np.float32)
    with pytest.raises(IndexError, match=r"k.py:10:\d+: error: index 7 is out of range for axis 0 of 'x'"):
        library.pick(np.int16([4, 5]), np.int32([7]))
    with pytest.raises(TypeError, match=r"has 'minus' for \(float32\[\?\]\), on the CPU, and not for \(int8\[3\]\)"):
        library.minus(x.astype(np.int8))
    with pytest.raises(ValueError, match="not for"):
        library.axpy(0.2, np.ones(3), np.ones(3))
    with pytest.raises(ValueError, match="overlaps"):
        library.axpy(1.0, x, x)
    with pytest.raises(TypeError, match="no source"):
        library.minus.vjp(x, x)
    with pytest.raises(AttributeError, match="it has axpy, pick, minus, weigh"):
        library.negate(x)
    with pytest.raises(ValueError, match="not made by 'hybrid build'"):
        hybrid.load(np._core._multiarray_umath.__file__)
    with pytest.raises(OSError, match="cannot read"):
        hybrid.load(folder / "absent.so")


def test_c_and_the_command_reach_each_signature(folder):
    library, x, y = ctypes.CDLL(str(folder / "libk.so")), np.ones(4), np.zeros(4)
    assert library.axpy_1_run(x.ctypes, y.ctypes, None, ctypes.c_int64(4)) == 0
    size, pointers = np.int64([4]), ctypes.c_void_p * 3
    data, shapes = pointers(x.ctypes.data, y.ctypes.data, y.ctypes.data), pointers(*[size.ctypes.data] * 3)
    ranks, dtypes = (ctypes.c_int * 3)(1, 1, 1), (ctypes.c_char_p * 3)(*[b"float64"] * 3)
    assert library.axpy(3, data, ranks, shapes, dtypes, None, None) == 0
    assert_array_equal(y, 0.2)
    subprocess.run(["cc", "-fsyntax-only", "-Wall", "-Werror", folder / "libk.h"], check=True)
    assert "-0." in hybrid_tool("run", "libk.so:minus", "float32[2]", cwd=folder).stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it hides features of x86")
def test_the_best_cpu_that_the_machine_has_is_chosen(tmp_path):
    """Only with FMA is a product added without being rounded."""
    script = "import hybrid, numpy as np; s = np.float32([-1]); hybrid.load('libf.so').dot(np.float32([1 + 2**-12]), s)"
    dot = hybrid.from_mlir(
        """func.func @f(%x: memref<?xf32>, %s: memref<1xf32>) {
          %v = affine.load %x[0] : memref<?xf32>
          %w = affine.load %s[0] : memref<1xf32>
          %p = arith.mulf %v, %v fastmath<contract> : f32
          %r = arith.addf %p, %w fastmath<contract> : f32
          affine.store %r, %s[0] : memref<1xf32>
          return
        }"""
    )
    dot.export(tmp_path / "libf.so", "", cpu="x86-64,x86-64-v3", name="dot")
    for hidden, expected in ("", 2**-11 + 2**-24), ("glibc.cpu.hwcaps=-AVX2", 2**-11):
        command = [sys.executable, "-c", f"{script}; print(float(s[0]))"]
        printed = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "GLIBC_TUNABLES": hidden})
        assert float(printed) == expected or " fma" not in Path("/proc/cpuinfo").read_text()
    with pytest.raises(ValueError, match="all x86-64 or all AArch64"):
        dot.export(tmp_path / "f.o", "", cpu="x86-64,aarch64")


def test_a_rebuilt_library_is_loaded_again(tmp_path):
    for number in 1, 2:
        hybrid.from_source(f"def f(x):\n    x[0] = {number}\n    return x").export(tmp_path / "libf.so", "int8[1]")
        assert hybrid.load(tmp_path / "libf.so").f(np.int8([0])) == number


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored library is for x86")
@pytest.mark.parametrize(("files", "gain"), [(["libsquash.so", "libsquash.h"], "gain"), (["libsquash.so"], "arg1")])
def test_a_library_of_the_first_release(tmp_path, files, gain):
    for file in files:
        shutil.copy(Path(__file__).parents[1] / "released" / "0.1.0" / file, tmp_path)
    x = np.random.default_rng(0).standard_normal((4, 3), np.float32).T
    y, peaks = hybrid.load(tmp_path / "libsquash.so").squash(x, **{gain: 0.5})
    assert_array_equal(peaks, x.argmax(1))
    assert_allclose(y, np.tanh(x / 2) - np.tanh(x / 2).max(1, keepdims=True), atol=1e-6)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it builds for x86")
def test_the_guide(tmp_path):
    run_page("back-ends.md", tmp_path, with_commands=True)


def test_two_signatures_for_a_gpu(tmp_path):
    gpu.driver()
    pick = hybrid.from_source(KERNELS, "pick")
    pick.export(tmp_path / "libg.so", ["int16[?], int32[?]", "float32[?], int32[?]"], "cuda", arch="sm_80")
    loaded = hybrid.load(tmp_path / "libg.so").pick
    assert_array_equal(gpu.run(loaded, np.float32([4, 5]), np.int32([1, 0])), [10, 8])
    with pytest.raises(IndexError, match="index 2 is out of range"):
        gpu.run(loaded, np.int16([4, 5]), np.int32([2]))
    with pytest.raises(ValueError, match="on a GPU"):
        loaded(np.float32([4, 5]), np.int32([1, 0]))


EVERYDAY = """
def f(z, random_seed):
    kept = np.zeros((2, len(z)), z.dtype)
    count = 0
    for value in z:
        while abs(value) > 1:
            value /= 2
        if np.random.random() < 0.5:
            kept[:, count] = value
            count += 1
    return kept[:, :count], count, abs(z).max()
"""


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_complex_cut_and_scalar_results_with_random_numbers(target, tmp_path):
    gpu.driver()
    f, z = hybrid.from_source(EVERYDAY), np.arange(1, 21, dtype=np.complex64) * 1j
    f.export(tmp_path / "libf.so", "complex64[N], int", target, arch="sm_80" if target == "cuda" else None)
    due = f(z, 7)
    assert 0 < due[1] < 20 and due[2] == 20
    assert set(due[0].imag.flat) <= {n / 2 ** (n - 1).bit_length() for n in range(1, 21)}
    loaded = hybrid.load(tmp_path / "libf.so").f
    np.save(tmp_path / "z.npy", z)
    command = f"hybrid run libf.so:f z.npy 7 --target {target} -o 0.npy -o 1.npy -o 2.npy"
    paths = [] if gpu.is_real() else [str(gpu.simulator_folder())]
    environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join([*paths, os.environ.get("LD_LIBRARY_PATH", "")])}
    subprocess.run(command.split(), cwd=tmp_path, env=environment, check=True)
    saved = [np.load(tmp_path / f"{at}.npy") for at in range(3)]
    for results in saved, loaded(z, 7) if target == "cpu" else gpu.run(loaded, z, 7):
        for found, expected in zip(results, due, strict=True):
            assert_array_equal(found, expected, strict=True)
