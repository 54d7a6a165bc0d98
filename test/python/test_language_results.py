"""What kernels compute, against Python's own answer, whether or not sizes and parameters are specialised."""

import itertools
import math
import textwrap

import hybrid
import ml_dtypes
import numpy as np
import pytest

INTEGERS = ["int8", "int32", "int64", "uint8", "uint64"]


@pytest.fixture(params=["specialised", "dynamic"])
def compiled(request):
    return lambda source: hybrid.from_source(textwrap.dedent(source))._with(dynamic=request.param == "dynamic")


def each_pair(expressions, left, right, dtype):
    """A row for each expression of x and y, with a column for each pair."""
    lines = "".join(f"        out[{row}, i] = {expression}\n" for row, expression in enumerate(expressions))
    source = f"""def k(a, b):
    out = output_tensor(({len(expressions)}, len(a)), "{dtype}")
    for i in range(len(a)):
        x, y = a[i], b[i]
{lines}    return out"""
    return hybrid.from_source(source)(left, right)


def extremes(dtype):
    limits = np.iinfo(dtype)
    return [n for n in (limits.min, -7, -1, 0, 1, 2, 7, 8, 63, 64, limits.max) if limits.min <= n <= limits.max]


def wrap(value, dtype):
    limits = np.iinfo(dtype)
    return (value - limits.min) % (1 << limits.bits) + limits.min


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operators_at_the_extremes(dtype):
    bits = np.iinfo(dtype).bits
    formulas = {
        "x // y if y else 0": lambda x, y: x // y if y else 0,
        "x % y if y else 0": lambda x, y: x % y if y else 0,
        "ceil_div(x, y) if y else 0": lambda x, y: -(-x // y) if y else 0,
        "x << y": lambda x, y: x << y if 0 <= y < bits else 0,
        "x >> y": lambda x, y: x >> (y if 0 <= y < bits else bits),
        "x ** y if y >= 0 else 0": lambda x, y: pow(x, y, 1 << bits) if y >= 0 else 0,
        "x ** 5 + abs(x) * sign(y)": lambda x, y: x**5 + abs(x) * ((y > 0) - (y < 0)),
        "popcount(~x) + min(x, y, 5)": lambda x, y: (~x % (1 << bits)).bit_count() + min(x, y, 5),
    }
    pairs = list(itertools.product(extremes(dtype), repeat=2))
    got = each_pair(formulas, *np.array(pairs, dtype).T, dtype)
    assert got.tolist() == [[wrap(formula(*pair), dtype) for pair in pairs] for formula in formulas.values()]


@pytest.mark.parametrize(("left", "right"), [("int8", "uint8"), ("int64", "uint64"), ("uint64", "int8")])
def test_integers_of_any_types_compare_exactly(left, right):
    expressions = ["x < y", "x >= y", "x == y", "x < 300", "y != -1", "x < 0xFFFFFFFFFFFFFFFF"]
    xs, ys = zip(*itertools.product(extremes(left), extremes(right)), strict=True)
    got = each_pair(expressions, np.array(xs, left), np.array(ys, right), "bool")
    assert got.tolist() == [[eval(text, {"x": x, "y": y}) for x, y in zip(xs, ys, strict=True)] for text in expressions]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_division_and_powers_keep_numpys_special_cases(dtype):
    values = [-np.inf, -7.5, -1, -0.0, 0, 0.1, 1, 3, np.inf, np.nan]
    x, y = np.array(list(itertools.product(values, repeat=2)), dtype).T
    with np.errstate(all="ignore"):
        root = np.array([np.inf if v == -np.inf else abs(np.sqrt(v)) for v in x], dtype)
        wanted = np.array([x // y, x % y, np.sign(x), x * x, root, 1 / x, np.ones_like(x)])
    got = each_pair(["x // y", "x % y", "sign(x)", "x ** 2", "x ** 0.5", "x ** -1", "x ** 0"], x, y, dtype)
    np.testing.assert_array_equal(got, wanted)
    assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


def test_conversions_round_once(compiled):
    k = compiled("""
        def k(n, x):
            h, b, f = output_tensor((1,), float16), output_tensor((2,), bfloat16), output_tensor((1,), float32)
            h[0], b[0], b[1], f[0] = x, n, -n, n - (1 << 52) + (1 << 36)
            return h, b, f""")
    half, brain, single = k((1 << 60) + (1 << 52) + 1, 1 + 2**-11 + 2**-40)
    assert half[0] == 1 + 2**-10
    assert brain.dtype == ml_dtypes.bfloat16
    assert brain.astype(float).tolist() == [2**60 + 2**53, -(2**60) - 2**53]
    assert float(single[0]) == 2**60 + 2**37


def test_a_hash_with_64_bit_constants():
    k = hybrid.from_source("""def k(data):
    out = output_tensor((1,), uint64)
    state = 0xCBF29CE484222325
    for i in range(len(data)):
        state = (state ^ uint64(data[i])) * 0x9E3779B97F4A7C15
    out[0] = state
    return out""")
    wanted = 0xCBF29CE484222325
    for byte in b"hybrid":
        wanted = (wanted ^ byte) * 0x9E3779B97F4A7C15 % 2**64
    assert k(np.frombuffer(b"hybrid", np.uint8)).tolist() == [wanted]


@pytest.mark.parametrize("step", [1, 3, -1, -2])
def test_slices_clamp_as_in_python(compiled, step):
    k = compiled(f"""
        def k(a):
            out = output_tensor((17, 17, 7), a.dtype)
            for low, high in grid((17, 17)):
                part = a[1, low - 8 : high - 8 : {step}][::-1]
                for i in range(len(part)):
                    out[low, high, i] = part[i]
            return out""")
    a = np.arange(1, 13).reshape(2, 6)
    for (low, high), _ in np.ndenumerate((got := k(a))[..., 0]):
        part = a[1, low - 8 : high - 8 : step][::-1].tolist()
        assert got[low, high].tolist() == part + [0] * (7 - len(part))


@pytest.mark.parametrize("read", ["a[:2][n]", "a[2:][n - 3]", "a[minus_one]", "a[back()]", "a[-5]", "a[n:n][-1]"])
def test_only_a_literal_counts_from_the_end_and_a_view_has_its_own_bounds(compiled, read):
    k = compiled(f"def back(): return (-1,)\ndef k(a, n):\n    minus_one = -1\n    a[0] = {read}")
    with pytest.raises(IndexError, match=":4:"):
        k(np.zeros(4), 2)


CONTROL = """
def classify(x, limit=4):
    if x < 0:
        if x < -limit:
            return -limit, 0.5
        x = -x
    elif x > limit:
        y = x - limit
    else:
        return x, 1
    if x % 2:
        return x * 2, 2
    return x, 3

def k(a, out, step):
    best = (-99, 0)
    seen = False
    for i in range(0, len(a), step):
        value, kind = classify(int(a[i]))
        if value > best[0] and not 0 < kind <= 1:
            best = (value, i)
        if seen:
            out[i] = value * kind + (a[i - 1] or 7)
        seen = seen or value in (2, 3)
    if best[1] == 0:
        return
    out[0], out[1] = best
"""


@pytest.mark.parametrize("step", [1, 2, -1])
def test_branches_early_returns_and_carried_tuples(compiled, step):
    a = np.array([1.0, -9, 3, 0, -3, 8, 5, -2, 0, 12, 4])
    got, wanted, plain = np.zeros(11), np.zeros(11), {}
    exec(CONTROL, plain)
    plain["k"](a, wanted, step)
    compiled(CONTROL)(a, got, step)
    assert got.tolist() == wanted.tolist()


def test_a_scalar_has_its_final_type_from_the_start(compiled):
    k = compiled("""
        def k(a, n):
            out = output_tensor((2,))
            early, drift, mixed = 0.1, 0, 0
            out[0] = (early - 0.1) * 1e9 + (early * 3 - float32(0.1) * 3)
            for i in range(2):
                early = a[i]
                mixed = n[i] + drift if drift == 0 else drift + n[i]
                drift += 0.25
            out[1] = mixed
            return out""")
    assert k(np.ones(2, np.float32), np.int32([1, 2])).tolist() == [0, 2.25]


def test_shapes_computed_by_conditions_and_unrolled_loops(compiled):
    k = compiled("""
        def k(a, extra=None):
            count, shape = 1, ()
            for axis in const_range(len(a.shape) - 1, -1, -1):
                count *= a.shape[axis]
                shape += (a.shape[axis],)
            if count > 5:
                count = 5
            if extra is None:
                extra = 1
            return output_tensor((count + extra, *shape[::-1][1:]), promote(a.dtype, "uint8"))""")
    got = k(np.zeros((2, 3, 4), np.int8))
    assert (got.shape, got.dtype) == ((6, 3, 4), np.int16)
    assert k(np.zeros(3), 4).shape == (7,)


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("a[0] = 1 // n", ZeroDivisionError),
        ("a[0] = 2 ** (n - 1)", ValueError),
        ("t = allocate((n - 1,))", ValueError),
        ("for i in range(0, 4, n): a[i] = 1", ValueError),
        ("a[len(a)] = 1", IndexError),
        ("assert len(a.shape) == 2", AssertionError),
    ],
)
def test_a_fault_is_raised_only_when_its_code_runs(compiled, statement, error):
    k = compiled(f"def k(a, n):\n    if a[1]:\n        {statement}\n    a[2] = 5")
    a = np.zeros(4)
    k(a, 0)
    assert a[2] == 5
    with pytest.raises(error, match=":3:"):
        k(np.ones(4), 0)


def test_a_size_is_never_a_compile_time_condition(compiled):
    with pytest.raises(ValueError, match="unknown name 'missing'"):
        compiled("def k(a):\n    if len(a) > 9:\n        a[0] = missing")(np.zeros(4))
    a = np.zeros(4)
    compiled("def k(a):\n    a[0] = missing if len(a.shape) > 9 or a.dtype == 'int8' else math.pi")(a)
    assert a[0] == math.pi


def test_an_integer_that_indexes_a_tuple_is_a_compile_time_condition_too(compiled):
    k = compiled("""
        def k(a, axis=0):
            if axis == 0:
                return output_tensor((a.shape[axis],))
            return output_tensor((1, a.shape[axis]))""")
    a = np.zeros((2, 3))
    assert [k(a).shape, k(a, 1).shape, k(a, 0).shape] == [(2,), (1, 3), (2,)]


def test_a_shape_that_is_pure_only_when_specialised(compiled):
    k = compiled("""
        def k(a, parts):
            size = 1
            if parts > 1:
                size = len(a) // parts
            return output_tensor((size,))""")
    assert [len(k(np.zeros(12), parts)) for parts in range(7)] == [1, 1, 6, 4, 3, 2, 2]


def test_an_assertion_comes_before_the_error_that_it_guards_against(compiled):
    k = compiled("""
        def k(a, n):
            assert len(a.shape) == 2, "not a {matrix}"
            assert n <= len(a), "too many"
            return output_tensor((a.shape[0] - n, a.shape[1]))""")
    with pytest.raises(AssertionError, match=r"not a \{matrix}"):
        k(np.zeros(4), 0)
    with pytest.raises(AssertionError, match="too many"):
        k(np.zeros((4, 4)), 5)


def test_a_step_given_at_run_time(compiled):
    k = compiled("def k(a, start, stop, step):\n    for i in range(start, stop, step):\n        a[0] += 1; a[1] = i")
    far = 2**62 + 5
    for bounds in [(0, 7, 3), (7, 0, -3), (0, 6, 3), (3, 3, 1), (0, 7, -1), (-far, far, far), (far, -far, -far)]:
        a = np.zeros(2, np.int64)
        k(a, *bounds)
        assert a.tolist() == [len(range(*bounds)), [0, *range(*bounds)][-1]]


def test_inverting_a_bool_negates_it():
    assert each_pair(["~x", "~x & y"], np.array([True, False]), np.array([True, True]), "bool").tolist() == [[0, 1]] * 2


@pytest.mark.parametrize("size", [41, 300_000])
@pytest.mark.parametrize(
    "body", ["top = a[j]; y[0] += j", "y[0] += j; top = a[j]", "top = a[j]; y[1] = j; y[0] = y[0] + j"]
)
def test_a_sum_over_the_records_sees_only_the_records(compiled, body, size):
    k = compiled(f"""
        def k(a):
            y = output_tensor((2,), int64)
            top = -1.0
            for j in range(len(a)):
                if a[j] > top:
                    {body}
            return y""")
    a = np.random.default_rng(0).permutation(size).astype(np.float32)
    assert k(a)[0] == np.flatnonzero(a == np.maximum.accumulate(a)).sum()
