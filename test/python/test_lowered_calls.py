"""Shapes, faults, temporaries and tasks in compiled code."""

import threading

import numpy as np
import pytest
from scheduled import Kernel, KernelError


def test_results_are_sized_before_the_run():
    kernel = Kernel("""func.func @k(%a: memref<?xf32>, %parts: index)
        -> (memref<?x2xi8>, memref<?xf32>, memref<?x2xi8>) {
      %zero = arith.constant 0 : index
      %n = memref.dim %a, %zero : memref<?xf32>
      %nonzero = arith.cmpi ne, %parts, %zero : index
      %divisor = hybrid.check %nonzero, "ZeroDivisionError", "no parts" (%parts : index) -> index
      %rows = arith.divsi %n, %divisor : index
      %out = hybrid.output_tensor "out" (%rows) {uninitialized} : memref<?x2xi8>
      return %out, %a, %out : memref<?x2xi8>, memref<?xf32>, memref<?x2xi8>
    }""")
    a, results = np.zeros(12, np.float32), [(np.int8, 2), (np.float32, 1), (np.int8, 2)]
    out, same, again = kernel(a, 4, results=results)
    assert (out.shape, same is a, again is out) == ((3, 2), True, True)
    for parts, error in [(0, "ZeroDivisionError"), (-1, "ValueError")]:
        with pytest.raises(KernelError, match=error):
            kernel(a, parts, results=results)
    with pytest.raises(KernelError, match="MemoryError"):
        kernel(np.broadcast_to(np.int8(0), 2**62), 1, results=results)


def test_a_fault_shows_the_lane_that_failed():
    kernel = Kernel("""func.func @k(%a: memref<5xi32>, %big: index) {
      %zero = arith.constant 0 : index
      %ten = arith.constant dense<10> : vector<5xi32>
      %v = hybrid.vector_load %a[%zero] steps [1] : memref<5xi32>[index] -> vector<5xi32>
      %wide = arith.index_cast %big : index to i128
      %square = arith.muli %wide, %wide : i128
      %ok = arith.cmpi ult, %v, %ten : vector<5xi32>
      hybrid.check %ok : vector<5xi1>, "IndexError", "{{{}}} of {}" (%v, %square : vector<5xi32>, i128)
      return
    }""")
    kernel(np.int32([1, 2, 3, 4, 5]), 0)
    for a in ([1, 2, -7, 4, 99], [1, 2, 3, 4, -7]):
        with pytest.raises(KernelError) as caught:
            kernel(np.int32(a), 10**18)
        assert caught.value.args == ("IndexError", f"{{-7}} of {10**36}", 8)


def test_a_long_message_is_cut_between_characters():
    kernel = Kernel(f"""func.func @k() {{
      %no = arith.constant false
      hybrid.check %no, "AssertionError", "a{"错" * 500}"
      return
    }}""")
    with pytest.raises(KernelError) as caught:
        kernel()
    assert caught.value.args[1] == "a" + "错" * 340


def tasks_with_scratch(attributes=""):
    return Kernel(f"""func.func @k(%out: memref<?x2xi64>, %count: index, %size: index, %bad: index) {{
      %threads = hybrid.thread_count
      %team = arith.index_cast %threads : index to i64
      %outer = memref.alloca() : memref<5000xi64>
      affine.store %team, %outer[4999] : memref<5000xi64>
      hybrid.tasks %t < %count {{
        %scratch = memref.alloca(%size, %size) : memref<?x?xi64>
        %ok = arith.cmpi ne, %t, %bad : index
        hybrid.check %ok, "IndexError", "task {{}}" (%t : index)
        %runs = affine.load %out[%t, 0] : memref<?x2xi64>
        %one = arith.constant 1 : i64
        %more = arith.addi %runs, %one : i64
        affine.store %more, %scratch[symbol(%size) - 1, 0] : memref<?x?xi64>
        %kept = affine.load %scratch[symbol(%size) - 1, 0] : memref<?x?xi64>
        affine.store %kept, %out[%t, 0] : memref<?x2xi64>
        %seen = affine.load %outer[4999] : memref<5000xi64>
        affine.store %seen, %out[%t, 1] : memref<?x2xi64>
      }} {attributes}
      %done = arith.constant -1 : i64
      affine.store %done, %out[symbol(%count), 0] : memref<?x2xi64>
      return
    }}""")


@pytest.mark.parametrize("attributes", ["", "{dynamic}"])
def test_each_task_runs_once(attributes):
    kernel = tasks_with_scratch(attributes)
    for threads in (1, 2, 7):
        for count in (0, 1, 3, 50):
            out = np.zeros((count + 1, 2), np.int64)
            kernel(out, count, 40, -1, threads=threads)
            assert out.tolist() == [[1, threads]] * count + [[-1, 0]]


@pytest.mark.parametrize(
    ("size", "bad", "error"), [(3, 5, "IndexError"), (2**29, -1, "MemoryError"), (2**32, -1, "MemoryError")]
)
def test_a_failed_task_ends_the_kernel_and_leaves_it_usable(size, bad, error):
    kernel, out = tasks_with_scratch(), np.zeros((10, 2), np.int64)
    with pytest.raises(KernelError, match=error):
        kernel(out, 9, size, bad, threads=2)
    assert out[9, 0] == 0
    kernel(out, 9, 3, -1, threads=2)
    assert out[9, 0] == -1


def test_faults_release_their_temporaries():
    def mapped_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[0]) * 4096

    kernel, out, before = tasks_with_scratch(), np.zeros((2, 2), np.int64), mapped_bytes()
    for _ in range(200):
        with pytest.raises(KernelError, match="IndexError"):
            kernel(out, 1, 2000, 0)
    assert mapped_bytes() - before < 500e6


def test_many_temporaries_fit_a_small_stack():
    lines = []
    for n in range(100):
        lines.append(f"%t{n} = memref.alloca() : memref<512xi32> memref.store %x, %t{n}[%i] : memref<512xi32>")
    for n in range(100):
        lines.append(f"%v{n} = memref.load %t{n}[%j] : memref<512xi32> affine.store %v{n}, %out[{n}] : memref<100xi32>")
    kernel = Kernel(
        f"func.func @k(%out: memref<100xi32>, %x: i32, %i: index, %j: index) {{ {' '.join(lines)} return }}"
    )
    out, usual = np.zeros(100, np.int32), threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=kernel, args=(out, 7, 511, 511))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert (out == 7).all()


def test_a_very_long_block_keeps_its_values_temporaries_and_faults():
    lines = ["%x0 = arith.index_cast %i : index to i64", "%kept = memref.alloca() : memref<i64>"]
    for n in range(400):
        lines += [
            f"%cell{n} = memref.alloca(%size) : memref<?xi64>" if n % 150 == 0 else "",
            f"%ok{n} = arith.cmpi ne, %x{n}, %bad : i64",
            f'hybrid.check %ok{n}, "ValueError", "step {n}"',
            f"%c{n} = arith.constant {n + 1} : i64",
            f"%x{n + 1} = arith.addi %x{n}, %c{n} : i64",
            f"memref.store %x{n + 1}, %cell{n // 150 * 150}[%i] : memref<?xi64>",
            f"memref.store %x{n}, %kept[] : memref<i64>" if n == 7 else "",
        ]
    kernel = Kernel(f"""func.func @k(%out: memref<?xi64>, %size: index, %bad: i64) {{
      affine.for %i = 0 to %size {{
        {" ".join(lines)}
        %early = memref.load %kept[] : memref<i64>
        %middle = memref.load %cell150[%i] : memref<?xi64>
        %0 = arith.addi %early, %middle : i64
        %1 = arith.addi %0, %x400 : i64
        %2 = arith.addi %1, %c3 : i64
        memref.store %2, %out[%i] : memref<?xi64>
      }}
      return
    }}""")
    out = np.zeros(2, np.int64)
    kernel(out, 2, -1)
    assert out.tolist() == [sum(i + n * (n + 1) // 2 for n in (7, 300, 400)) + 4 for i in range(2)]
    with pytest.raises(KernelError, match="step 200"):
        kernel(out, 2, 200 * 201 // 2)
