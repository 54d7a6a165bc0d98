"""`.interpret` against values worked out by hand, since it is the oracle for everything else."""

import io
import math
import pdb
import textwrap

import hybrid
import ml_dtypes
import numpy as np
import pytest
from hybrid.lang import serial as in_order

SCALE = 3


def kernel_of(parameters, body, before=""):
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return hybrid.from_source(f"{textwrap.dedent(before)}def sample({parameters}):\n{body}\n")


def value_of(expression, result, **scalars):
    """The expression over typed elements and weak numbers, stored in a tensor of dtype `result`."""
    typed = {name: np.array([value]) for name, value in scalars.items() if isinstance(value, np.generic)}
    loads = "".join(f"{name} = {name}_in[0]\n" for name in typed)
    arguments = {name: value for name, value in scalars.items() if name not in typed}
    arguments |= {f"{name}_in": array for name, array in typed.items()}
    body = f"{loads}out = output_tensor((), '{result}')\nout[()] = {expression}\nreturn out"
    return kernel_of(", ".join(arguments), body).interpret(**arguments)[()]


@pytest.mark.parametrize(
    ("expression", "result", "scalars", "wanted"),
    [
        ("a + b", "int8", {"a": np.int8(100), "b": np.int8(100)}, -56),
        ("a + n", "uint8", {"a": np.uint8(1), "n": 511}, 0),
        ("n * n", "int64", {"n": 2**32 + 1}, 2**33 + 1),
        ("-a", "uint16", {"a": np.uint16(1)}, 65535),
        ("abs(a)", "int8", {"a": np.int8(-128)}, -128),
        ("a // b", "int32", {"a": np.int32(-(2**31)), "b": np.int32(-1)}, -(2**31)),
        ("a % b", "int16", {"a": np.int16(-9), "b": np.int16(4)}, 3),
        ("ceil_div(a, b)", "int32", {"a": np.int32(9), "b": np.int32(-4)}, -2),
        ("a ** b", "uint8", {"a": np.uint8(3), "b": np.uint8(6)}, 729 - 512),
        ("a << b", "int32", {"a": np.int32(1), "b": np.int32(32)}, 0),
        ("a >> b", "int32", {"a": np.int32(-8), "b": np.int32(-1)}, -1),
        ("popcount(a)", "int16", {"a": np.int16(-2)}, 15),
        ("a + a", "int32", {"a": np.True_}, 2),
        ("a < n", "bool", {"a": np.uint8(255), "n": 256}, True),
        ("a < b", "bool", {"a": np.int64(-1), "b": np.uint64(2**64 - 1)}, True),
        ("a == x", "bool", {"a": np.float32(0.1), "x": 0.1}, True),
        ("a * 0.5", "float32", {"a": np.int32(2**24 + 1)}, 2**23),
        ("n / 4", "float64", {"n": 3}, 0.75),
        ("x / 0.0", "float64", {"x": -1.0}, -math.inf),
        ("a % b", "float32", {"a": np.float32(-1), "b": np.float32(2.5)}, 1.5),
        ("uint8(a)", "uint8", {"a": np.float32(-3.5)}, 0),
        ("int64(a)", "int64", {"a": np.float64(1e30)}, 2**63 - 1),
        ("int16(a)", "int16", {"a": np.float16("nan")}, 0),
        ("float32(a)", "float32", {"a": np.int64(2**60 + 2**36 + 1)}, 2**60 + 2**37),
        ("bfloat16(a)", "bfloat16", {"a": np.float64(1 + 2**-8 + 2**-40)}, 1 + 2**-7),
        ("round(a)", "float32", {"a": np.float32(-2.5)}, -2),
        ("max(1.0, a, 2.0)", "float32", {"a": np.float32("nan")}, math.nan),
        ("sqrt(a)", "float32", {"a": np.float32(-1)}, math.nan),
        ("sigmoid(a)", "float64", {"a": np.float64(-720)}, math.exp(-720)),
        ("a if n > 0 else 0.1", "float32", {"a": np.float32(1), "n": 0}, np.float32(0.1)),
        ("float64(a if n > 0 else 0.1)", "float64", {"a": np.float32(1), "n": 0}, float(np.float32(0.1))),
        ("a ** 0.5", "float32", {"a": np.float32("-inf")}, math.inf),
        ("a << n", "int8", {"a": np.int8(1), "n": 256}, 0),
        ("n or 7", "int64", {"n": 0}, 7),
    ],
)
@pytest.mark.filterwarnings("ignore:integer overflow")
def test_number_rules(expression, result, scalars, wanted):
    got = value_of(expression, result, **scalars)
    assert got.dtype.name == result
    assert got.item() == wanted or (math.isnan(wanted) and math.isnan(got))


def test_a_scalar_has_its_type_from_the_first_assignment():
    body = """
        out = output_tensor((1,), float64)
        total = 0.1
        out[0] = float64(total)
        total += a[0]
        return out"""
    assert kernel_of("a", body).interpret(np.zeros(1, np.float32))[0] == float(np.float32(0.1))
    assert kernel_of("a", body).interpret(np.zeros(1))[0] == 0.1


def test_each_copy_of_a_helper_has_its_own_types():
    helper = """
        def tenth_or(x, flag):
            if flag:
                return x
            return 0.1
        """
    body = """
        out = output_tensor((2,), float64)
        for n in const_range(2):
            out[n] = float64(tenth_or(cast(a[0], (float32, float64)[n]), a[0] > 0))
        return out"""
    assert kernel_of("a", body, helper).interpret(np.zeros(1)).tolist() == [float(np.float32(0.1)), 0.1]


@pytest.mark.parametrize(
    ("statement", "error", "column"),
    [
        ("a[0] = a[n - 1]", IndexError, 12),
        ("a[n + 4] = 1", IndexError, 5),
        ("a[0] = a[1:3][n + 2]", IndexError, 12),
        ("a[0] = 1 + a[1] % a[0]", ZeroDivisionError, 16),
        ("a[0] = a[2] ** (n - 1)", ValueError, 12),
        ("t = allocate((a[0] - 1,))", ValueError, 9),
        ("assert n, 'needs n'", AssertionError, 5),
    ],
)
def test_faults_show_their_place(statement, error, column):
    with pytest.raises(error, match=f":3:{column}: ") as caught:
        kernel_of("a, n", f"a[-1] = 0\n{statement}").interpret(np.arange(4, dtype=np.int32), 0)
    assert str(caught.value).endswith(f"{statement}\n{' ' * (column - 1)}^")


def test_views_swaps_and_returned_inputs():
    body = """
        for i, j in grid((2, 1)):
            row = a[i, 1:99]
            row[j], row[-1] = row[-1], row[j]
        return a"""
    array = np.arange(8).reshape(2, 4)
    assert kernel_of("a", body).interpret(array) is array
    assert array.tolist() == [[0, 3, 2, 1], [4, 7, 6, 5]]


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("total", ["total", "out[0]"])
@pytest.mark.parametrize(
    ("outer", "inner", "between", "gain"),
    [
        ("range", "range", "pass", 10),  # Rounded once.
        ("serial", "range", "pass", 8),  # Each 5 is rounded, to an even mantissa.
        ("range", "serial", "pass", 0),
        ("range", "range", "a[0] = a[0] + TOTAL * 0", 8),
        ("range", "range", "TOTAL *= a[0]", 8),
    ],
)
def test_half_sums_round_where_the_outermost_reduction_ends(half, total, outer, inner, between, gain):
    start = 2 ** (ml_dtypes.finfo(half).nmant + 1)
    body = f"""
        out = output_tensor((1,), a.dtype)
        TOTAL = cast({start}, a.dtype)
        for i in {outer}(2):
            for k in {inner}(5):
                TOTAL = TOTAL + a[k]
            {between}
        out[0] = TOTAL
        return out"""
    assert float(kernel_of("a", body.replace("TOTAL", total)).interpret(np.ones(5, half))[0]) == start + gain


@pytest.mark.parametrize("total", ["total", "out[0]"])
@pytest.mark.parametrize(("loop", "wanted"), [("range", 2054), ("serial", 2048)])
def test_a_chain_of_additions_is_one_update(total, loop, wanted):
    body = f"""
        out = output_tensor((1,), float16)
        {total} = float16(2048)
        for k in {loop}(3):
            {total} = a[k] + {total} + a[k]
        out[0] = {total}
        return out"""
    assert kernel_of("a", body).interpret(np.ones(3, np.float16))[0] == wanted


def test_outside_names_helpers_and_defaults():
    offset = 0.5

    def moved(x, by=offset):
        return x + by

    @hybrid.kernel
    def sample(a, /, *, power=2):
        out = output_tensor(a.shape, np.float32)
        for i in in_order(len(a)):
            out[i] = moved(np.sqrt(a[i]) * SCALE) ** power + math.floor(offset)
        return out

    assert sample.interpret(np.float32([1, 4])).tolist() == [3.5**2, 6.5**2]
    offset = 1.5
    assert sample.interpret(np.float32([1]), power=1).tolist() == [4.5]


def test_source_text_supplies_constants_and_runs_no_host_code():
    before = """
        import numpy as np
        from math import floor as down
        ROWS, STEP = 2, 3 * 2**-1
        ROWS = ROWS + 1
        raise SystemExit
        """
    body = "out = output_tensor((n,), np.float64)\nfor i in range(n):\n    out[i] = down(i * STEP)\nreturn out"
    assert kernel_of("n=ROWS", body, before).interpret().tolist() == [0, 1, 3]


def test_print_and_the_debugger_see_the_users_names_and_lines(capsys):
    @hybrid.kernel
    def sample(a):
        for i in range(2):
            twice = a[i] * 2
            print(f"{i}: {twice}")
            a[i + 1] = twice

    with pytest.raises(IndexError) as caught:
        sample.interpret(np.int32([4, 0]))
    assert capsys.readouterr().out == "0: 8\n1: 16\n"
    screen = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO("p i, int(twice)\nq\n"), stdout=screen, nosigint=True, readrc=False)
    debugger.reset()
    debugger.interaction(None, caught.tb)
    assert "-> a[i + 1] = twice" in screen.getvalue()
    assert "(1, 16)" in screen.getvalue()
