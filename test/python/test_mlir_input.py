"""Standard MLIR as a kernel: each construct against NumPy, and each refusal at its place."""

import math
import pickle
import subprocess

import gpu
import hybrid
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8))


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def function(arguments, body, results="", before=""):
    return hybrid.from_mlir(f"{before}\nfunc.func @f({arguments}) -> ({results}) {{\n{CONSTANTS}\n{body}\n}}")


def opt(text, *passes):
    return subprocess.run(["hybrid-opt", *passes], input=text, text=True, capture_output=True, check=True).stdout


PRODUCT = """func.func @product(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}"""


def test_a_tensor_is_a_value_of_any_layout():
    f, a, b, c = hybrid.from_mlir(PRODUCT), floats(9, 5), floats(7, 5).T, floats(9, 7)
    kept = c.copy()
    assert_allclose(f(a, c=c, b=b), kept + a @ b, atol=1e-5)
    assert_array_equal(c, kept)
    assert_allclose(pickle.loads(pickle.dumps(f)).vjp(a, b, c, c)[0], c @ b.T, atol=1e-5)
    with pytest.raises(ValueError, match="operand 1 has size 6, but the loop along it has length 5"):
        f(a, floats(6, 7), c)
    with pytest.raises(TypeError, match=r":1:20: error: argument 'a' must be float32\[\?,\?\], not float64\[9,5\]"):
        f(a.astype(np.float64), b, c)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_linalg_gets_the_schedule_of_a_kernel(target):
    source = """def product(a, b, c):
    d = output_tensor(c.shape, c.dtype)
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            d[i, j] = c[i, j]
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                d[i, j] += a[i, k] * b[k, j]
    return d"""
    arguments = [np.empty((256, 256), np.float32)] * 3
    steps = [
        [line.split()[0] for line in kernel.schedule(*arguments, target=target).splitlines() if line[:1].isalpha()]
        for kernel in (hybrid.from_mlir(PRODUCT), hybrid.from_source(source))
    ]
    assert steps[0] == steps[1] != []


def test_calls_slices_padding_and_constants():
    f = function(
        "%x: tensor<4x6xf32>",
        """%zero = arith.constant 0.0 : f32
        %part = tensor.extract_slice %x[1, 0] [2, 3] [2, 2] : tensor<4x6xf32> to tensor<2x3xf32>
        %twice = func.call @twice(%part) : (tensor<2x3xf32>) -> tensor<2x3xf32>
        %steps = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
        %sum = arith.addf %twice, %steps : tensor<2x3xf32>
        %padded = tensor.pad %sum low[1, 0] high[0, 1] {
          ^bb0(%i: index, %j: index): tensor.yield %zero : f32
        } : tensor<2x3xf32> to tensor<3x4xf32>
        %flat = tensor.collapse_shape %padded [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
        %moved = tensor.insert_slice %part into %x[2, 1] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<4x6xf32>
        %both = tensor.concat dim(0) %part, %sum : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
        %one = tensor.extract %x[%c1, %c2] : tensor<4x6xf32>
        return %flat, %moved, %both, %one : tensor<12xf32>, tensor<4x6xf32>, tensor<4x3xf32>, f32""",
        "tensor<12xf32>, tensor<4x6xf32>, tensor<4x3xf32>, f32",
        """func.func private @twice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
          %two = arith.constant dense<2.0> : tensor<2x3xf32>
          %y = arith.mulf %x, %two : tensor<2x3xf32>
          return %y : tensor<2x3xf32>
        }""",
    )
    x = floats(4, 6)
    total, moved = 2 * x[1::2, ::2] + np.arange(1, 7, dtype=np.float32).reshape(2, 3), x.copy()
    moved[2:, 1:4] = x[1::2, ::2]
    expected = np.pad(total, ((1, 0), (0, 1))).ravel(), moved, np.concatenate([x[1::2, ::2], total]), x[1, 2]
    for result, wanted in zip(f(x), expected, strict=True):
        assert_array_equal(result, wanted)


def test_tensors_through_loops_and_branches():
    f = function(
        "%x: tensor<3x3xf32>, %n: index, %flip: i1",
        """%zero = arith.constant dense<0.0> : tensor<3x3xf32>
        %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x, %q = %zero) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
          %next = linalg.matmul ins(%p, %x : tensor<3x3xf32>, tensor<3x3xf32>)
                                outs(%zero : tensor<3x3xf32>) -> tensor<3x3xf32>
          scf.yield %next, %p : tensor<3x3xf32>, tensor<3x3xf32>
        }
        %y = scf.if %flip -> tensor<3x3xf32> {
          %e = tensor.empty() : tensor<3x3xf32>
          %t = linalg.transpose ins(%r#0 : tensor<3x3xf32>) outs(%e : tensor<3x3xf32>) permutation = [1, 0]
          scf.yield %t : tensor<3x3xf32>
        } else {
          scf.yield %r#1 : tensor<3x3xf32>
        }
        return %y : tensor<3x3xf32>""",
        "tensor<3x3xf32>",
    )
    x = floats(3, 3)
    assert_allclose(f(x, 2, np.True_), (x @ x @ x).T, atol=1e-5)
    assert_allclose(f(x, 2, np.False_), x @ x, atol=1e-5)


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_softmax(kind):
    t = f"{kind}<5x7xf32>"
    operation = f"linalg.softmax dimension(1) ins(%x : {t}) outs(%y : {t})"
    body = f"%z = {operation} -> {t}\nreturn %z : {t}" if kind == "tensor" else f"{operation}\nreturn %y : {t}"
    x = floats(5, 7)
    result = function(f"%x: {t}, %y: {t}", body, t)(x, np.empty_like(x))
    assert function(f"%x: {t}, %y: {t}", body, t).explain(x, x.copy(), target="cuda").launches == 1
    assert_allclose(result, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


VIEWS = """
func.func @f(%x: memref<6x8xf32>, %y: memref<?xf32, strided<[?], offset: ?>>, %row: index) -> memref<4x2xf32> {
  %line = memref.subview %x[%row, 0] [1, 8] [1, 1] : memref<6x8xf32> to memref<8xf32, strided<[1], offset: ?>>
  %open = memref.cast %line : memref<8xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[?], offset: ?>>
  memref.copy %open, %y : memref<?xf32, strided<[?], offset: ?>> to memref<?xf32, strided<[?], offset: ?>>
  %grid = memref.expand_shape %line [[0, 1]] output_shape [2, 4]
    : memref<8xf32, strided<[1], offset: ?>> into memref<2x4xf32, strided<[4, 1], offset: ?>>
  %turned = memref.transpose %grid (i, j) -> (j, i)
    : memref<2x4xf32, strided<[4, 1], offset: ?>> to memref<4x2xf32, strided<[1, 4], offset: ?>>
  %out = memref.alloc() : memref<4x2xf32>
  memref.copy %turned, %out : memref<4x2xf32, strided<[1, 4], offset: ?>> to memref<4x2xf32>
  return %out : memref<4x2xf32>
}"""


@pytest.mark.parametrize("passes", [[], ["--expand-strided-metadata"]])
def test_views(passes):
    f, x, y = hybrid.from_mlir(opt(VIEWS, *passes)), floats(6, 8), np.zeros(16, np.float32)
    assert_array_equal(f(x, y[::2], 3), x[3].reshape(2, 4).T)
    assert_array_equal(y[::2], x[3])
    with pytest.raises(IndexError):
        f(x, y[::2], 6)


def test_loops_that_carry_values():
    f = function(
        "%x: memref<?xi32>, %step: i32",
        """%n = memref.dim %x, %c0 : memref<?xi32>
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %count = arith.index_cast %n : index to i32
        %stepped = scf.for %i = %one to %count step %step iter_args(%s = %zero) -> i32 : i32 {
          %k = arith.index_cast %i : i32 to index
          %v = memref.load %x[%k] : memref<?xi32>
          %t = arith.addi %s, %v : i32
          scf.yield %t : i32
        }
        %some = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addi") -> i32 {
          %v = affine.if affine_set<(i) : (i mod 3 - 1 == 0)>(%i) -> i32 {
            %w = affine.load %x[%i ceildiv 2] : memref<?xi32>
            affine.yield %w : i32
          } else {
            affine.yield %zero : i32
          }
          affine.yield %v : i32
        }
        %all = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%one) -> i32 {
          %v = memref.load %x[%i] : memref<?xi32>
          scf.reduce(%v : i32) {
          ^bb0(%p: i32, %q: i32):
            %t = arith.xori %p, %q : i32
            scf.reduce.return %t : i32
          }
        }
        %digits:2 = scf.while (%v = %all, %d = %zero) : (i32, i32) -> (i32, i32) {
          %more = arith.cmpi ne, %v, %zero : i32
          scf.condition(%more) %v, %d : i32, i32
        } do {
        ^bb0(%v: i32, %d: i32):
          %w = arith.shrui %v, %one : i32
          %e = arith.addi %d, %one : i32
          scf.yield %w, %e : i32, i32
        }
        %which = arith.index_cast %digits#1 : i32 to index
        %case = scf.index_switch %which -> i32
        case 0 { scf.yield %zero : i32 }
        case 20 { scf.yield %some : i32 }
        default { scf.yield %one : i32 }
        return %stepped, %some, %all, %digits#1, %case : i32, i32, i32, i32, i32""",
        "i32, i32, i32, i32, i32",
    )
    x = RANDOM.integers(0, 1 << 19, 40, dtype=np.int32)
    x[0] |= 1 << 19
    some, mixed = x[(np.arange(1, 40, 3) + 1) // 2].sum(), np.bitwise_xor.reduce(x) ^ 1
    assert f(x, np.int32(3)) == (x[1::3].sum(), some, mixed, 20, some)
    with pytest.raises(ValueError, match="step must be positive, not 0"):
        f(x, np.int32(0))


SUM = """func.func @f(%x: memref<12x5xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %rows = memref.alloc() : memref<12xf32>
  affine.for %i = 0 to 12 {
    %s = affine.for %j = 0 to 5 iter_args(%t = %zero) -> f32 {
      %v = affine.load %x[%i, %j] : memref<12x5xf32>
      %u = arith.addf %t, %v : f32
      affine.yield %u : f32
    }
    affine.store %s, %rows[%i] : memref<12xf32>
  }
  %r = affine.for %i = 0 to 12 iter_args(%t = %zero) -> f32 {
    %v = affine.load %rows[%i] : memref<12xf32>
    %u = arith.addf %t, %v : f32
    affine.yield %u : f32
  }
  return %r : f32
}"""


@pytest.mark.parametrize(
    "passes",
    [
        "--lower-affine --convert-scf-to-cf",
        "--affine-parallelize=parallel-reductions --lower-affine --convert-scf-to-openmp",
        "--hybrid-neutral-pipeline",
    ],
)
def test_what_other_passes_leave(passes):
    x = floats(12, 5)
    assert_allclose(hybrid.from_mlir(opt(SUM, *passes.split()))(x), x.sum(), atol=1e-5)


def elementwise(lines, inputs, outputs):
    """Each line defines one of %r0, %r1 and so on, from %x and %y."""
    count = len(outputs)
    stores = "\n".join(f"memref.store %r{i}, %o{i}[%i] : memref<?x{t}>" for i, t in enumerate(outputs))
    return function(
        f"%a: memref<?x{inputs}>, %b: memref<?x{inputs}>",
        f"""%n = memref.dim %a, %c0 : memref<?x{inputs}>
        {" ".join(f"%o{i} = memref.alloc(%n) : memref<?x{t}>" for i, t in enumerate(outputs))}
        scf.for %i = %c0 to %n step %c1 {{
          %x = memref.load %a[%i] : memref<?x{inputs}>
          %y = memref.load %b[%i] : memref<?x{inputs}>
          {chr(10).join(lines)}
          {stores}
        }}
        return {", ".join(f"%o{i}" for i in range(count))} : {", ".join(f"memref<?x{t}>" for t in outputs)}""",
        ", ".join(f"memref<?x{t}>" for t in outputs),
    )


@pytest.mark.parametrize("bits", [8, 64])
def test_integer_arithmetic(bits):
    def unsigned(v):
        return v % 2**bits

    def quotient(p, q):
        return abs(p) // abs(q) * (1 if (p < 0) == (q < 0) else -1)

    rules = {
        "%r{} = arith.divsi %x, %y": quotient,
        "%r{} = arith.remsi %x, %y": lambda p, q: p - quotient(p, q) * q,
        "%r{} = arith.floordivsi %x, %y": lambda p, q: p // q,
        "%r{} = arith.ceildivsi %x, %y": lambda p, q: -(-p // q),
        "%r{} = arith.ceildivui %x, %y": lambda p, q: -(-unsigned(p) // unsigned(q)),
        "%r{} = arith.remui %x, %y": lambda p, q: unsigned(p) % unsigned(q),
        "%low, %r{} = arith.mulsi_extended %x, %y": lambda p, q: p * q >> bits,
        "%lower, %r{} = arith.mului_extended %x, %y": lambda p, q: unsigned(p) * unsigned(q) >> bits,
        "%r{} = math.absi %x": lambda p, q: abs(p),
        "%r{} = math.ctlz %x": lambda p, q: bits - unsigned(p).bit_length(),
        "%r{} = math.ctpop %x": lambda p, q: unsigned(p).bit_count(),
        "%r{} = math.ipowi %y, %x": lambda p, q: pow(q, abs(p), 2**bits) if p >= 0 or abs(q) == 1 else 0,
    }
    f = elementwise(
        [f"{line.format(i)} : i{bits}" for i, line in enumerate(rules)], f"i{bits}", [f"i{bits}"] * len(rules)
    )
    edges = [-(2 ** (bits - 1)), -7, -2, -1, 0, 1, 3, 100, 2 ** (bits - 1) - 1]
    pairs = [(p, q) for p in edges for q in edges if q]
    a, b = (np.array(each, f"int{bits}") for each in zip(*pairs, strict=True))
    for result, (line, rule) in zip(f(a, b), rules.items(), strict=True):
        assert [unsigned(int(v)) for v in result] == [unsigned(rule(p, q)) for p, q in pairs], line
    with pytest.raises(ZeroDivisionError):
        f(b, a)


def test_maths_functions():
    names = ["asin", "acos", "sinh", "cosh", "asinh", "atanh", "cbrt", "erfc", "log10"]
    lines = [f"%r{i} = math.{name} %x : f32" for i, name in enumerate(names)] + [
        "%r9 = math.acosh %y : f32",
        "%r10, %r11 = math.sincos %x : f32",
        "%k = arith.fptosi %y : f32 to i32\n%r12 = math.fpowi %x, %k : f32, i32",
        "%half = arith.constant 0.5 : f32\n%r13 = math.clampf %x to [%half, %y] : f32",
    ]
    a = np.linspace(0.1, 0.9, 20, dtype=np.float32)
    b = 1 + 4 * a
    expected = [[getattr(math, name)(v) for v in a] for name in names]
    expected += [np.arccosh(b), np.sin(a), np.cos(a), a ** b.astype(int), np.clip(a, 0.5, b)]
    assert_allclose(elementwise(lines, "f32", ["f32"] * 14)(a, b), expected, rtol=1e-6)


def test_unsigned_and_index_tensors():
    f = function(
        "%table: tensor<4xui8>, %at: tensor<3xindex>",
        """%e = tensor.empty() : tensor<3xui8>
        %y = linalg.map ins(%at : tensor<3xindex>) outs(%e : tensor<3xui8>) (%k: index, %old: ui8) {
          %v = tensor.extract %table[%k] : tensor<4xui8>
          linalg.yield %v : ui8
        }
        return %y : tensor<3xui8>""",
        "tensor<3xui8>",
    )
    table = np.array([250, 1, 2, 200], np.uint8)
    assert f(table, np.array([3, 0, 1])).tolist() == [200, 250, 1]
    with pytest.raises(IndexError, match="index 4 is out of range for axis 0 of 'table'"):
        f(table, np.array([3, 4, 1]))


def on_either(target, kernel, *arguments):
    return gpu.run(kernel, *arguments) if target == "cuda" else kernel(*arguments)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_large_constants_and_resources(target):
    weights, mask, x = floats(5, 13).astype(np.float16), floats(5, 13) > 0, floats(5, 13).astype(np.float16)
    f = hybrid.from_mlir(
        f"""func.func @f(%x: tensor<5x13xf16>) -> tensor<5x13xf16> {{
          %w = arith.constant dense_resource<weights> : tensor<5x13xf16>
          %mask = arith.constant dense<{str(mask.tolist()).lower()}> : tensor<5x13xi1>
          %y = arith.select %mask, %w, %x : tensor<5x13xi1>, tensor<5x13xf16>
          return %y : tensor<5x13xf16>
        }}
        {{-# dialect_resources: {{builtin: {{weights: "0x02000000{weights.tobytes().hex()}"}}}} #-}}"""
    )
    assert_array_equal(on_either(target, f, x), np.where(mask, weights, x))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("shape", [(6, 70), (2, 9000)])
def test_a_maximum_that_skips_nan_is_a_reduction(target, shape):
    f = function(
        "%x: tensor<?x?xf32>, %start: tensor<?xf32>",
        """%y = linalg.reduce {arith.maxnumf} ins(%x : tensor<?x?xf32>) outs(%start : tensor<?xf32>) dimensions = [1]
        return %y : tensor<?xf32>""",
        "tensor<?xf32>",
    )
    x, start = floats(*shape) - 9, np.full(shape[0], np.nan, np.float32)
    x[0], x[1, ::3] = np.nan, np.nan
    assert_array_equal(on_either(target, f, x, start), np.fmax.reduce(x, 1))
    assert any(loop.vectorized for loop in f.explain(x, start).loops)
    assert_array_equal(f.vjp(x, start, np.ones_like(start))[0][1], x[1] == np.nanmax(x[1]))


def test_a_branch_chooses_between_new_tensors_of_two_sizes():
    f = function(
        "%a: tensor<?xf32>, %b: tensor<?xf32>, %first: i1",
        """%y = scf.if %first -> tensor<?xf32> {
          %twice = arith.addf %a, %a : tensor<?xf32>
          scf.yield %twice : tensor<?xf32>
        } else {
          %minus = arith.negf %b : tensor<?xf32>
          scf.yield %minus : tensor<?xf32>
        }
        return %y : tensor<?xf32>""",
        "tensor<?xf32>",
    )
    a, b = floats(3), floats(5)
    assert_array_equal(f(a, b, np.True_), 2 * a)
    assert_array_equal(f(a, b, np.False_), -b)


def test_loops_keep_their_names_for_schedules():
    f, x = hybrid.from_mlir(SUM), floats(12, 5)
    assert [(loop.variable, loop.line) for loop in f.explain(x).loops] == [("i", 4), ("j", 5), ("i", 12)]
    assert_allclose(f.with_schedule("split i:4 4 io ii")(x), x.sum(), atol=1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%v = vector.load %x[%c0] : memref<8xf32>, vector<4xf32>", "'vector.load' cannot appear"),
        ("%v = arith.constant 1 : i7", "type 'i7'"),
        ("func.call @outside() : () -> ()", "'outside' has no body"),
        ("func.call @f(%x) : (memref<8xf32>) -> ()", "cannot recurse"),
        ("%v = memref.alloc() : memref<1x1x1x1x1x1x1x1x1xf32>", "at most 8 axes"),
        (
            "%v = scf.for %i = %c0 to %c4 step %c1 iter_args(%m = %x) -> memref<8xf32> { "
            "%n = memref.alloc() : memref<8xf32> scf.yield %n : memref<8xf32> }",
            "same memref",
        ),
        ("linalg.transpose ins(%x : memref<8xf32>) outs(%x : memref<8xf32>) permutation = [0,]", "list of axes"),
        ("scf.execute_region { " * 200, "nests too deeply"),
    ],
)
def test_what_is_refused_has_a_place(body, message):
    f = function("%x: memref<8xf32>", f"{body}\nreturn", before="func.func private @outside()")
    with pytest.raises((ValueError, SyntaxError), match=message) as caught:
        f(floats(8))
    assert getattr(caught.value, "lineno", None) == 8 or ":8:" in str(caught.value)
