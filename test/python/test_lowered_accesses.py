"""Vector loads and stores give the right lanes, and touch nothing outside their tensor."""

import numpy as np
import pytest
from scheduled import DTYPES, RUNNABLE_CPUS, Kernel, fenced

SHAPES = [("f32", 8), ("f32", 5), ("f32", 16), ("f32", 13), ("f64", 4), ("f64", 1), ("i8", 32), ("bf16", 7), ("i1", 8)]


def sample(shape, element, seed=0):
    return np.random.default_rng(seed).integers(0, 2 if element == "i1" else 100, shape).astype(DTYPES[element])


def copier(element, lanes, steps, masked, cpu):
    """For each step, reads %from and writes %to with it; the other side of each copy is a row of %rows."""
    vector, flat, table = f"vector<{lanes}x{element}>", f"memref<?x{element}>", f"memref<?x{lanes}x{element}>"
    mask = f"mask %mask : vector<{lanes}xi1>" if masked else ""
    arguments = "".join(f", %from{n}: {flat}, %to{n}: {flat}, %start{n}: index" for n in range(len(steps)))
    lines = [
        "%zero = arith.constant 0 : index",
        f"%mask = hybrid.vector_load %flags[%zero] steps [1] : memref<?xi1>[index] -> vector<{lanes}xi1>",
    ]
    for n, step in enumerate(steps):
        lines += [
            f"%row{n} = arith.constant {n} : index",
            f"%old{n} = hybrid.vector_load %rows[%row{n}, %zero] steps [0, 1] : {table}[index, index] -> {vector}",
            f"%new{n} = hybrid.vector_load %from{n}[%start{n}] steps [{step}] {mask} : {flat}[index] -> {vector}",
            f"hybrid.vector_store %new{n}, %rows[%row{n}, %zero] steps [0, 1] : {vector} -> {table}[index, index]",
            f"hybrid.vector_store %old{n}, %to{n}[%start{n}] steps [{step}] {mask} : {vector} -> {flat}[index]",
        ]
    return Kernel(f"func.func @k(%flags: memref<?xi1>, %rows: {table}{arguments}) {{ {' '.join(lines)} return }}", cpu)


@pytest.mark.parametrize("cpu", RUNNABLE_CPUS)
@pytest.mark.parametrize(("element", "lanes"), SHAPES)
@pytest.mark.parametrize("masked", [False, True])
def test_strides_and_masks(element, lanes, masked, cpu):
    steps = [1, -1, 2, -2, 3, -3, 4, -4, 5] + [0] * (not masked)
    kernel = copier(element, lanes, steps, masked, cpu)
    for at_end, live in [(False, lanes), (True, lanes)] + [(False, lanes // 2 + 1), (True, lanes // 2 + 1)] * masked:
        flags = np.arange(lanes) < live
        rows = sample((len(steps), lanes), element)
        old, arguments = rows.copy(), []
        for step in steps:
            size = abs(step) * (live - 1) + 1
            arguments += [fenced(sample(size, element, seed), at_end) for seed in (1, 2)]
            arguments.append(size - 1 if step < 0 else 0)
        kernel(flags, rows, *arguments)
        for n, step in enumerate(steps):
            source, target, start = arguments[3 * n : 3 * n + 3]
            places = start + step * np.arange(live)
            expected = sample(len(target), element, 2)
            expected[places] = old[n, :live]
            assert (rows[n, :live] == source[places]).all()
            assert not rows[n, live:].any()
            assert (target == expected).all()


@pytest.mark.parametrize("lanes", [8, 3])
def test_vector_indices_on_a_layout_known_only_at_run_time(lanes):
    table, vector, places = "memref<?x?xf32, strided<[?, ?]>>", f"vector<{lanes}xf32>", f"vector<{lanes}xindex>"
    kernel = Kernel(f"""func.func @k(%a: {table}, %b: {table}, %picks: memref<?xi64>, %j: index) {{
      %zero = arith.constant 0 : index
      %loaded = hybrid.vector_load %picks[%zero] steps [1] : memref<?xi64>[index] -> vector<{lanes}xi64>
      %rows = arith.index_cast %loaded : vector<{lanes}xi64> to {places}
      %gathered = hybrid.vector_load %a[%rows, %j] steps [0, 1] : {table}[{places}, index] -> {vector}
      %diagonal = hybrid.vector_load %a[%j, %zero] steps [1, 1] : {table}[index, index] -> {vector}
      %sum = arith.addf %gathered, %diagonal : {vector}
      hybrid.vector_store %sum, %b[%rows, %j] steps [0, 0] : {vector} -> {table}[{places}, index]
      return
    }}""")
    a, b = sample((12, 24), "f32")[::-1, ::2].T, np.zeros((12, 12), np.float32)[::-1]
    picks, lane = np.array([4, 9, 4, 0, 11, 1, 9, 2])[:lanes], np.arange(lanes)
    kernel(a, b, picks, 2)
    expected = np.zeros_like(b)
    expected[picks, 2] = a[picks, 2 + lane] + a[2 + lane, lane]
    assert (b == expected).all()


def test_any_byte_but_zero_is_true():
    kernel = Kernel("""func.func @k(%a: memref<4xi1>, %b: memref<4xi1>) {
      affine.for %i = 0 to 4 {
        %flag = affine.load %a[%i] : memref<4xi1>
        affine.store %flag, %b[%i] : memref<4xi1>
      }
      return
    }""")
    copy = np.empty(4, np.uint8)
    kernel(np.array([0, 1, 2, 128], np.uint8), copy)
    assert copy.tolist() == [0, 1, 1, 1]


def column_mover(element, lanes, width, moves):
    """Each move reads a column of %a, and writes it to a column of %a or %b."""
    table, vector = f"memref<?x{width}x{element}>", f"vector<{lanes}x{element}>"
    lines = []
    for n, (column, target, target_column) in enumerate(moves):
        lines += [
            f"%from{n} = affine.apply affine_map<()[j] -> (j + {column})>()[%j]",
            f"%to{n} = affine.apply affine_map<()[j] -> (j + {target_column})>()[%j]",
            f"%v{n} = hybrid.vector_load %a[%i, %from{n}] steps [1, 0] : {table}[index, index] -> {vector}",
            f"hybrid.vector_store %v{n}, %{target}[%i, %to{n}] steps [1, 0] : {vector} -> {table}[index, index]",
        ]
    return Kernel(f"func.func @k(%a: {table}, %b: {table}, %i: index, %j: index) {{ {' '.join(lines)} return }}")


def check_moves(element, lanes, width, moves):
    kernel = column_mover(element, lanes, width, moves)
    for at_end in (False, True):
        tensors = {"a": sample((lanes, width), element), "b": sample((lanes, width), element, 1)}
        a, b = (fenced(tensor, at_end) for tensor in tensors.values())
        kernel(a, b, 0, 0)
        for column, target, target_column in moves:
            tensors[target][:, target_column] = tensors["a"][:, column]
        assert (a == tensors["a"]).all()
        assert (b == tensors["b"]).all()


@pytest.mark.parametrize(("element", "lanes"), [("f32", 8), ("f32", 6), ("f64", 4), ("i8", 16), ("f16", 16), ("i1", 8)])
@pytest.mark.parametrize(("width", "count"), [(2, 2), (3, 3), (4, 4), (4, 3), (9, 7), (16, 16), (23, 21)])
def test_neighbouring_columns(element, lanes, width, count):
    check_moves(element, lanes, width, [(column, "b", width - 1 - column) for column in range(count)])


@pytest.mark.parametrize("seed", range(20))
def test_grouping_keeps_the_order_of_dependent_accesses(seed):
    random = np.random.default_rng(seed)
    width = random.choice([3, 6, 12])
    check_moves("f32", 8, width, [(random.integers(width), random.choice(["a", "b"]), n % width) for n in range(14)])


def test_lanes_that_are_off_may_hold_any_index():
    places = "vector<4xindex>"
    kernel = Kernel(f"""func.func @k(%a: memref<?xi16>, %b: memref<?xi16>, %picks: memref<?xindex>, %n: index) {{
      affine.for %i = 0 to 8 step 4 {{
        %at = hybrid.vector_load %picks[%i] steps [1] : memref<?xindex>[index] -> {places}
        %size = vector.broadcast %n : index to {places}
        %ok = arith.cmpi ult, %at, %size : {places}
        %v = hybrid.vector_load %a[%at] steps [0] mask %ok : vector<4xi1> : memref<?xi16>[{places}] -> vector<4xi16>
        hybrid.vector_store %v, %b[%i] steps [1] : vector<4xi16> -> memref<?xi16>[index]
        %w = arith.addi %v, %v : vector<4xi16>
        hybrid.vector_store %w, %a[%at] steps [0] mask %ok : vector<4xi1> : vector<4xi16> -> memref<?xi16>[{places}]
      }}
      return
    }}""")
    a, b = fenced(np.int16([5, 6, 7]), True), np.ones(8, np.int16)
    kernel(a, b, np.array([2, 3, -(2**40), 0, 2**62, 2, -1, 4]), 3)
    assert (a.tolist(), b.tolist()) == ([10, 6, 28], [7, 0, 0, 5, 0, 14, 0, 0])
