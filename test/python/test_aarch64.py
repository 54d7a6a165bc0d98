"""Code for AArch64 gives the interpreter's results, under QEMU."""

import shutil
import subprocess
from pathlib import Path

import hybrid
import numpy as np
import pytest
from operators import matmul, recurrence

CROSS = Path("/usr/aarch64-linux-gnu")
CLANG, QEMU = shutil.which("clang-22"), shutil.which("qemu-aarch64")
pytestmark = pytest.mark.skipif(not (CLANG and QEMU and CROSS.exists()), reason="needs qemu-user and arm64 libraries")

# Reads each tensor from standard input, calls the aot entry point, and writes the last one back.
DRIVER = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
int KERNEL(int, void **, int *, int64_t **, const char **, void *, void *);
int main(int count, const char **dtypes) {
  void *data[8];
  int ranks[8];
  int64_t headers[8][10], *shapes[8];
  for (int i = 0; i < count - 1; i++) {
    fread(headers[i], sizeof headers[i], 1, stdin);
    data[i] = malloc(headers[i][0]), ranks[i] = headers[i][1], shapes[i] = headers[i] + 2;
    fread(data[i], headers[i][0], 1, stdin);
  }
  int code = KERNEL(count - 1, data, ranks, shapes, dtypes + 1, NULL, NULL);
  fwrite(data[count - 2], headers[count - 2][0], 1, stdout);
  return code;
}
"""
rng = np.random.default_rng(0)


@hybrid.kernel
def tally(x, where):
    y = output_tensor((7,), "float64")
    for i in range(len(x)):
        y[where[i] // 2] += atan(float64(x[i])) * float64(exp(float32(x[i])))
    return y


def run_on_arm(folder, kernel, signature, arrays, cpu):
    kernel.export(folder / "kernel.o", signature, cpu=cpu)
    (folder / "main.c").write_text(DRIVER)
    link = [CLANG, "--target=aarch64-linux-gnu", "-fuse-ld=lld", f"-DKERNEL={kernel.__name__}", "main.c", "kernel.o"]
    subprocess.run([*link, "-lgomp", "-lm", "-o", "main"], cwd=folder, check=True)
    headers = (np.array([each.nbytes, each.ndim, *each.shape, *[0] * (8 - each.ndim)]) for each in arrays)
    given = b"".join(header.tobytes() + each.tobytes() for header, each in zip(headers, arrays, strict=True))
    command = [QEMU, "-L", CROSS, folder / "main", *(each.dtype.name for each in arrays)]
    done = subprocess.run(command, input=given, capture_output=True, env={"OMP_NUM_THREADS": "3"}, timeout=120)
    return done.returncode, np.frombuffer(done.stdout, arrays[-1].dtype).reshape(arrays[-1].shape)


def normal(dtype, *shape):
    return rng.standard_normal(shape).astype(dtype)


def test_a_tiled_product_on_threads(tmp_path):
    a, b = normal("f", 131, 150), normal("f", 150, 203)
    arrays = a, b, np.ones((131, 203), "f")
    code, found = run_on_arm(tmp_path, matmul, "float32[M,K], float32[K,N]", arrays, "neoverse-v2")
    assert code == 0
    np.testing.assert_allclose(found, a.astype(float) @ b, atol=1e-4)


def test_a_recurrence_with_maths_functions(tmp_path):
    x, rate = normal("f", 37, 21), normal("f", 37) / 2
    code, found = run_on_arm(tmp_path, recurrence, "float32[R,T], float32[R]", (x, rate, x), "aarch64")
    assert code == 0
    np.testing.assert_allclose(found, recurrence.interpret(x, rate), atol=1e-5)


def test_halves_a_scatter_and_a_fault(tmp_path):
    x, where, y = normal("e", 101), rng.integers(0, 14, 101, np.int32), np.ones(7)
    code, found = run_on_arm(tmp_path, tally, "float16[N], int32[N]", (x, where, y), "apple-m1")
    assert code == 0
    np.testing.assert_allclose(found, tally.interpret(x, where), rtol=1e-5)
    assert run_on_arm(tmp_path, tally, "float16[N], int32[N]", (x, where + 1, y), "apple-m1")[0] == 4
