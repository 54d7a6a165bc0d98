"""Compiles and runs hand-written IR at stage `scheduled`, so that lowering is tested whatever the scheduler picks."""

import ctypes
import functools
import mmap
import platform
import shutil
import weakref
from pathlib import Path

import gpu
import ml_dtypes
import numpy as np
import pytest

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
# This machine's instructions, and the fewest that it can run.
RUNNABLE_CPUS = ["native", "x86-64" if platform.machine() == "x86_64" else "aarch64"]
# Each stands where a CPU's name would.
GPUS = ["sm_80", "sm_75"]


class Slot(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_int64),
        ("sizes", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
        ("same_as", ctypes.c_int64),
    )


class Fault(ctypes.Structure):
    _fields_ = (
        ("error", ctypes.c_char_p),
        ("file", ctypes.c_char_p),
        ("line", ctypes.c_int),
        ("column", ctypes.c_int),
        ("message", ctypes.c_char * 1024),
    )


class KernelError(Exception):
    """Its arguments are the error class, the message and the line."""


@functools.cache
def library():
    path = Path(shutil.which("hybrid-opt") or ".").resolve().parent.parent / "lib" / "libhybrid_scheduled.so"
    if not path.exists():
        pytest.skip("needs the tools of a build tree on PATH")
    loaded = ctypes.CDLL(str(path))
    loaded.hybrid_test_compile.restype = ctypes.c_void_p
    loaded.hybrid_test_shapes.restype = loaded.hybrid_test_run.restype = loaded.hybrid_test_launch.restype = (
        ctypes.c_bool
    )
    return loaded


def compile_module(function, cpu, room=None):
    text = f'module attributes {{hybrid.{"gpu" if cpu.startswith("sm_") else "cpu"} = "{cpu}"}} {{{function}}}'
    return library().hybrid_test_compile(text.encode(), room, ctypes.c_size_t(len(room) if room else 0))


def assembly(function, cpu):
    room = ctypes.create_string_buffer(1 << 20)
    compile_module(function, cpu, room)
    assert room.value
    return room.value.decode()


def fill(slot, argument):
    if isinstance(argument, np.ndarray):
        slot.value = argument.ctypes.data
        slot.sizes[: argument.ndim] = argument.shape
        slot.strides[: argument.ndim] = [stride // argument.itemsize for stride in argument.strides]
    else:
        slot.value = int(np.array(argument).view(np.int64))


class Kernel:
    def __init__(self, function, cpu="native"):
        self.code = ctypes.c_void_p(compile_module(function, cpu))
        assert self.code
        weakref.finalize(self, library().hybrid_test_free, self.code)

    def __call__(self, *arguments, results=(), threads=0):
        """`results` has the dtype and rank of each returned tensor."""
        slots = (Slot * (len(arguments) + len(results)))()
        for slot, argument in zip(slots, arguments, strict=False):
            fill(slot, argument)
        fault, tensors = Fault(), list(arguments)
        if library().hybrid_test_shapes(self.code, slots, ctypes.byref(fault)):
            for slot, (dtype, rank) in zip(slots[len(arguments) :], results, strict=True):
                tensors.append(np.empty(slot.sizes[:rank], dtype) if slot.same_as < 0 else tensors[slot.same_as])
                slot.value = tensors[-1].ctypes.data
            if library().hybrid_test_run(self.code, slots, threads, ctypes.byref(fault)):
                return tensors[len(arguments) :]
        raise KernelError(fault.error.decode(), fault.message.decode(), fault.line)


def launch(body, blocks=1, threads=32, attributes=""):
    """A `gpu.launch` around `body`, in which %block and %thread are its place. `blocks` may be a value's name."""
    grid = "%blocks" if isinstance(blocks, int) else blocks
    return f"""hybrid.scope {{
      %one = arith.constant 1 : index
      %blocks = arith.constant {blocks if isinstance(blocks, int) else 0} : index
      %threads = arith.constant {threads} : index
      gpu.launch blocks(%block, %by, %bz) in (%gx = {grid}, %gy = %one, %gz = %one)
                 threads(%thread, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {{
        {body} gpu.terminator
      }} {{{attributes}}}
    }}"""


class GpuKernel(Kernel):
    """It takes NumPy's arrays and integers, and writes back every array. It returns nothing."""

    def __init__(self, function, architecture=GPUS[0]):
        gpu.driver()
        super().__init__(function, architecture)

    def __call__(self, *arguments):
        slots, fault = (Slot * len(arguments))(), Fault()
        sent = [gpu.upload(each) if isinstance(each, np.ndarray) else None for each in arguments]
        for slot, argument, copy in zip(slots, arguments, sent, strict=True):
            fill(slot, argument)
            slot.value = copy.address if copy else slot.value
        if not library().hybrid_test_launch(self.code, slots, ctypes.byref(fault)):
            raise KernelError(fault.error.decode(), fault.message.decode(), fault.line)
        for argument, copy in zip(arguments, sent, strict=True):
            if copy:
                argument[...] = copy.get()


def elementwise_text(body, inputs, output, lanes, on_gpu=False):
    """A loop over flat arrays. `body` makes %r from %x0, %x1, ...; in it T0, T1, ... and R are their types."""

    def shaped(element):
        return f"vector<{lanes}x{element}>" if lanes else element

    def place(tensor):
        return f"{tensor}[%i] steps [1]" if lanes else f"{tensor}[%i]"

    lines = []
    for n, element in enumerate(inputs):
        body = body.replace(f"T{n}", shaped(element))
        load, types = ("hybrid.vector_load", f"[index] -> {shaped(element)}") if lanes else ("memref.load", "")
        lines.append(f"%x{n} = {load} {place(f'%a{n}')} : memref<?x{element}>{types}")
    lines.append(body.replace("R", shaped(output)))
    if lanes:
        lines.append(f"hybrid.vector_store %r, {place('%out')} : {shaped(output)} -> memref<?x{output}>[index]")
    else:
        lines.append(f"memref.store %r, {place('%out')} : memref<?x{output}>")
    arguments = "".join(f"%a{n}: memref<?x{element}>, " for n, element in enumerate(inputs))
    loop = f"affine.for %i = 0 to %n step {lanes or 1} {{ {chr(10).join(lines)} }}"
    if on_gpu:
        loop = launch(
            f"%i = affine.apply affine_map<()[b, t] -> (b * 32 + t)>()[%block, %thread] {' '.join(lines)}", "%n"
        )
    return f"func.func @k({arguments}%out: memref<?x{output}>, %n: index) {{ {loop} return }}"


def elementwise(body, inputs, output, lanes, cpu="native"):
    on_gpu = cpu in GPUS
    kernel = (GpuKernel if on_gpu else Kernel)(elementwise_text(body, inputs, output, lanes, on_gpu), cpu)

    def run(*arrays):
        size = len(arrays[0])
        padded = size + -size % (32 if on_gpu else lanes or 1)
        out = np.empty(padded, DTYPES[output])
        kernel(*[np.resize(array, padded) for array in arrays], out, padded // 32 if on_gpu else padded)
        return out[:size]

    return run


def fenced(array, at_end):
    """A copy that starts or ends at a page which faults when touched."""
    page = mmap.PAGESIZE
    inner = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    for offset in (0, page + inner):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0) == 0
    start = page + inner - array.nbytes if at_end else page
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
