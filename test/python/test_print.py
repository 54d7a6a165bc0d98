"""`print` in a kernel: its text against CPython's, its order, where it goes, and what it leaves the scheduler."""

import contextlib
import ctypes
import io

import gpu
import hybrid
import numpy as np
import pytest
from plain_python import body, complexes, integers, reals

ODD = [0.0, -0.0, 1.0, 100.0, 0.1, 1 / 3, 2.5, -1234.5, 1e-4, 1e-5, 999.5, 1e6, 1e15, 1e16, 2.0**-44, 5e-324, 1e300]
ODD += [np.nan, np.inf, -np.inf]
STEPS = """
    print("start", len(x))
    for step in range(3):
        for i in range(len(x)):
            x[i] = x[i] * x[i] - step
        print(step, x[0], x[1:4])
    for i in range(len(x)):
        if x[i] > 10:
            print(i, end=";")
    print("done")
"""


def output_of(function, *arguments):
    copies = (each.copy() if isinstance(each, np.ndarray) else each for each in arguments)
    with contextlib.redirect_stdout(io.StringIO()) as text, np.errstate(all="ignore"):
        function(*copies)
    return text.getvalue()


def in_python(text):
    names = {"np": np}
    exec(text, names)
    return names["k"]


def check(statements, *examples, run=hybrid.Kernel.__call__):
    text = body("x", statements)
    kernel = hybrid.from_source(text)._with(dynamic=True)
    for x in examples:
        assert output_of(run, kernel, x) == output_of(in_python(text), x)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_floats(dtype):
    with np.errstate(over="ignore"):
        x = np.concatenate([ODD, reals(200) * 10.0 ** (integers(14, 200) - 7)]).astype(dtype)
    formats = ["8.3f", "+.2e", "g", "<12.4", ".1", "*^15,.2F", ".1%", "012.3G", " 20"]
    fields = "|".join(f"{{v:{each}}}" for each in formats)
    check(f"for v in x:\n    print(v, (v, 'a'), f'{{v}} {{v = }}', f'{fields}')", x)


def test_other_scalars():
    statements = """
        for i, v in enumerate(x):
            print(v, v > 0, f"{v:+5d}|{v:<7,}|{v:08b}|{v:X}|{v:.1f}|{v > 0:3}|{i=}", np.uint64(2**63) + np.uint64(i))
            print(complex(v, 0.5), complex(0, v), np.complex64(v / 3), f"{complex(v, v):.2f}", sep=", ")
        print(x.shape, x.dtype, None, (), ("it's", 1.0))
        print(f"{'né':>5}|{'abc':*^6.2}", "größer als 三十三三十三三十三", end="")
        print()
    """
    check(statements, np.array([0, 7, -12345, -(2**63)]))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.complex64, np.int32, np.bool_])
def test_vectors(dtype):
    examples = [[], [0], [1.5, -20, 0], [1, 2000], [1e-5, 0.1], [0.1, 1e7], [np.nan, 1], [-np.inf], [np.inf, 1e-100]]
    examples += [reals(40) * 30, reals(1001), np.arange(100)]
    with np.errstate(all="ignore"):
        examples = [np.asarray(each).astype(dtype) for each in examples]
        check("print(x)", *(each * (1 - 2j) if dtype is np.complex64 else each for each in examples))


def test_arrays_of_more_axes():
    check("print('x:', x, x[0].T * 2)", *(reals(*shape) for shape in [(2, 3, 9), (1, 0, 2), (11, 10, 12), (2, 600, 1)]))
    check("print(x)", complexes(3, 4), complexes(40, 40))


@pytest.mark.parametrize(
    ("statement", "words"),
    [("f'{x[0]:d}'", "format 'd'"), ("f'{x:.2f}'", "on its own"), ("(x, 1)", "on its own"), ("file=None", "keywords")],
)
def test_what_it_cannot_show_is_refused(statement, words):
    with pytest.raises((TypeError, ValueError), match=words):
        hybrid.from_source(body("x", f"print({statement})"))(reals(2))


@pytest.mark.parametrize("run", [hybrid.Kernel.__call__, gpu.run], ids=["cpu", "gpu"])
def test_output_keeps_pythons_order(run):
    check(STEPS, np.round(reals(300) * 8) / 4, run=run)


def test_loops_that_do_not_print_are_scheduled():
    loops = hybrid.from_source(body("x", STEPS)).explain(reals(1 << 22)).loops
    assert {each.line for each in loops if each.parallel and each.vectorized} == {4}
    assert "it prints" in loops[0].reason


@pytest.mark.parametrize("run", [hybrid.Kernel.__call__, gpu.run], ids=["cpu", "gpu"])
@pytest.mark.parametrize("index", ["i + 2", "int(x[i])"])
def test_output_ends_at_a_fault(run, index, capsys):
    statements = f"y = np.empty_like(x)\nfor i in range(len(x)):\n    print(i)\n    y[i] = x[{index}]\nreturn y"
    with pytest.raises(IndexError):
        run(hybrid.from_source(body("x", statements)), np.arange(2.0, 7))
    assert capsys.readouterr().out == "0\n1\n2\n3\n"


def test_an_error_of_the_output_stops_the_call():
    class Full(io.StringIO):
        def write(self, text):
            raise OSError("full")

    endless = hybrid.from_source(body("x", "while x[0] > 0:\n    print(x[0])"))
    with contextlib.redirect_stdout(Full()), pytest.raises(OSError, match="full"):
        endless(np.ones(1))


def test_only_the_forward_call_prints():
    kernel, x = hybrid.from_source(body("x", "y = np.sin(x)\nprint(len(y), y[0] < 2)\nreturn y * y")), reals(3)
    assert (
        output_of(lambda: (kernel(x), kernel.vjp(x, x), kernel.jvp([x], [x]), kernel.tune(x, seconds=0.1)))
        == "3 True\n"
    )


def test_a_built_library_and_dialect_text_print(tmp_path, capfd):
    kernel, x = hybrid.from_source(body("x", "print('x =', x)")), np.array([1.5, 2])
    kernel.export(tmp_path / "libk.so", "float64[N]")
    assert ctypes.CDLL(str(tmp_path / "libk.so")).k_run(ctypes.c_void_p(x.ctypes.data), ctypes.c_int64(2)) == 0
    assert capfd.readouterr().out == output_of(hybrid.from_mlir(kernel.ir(x)), x) == "x = [1.5 2. ]\n"
