"""The instructions in hot loops, for CPUs that need not be at hand."""

import re

import pytest
from scheduled import assembly, elementwise_text

# The lanes of a register, and a fused multiply-add on all of them.
CPUS = {
    "x86-64-v3": (8, r"vfmadd\w+\s.*ymm"),
    "skylake-avx512": (16, r"vfmadd\w+\s.*zmm"),
    "aarch64": (4, r"fmla\s.*4s"),
}


def inner_loop(text, holding):
    """The instructions of the first loop of one block that has a match."""
    for _, body in re.findall(r"^(\.LBB\w+):\n((?:\t.*\n)*?\t[jbc]\S*\s.*\1\n)", text, re.MULTILINE):
        if re.search(holding, body):
            return body.splitlines()
    raise AssertionError(text)


def register_tile(lanes):
    """Six rows of two vectors, in a task, summed straight into the output: only `noalias` lets them be registers."""
    table, vector = "memref<512x512xf32>", f"vector<{lanes}xf32>"
    lines = []
    for column in range(2):
        lines.append(f"%j{column} = arith.constant {column * lanes} : index")
        lines.append(f"%b{column} = hybrid.vector_load %b[%k, %j{column}] steps [0, 1]")
        lines.append(f": {table}[index, index] -> {vector}")
    for row in range(6):
        lines.append(f"%i{row} = affine.apply affine_map<()[t] -> (t * 6 + {row})>()[%t]")
        lines.append(f"%a{row} = memref.load %a[%i{row}, %k] : {table}")
        lines.append(f"%all{row} = vector.broadcast %a{row} : f32 to {vector}")
        for column in range(2):
            n, place = f"{row}{column}", f"%c[%i{row}, %j{column}] steps [0, 1]"
            lines.append(f"%product{n} = arith.mulf %all{row}, %b{column} fastmath<contract> : {vector}")
            lines.append(f"%old{n} = hybrid.vector_load {place} : {table}[index, index] -> {vector}")
            lines.append(f"%new{n} = arith.addf %old{n}, %product{n} fastmath<contract> : {vector}")
            lines.append(f"hybrid.vector_store %new{n}, {place} : {vector} -> {table}[index, index]")
    return f"""func.func @k(%a: {table}, %b: {table}, %c: {table}, %n: index) {{
      hybrid.tasks %t < %n {{ affine.for %k = 0 to 512 {{ {" ".join(lines)} }} }}
      return
    }}"""


@pytest.mark.parametrize("cpu", CPUS)
def test_a_register_tile_has_only_its_loads_and_sums(cpu):
    lanes, multiply_add = CPUS[cpu]
    loop = inner_loop(assembly(register_tile(lanes), cpu), multiply_add)
    assert sum(bool(re.search(multiply_add, line)) for line in loop) == 12
    assert len(loop) <= 12 + 8 + 5
    assert not any(re.search(r"\b(rsp|sp)\b", line) for line in loop)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("fewer", [0, 1])
def test_exp_is_straight_vector_code_in_a_tail_too(cpu, fewer):
    lanes, multiply_add = CPUS[cpu]
    text = elementwise_text("%r = math.exp %x0 : R", ["f32"], "f32", lanes - fewer)
    loop = inner_loop(assembly(text, cpu), multiply_add)
    assert len(loop) <= (60 if fewer else 36)
    assert not any(re.match(r"\t(call|bl)", line) for line in loop)


@pytest.mark.parametrize("cpu", ["x86-64", "sandybridge", "x86-64-v4", "sapphirerapids", "aarch64", "apple-m2"])
@pytest.mark.parametrize(("element", "lanes"), [("f32", 16), ("f64", 3), ("f16", 5), ("bf16", 1)])
def test_maths_needs_no_helper_for_halves(cpu, element, lanes):
    names = ["exp", "exp2", "expm1", "log", "log2", "log1p", "tanh", "sin", "cos", "tan", "atan", "erf", "rsqrt"]
    lines = [f"%x{n + 1} = math.{name} %x{n} : R" for n, name in enumerate(names)]
    text = elementwise_text(" ".join([*lines, f"%r = math.powf %x{len(names)}, %x0 : R"]), [element], element, lanes)
    assert not re.search(r"__(trunc|extend|gnu)", assembly(text, cpu))


def test_a_recurrence_keeps_its_last_value_in_a_register():
    function = """func.func @k(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
      affine.for %i = 1 to %n {
        %last = affine.load %y[%i - 1] : memref<?xf32>
        %next = affine.load %x[%i] : memref<?xf32>
        %sum = arith.addf %last, %next : f32
        affine.store %sum, %y[%i] : memref<?xf32>
      }
      return
    }"""
    assert sum("(" in line for line in inner_loop(assembly(function, "x86-64-v3"), "vaddss")) == 2
