"""Tensors of libraries that hybrid does not know, with every field of DLPack set by hand."""

import ctypes

import gpu
import hybrid
import numpy as np
import pytest
from hybrid import _frameworks, ops

HOST, CUDA, PINNED, OPENCL, MANAGED = 1, 2, 3, 4, 13
READ_ONLY, COPIED = 1, 2

add = hybrid.from_source("def add(x, y):\n for at in grid(x.shape):\n  y[at] += x[at]")
copy = hybrid.from_source("def copy(x):\n y = output_tensor(x.shape, x.dtype)\n y[0] = x[0]\n return y")


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", gpu.ManagedTensor),
    )


class Stranger:
    """Six float32 values in two rows. It notes the streams that it is told."""

    def __init__(self, address, device=HOST, version=(1, 0), flags=0, **fields):
        tensor = gpu.ManagedTensor(address, (device, 0), 2, 2, 32, 1, (ctypes.c_int64 * 2)(2, 3))
        for name, value in fields.items():
            setattr(tensor, name, value)
        self.managed, self.device, self.streams = Versioned(version, flags=flags, tensor=tensor), device, []

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None, **_):
        self.streams.append(stream)
        return gpu.new_capsule(ctypes.addressof(self.managed), b"dltensor_versioned", None)


@pytest.fixture
def x():
    return np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("device", [HOST, PINNED])
def test_an_offset_null_strides_and_a_later_minor_version(x, device):
    memory = np.ones(8, np.float32)
    y = Stranger(memory.ctypes.data, device, version=(1, 9), byte_offset=8)
    add(x, y)
    assert memory.tolist() == [1, 1, 1, 2, 3, 4, 5, 6] and y.streams == [None]
    with pytest.raises(ValueError, match="overlaps"):
        add(memory[1:7].reshape(2, 3), y)


@pytest.mark.parametrize("major", [0, 2])
def test_another_major_version_is_not_read(x, major):
    rubbish = Stranger(8, version=(major, 3), shape=ctypes.cast(8, ctypes.POINTER(ctypes.c_int64)))
    for use in (add, add.explain, add.ir, ops.Custom(add), ops.Custom(add, (), ())):
        with pytest.raises(BufferError, match=f"DLPack version {major}.3"):
            use(rubbish, x)


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"flags": READ_ONLY}, ValueError, "read-only"),
        ({"flags": COPIED}, ValueError, "read-only"),
        ({"lanes": 4}, TypeError, "unsupported dtype"),
        ({"bits": 4}, TypeError, "unsupported dtype"),
        ({"rank": -1}, ValueError, "rank -1"),
        ({"shape": None}, BufferError, "no shape"),
        ({"device": OPENCL}, ValueError, "neither the CPU nor"),
    ],
)
def test_what_cannot_be_written_is_refused(x, fields, error, words):
    y = np.zeros_like(x)
    with pytest.raises(error, match=words):
        add(x, Stranger(y.ctypes.data, **fields))
    assert not y.any()


@pytest.mark.parametrize("device", [CUDA, MANAGED])
@pytest.mark.parametrize("call", [add, ops.Custom(add)])
def test_on_a_gpu_the_producer_is_told_the_stream_and_later_sees_the_result(x, device, call):
    arrays = [gpu.upload(x), gpu.upload(x)]
    strangers = [Stranger(each.address, device) for each in arrays]
    call(*strangers)
    assert {stream for each in strangers for stream in each.streams} == {1}
    assert (arrays[1].get(new_stream()) == 2 * x).all()


def new_stream():
    with gpu.entered():
        return gpu.make("cuStreamCreate", 1)


def test_beside_a_frameworks_tensor_it_is_told_that_frameworks_stream(x, monkeypatch):
    class Known(Stranger):
        pass

    monkeypatch.setitem(_frameworks._names, Known, "cupy")
    arrays, place = [gpu.upload(x), gpu.upload(x)], gpu.Place(stream=new_stream())
    known, stranger = Known(arrays[0].address, CUDA), Stranger(arrays[1].address, CUDA)
    add._execute((known, stranger), place)
    assert (known.streams, stranger.streams) == ([-1], [place.stream()])
    assert (arrays[1].get(new_stream()) == 2 * x).all()


def test_an_operator_that_declares_its_outputs_does_not_write_one(x):
    with pytest.raises(TypeError, match="tensor of an unknown library; convert it"):
        ops.Custom(add, (), ())(x.copy(), Stranger(x.ctypes.data))


def test_no_output_is_made_on_a_gpu_for_an_unknown_library():
    array = gpu.upload(np.ones(2, np.float32))
    with pytest.raises(ValueError, match="cannot be made on a GPU for tensors of an unknown library"):
        copy(array)


def test_a_table_of_c_functions_does_not_hide_the_flags_or_the_stream(x):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
    def view(tensor, to):
        ctypes.memmove(to, ctypes.addressof(tensor.managed.tensor), gpu.ManagedTensor.manager.offset)
        return 0

    table = (ctypes.c_uint64 * 7)(1, 0, 0, 0, 0, ctypes.cast(view, ctypes.c_void_p).value)

    class Quick(Stranger):
        __dlpack_c_exchange_api__ = gpu.new_capsule(ctypes.addressof(table), b"dlpack_exchange_api", None)

    with pytest.raises(ValueError, match="read-only"):
        add(x.copy(), Quick(x.ctypes.data, flags=READ_ONLY))
    arrays = [gpu.upload(x), gpu.upload(x)]
    tensors = [Quick(each.address, CUDA) for each in arrays]
    add(*tensors)
    assert tensors[0].streams == [1] and (arrays[1].get() == 2 * x).all()


class OnlyCudaArray:
    def __init__(self, array, **changes):
        self.array, data = array, (array.address, False)
        entries = {"shape": array.shape, "typestr": array.dtype.str, "data": data, "strides": array.strides}
        self.__cuda_array_interface__ = entries | {"version": 3} | changes


def test_the_cuda_array_interface(x):
    device = 0 if gpu.is_real() else gpu.SM_75
    source, target = gpu.upload(x.T, device), gpu.upload(np.ones((3, 2), np.float32), device)
    add(OnlyCudaArray(source, stream=1), OnlyCudaArray(target, strides=None))
    assert target.get().tolist() == (x.T + 1).tolist()
    for changes, error, message in [
        ({"data": (target.address, True)}, ValueError, "read-only"),
        ({"data": (x.ctypes.data, False)}, ValueError, "not in a GPU's memory"),
        ({"strides": (6, 2)}, BufferError, "whole number of elements"),
        ({"strides": (8,)}, BufferError, "one of that length"),
        ({"typestr": ">f4"}, TypeError, "dtype >f4"),
        ({"mask": target}, BufferError, "mask"),
        ({"shape": None}, BufferError, "must be a dict with"),
    ]:
        with pytest.raises(error, match=message):
            add(OnlyCudaArray(source), OnlyCudaArray(target, **changes))


def test_a_deterministic_call_sums_no_float_atomically():
    class Deterministic(gpu.Place):
        def is_deterministic(self):
            return True

    text = "def f(x, at):\n y = output_tensor((3,), x.dtype)\n for i in range(len(x)):\n  y[at[i]] += x[i]\n return y"
    scatter = hybrid.from_source(text)._with(machine="atomic_trips=2,nest_work=1,launch_work=1")
    values = np.random.default_rng(0).random(64, np.float32)
    floats, integers, at = map(gpu.upload, (values, np.ones(64, np.int32), np.arange(64) % 3))
    in_order = [values[start::3].cumsum()[-1] for start in range(3)]
    assert Deterministic().call(scatter, floats, at).get().tolist() == in_order
    atomic = scatter.with_schedule(scatter.schedule(floats, at))
    assert Deterministic().call(atomic, integers, at).get().tolist() == [22, 21, 21]
    np.testing.assert_allclose(gpu.Place().call(atomic, floats, at).get(), in_order, rtol=1e-6)
    with pytest.raises(ValueError, match="would not be deterministic"):
        Deterministic().call(atomic, floats, at)
