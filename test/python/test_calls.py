"""Parameters, specialisation, errors and the other methods of a kernel."""

import ctypes
import inspect
import pickle
import warnings

import hybrid
import ml_dtypes
import numpy as np
import pytest
from hybrid import lang

ONES = np.ones(4, np.float32)
AFFINE = """
def affine(x, /, scale=2.0, *, shift=0):
    y = output_tensor(x.shape, x.dtype)
    for at in grid(x.shape):
        y[at] = x[at] * scale + shift
    return y
"""
RUNNING_SUM = """
def running_sum(x, index):
    for i in parallel(1, len(x)):
        x[i] += x[i - 1]
    for j in range(len(index)):
        x[index[j]] = 0.0
    return x
"""


@hybrid.kernel
def affine(x, /, scale=2.0, *, shift=0):
    """Scales and shifts."""
    y = output_tensor(x.shape, x.dtype)
    for at in grid(x.shape):
        y[at] = x[at] * scale + shift
    return y


def compiles_of(calls):
    before = hybrid.cache_info().compiles
    calls()
    return hybrid.cache_info().compiles - before


@pytest.mark.parametrize("k", [affine, hybrid.from_source(AFFINE)], ids=["function", "text"])
def test_defaults_and_keywords(k):
    assert [k(ONES)[0], k(ONES, 3.0)[0], k(ONES, shift=1, scale=0.5)[0]] == [2, 3, 1.5]
    for call, cause in [
        (lambda: k(), "missing its argument 'x'"),
        (lambda: k(ONES, 1.0, 1), "takes 2 positional arguments, but was given 3"),
        (lambda: k(x=ONES), "'x' only by position"),
        (lambda: k(ONES, 1.0, scale=1.0), "'scale' twice"),
        (lambda: k(ONES, scael=1.0), "no parameter 'scael'"),
        (lambda: k(ONES, {}), "'scale' is of type 'dict'"),
        (lambda: k(ONES, (1, [{}])), "tuple with an item that is of type 'dict'"),
    ]:
        with pytest.raises(TypeError, match=rf":\d+:1: error: .*{cause}.*\n.*def affine"):
            call()


def test_values_that_cannot_be_held():
    endless = []
    endless.append(endless)
    for value, cause in [(1 << 63, "does not fit int64"), ("a\0", "null character"), (endless, "nested too deeply")]:
        with pytest.raises(ValueError, match=cause):
            affine(ONES, value)


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_numpy_scalars_are_typed(dtype):
    x = np.ones(3, dtype)
    assert affine(x, dtype(3)).tolist() == affine(x, np.array(3, dtype)).tolist() == [3, 3, 3]
    assert compiles_of(lambda: affine(x, dtype(4))) == 0
    with pytest.raises(ValueError, match="cannot store a complex"):
        affine(x, np.complex64(3))


def test_compile_time_parameters():
    @hybrid.kernel
    def fill(shape, dtype, axis, negate):
        y = output_tensor(shape, dtype)
        for at in grid(shape):
            y[at] = -at[axis] if negate else at[axis]
        return y

    assert fill((2, 3), "int8", 1, False).tolist() == [[0, 1, 2]] * 2
    assert fill([2, 3], np.int8, 0, True).tolist() == [[0] * 3, [-1] * 3]
    assert fill((2,), np.dtype(float), 0, False).dtype == np.float64
    assert fill((2,), lang.bfloat16, 0, False).dtype == ml_dtypes.bfloat16


def test_many_parameters_and_results():
    names = [f"x{n}" for n in range(20)]
    k = hybrid.from_source(f"def k({', '.join(names)}):\n    return {', '.join(reversed(names))}")
    arrays = [np.zeros(1) for _ in names]
    assert list(map(id, k(*arrays))) == list(map(id, reversed(arrays)))


def test_a_new_float_never_recompiles():
    affine(ONES, 1.0)
    assert compiles_of(lambda: [affine(ONES, n / 7) for n in range(30)]) == 0


def test_a_few_shapes_are_static_and_many_are_dynamic():
    k = hybrid.from_source(AFFINE)

    def sweep(sizes):
        for rows in sizes:
            assert k(np.ones((rows, 3)), shift=rows).tolist() == [[rows + 2] * 3] * rows

    assert compiles_of(lambda: sweep(range(2, 7))) == 5
    assert compiles_of(lambda: sweep(range(100))) == 2
    assert compiles_of(lambda: [k(np.ones((3, columns)), shift=1) for columns in range(100)]) == 1


def test_changing_strides_become_dynamic_but_keep_a_unit_stride():
    k, x = hybrid.from_source(AFFINE), np.arange(400.0)

    def sweep():
        for step in (*range(2, 12), *range(-1, -12, -1)):
            np.testing.assert_array_equal(k(x[::step]), 2 * x[::step])

    assert compiles_of(sweep) == 7
    assert compiles_of(lambda: k(x)) == 1


def test_sizes_that_changed_together_may_part():
    k = hybrid.from_source("def k(a, b):\n    for i in range(len(a)):\n        a[i] = b[i]")
    for size in range(2, 12):
        k(np.zeros(size), np.ones(size))
    a = np.zeros(20)
    k(a, np.ones(21))
    assert a.all()
    with pytest.raises(IndexError):
        k(a, np.ones(19))


def test_what_the_compiler_must_know_stays_static():
    k = hybrid.from_source(
        "def k(x, at):\n    for i in const_range(len(x)):\n        x[i] = (5, 6, 7)[at]\n    return x"
    )
    for size, at in [(2, 0), (3, 0), (3, 2)]:
        assert k._with(dynamic=True)(np.zeros(size), at).tolist() == [5 + at] * size


def test_nothing_is_checked_before_first_use():
    k = hybrid.from_source("def k(x):\n    x[0] = '变量' +\n")
    for _ in range(2):
        with pytest.raises(SyntaxError) as caught:
            k(ONES)
        assert (caught.value.lineno, caught.value.text) == (2, "    x[0] = '变量' +")


def test_a_fault_shows_its_place_and_leaves_the_kernel_usable():
    @hybrid.kernel
    def pick(x, index):
        y = output_tensor((1,), x.dtype)
        y[0] = x[index[0]]
        return y

    with pytest.raises(IndexError) as caught:
        pick(ONES, np.array([9]))
    heading, source, caret = str(caught.value).splitlines()
    assert heading.startswith(f"{__file__}:{inspect.getsourcelines(pick)[1] + 3}:") and "9" in heading
    assert source.endswith("y[0] = x[index[0]]") and caret.index("^") >= source.index("x[")
    assert pick(ONES, np.array([3])) == 1


def test_a_wrong_hint_warns_once_at_the_call():
    k = hybrid.from_source(RUNNING_SUM)
    with pytest.warns(hybrid.HintWarning, match=r":3:\d+: warning: .*\n.*parallel") as caught:
        for _ in range(2):
            assert k(np.ones(4), np.zeros(0, int)).tolist() == [1, 2, 3, 4]
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"), pytest.raises(hybrid.HintWarning):
        k(np.ones(5), np.zeros(0, int))


@pytest.mark.filterwarnings("ignore::hybrid.HintWarning")
def test_explain():
    explanation = hybrid.from_source(RUNNING_SUM).explain(np.ones(1 << 10), np.zeros(100, int))  # Too short to share.
    first, second = explanation.loops
    assert (first.line, first.variable, first.parallel, first.vectorized) == (3, "i", False, 0)
    assert "'x'" in first.reason or "x[" in first.reason
    assert (second.line, second.variable) == (5, "j")
    table = str(explanation)
    assert all(line in table for line in RUNNING_SUM.splitlines())
    assert any("x[index[j]]" in row and "check: " in row for row in table.splitlines())


def test_explain_shows_threads_lanes_and_helpers():
    k = hybrid.from_source(
        "def total(row):\n    s = 0.0\n    for j in serial(len(row)):\n        s += row[j]\n    return s\n"
        "def k(x, y):\n    for i in range(len(x)):\n        y[i] = total(x[i]) * total(x[i])\n"
    )
    explanation = k.explain(np.ones((1 << 12, 1 << 10), np.float32), np.ones(1 << 12, np.float32))
    assert [(loop.variable, loop.parallel) for loop in explanation.loops] == [("i", True), ("j", False)]
    assert "for j in serial" in str(explanation) and "No checks are left" in str(explanation)
    (loop,) = affine.explain(np.ones(1000, np.float32)).loops
    assert loop.vectorized >= 4 and not loop.parallel


def test_every_stage():
    x = np.ones(1000, np.float32)
    words = {"hybrid": "hybrid.for", "affine": "affine.for", "scheduled": "vector<", "llvm": "define ", "asm": ".text"}
    for stage, word in words.items():
        assert word in affine.ir(x, stage=stage)
    with pytest.raises(ValueError, match="no stage 'lvm'"):
        affine.ir(x, stage="lvm")


def test_other_cpus_are_printed_but_not_run():
    assert "zmm" in affine._with(cpu="x86-64-v4").ir(np.ones(1000), stage="asm")
    with pytest.raises(ValueError, match="pentium9"):
        affine._with(cpu="pentium9")(ONES)


def test_export(tmp_path):
    affine.export(tmp_path / "libaffine.so", signature="float32[N], float")
    affine.export(str(tmp_path / "affine.o"), "float32[N]")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["affine.h", "affine.o", "libaffine.h", "libaffine.so"]
    tensors = [ONES, np.array(5.0), np.empty_like(ONES)]
    status = ctypes.CDLL(tmp_path / "libaffine.so").affine(
        3,
        np.array([tensor.ctypes.data for tensor in tensors]).ctypes,
        (ctypes.c_int * 3)(1, 0, 1),
        (ctypes.POINTER(ctypes.c_int64) * 3)(*[ctypes.pointer(ctypes.c_int64(4))] * 3),
        (ctypes.c_char_p * 3)(b"float32", b"float64", b"float32"),
        None,
        None,
    )
    assert (status, tensors[2].tolist()) == (0, [5] * 4)


def test_a_failed_export_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "k.o").write_text("old")
    (tmp_path / "k.h").mkdir()
    monkeypatch.setenv("CC", "false")
    for name, signature, error in [
        ("k.o", "float32[N]", OSError),
        ("k.o", "float33[N]", ValueError),
        ("k.txt", "float32[N]", ValueError),
        ("absent/k.o", "float32[N]", OSError),
        ("libk.so", "float32[N]", RuntimeError),
    ]:
        with pytest.raises(error):
            affine.export(tmp_path / name, signature)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.h", "k.o"]
    assert (tmp_path / "k.o").read_text() == "old"


def test_a_kernel_looks_like_its_function():
    assert (affine.__name__, affine.__doc__) == ("affine", "Scales and shifts.")
    assert str(inspect.signature(affine)) == "(x, /, scale=2.0, *, shift=0)"
    assert hybrid.from_source(AFFINE + RUNNING_SUM).__name__ == "running_sum"
    assert hybrid.from_source(AFFINE + RUNNING_SUM, "affine")(ONES)[0] == 2
    assert hybrid.kernel(compile_attrs={"enable_stitch_fusion": True})(affine.__wrapped__)(ONES)[0] == 2
    with pytest.raises(TypeError, match="from_source"):
        hybrid.kernel(AFFINE)
    with pytest.raises(RuntimeError, match="only inside a kernel"):
        lang.exp(1.0)


def test_a_kernel_that_the_first_release_pickled_keeps_its_checks():
    from hybrid._kernel import _Switches

    class Released:
        def __reduce__(self):
            origin = hybrid.from_source("def first(x, at):\n    x[0] = x[at[0]]\n")._origin
            return hybrid.Kernel, (origin, None), {"_switches": _Switches(None, -1, False, True)}

    explanation = pickle.loads(pickle.dumps(Released())).explain(np.ones(3), np.ones(1, int), target="cuda")
    assert "x: float64[3]" in str(explanation) and explanation.waits == 0
