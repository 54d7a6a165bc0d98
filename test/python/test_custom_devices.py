"""An aot function that is given the wrong device's tensors, ignores a failure, or skips an output."""

import shutil
import subprocess

import gpu
import numpy as np
import pytest
from hybrid import _frameworks
from hybrid.ops import Custom
from operators import matmul, same

X = np.arange(5, dtype=np.float32)
PARAMETERS = "(int count, void **p, int *ndims, long **shapes, const char **dtypes, void *stream, void *extra)"
SET_FIRST = f"int f{PARAMETERS} {{ *(float *)p[1] = 7; return 0; }}"
CUDA_SOURCE = f"""
__global__ void increment(float *x, float *y) {{ y[threadIdx.x] = x[threadIdx.x] + 1; }}
extern "C" int launches{PARAMETERS} {{
  increment<<<1, 5, 0, (cudaStream_t)stream>>>((float *)p[0], (float *)p[count - 1]);
  if (count > 2) *(float *)p[1] = 1;
  return 0;
}}
extern "C" int on_host{PARAMETERS} {{
  for (int i = 0; i < 4; i++) ((float *)p[1])[i] = 2 * ((float *)p[0])[i];
  return 0;
}}
"""
# It stands for a CUDA runtime that works. The input's size is the error that the function leaves.
WITH_RUNTIME = f"""
static int last;
const char *driver = "libcuda.so.1";
static __attribute__((used)) int cudaGetLastError(void) {{ int error = last; last = 0; return error; }}
static __attribute__((used)) const char *cudaGetErrorString(int error) {{ return "too many threads"; }}
int f{PARAMETERS} {{ last = shapes[0][0] - 1; return 0; }}
"""


class Place(gpu.Place):
    def contiguous(self, tensor):
        return tensor

    def empty(self, shape, dtype):
        return super().empty(shape, dtype).set(9)


@pytest.fixture
def on_gpu(monkeypatch):
    monkeypatch.setitem(_frameworks._names, gpu.Array, "cupy")
    return lambda op, *arrays: op._execute(tuple(map(gpu.upload, arrays)), Place()).get()


def from_text(path, text, dtype=same):
    path.write_text(text)
    return Custom(f"{path}:f", same, dtype, "aot")


def test_what_a_function_does_not_write_is_zero(tmp_path):
    op = from_text(tmp_path / "a.c", SET_FIRST)
    for _ in range(3):
        np.full_like(X, 9)  # Its memory is the next to be used.
        assert op(X).tolist() == [7, 0, 0, 0, 0]


def test_and_so_it_is_on_a_gpu(tmp_path, on_gpu):
    assert on_gpu(from_text(tmp_path / "a.c", WITH_RUNTIME, "int8"), X[:1]).tolist() == [0]


def test_a_cuda_error_that_the_function_ignores_is_raised(tmp_path, on_gpu):
    op = from_text(tmp_path / "a.c", WITH_RUNTIME)
    with pytest.raises(RuntimeError, match=r"returned 0, but CUDA reports error 4: too many threads$"):
        on_gpu(op, X)
    with pytest.raises(ValueError, match=r"too many threads; .* pass tensors that are on a GPU"):
        op(X)
    assert op(X[:1]) == 0


@pytest.mark.parametrize("name", ["a.c", "a.cc"])
def test_host_code_is_not_given_a_gpus_tensors(name, tmp_path, on_gpu):
    op = from_text(tmp_path / name, ('extern "C" ' if name == "a.cc" else "") + SET_FIRST)
    with pytest.raises(ValueError, match="makes no use of CUDA, but its tensors are on a GPU"):
        on_gpu(op, X)


def test_host_code_that_may_load_a_gpu_library_is(tmp_path, on_gpu):
    text = f'#include <dlfcn.h>\nint f{PARAMETERS} {{ return dlopen("./plugin.so", RTLD_LAZY) ? 0 : 3; }}'
    with pytest.raises(RuntimeError, match="returned 3"):
        on_gpu(from_text(tmp_path / "a.c", text), X)


def test_a_built_kernel_takes_only_its_own_devices_tensors(tmp_path, on_gpu):
    a, ops = np.ones((2, 2), np.float32), {}
    for target in ("cpu", "cuda"):
        matmul.export(tmp_path / f"{target}.so", "float32[2,2], float32[2,2]", target)
        ops[target] = Custom(f"{tmp_path}/{target}.so:matmul", same, same, "aot")
    assert (ops["cpu"](a, a) == 2).all() and (on_gpu(ops["cuda"], a, a) == 2).all()
    with pytest.raises(ValueError, match="its tensors are on a GPU"):
        on_gpu(ops["cpu"], a, a)
    with pytest.raises(RuntimeError, match="built for a GPU, but its tensors are on the CPU"):
        ops["cuda"](a, a)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
@pytest.mark.skipif(gpu.is_real(), reason="a kernel that meets a host address would spoil the GPU's context")
@pytest.mark.parametrize("name", ["a.cu", "stripped.so"])
def test_cuda_code_with_host_tensors_runs_only_if_it_can(name, tmp_path):
    (tmp_path / "a.cu").write_text(CUDA_SOURCE)
    if name != "a.cu":
        subprocess.run(["nvcc", "--shared", "-Xcompiler=-fPIC,-s", "a.cu", "-o", name], cwd=tmp_path, check=True)
    for outputs in (1, 2):
        op = Custom(f"{tmp_path}/{name}:launches", (X.shape,) * outputs, ("float32",) * outputs, "aot")
        for _ in range(2):
            with pytest.raises(ValueError, match=f"left its output {outputs - 1} unwritten; .* on a GPU"):
                op(X)
    on_host = Custom(f"{tmp_path}/{name}:on_host", same, same, "aot")
    assert on_host(0 * X).tolist() == [0] * 5 and on_host(X).tolist() == [0, 2, 4, 6, 0]
