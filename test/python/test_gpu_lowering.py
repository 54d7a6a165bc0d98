"""Hand-written launches keep the promises of the IR contract, and the simulator reports those that do not."""

import itertools

import gpu
import numpy as np
import pytest
from scheduled import DTYPES, GPUS, GpuKernel, KernelError, elementwise, launch
from test_lowered_maths import arguments
from test_lowered_numbers import EDGES, assert_identical, extreme

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
simulated = pytest.mark.skipif(gpu.is_real(), reason="needs the simulator")
CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8, 16, 32, 63))


def kernel(parameters, *parts, architecture=GPUS[0]):
    return GpuKernel(f"func.func @k({parameters}) {{ {CONSTANTS} {' '.join(parts)} return }}", architecture)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(("name", "reference"), [("divf", np.divide), ("remf", np.fmod), ("mulf", np.multiply)])
def test_arithmetic_is_exact_for_subnormals_too(name, reference, element):
    x = arguments(DTYPES[element])[::11]
    y = np.random.default_rng(1).permutation(x)
    assert_identical(
        elementwise(f"%r = arith.{name} %x0, %x1 : R", [element] * 2, element, 0, GPUS[0])(x, y), reference(x, y)
    )


@pytest.mark.parametrize("architecture", GPUS)
@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("name", ["maximumf", "minimumf"])
def test_extremes(name, element, architecture):
    x, y = np.array(list(itertools.product(EDGES, EDGES)), DTYPES[element]).T
    got = elementwise(f"%r = arith.{name} %x0, %x1 : R", [element] * 2, element, 0, architecture)(x, y)
    assert_identical(got, [extreme(name, pair) for pair in zip(x, y, strict=True)])


@pytest.mark.parametrize(
    ("kind", "dtype", "reference"),
    [
        *[("addf", dtype, np.add) for dtype in ("float32", "float64")],
        ("mulf", "float32", np.multiply),
        ("maximumf", "float32", np.maximum),
        ("minimumf", "float64", np.minimum),
        ("addi", "int64", np.add),
        ("muli", "int32", np.multiply),
        ("maxs", "int32", np.maximum),
        ("mins", "int64", np.minimum),
        ("maxu", "uint64", np.maximum),
        ("minu", "uint32", np.minimum),
        ("andi", "int32", np.bitwise_and),
        ("ori", "int64", np.bitwise_or),
        ("xori", "int32", np.bitwise_xor),
    ],
)
def test_atomic_updates(kind, dtype, reference):
    t = f"{'f' if 'float' in dtype else 'i'}{dtype[-2:]}"
    body = f"""%x = memref.load %a[%block, %thread] : memref<5x32x{t}>
               %old = memref.atomic_rmw {kind} %x, %out[%thread] : ({t}, memref<32x{t}>) -> {t}"""
    a = np.random.default_rng(0).integers(-9, 9, (6, 32)).astype(dtype)
    if "float" in dtype:
        a[:, :8] *= np.finfo(dtype).smallest_subnormal
        a[3, -1] = np.nan
    out = a[0].copy()
    kernel(f"%a: memref<5x32x{t}>, %out: memref<32x{t}>", launch(body, 5))(a[1:], out)
    np.testing.assert_array_equal(out, reference.reduce(a, dtype=dtype))


@pytest.mark.parametrize(("start", "width"), [(0, 128), (1, 132), (0, 131)])
def test_wide_accesses_take_any_address_and_stride(start, width):
    tensor = "memref<?x?xf32, strided<[?, 1]>>"
    body = f"""%j = arith.muli %thread, %c4 : index
               %v = hybrid.vector_load %a[%block, %j] steps [0, 1] : {tensor}[index, index] -> vector<4xf32>
               hybrid.vector_store %v, %out[%block, %j] steps [0, 1]
                 : vector<4xf32> -> memref<3x128xf32>[index, index]"""
    a, out = (
        np.arange(3 * width, dtype=np.float32).reshape(3, -1)[:, start : start + 128],
        np.zeros((3, 128), np.float32),
    )
    kernel(f"%a: {tensor}, %out: memref<3x128xf32>", launch(body, 3))(a, out)
    np.testing.assert_array_equal(out, a)


@pytest.mark.parametrize(
    ("layout", "view", "is_copied"),
    [
        ("?, 1", np.s_[:3, :12], False),
        ("?, 1", np.s_[:3, :10], False),
        ("?, 1", np.s_[:3, 1:11], True),
        ("?, 1", np.s_[2::-1, :12], True),
        ("?, ?", np.s_[:3, :18:2], True),
        ("?, ?", np.s_[:1, :0], False),
    ],
)
def test_an_aligned_tensor_is_a_copy_only_if_it_must_be(layout, view, is_copied):
    """Each thread doubles four elements with one load and one store, which the simulator requires to be aligned."""
    given, rows = f"memref<?x?xi32, strided<[{layout}]>>", "memref<?x?xi32, strided<[?, 1]>>"
    body = f"""%j = arith.muli %thread, %c4 : index
      %end = arith.addi %j, %c4 : index
      %inside = arith.cmpi ule, %end, %columns : index
      scf.if %inside {{
        %v = hybrid.vector_load %rows[%block, %j] steps [0, 1] : {rows}[index, index] -> vector<4xi32>
        %w = arith.addi %v, %v : vector<4xi32>
        hybrid.vector_store %w, %rows[%block, %j] steps [0, 1] : vector<4xi32> -> {rows}[index, index]
      }}"""
    doubling = kernel(
        f"%a: {given}, %seen: memref<2xi32>",
        f"%n = memref.dim %a, %c0 : {given} %columns = memref.dim %a, %c1 : {given}",
        "%n1 = arith.minui %columns, %c1 : index",
        f"%rows = hybrid.align %a axis 1 written : {given} -> {rows}",
        launch(body, "%n", attributes="hybrid.small_sizes"),
        *[
            launch(
                f"%x = memref.load {name}[%c0, %c1] : {type} memref.store %x, %seen[%c{n}] : memref<2xi32>", "%n1", 1
            )
            for n, (name, type) in enumerate([("%a", given), ("%rows", rows)])
        ],
    )
    a, seen = np.arange(60, dtype=np.int32).reshape(3, 20)[view], np.zeros(2, np.int32)
    expected = a.copy()
    expected[:, : a.shape[1] // 4 * 4] *= 2
    doubling(a, seen)
    np.testing.assert_array_equal(a, expected)
    assert (seen[0] != seen[1]) == is_copied


@pytest.mark.parametrize("size", [5, 2**31 - 1, 2**31, 2**40 + 3])
def test_sizes_keep_all_their_bits(size):
    body = "memref.store %size, %out[%c0] : memref<2xindex> memref.store %less, %out[%c1] : memref<2xindex>"
    sizes = kernel(
        "%a: memref<?x0xi8>, %out: memref<2xindex>",
        "%size = memref.dim %a, %c0 : memref<?x0xi8> %less = arith.subi %size, %c8 : index",
        launch(body, threads=1),
    )
    out = np.zeros(2, np.int64)
    sizes(np.empty((size, 0), np.int8), out)
    assert out.tolist() == [size, size - 8]


@pytest.mark.parametrize(("half", "architecture"), [("f16", "sm_80"), ("bf16", "sm_80"), ("f16", "sm_75")])
def test_tensor_cores(half, architecture):
    """A 16 x 16 by 16 x 8 product of row-major matrices, by the recipe of NVIDIA's manual."""
    given, tile, row = f"memref<32x16x{half}>", f"memref<32x16x{half}, 3>", f"vector<8x{half}>"
    body = f"""%tile = memref.alloca() : {tile}
      affine.for %j = 0 to 16 {{
        %x = memref.load %ab[%thread, %j] : {given}
        memref.store %x, %tile[%thread, %j] : {tile}
      }}
      gpu.barrier
      %r = arith.remui %thread, %c16 : index
      %upper = arith.divui %thread, %c16 : index
      %c = arith.muli %upper, %c8 : index
      %below = arith.addi %r, %c16 : index
      %a = hybrid.matrix_load %tile[%r, %c] : {tile} -> {row}
      %bs = hybrid.matrix_load %tile[%below, %c] transposed : {tile} -> {row}
      {" ".join(f"%b{i} = vector.extract %bs[{i}] : {half} from {row}" for i in range(4))}
      %b = vector.from_elements %b0, %b1, %b2, %b3 : vector<4x{half}>
      %ones = arith.constant dense<1.0> : vector<4xf32>
      %d = hybrid.mma %a, %b, %ones : {row}, vector<4x{half}>, vector<4xf32>
      hybrid.vector_store %d, %out[%thread, %c0] steps [0, 1] : vector<4xf32> -> memref<32x4xf32>[index, index]"""
    ab, out = np.random.default_rng(0).integers(-8, 8, (32, 16)), np.zeros((32, 4), np.float32)
    kernel(f"%ab: {given}, %out: memref<32x4xf32>", launch(body), architecture=architecture)(
        ab.astype(DTYPES[half]), out
    )
    np.testing.assert_array_equal(
        out.reshape(8, 4, 2, 2).transpose(2, 0, 1, 3).reshape(16, 8), ab[:16] @ ab[16:, :8] + 1
    )


def reversal(space, barrier):
    """Threads exchange their checked indices through `%via`, and use them unchecked."""
    via = f"memref<64xindex{space}>"
    return f"""%i = memref.load %a[%thread] : memref<64xindex>
      %ok = arith.cmpi ule, %i, %c63 : index
      hybrid.check %ok, "IndexError", "index {{}} is over {{}}" (%i, %c63 : index, index)
      memref.store %i, %via[%thread] : {via}
      {barrier}
      %other = arith.subi %c63, %thread : index
      %j = memref.load %via[%other] : {via}
      %x = memref.load %a[%j] : memref<64xindex>
      memref.store %x, %out[%thread] : memref<64xindex>"""


SHARED = "%via = memref.alloca() : memref<64xindex, 3> "
TENSORS = "%a: memref<64xindex>, %out: memref<64xindex>"
first_half, second_half = reversal("", "CUT").split("CUT")
EXCHANGES = {
    "shared memory": [launch(SHARED + reversal(", 3", "gpu.barrier"), threads=64)],
    "global memory": ["%via = memref.alloca() : memref<64xindex>", launch(reversal("", "gpu.barrier"), threads=64)],
    "two launches": [
        "%via = memref.alloca() : memref<64xindex>",
        launch(first_half, threads=64),
        launch(second_half, threads=64),
    ],
}


@pytest.mark.parametrize("way", EXCHANGES)
def test_nothing_uses_what_a_failed_thread_did_not_write(way):
    exchange, a, out = (
        kernel(TENSORS, *EXCHANGES[way]),
        np.random.default_rng(0).permutation(64),
        np.zeros(64, np.int64),
    )
    for _ in range(2):
        with pytest.raises(KernelError, match=r"IndexError', 'index -5 is over 63"):
            exchange(np.where(a == 7, -5, a), out)
        exchange(a, out)
        np.testing.assert_array_equal(out, a[a[::-1]])


def test_the_host_waits_for_a_size_that_it_needs():
    sized = kernel(
        "%size: memref<index>, %out: memref<?xindex>",
        "%n = memref.load %size[] : memref<index> %t = memref.alloca(%n) : memref<?xindex>",
        launch("memref.store %block, %t[%block] : memref<?xindex>", "%n", 1),
        launch(
            "%x = memref.load %t[%block] : memref<?xindex> memref.store %x, %out[%block] : memref<?xindex>", "%n", 1
        ),
    )
    out = np.full(4, 9)
    sized(np.array(0), out)
    sized(np.array(3), out)
    assert out.tolist() == [0, 1, 2, 9]
    with pytest.raises(KernelError, match="MemoryError"):
        sized(np.array(2**40), out)


STORE = "memref.store %thread, %out[{}] : memref<64xindex>"
FIRST_LANES = "%few = arith.cmpi ult, %thread, %c8 : index scf.if %few {{ {} }}"
SHUFFLE = """%w = arith.constant 32 : i32 %m = arith.constant 1 : i32
             %x = arith.index_cast %thread : index to i32 %y, %valid = gpu.shuffle xor %x, %m, %w : i32"""
WIDE = """%v = hybrid.vector_load %a[%c1] steps [1] : memref<64xindex>[index] -> vector<2xindex>
          hybrid.vector_store %v, %out[%c0] steps [1] : vector<2xindex> -> memref<64xindex>[index]"""


@simulated
@pytest.mark.parametrize(
    ("report", "body", "blocks"),
    [
        (
            "race in shared memory",
            SHARED + reversal(", 3", "").replace("%a[%j]", "%a[%c0]").replace("store %x", "store %j"),
            1,
        ),
        ("race in global memory: a write, and a write in another thread", STORE.format("%c0"), 1),
        ("in another block", "memref.store %block, %out[%thread] : memref<64xindex>", 2),
        ("global access out of bounds", "%far = arith.addi %thread, %c1 : index " + STORE.format("%far"), 1),
        ("divergent barrier", FIRST_LANES.format("gpu.barrier"), 1),
        ("divergent shuffle", FIRST_LANES.format(SHUFFLE), 1),
        ("misaligned access of 16 bytes", WIDE, 1),
    ],
    ids=lambda value: value if isinstance(value, str) and "%" not in value else "",
)
def test_the_simulator_reports(report, body, blocks):
    with pytest.raises((KernelError, RuntimeError), match=report):
        kernel(TENSORS, launch(body, blocks, 64))(np.zeros(64, np.int64), np.zeros(64, np.int64))
