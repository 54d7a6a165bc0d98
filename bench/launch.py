#!/usr/bin/env python3
"""Measure the host's share of a warm call on a GPU, beside Triton's, against a driver that does nothing.

Needs no GPU. Both get PyTorch's CPU tensors, allocate their output, and do not ask PyTorch for its stream.
"""

import ctypes
import os
import re
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hybrid
import torch
import triton

HERE = Path(__file__).parent
SIZE, TILE, CALLS, ROUNDS = 256, (128, 128, 64), 1000, 20
ADD = """
def add(a, b):
    c = output_tensor(a.shape, a.dtype)
    for i in range(len(a)):
        c[i] = a[i] + b[i]
    return c
"""
VIEW_OFFSET = 40  # In DLPack's table of C functions.


def load_driver(folder: Path) -> ctypes.CDLL:
    users = [HERE.parent / "lib/runtime/cuda_driver.h", *Path(triton.__file__).parent.glob("backends/nvidia/driver.*")]
    written = (HERE / "idle_driver.c").read_text()
    names = {name for path in users for name in re.findall(r"\bcu[A-Z]\w+", path.read_text())}
    names |= {f"{name}_v2" for name in names}
    names -= set(re.findall(r"\bcu[A-Z]\w+", written))
    (folder / "k.c").write_text(
        written + "".join(f"int {name}(void) {{ idle_calls++; return 0; }}\n" for name in names)
    )
    command = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "k.c"]
    subprocess.run([*command, "-o", "libcuda.so.1"], cwd=folder, check=True)
    os.environ |= {"TRITON_LIBCUDA_PATH": str(folder), "TRITON_CACHE_DIR": str(folder)}
    return ctypes.CDLL(str(folder / "libcuda.so.1"))


def disguise_tensors(driver: ctypes.CDLL) -> object:
    """Gives what must stay alive."""
    api, name = ctypes.pythonapi, b"dlpack_exchange_api"
    api.PyCapsule_GetPointer.restype, api.PyCapsule_New.restype = ctypes.c_void_p, ctypes.py_object
    original = api.PyCapsule_GetPointer(ctypes.py_object(torch.Tensor.__dlpack_c_exchange_api__), name)
    table = ctypes.create_string_buffer(ctypes.string_at(original, VIEW_OFFSET + 16))
    view = ctypes.c_void_p.from_buffer(table, VIEW_OFFSET)
    ctypes.c_void_p.in_dll(driver, "idle_true_view").value = view.value
    view.value = ctypes.cast(driver.idle_view, ctypes.c_void_p).value
    torch.Tensor.__dlpack_c_exchange_api__ = api.PyCapsule_New(table, name, None)
    return table, name


def start_triton() -> None:
    from triton.backends.nvidia.driver import CudaDriver

    active = CudaDriver()
    active.get_current_device, active.get_current_stream = int, int
    active.get_device_capability = lambda _: (9, 0)
    triton.runtime.driver.set_active(active)


def calls() -> dict[str, list[Callable[[], Any]]]:
    from kernels import in_triton
    from triton.tools.tensor_descriptor import TensorDescriptor

    add = hybrid.from_source(ADD)
    product = hybrid.from_source((HERE / "kernels" / "tensor_cores.py").read_text(), "product")
    x, a, b = torch.ones(SIZE), *(torch.ones(SIZE, SIZE, dtype=torch.bfloat16) for _ in range(2))
    rows, columns, depth = TILE

    def product_with_maps() -> None:
        maps = TensorDescriptor.from_tensor(a, [rows, depth]), TensorDescriptor.from_tensor(b, [depth, columns])
        in_triton.product[(4,)](*maps, torch.empty_like(a), SIZE, *TILE, True)

    return {
        "add": [lambda: add(x, x), lambda: in_triton.add[(1,)](x, x, torch.empty_like(x), SIZE)],
        "product, with tensor maps": [lambda: product(a, b), product_with_maps],
    }


def measure(call: Callable[[], Any], counter: ctypes.c_long) -> str:
    call()
    seconds = min(timeit.repeat(call, timer=time.process_time, number=CALLS, repeat=ROUNDS))
    counter.value = 0
    call()
    return f"{seconds / CALLS * 1e6:12.1f}{counter.value:14}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        driver = load_driver(Path(folder))
        _table = disguise_tensors(driver)
        start_triton()
        print(f"{'':26}" + "".join(f"{name + ', us':>12}{'driver calls':>14}" for name in ("hybrid", "Triton")))
        for title, pair in calls().items():
            print(f"{title:26}" + "".join(measure(call, ctypes.c_long.in_dll(driver, "idle_calls")) for call in pair))


if __name__ == "__main__":
    main()
