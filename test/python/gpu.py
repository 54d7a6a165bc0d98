"""Arrays on a GPU for tests, by way of the driver alone. Without a GPU the driver is that of test/simulator."""

import contextlib
import ctypes
import functools
import os
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import hybrid
import numpy as np
import pytest
from hybrid._dtypes import numpy_dtype
from hybrid._operator import CUDA, Memory

DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6, "bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12}
# The simulator's devices. SM_80 has no memory pools.
SM_90, SM_75, SM_80, SM_120, SM_100 = range(5)


@functools.cache
def is_real():
    """HYBRID_SIMULATE=1 takes the simulator even beside a GPU. Another process asks, so no driver loads here."""
    if os.environ.get("HYBRID_SIMULATE") or not os.path.exists("/dev/nvidiactl"):
        return False
    return (
        subprocess.run([sys.executable, "-c", "import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"]).returncode
        == 0
    )


def simulator_folder():
    folder = Path(shutil.which("hybrid-opt") or ".").resolve().parent.parent / "test" / "simulator"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("needs the tools of a build tree on PATH")
    return folder


def environment():
    """What another process needs to find the same driver."""
    return {} if is_real() else {"LD_LIBRARY_PATH": str(simulator_folder())}


@functools.cache
def driver():
    loaded = ctypes.CDLL("libcuda.so.1" if is_real() else str(simulator_folder() / "libcuda.so.1"))
    assert loaded.cuInit(0) == 0
    return loaded


def call(function, *arguments):
    result = getattr(driver(), function)(*(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments))
    if result:
        text = ctypes.c_char_p()
        driver().cuGetErrorString(result, ctypes.byref(text))
        raise RuntimeError(f"{function} returned {result}: {text.value.decode()}")


def make(function, *arguments):
    """Calls a function whose first parameter is for its result."""
    result = ctypes.c_uint64()
    call(function, ctypes.byref(result), *arguments)
    return result.value


def count(what):
    """The simulator's "waits", "general launches", "modules" or "allocations"."""
    return driver().hybrid_simulator_count(what.encode())


@functools.cache
def primary_context(device):
    return make("cuDevicePrimaryCtxRetain", device)


@contextlib.contextmanager
def entered(device=0):
    call("cuCtxPushCurrent_v2", primary_context(device))
    try:
        yield
    finally:
        make("cuCtxPopCurrent_v2")


class Buffer:
    def __init__(self, size, device):
        self.size, self.device = size, device
        with entered(device):
            self.address = make("cuMemAlloc_v2", max(size, 1))
        weakref.finalize(self, Buffer.free, self.address, device).atexit = False

    @staticmethod
    def free(address, device):
        with entered(device):
            driver().cuMemFree_v2(ctypes.c_uint64(address))


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager", ctypes.c_void_p * 2),
    )


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Array:
    """Memory on a device with the layout of a NumPy array, and the low four bits of its address."""

    def __init__(self, model, device=0):
        self.shape, self.dtype, self.strides = model.shape, model.dtype, model.strides
        low, high = np.lib.array_utils.byte_bounds(model) if model.size else (model.ctypes.data,) * 2
        low -= low % 16
        self.buffer, self.offset = Buffer(high - low, device), model.ctypes.data - low
        self.address = self.buffer.address + self.offset
        sizes = ctypes.c_int64 * model.ndim
        steps = sizes(*(stride // model.itemsize for stride in model.strides))
        dtype = DLPACK_CODES.get(model.dtype.name) or DLPACK_CODES[model.dtype.kind], 8 * model.itemsize, 1
        self.tensor = ManagedTensor(self.address, (CUDA, device), model.ndim, *dtype, sizes(*model.shape), steps)

    def __dlpack_device__(self):
        return CUDA, self.buffer.device

    def __dlpack__(self, **_):
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)

    def staging(self):
        """Host memory for the whole buffer, and the array within it."""
        memory = np.full(self.buffer.size + 1, 0xFF, np.uint8)
        strides = self.strides if all(self.shape) else None
        return memory, np.ndarray(self.shape, self.dtype, memory, self.offset, strides)

    def set(self, values, stream=0):
        memory, array = self.staging()
        array[...] = values
        with entered(self.buffer.device):
            call("cuMemcpyHtoDAsync_v2", self.buffer.address, memory.ctypes.data, self.buffer.size, stream)
            call("cuStreamSynchronize", stream)
        return self

    def get(self, stream=0):
        memory, array = self.staging()
        with entered(self.buffer.device):
            call("cuMemcpyDtoHAsync_v2", memory.ctypes.data, self.buffer.address, self.buffer.size, stream)
            call("cuStreamSynchronize", stream)
        return array.copy()

    def tolist(self):
        return self.get().tolist()

    def __getitem__(self, corner):
        """How a call cuts a result. It is a copy here."""
        return upload(self.get()[corner], self.buffer.device)


def upload(array, device=0):
    return Array(array, device).set(array)


class Place(Memory):
    """A device and a stream, to call kernels on."""

    is_numpy = False

    def __init__(self, device=0, stream=0):
        self.device, self.handle = (CUDA, device), stream

    def stream(self):
        return self.handle

    def empty(self, shape, dtype):
        return Array(np.empty(shape, numpy_dtype(dtype)), self.device[1])

    def call(self, kernel, *arguments):
        assert any(isinstance(each, Array) for each in arguments), "a call without tensors runs on the CPU"
        arguments = kernel._arrange(arguments, {})
        if isinstance(kernel, hybrid.Kernel):
            kernel, arguments, _ = kernel._flatten(arguments)
        return kernel._execute(arguments, self)

    def wait(self):
        with entered(self.device[1]):
            call("cuStreamSynchronize", self.handle)


def run(kernel, *arguments, device=0):
    """Calls a kernel on the GPU as it would be called on the CPU: with NumPy's arrays in, written and out.

    What the simulator reports is a RuntimeError. Arguments that overlap are copied apart.
    """
    sent = [upload(each, device) if isinstance(each, np.ndarray) else each for each in arguments]
    place = Place(device)
    try:
        returned = place.call(kernel, *sent)
    finally:
        place.wait()
    originals = {id(copy): each for each, copy in zip(arguments, sent, strict=True) if copy is not each}
    for each, copy in zip(arguments, sent, strict=True):
        if copy is not each and (final := copy.get()).tobytes() != each.tobytes():
            each[...] = final
    results = returned if isinstance(returned, tuple) else (returned,)
    for result in results:
        if result is not None and id(result) not in originals:
            originals[id(result)] = result.get()
    results = tuple(originals.get(id(result)) for result in results)
    return results if isinstance(returned, tuple) else results[0]
