"""Conversions, half precision and extremes follow the language's rules, in scalars and in vectors."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scheduled import DTYPES, GPUS, RUNNABLE_CPUS, Kernel, elementwise

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EDGES = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, np.inf, -np.inf, np.nan, -np.nan]


def assert_identical(got, expected):
    got, expected = np.asarray(got, np.float64), np.asarray(expected, np.float64)
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()


def every_value(half):
    return np.arange(1 << 16, dtype=np.uint16).view(DTYPES[half])


def ladder(half):
    """The finite positive values in order, and the next one that the format would have."""
    values = every_value(half)[: 1 << 15].astype(np.float64)
    values = values[np.isfinite(values)]
    return np.append(values, 2 * values[-1] - values[-2])


@pytest.mark.parametrize(("lanes", "cpu"), [*itertools.product([0, 8], RUNNABLE_CPUS), *itertools.product([0], GPUS)])
@pytest.mark.parametrize("half", ["f16", "bf16"])
class TestHalves:
    def test_widening(self, half, lanes, cpu):
        widen = elementwise("%r = arith.extf %x0 : T0 to R", [half], "f64", lanes, cpu)
        assert_identical(widen(every_value(half)), every_value(half))

    @pytest.mark.parametrize("wide", ["f32", "f64"])
    def test_narrowing_rounds_once(self, half, wide, lanes, cpu):
        narrow = elementwise("%r = arith.truncf %x0 : T0 to R", [wide], half, lanes, cpu)
        steps = ladder(half)
        middle = ((steps[:-1] + steps[1:]) / 2).astype(DTYPES[wide])
        below, above = steps[:-1], np.append(steps[1:-1], np.inf)
        even = np.where(np.arange(len(middle)) % 2, above, below)
        for x, expected in [(np.nextafter(middle, 0), below), (middle, even), (np.nextafter(middle, np.inf), above)]:
            assert_identical(narrow(x), expected)
            assert_identical(narrow(-x), -expected)
        edges = np.array([*EDGES, np.finfo(DTYPES[wide]).max], DTYPES[wide])
        assert_identical(narrow(edges), [*EDGES, np.inf])

    def test_each_operation_rounds(self, half, lanes, cpu):
        body = "%s = arith.addf %x0, %x1 : T0 %c = arith.constant CONSTANT : T0 %t = arith.subf %s, %c : T0"
        body = body.replace("CONSTANT", "dense<1.5>" if lanes else "1.5") + " %r = arith.divf %t, %x1 : T0"
        x = every_value(half)
        y = np.random.default_rng(0).permutation(x)
        assert_identical(elementwise(body, [half, half], half, lanes, cpu)(x, y), (x + y - DTYPES[half](1.5)) / y)


@pytest.mark.parametrize(("bits", "conversion"), [(32, "sitofp"), (64, "sitofp"), (64, "uitofp")])
def test_integers_round_once_to_bfloat16(bits, conversion):
    convert = elementwise(f"%r = arith.{conversion} %x0 : T0 to R", [f"i{bits}"], "bf16", 4)
    signs = [1, -1] if conversion == "sitofp" else [1]
    cases = [
        (sign * (tie * 2**shift + nudge), sign * rounded * 2**shift)
        for sign, shift in itertools.product(signs, range(1, bits - 9 + (conversion == "uitofp")))
        for tie, nudge, rounded in [(257, 0, 256), (257, 1, 258), (259, 0, 260), (259, -1, 258)]
    ]
    x = np.array([x % 2**bits for x, _ in cases], f"uint{bits}")
    assert_identical(convert(x), [float(expected) for _, expected in cases])


@pytest.mark.parametrize(("lanes", "cpu"), [(0, "native"), (8, "native"), (0, GPUS[0])])
@pytest.mark.parametrize("source", ["f32", "f64"])
@pytest.mark.parametrize("target", ["int8", "int32", "int64", "uint8", "uint16", "uint32", "uint64"])
def test_floats_saturate_to_integers(source, target, lanes, cpu):
    limits = np.iinfo(target)
    x = np.array([*EDGES, 1e30, -1e30, limits.min, limits.max, limits.max + 1, limits.min - 1], DTYPES[source])
    x = np.concatenate([x, np.nextafter(x, np.inf), np.nextafter(x, -np.inf)])
    body = f"%r = arith.{'fptosi' if limits.min else 'fptoui'} %x0 : T0 to R"
    got = elementwise(body, [source], f"i{limits.bits}", lanes, cpu)(x).view(target)
    assert got.tolist() == [0 if np.isnan(v) else int(min(max(float(v), limits.min), limits.max)) for v in x]


def extreme(name, values):
    """IEEE 754's: NaN wins, and -0 is below +0."""
    pick = max if name == "maximumf" else min
    return np.nan if np.isnan(values).any() else pick(values, key=lambda v: (v, not np.signbit(v)))


@pytest.mark.parametrize("name", ["maximumf", "minimumf"])
@pytest.mark.parametrize(("element", "lanes"), [("f32", 0), ("f32", 8), ("f64", 3)])
class TestExtremes:
    def test_pairs(self, name, element, lanes):
        x, y = np.array(list(itertools.product(EDGES, EDGES)), DTYPES[element]).T
        expected = [extreme(name, pair) for pair in zip(x, y, strict=True)]
        assert_identical(elementwise(f"%r = arith.{name} %x0, %x1 : R", [element] * 2, element, lanes)(x, y), expected)
        any_zero = elementwise(f"%r = arith.{name} %x0, %x1 fastmath<nsz> : R", [element] * 2, element, lanes)
        np.testing.assert_array_equal(any_zero(x, y), expected)

    @pytest.mark.parametrize("constant", [0.0, -0.0, 1.0])
    def test_constants(self, name, element, lanes, constant):
        body = f"%c = arith.constant {f'dense<{constant}>' if lanes else constant} : R %r = arith.{name} %c, %x0 : R"
        got = elementwise(body, [element], element, lanes)(np.array(EDGES, DTYPES[element]))
        assert_identical(got, [extreme(name, (x, constant)) for x in EDGES])


@pytest.mark.parametrize("name", ["maximumf", "minimumf", "add"])
@pytest.mark.parametrize("lanes", [2, 7, 16])
def test_reductions_count_each_lane(name, lanes):
    body = f"%s = vector.reduction <{name}>, %x0 : T0 into f32 %r = vector.broadcast %s : f32 to R"
    rows = np.random.default_rng(0).choice(EDGES[:6], (200, lanes)).astype(np.float32)
    rows[:50] *= 0
    rows[-lanes:][np.diag_indices(lanes)] = np.nan
    got = elementwise(body, ["f32"], "f32", lanes)(rows.ravel())[::lanes]
    if name == "add":
        np.testing.assert_array_equal(got, rows.sum(1))
    else:
        assert_identical(got, [extreme(name, row) for row in rows])


@pytest.mark.parametrize("lanes", [0, 5])
@pytest.mark.parametrize("divisor", [1, 4, 7, -1, -3])
def test_floor_division_by_a_constant(divisor, lanes):
    body = f"%c = arith.constant {f'dense<{divisor}>' if lanes else divisor} : R %r = arith.floordivsi %x0, %c : R"
    x = np.array([*range(-15, 15), -(2**31), 2**31 - 1], np.int32)
    assert (elementwise(body, ["i32"], "i32", lanes)(x) == (x.astype(np.int64) // divisor).astype(np.int32)).all()


def test_padding_lanes_do_not_divide_by_zero():
    x, y = np.arange(30), np.arange(1, 31)[::-1]
    assert (elementwise("%r = arith.divsi %x0, %x1 : R", ["i64"] * 2, "i64", 5)(x, y) == x // y).all()


@pytest.mark.parametrize("lanes", [0, 4])
def test_integer_powers_wrap(lanes):
    x, y = np.array(list(itertools.product([0, 1, -1, 2, -3, 1001], [0, 1, 2, 5, 64, 2**62 + 1]))).T
    got = elementwise("%r = math.ipowi %x0, %x1 : R", ["i64"] * 2, "i64", lanes)(x, y)
    assert got.view(np.uint64).tolist() == [pow(int(a), int(b), 2**64) for a, b in zip(x, y, strict=True)]


def test_division_in_128_bits():
    kernel = Kernel("""func.func @k(%x: index, %y: index, %out: memref<i64>) {
      %a = arith.index_cast %x : index to i128
      %b = arith.index_cast %y : index to i128
      %square = arith.muli %a, %a : i128
      %quotient = arith.floordivsi %square, %b : i128
      %narrow = arith.trunci %quotient : i128 to i64
      memref.store %narrow, %out[] : memref<i64>
      return
    }""")
    out = np.zeros((), np.int64)
    kernel(3**38, -(5**26), out)
    assert out == Fraction(3**76, -(5**26)).__floor__()


def test_a_hoisted_check_floors_a_negative_quotient_in_128_bits():
    kernel = Kernel(
        """func.func @f(%n: index, %y: memref<i1>) {
          %three = arith.constant 3 : index
          %divisor = arith.index_cast %three : index to i128
          %wide = arith.index_cast %n : index to i128
          %quotient = arith.floordivsi %wide, %divisor : i128
          %is_below = arith.cmpi slt, %quotient, %divisor : i128
          affine.store %is_below, %y[] : memref<i1>
          return
        }""",
        "native",
    )
    is_below = np.zeros((), bool)
    kernel(-64, is_below)
    assert is_below


@pytest.mark.parametrize("mode", ["to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward"])
@pytest.mark.parametrize(("wide", "half"), [("f32", "f16"), ("f64", "bf16")])
def test_truncation_follows_its_rounding_mode(wide, half, mode):
    steps = ladder(half)
    places = np.repeat(np.arange(len(steps) - 1), 4)
    parts = np.tile([0, 0.25, 0.5, 0.75], len(steps) - 1)
    x = steps[places] + parts * np.diff(steps)[places]
    steps[-1] = np.inf
    ties_go_up = places % 2 == 1 if mode == "to_nearest_even" else True
    nearest = (parts > 0.5) | ((parts == 0.5) & ties_go_up)
    grows = {"toward_zero": (False, False), "upward": (parts > 0, False), "downward": (False, parts > 0)}
    positive, negative = (steps[places + each] for each in grows.get(mode, (nearest, nearest)))
    given = np.concatenate([x, -x, EDGES]).astype(DTYPES[wide])
    for lanes, cpu in [(0, "native"), (8, RUNNABLE_CPUS[1]), (0, GPUS[0])]:
        got = elementwise(f"%r = arith.truncf %x0 {mode} : T0 to R", [wide], half, lanes, cpu)(given)
        assert_identical(got, np.concatenate([positive, -negative, EDGES]))


@pytest.mark.parametrize("cpu", [*RUNNABLE_CPUS, *GPUS])
@pytest.mark.parametrize(("element", "digits"), [("f16", 11), ("bf16", 8), ("f32", 24), ("f64", 53)])
def test_fma_rounds_once_on_every_target(element, digits, cpu):
    """The product lies halfway between two floats, so the sign of a tiny addend decides."""
    unit = 2.0 ** (1 - digits)
    x, y, z = (np.array(each, DTYPES[element]) for each in ([1 + unit] * 2, [1536] * 2, [2.0**-24, -(2.0**-24)]))
    if digits > 11:
        z = (z.astype(float) * 2.0**-60).astype(z.dtype)
    got = elementwise("%r = math.fma %x0, %x1, %x2 : R", [element] * 3, element, 0 if cpu in GPUS else 4, cpu)(x, y, z)
    assert got.astype(float).tolist() == [1536 + 2048 * unit, 1536 + 1024 * unit]
