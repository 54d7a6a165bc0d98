"""Weak numbers and constants, compiled and interpreted, against CPython and NumPy."""

import itertools
import math
import random
import warnings
from fractions import Fraction

import hybrid
import ml_dtypes
import numpy as np
import pytest


def function(parameters, *lines):
    return "\n    ".join([f"def k({parameters}):", *lines])


def each_way(source):
    kernel = hybrid.from_source(source)
    return kernel, kernel._with(dynamic=True), kernel.interpret


def rows(expressions, dtype, parameters="x"):
    stores = [f"    y[{row}, i] = {expression}" for row, expression in enumerate(expressions)]
    head = f"y = output_tensor(({len(stores)}, len(x)), {dtype})", "for i in range(len(x)):"
    return function(parameters, *head, *stores, "return y")


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_an_integer_and_a_python_float_meet_in_float64(dtype):
    expressions = ["x[i] / 1000.0", "x[i] // 7.0", "x[i] % 7.5", "0.1 * x[i] - 1", "x[i] ** 2.0", "x[i] + p"]
    expressions += ["max(x[i], 0.5)", "min(1e30, x[i])", "x[i] if i else 0.1", "x[i] or 0.1"]
    limits = np.iinfo(dtype)
    x = np.array([3, 0, limits.min + 1, limits.max, limits.max // 3], dtype)
    wanted = [[float(eval(text, {"x": x, "i": i, "p": 0.1})) for i in range(len(x))] for text in expressions]
    for run in each_way(rows(expressions, "float64", "x, p")):
        assert run(x, 0.1).tolist() == wanted


def test_a_scalar_that_sums_integers_from_a_float_keeps_their_digits():
    body = "total = 0.0", "for i in range(len(x)):", "    total += x[i]"
    source = function("x", *body, "y = output_tensor((1,), total.dtype)", "y[0] = total", "return y")
    x = np.array([2**40 + 1, 2, 4])
    for run in each_way(source):
        assert run(x).tolist() == [2**40 + 7]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("pixel", ["int8", "uint8", "uint16"])
def test_scaled_pixels_are_rounded_once(pixel, dtype):
    expressions = ["x[i] / 255.0", "(x[i] - 127.5) / 127.5", "x[i] * 0.1", "(x[i] + 0.5) * (x[i] - 0.25) / 3"]
    x = np.arange(0, 1 << np.iinfo(pixel).bits).astype(pixel)
    got = hybrid.from_source(rows(expressions, dtype))(x)
    wide = np.array([eval(text, {"x": x, "i": ...}) for text in expressions])
    fractions, exponents = np.frexp(wide)
    steps = 2.0 ** (ml_dtypes.finfo(got.dtype).nmant + 1)
    with np.errstate(over="ignore"):
        wanted = wide if dtype == "float16" else np.ldexp(np.rint(fractions * steps) / steps, exponents)
        np.testing.assert_array_equal(got, wanted.astype(got.dtype))


def test_scaled_pixels_need_no_float64():
    kernel = hybrid.from_source(rows(["x[i] / 255.0", "(x[i] - 127.5) / 127.5"], "float32"))
    assert "f64" not in kernel.ir(np.zeros(9, np.uint8), stage="hybrid")


CONSTANTS = [
    "6.022 * 10**23",
    "10**-3",
    "(-2) ** -3",
    "2**64 / 3",
    "(2**53 + 1) / 3",
    "10**400 / 10**399",
    "1 / 10**320",
    "(1 << 70) >> 68",
    "-(10**20) // 10**18 + 10**20 % -7",
    "602_214_076_000_000_000_000_000 * 1.0",
    "0x1_0000_0000_0000_0000_0 - (1 << 68) + 1",
    "-9223372036854775809 + 2**63",
    "~(1 << 80) & 0xFF ^ (1 << 80 | 1) >> 79",
    "31**1000 & 0xFFFF",
    "abs(-(2**63)) // 2**60 + abs(2**70) // 2**69",
    "min(10**30, 7) + max(10**30, 10**31) // 10**29",
    "pow(10, 30) // int(10**28) + round(10**25) // +(10**24)",
    "math.sqrt(10**40) + math.log2(2**200)",
    "int(1e20) // 10**18 + int(1e20) * 1e-20",
    "(10**20 > 10**19) + 2 * (2**64 == 0) + 4 * (-(10**30) < 0 < 2**63) + 8 * (not 2**64)",
    "(10**23 == 1e23) + 2 * (2**53 + 1 > 2.0**53) + 4 * (10**400 < math.inf) + 8 * (2.0**70 == 2**70)",
    "AVOGADRO / 10**23 + MILLI",
    "tenth(10**30) / 10**28",
]
HOST = "import math\nAVOGADRO = 6022 * 10**20\nMILLI = 10**-3\ndef tenth(n):\n    n //= 10\n    return n\n"


def test_constants_fold_as_in_python():
    names = {}
    exec(HOST, names)
    wanted = [[float(eval(text, names))] for text in CONSTANTS]
    for run in each_way(HOST + rows(CONSTANTS, "float64")):
        with warnings.catch_warnings(action="error"):
            assert run(np.zeros(1)).tolist() == wanted


def test_a_captured_integer_may_be_huge():
    avogadro, lowest, mask = 6022 * 10**20, -(2**70), 2**64 - 1

    @hybrid.kernel
    def scale(x, bits):
        x[0] *= avogadro
        x[1] = lowest >> 68
        bits[0] = mask - 1

    for run in (scale, scale.interpret):
        run(x := np.ones(2), bits := np.zeros(1, np.uint64))
        assert (x.tolist(), bits.tolist()) == ([float(avogadro), -4], [2**64 - 2])


def test_random_constants_fold_as_in_python():
    choose = random.Random(0).choice
    leaves = [1, -1, 3, -7, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1, -(2**64), 10**30]

    def tree(depth):
        if not depth:
            return f"({choose(leaves)})"
        operator = choose(["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "**"])
        right = choose([0, 1, 3] if operator == "**" else [1, 63, 64]) if operator in "<< >> **" else tree(depth - 1)
        return f"{choose(['', '-', '~'])}(({tree(depth - 1)}) {operator} {right})"

    wanted = {}
    while len(wanted) < 200:
        text = choose(["({}) % 1000003", "({}) / 3", "float({})", "({}) > 2**63"]).format(tree(3))
        try:
            wanted[text] = [float(eval(text))]
        except (ZeroDivisionError, OverflowError):
            continue
    for run in each_way(rows(wanted, "float64")):
        assert run(np.zeros(1)).tolist() == list(wanted.values())


def test_a_huge_constant_meets_run_time_numbers():
    expressions = [
        "x[i] < 10**30",
        "-(2**64) < x[i]",
        "x[i] == 2**64",
        "i / 2**64",
        "n / 10**20",
        "n ** -2",
        "i >> 2**64",
    ]
    x = np.array([0, -5])
    wanted = [[float(eval(text, {"x": x.tolist(), "i": i, "n": 4})) for i in range(2)] for text in expressions]
    for run in each_way(rows(expressions, "float64", "x, n")):
        assert run(x, 4).tolist() == wanted


@pytest.mark.parametrize(
    "statement",
    [
        "x[0] = 10**23",
        "x[0] = 2**63",
        "x[0] = x[1] * 2**64",
        "x[0] = n % 2**63",
        "x[0] = min(n, 10**19)",
        "x[0] = 10**30 if n else 0",
        "x[0] = int(10**400 * 1.0)",
        "x[0] = 10**10**10 % 7",
        "x[0] = 2 ** -n",
        "for i in range(2**64, 2**64 + 2): x[i % 2] = 1",
        "best = 2**63; best = min(best, x[0])",
    ],
)
def test_a_constant_never_becomes_another_number(statement):
    for run in each_way(function("x, n", statement)):
        with pytest.raises(ValueError, match=":2:"):
            run(np.zeros(2, np.int64), 3)


@pytest.mark.filterwarnings("ignore:integer overflow")
def test_masks_and_seeds_of_64_bits_may_wrap():
    head = "y = output_tensor((3,), uint64)", "weak = typed = 0x9E3779B97F4A7C15", "for i in range(len(x)):"
    body = "    weak = (weak * 31 + int(x[i])) & (2**64 - 1)", "    typed = (typed >> 3) ^ x[i]"
    source = function("x", *head, *body, "y[0], y[1], y[2] = weak, typed, int(1e30)", "return y")
    weak = typed = 0x9E3779B97F4A7C15
    for item in range(5):
        weak, typed = (weak * 31 + item) & (2**64 - 1), (typed >> 3) ^ item
    for run in each_way(source):
        assert run(np.arange(5, dtype=np.uint64)).tolist() == [weak, typed, 2**63 - 1]


@pytest.mark.parametrize(
    ("expression", "exact"),
    [("n * 2**62", 70 << 62), ("10**n", 10**70), ("3 << n", 3 << 70), ("x[i] * x[i]", 2**80), ("x[i] ** 3", 2**120)],
)
def test_run_time_integers_wrap_and_the_interpreter_warns(expression, exact):
    *compiled, interpret = each_way(rows([expression], "int64", "x, n"))
    x, wanted = np.array([2**40]), [[(exact + 2**63) % 2**64 - 2**63]]
    assert [run(x, 70).tolist() for run in compiled] == [wanted, wanted]
    with pytest.warns(RuntimeWarning, match="integer overflow") as caught:
        assert interpret(x, 70).tolist() == wanted
    assert caught[0].lineno == 4


def test_a_cast_wraps_without_a_warning():
    with warnings.catch_warnings(action="error"):
        assert hybrid.from_source(rows(["~uint8(x[i])"], "uint8")).interpret(np.array([257])).tolist() == [[254]]


def rounded(exact, dtype):
    """A fraction to the nearest float, with ties to even."""
    limits = ml_dtypes.finfo(dtype)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    nearest = round(exact / step) * step
    return float(nearest) if abs(nearest) <= float(limits.max) else math.inf * (1 if exact > 0 else -1)


def fma_cases(dtype):
    """With products that are ties, which an addend far below them must break, and products past the range."""
    limits = ml_dtypes.finfo(dtype)
    factors = [1 + float(limits.eps), 1.5, -3, 1 - float(limits.eps), float(limits.max), float(limits.tiny), 1536]
    addends = [0, -1, float(limits.smallest_subnormal), -float(limits.smallest_subnormal), -float(limits.max)]
    cases = list(itertools.product(factors, factors, addends))
    wanted = [rounded(Fraction(x) * Fraction(y) + Fraction(z), dtype) for x, y, z in cases]
    cases += [(math.inf, 0, 1), (float(limits.max), 2, -math.inf), (1, 1, math.nan), (math.inf, -1, 1)]
    return np.array(cases).astype(dtype).T.copy(), np.array([*wanted, math.nan, -math.inf, math.nan, -math.inf])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_fma_rounds_once(dtype):
    operands, wanted = fma_cases(dtype)
    for run in each_way(rows(["fma(x[i], b[i], c[i])", "math.fma(b[i], x[i], c[i])"], "x.dtype", "x, b, c")):
        np.testing.assert_array_equal(run(*operands).astype(float), [wanted, wanted])


def test_fma_takes_weak_numbers():
    for run in each_way(rows(["fma(p, 10, -1)", "fma(x[i], p, -1)", "fma(2, 3, 4)"], "float64", "x, p")):
        assert run(np.int32([10]), 0.1).tolist() == [[2**-54], [2**-54], [10]]


def test_a_remainder_that_ties_is_from_the_even_multiple():
    f = hybrid.from_source(
        "import math\ndef f(x):\n    for i in range(len(x)):\n        x[i] = math.remainder(x[i], 2)"
    )
    x = np.arange(-9.0, 10)
    due = [math.remainder(value, 2) for value in x]
    f(x)
    assert x.tolist() == due
