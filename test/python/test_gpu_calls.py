"""Calls on a GPU: streams, devices, checks, graphs, built libraries and the command. Simulated if there is none."""

import ctypes
import gc
import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu
import hybrid
import numpy as np
import pytest

simulated = pytest.mark.skipif(gpu.is_real(), reason="needs the simulator")

SOURCE = """
def axpy(alpha, x, y):
    for i in range(x.shape[0]):
        y[i] += alpha * x[i]
    return y

def gather(table, where):
    out = output_tensor(where.shape, table.dtype)
    for i in range(where.shape[0]):
        out[i] = table[where[i]]
    return out

def gather_twice(table, where):
    first = allocate(where.shape, table.dtype)
    out = output_tensor(where.shape, table.dtype)
    for i in range(where.shape[0]):
        first[i] = table[where[i]]
    for i in range(where.shape[0]):
        out[i] = first[where[i] % where.shape[0]]
    return out

def spread(x, n):
    many = allocate((n,), x.dtype)
    out = output_tensor((1,), x.dtype)
    for i in range(x.shape[0]):
        many[int(x[i])] += x[i]
    out[0] = many[int(x[7])]
    return out
"""
TABLE, GOOD, BAD = (
    np.arange(100, dtype=np.float32),
    np.arange(70, dtype=np.int32)[::-1].copy(),
    np.full(70, 100, np.int32),
)
EXPECTED = {"gather": TABLE[GOOD], "gather_twice": TABLE[GOOD][GOOD]}
GATHERS = pytest.mark.parametrize("name", EXPECTED)


def kernel(name, **compile_attrs):
    return hybrid.kernel(hybrid.from_source(SOURCE, name), compile_attrs=compile_attrs)


def new_stream(device=0):
    with gpu.entered(device):
        return gpu.Place(device, gpu.make("cuStreamCreate", 1))


def test_any_layout_and_size():
    axpy = kernel("axpy")
    for size in (0, 1, 3, 1000, 1025, 4096, 77, 78, 79):
        for view in (slice(size), slice(1, size + 1), slice(2 * size, 0, -2)):
            x, y = np.arange(2 * size + 1, dtype=np.float32)[view], np.ones(size, np.float32)
            assert gpu.run(axpy, 2.0, x, y) is y
            np.testing.assert_array_equal(y, 1 + 2 * x)


@simulated
def test_only_unusual_calls_take_the_general_function():
    axpy, x = kernel("axpy")._with(dynamic=True), np.ones(8193, np.float32)
    before = gpu.count("general launches")
    gpu.run(axpy, 2.0, x[:-1], x[:-1].copy())
    assert gpu.count("general launches") == before
    gpu.run(axpy, 2.0, x[1:], x[:-1].copy())
    assert gpu.count("general launches") == before + 1


@simulated
def test_a_call_is_queued_on_its_stream_and_leaves_the_thread_as_it_was():
    place, x, y = new_stream(), gpu.upload(TABLE), gpu.upload(TABLE)
    waits = gpu.count("waits")
    place.call(kernel("axpy"), 2.0, x, y)  # The kernel is dropped while its work is queued.
    axpy = kernel("axpy")
    place.call(axpy, 2.0, x, y)
    assert gpu.count("waits") == waits
    assert gpu.driver().cuCtxGetDevice(ctypes.byref(ctypes.c_int())) != 0
    assert y.get()[1] == 3
    assert y.get(place.handle)[1] == 5


@GATHERS
def test_a_fault_has_its_line_and_leaves_the_kernel_usable(name):
    gather = kernel(name)
    for _ in range(2):
        with pytest.raises(IndexError, match=r"(?s):(10|17):\d+.*index 100 is out of range.*table\[where\[i\]\]"):
            gpu.run(gather, TABLE, BAD)
        np.testing.assert_array_equal(gpu.run(gather, TABLE, GOOD), EXPECTED[name])


@GATHERS
def test_a_deferred_fault_is_raised_by_a_later_call(name):
    gather, place = pickle.loads(pickle.dumps(kernel(name, checks="deferred"))), new_stream()
    table, good, bad, shorter = map(gpu.upload, (TABLE, GOOD, BAD, GOOD[:5]))
    for later in (good, shorter):
        waits = gpu.is_real() or gpu.count("waits")
        result = place.call(gather, table, bad)
        assert gpu.is_real() or gpu.count("waits") == waits
        place.wait()
        with pytest.raises(IndexError, match="index 100"):
            place.call(gather, table, later)
        result = place.call(gather, table, good)
        np.testing.assert_array_equal(result.get(place.handle), EXPECTED[name])


def test_an_unknown_kind_of_checks():
    with pytest.raises(ValueError, match="no kind of checks 'later'; choose from 'immediate', 'deferred'"):
        kernel("gather", checks="later")


@GATHERS
def test_a_graph_captures_a_first_call(name):
    class Preallocated(gpu.Place):
        def empty(self, shape, dtype):
            return out

    gather, place = kernel(name), Preallocated(0, new_stream().handle)
    table, where, out = map(gpu.upload, (TABLE, BAD, EXPECTED[name] * 0))
    graph = ctypes.c_uint64()
    with gpu.entered():
        gpu.call("cuStreamBeginCapture_v2", place.handle, 0)
        place.call(gather, table, where)
        gpu.call("cuStreamEndCapture", place.handle, ctypes.byref(graph))
        replay = gpu.make("cuGraphInstantiateWithFlags", graph, 0)
        gpu.call("cuGraphLaunch", replay, place.handle)
        place.wait()
        with pytest.raises(IndexError, match="index 100"):
            place.call(gather, table, where)
        del gather
        gc.collect()
        where.set(GOOD)
        gpu.call("cuGraphLaunch", replay, place.handle)
    np.testing.assert_array_equal(out.get(place.handle), EXPECTED[name])


@GATHERS
def test_the_environment_defers_checks_until_synchronize(name, monkeypatch):
    gather, place, table, where = kernel(name), gpu.Place(), gpu.upload(TABLE), gpu.upload(BAD)
    monkeypatch.setenv("HYBRID_CHECKS", "deferred")
    assert gather.explain(table, where).waits == 0
    kept = place.call(gather, table, where)
    del gather
    gc.collect()
    with pytest.raises(IndexError, match=r"(?s)index 100 .*table\[where"):
        hybrid.synchronize()
    hybrid.synchronize()
    assert kept.shape == BAD.shape
    monkeypatch.setenv("HYBRID_CHECKS", "later")
    with pytest.raises(ValueError, match="HYBRID_CHECKS must be"):
        place.call(kernel(name), table, where)


def test_a_fault_that_nothing_raised_is_printed_at_exit():
    code = "from test_gpu_calls import *; kept = gpu.run(kernel('gather', checks='deferred'), TABLE, BAD)"
    folder = Path(__file__).parent
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False)
    assert "index 100 is out of range" in done.stderr


def test_temporaries_come_from_the_callers_allocator():
    place, lent = gpu.Place(), []

    def lend(count):
        lent.append(gpu.Array(np.empty(count, np.uint8)))
        return lent[-1]

    place.scratch = lend
    out = place.call(kernel("gather_twice"), gpu.upload(TABLE), gpu.upload(GOOD))
    np.testing.assert_array_equal(out.get(), EXPECTED["gather_twice"])
    np.testing.assert_array_equal(lent[0].get().view(np.float32), EXPECTED["gather"])
    loan = weakref.ref(lent.pop())
    assert loan() is None
    place.scratch = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        place.call(kernel("gather_twice"), gpu.upload(TABLE), gpu.upload(GOOD))
    place.scratch = lambda count: gpu.Array(np.empty(count + 1, np.uint8)[1:])
    with pytest.raises(RuntimeError, match="not aligned"):
        place.call(kernel("gather_twice"), gpu.upload(TABLE), gpu.upload(GOOD))


def test_threads_get_their_own_faults():
    gather, table = kernel("gather_twice"), gpu.upload(TABLE)

    def work(number):
        place, where = new_stream(), gpu.upload(BAD + number if number % 2 else GOOD)
        try:
            return place.call(gather, table, where).get(place.handle).tolist() == EXPECTED["gather_twice"].tolist()
        except IndexError as error:
            return number % 2 and f"index {100 + number} " in str(error)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


@simulated
@pytest.mark.parametrize("device", [gpu.SM_90, gpu.SM_75, gpu.SM_80])
def test_each_device_gets_its_own_code_and_nothing_leaks(device):
    gpu.run(kernel("gather"), TABLE, GOOD, device=device)
    gc.collect()
    before = gpu.count("allocations"), gpu.count("modules")
    gather = kernel("gather_twice")
    assert f".target sm_{(90, 75, 80)[device]}" in gather.ir(
        gpu.upload(TABLE, device), gpu.upload(GOOD, device), stage="ptx"
    )
    np.testing.assert_array_equal(gpu.run(gather, TABLE, GOOD, device=device), EXPECTED["gather_twice"])
    with pytest.raises(IndexError):
        gpu.run(gather, TABLE, BAD, device=device)
    del gather
    gc.collect()
    assert (gpu.count("allocations"), gpu.count("modules")) == before


@simulated
def test_tensors_must_share_a_device():
    gather, table = kernel("gather"), gpu.upload(TABLE)
    for _ in range(2):  # Before and after there is code that would fit.
        with pytest.raises(ValueError, match="'table' is on cuda:0, but 'where' is on cuda:1"):
            gpu.Place().call(gather, table, gpu.upload(GOOD, 1))
        with pytest.raises(ValueError, match="'table' is on cuda:0, but 'where' is on the CPU"):
            gpu.Place().call(gather, table, GOOD)
        gpu.run(gather, TABLE, GOOD)


def test_misaligned_elements_are_refused():
    with pytest.raises(ValueError, match="'table' is on a GPU, so its address must be a multiple"):
        gpu.run(kernel("gather"), np.zeros(401, np.uint8)[1:].view(np.float32), GOOD)


def test_a_temporary_that_is_too_large():
    spread = kernel("spread")._with(dynamic=True)
    with pytest.raises(MemoryError, match=r"(?s)no memory for a temporary.*many = allocate"):
        gpu.run(spread, TABLE, 2**40)
    assert gpu.run(spread, TABLE, 300).tolist() == [7]


def test_the_disk_cache_holds_ptx(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", str(tmp_path / "cache"))
    np.testing.assert_array_equal(kernel("gather")(TABLE, GOOD), EXPECTED["gather"])
    before = hybrid.cache_info()
    for _ in range(2):
        np.testing.assert_array_equal(gpu.run(kernel("gather"), TABLE, GOOD), EXPECTED["gather"])
    assert hybrid.cache_info() == (before.compiles + 1, before.disk_hits + 1)


# Built libraries


def build(folder, name, signature, **compile_attrs):
    gpu.driver()
    kernel(name, **compile_attrs).export(folder / "libk.so", signature, "cuda", arch="sm_75")
    return ctypes.CDLL(str(folder / "libk.so"))


def words(*values):
    return [ctypes.c_uint64(getattr(value, "address", value)) for value in values]


@pytest.mark.parametrize("checks", ["immediate", "deferred"])
def test_a_library_checks_its_tensors_and_reports_faults(tmp_path, checks):
    run, place = build(tmp_path, "gather_twice", "float32[M], int32[N]", checks=checks).gather_twice_run, new_stream()
    assert "int64_t M, int64_t N, void *stream);" in (tmp_path / "libk.h").read_text()
    table, good, bad, out = map(gpu.upload, (TABLE, GOOD, BAD, TABLE[:70]))
    assert run(*words(TABLE.ctypes.data, good, out, 100, 70, place.handle)) == 1
    assert run(*words(table.address + 2, good, out, 99, 70, place.handle)) == 1
    if checks == "deferred":
        assert run(*words(table, bad, out, 100, 70, place.handle)) == 0
        place.wait()
    assert run(*words(table, bad, out, 100, 70, place.handle)) == 4
    assert run(*words(table, good, out, 100, 70, place.handle)) == 0
    np.testing.assert_array_equal(out.get(place.handle), EXPECTED["gather_twice"])


def test_a_library_heeds_the_environment(tmp_path, monkeypatch):
    library, place = build(tmp_path, "gather_twice", "float32[M], int32[N]"), new_stream()
    table, bad, out = map(gpu.upload, (TABLE, BAD, TABLE[:70]))
    arguments = words(table, bad, out, 100, 70, place.handle)
    monkeypatch.setenv("HYBRID_CHECKS", "later")
    assert library.gather_twice_run(*arguments) == 1
    monkeypatch.setenv("HYBRID_CHECKS", "deferred")
    assert library.gather_twice_run(*arguments) == 0
    place.wait()
    assert [library.gather_twice_take_fault() for _ in range(2)] == [4, 0]
    kept = place.call(hybrid.load(tmp_path / "libk.so").gather_twice, table, bad)
    gc.collect()
    with pytest.raises(IndexError, match="index 100 is out of range"):
        hybrid.synchronize()
    hybrid.synchronize()
    assert kept.shape == BAD.shape


LENDER = """
#include "libk.h"
static void *lend(void *user, size_t bytes) { return bytes == 280 ? user : NULL; }
static void take_back(void *user, void *memory, size_t bytes) {}
int call(float *table, int32_t *where, float *out, void *loan, int releases) {
  struct hybrid_kernel_allocator allocator = {lend, releases ? take_back : NULL, loan, false};
  return gather_twice_run_with(table, where, out, 100, 70, NULL, &allocator);
}"""


def test_a_library_takes_temporaries_from_its_caller(tmp_path):
    build(tmp_path, "gather_twice", "float32[M], int32[N]")
    (tmp_path / "lender.c").write_text(LENDER)
    link = ["-shared", "-fPIC", "-Werror", "lender.c", tmp_path / "libk.so", "-o", "lender.so"]
    subprocess.run([os.environ.get("CC", "cc"), *link], cwd=tmp_path, check=True)
    call = ctypes.CDLL(str(tmp_path / "lender.so")).call
    table, good, out, loan, other = map(gpu.upload, (TABLE, GOOD, *[TABLE[:70]] * 3))
    assert [call(*words(table, good, out, *each)) for each in [(loan, 0), (0, 1), (loan, 1)]] == [1, 7, 0]
    np.testing.assert_array_equal(out.get(), EXPECTED["gather_twice"])
    np.testing.assert_array_equal(loan.get(), EXPECTED["gather"])
    place = gpu.Place()
    place.scratch = lambda _: other
    place.call(hybrid.load(tmp_path / "libk.so").gather_twice, table, good).get()
    np.testing.assert_array_equal(other.get(), EXPECTED["gather"])


def test_a_library_takes_numbers_from_either_memory(tmp_path):
    axpy, place = build(tmp_path, "axpy", "float, float32[N], float32[N]").axpy, new_stream()
    alpha = np.array(2.0)
    x, y, copy, remote_alpha = map(gpu.upload, (TABLE, TABLE, TABLE, alpha))
    shapes = (ctypes.POINTER(ctypes.c_int64) * 4)(*[ctypes.pointer(ctypes.c_int64(100))] * 4)
    dtypes = (ctypes.c_char_p * 4)(b"float64", *[b"float32"] * 3)
    for number in (alpha.ctypes.data, remote_alpha):
        data = (ctypes.c_uint64 * 4)(*words(number, x, y, copy))
        assert axpy(4, data, (ctypes.c_int * 4)(0, 1, 1, 1), shapes, dtypes, *words(place.handle, 0)) == 0
    np.testing.assert_array_equal(copy.get(place.handle), 5 * TABLE)


# Other processes


def command(folder, *arguments, **environment):
    (folder / "k.py").write_text(SOURCE)
    return subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


def test_the_command_copies_in_and_out(tmp_path):
    np.save(tmp_path / "x.npy", TABLE)
    np.save(tmp_path / "good.npy", GOOD)
    for arguments, expected in [("axpy 2.0 x.npy x.npy --bench", 3 * TABLE), ("gather x.npy good.npy", TABLE[GOOD])]:
        done = command(tmp_path, *f"hybrid run k.py:{arguments} --target cuda -o out.npy".split(), **gpu.environment())
        assert done.returncode == 0, done.stderr
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


def test_no_driver_and_no_device_are_told_apart(tmp_path):
    arguments = ["hybrid", "run", "k.py:gather", "float32[10]", "int32[4]", "--target", "cuda", "-o", "out.npy"]
    done = command(tmp_path, *arguments, CUDA_VISIBLE_DEVICES="", **gpu.environment())
    assert (done.returncode, "CUDA_ERROR_NO_DEVICE" in done.stderr) == (1, True)
    (tmp_path / "libcuda.so.1").write_text("The loader stops at this file.")
    done = command(tmp_path, *arguments, LD_LIBRARY_PATH=str(tmp_path))
    assert (done.returncode, "driver (libcuda.so.1) was not found" in done.stderr) == (1, True)
    assert not (tmp_path / "out.npy").exists()

    built = command(
        tmp_path,
        *["hybrid", "build", "k.py:gather", "--signature", "float32[1], int32[1]", "--target", "cuda", "-o", "libk.so"],
        LD_LIBRARY_PATH=str(tmp_path),
    )
    assert built.returncode == 0, built.stderr
    script = "from ctypes import *; print(CDLL('./libk.so').gather_run(*[byref(c_int()) for _ in range(3)], None))"
    assert command(tmp_path, sys.executable, "-c", script, LD_LIBRARY_PATH=str(tmp_path)).stdout == "8\n"


def test_cupy_gets_its_own_arrays_and_stream(run_script):
    """With a stand-in for the few things that are asked of CuPy, which cannot run on the simulator."""
    script = f"""
        import contextlib, sys, types
        import numpy as np
        sys.path.append({os.path.dirname(__file__)!r})
        import gpu, hybrid
        from test_gpu_calls import GOOD, TABLE, kernel, new_stream

        class ndarray(gpu.Array):
            device = contextlib.nullcontext(types.SimpleNamespace(id=0))
            device.id = 0

        stream = types.SimpleNamespace(ptr=new_stream().handle)
        sys.modules["cupy"] = types.SimpleNamespace(
            ndarray=ndarray,
            empty=lambda shape, dtype: ndarray(np.empty(shape, dtype)),
            cuda=types.SimpleNamespace(get_current_stream=lambda: stream),
        )
        gather = kernel("gather", checks="deferred")
        out = gather(ndarray(TABLE[::-1]).set(TABLE[::-1]), ndarray(GOOD).set(GOOD))
        print(type(out).__name__, out.get(stream.ptr)[0])
    """
    assert run_script(script) == ["ndarray", "30.0"]
