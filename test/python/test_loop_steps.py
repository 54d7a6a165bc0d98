"""The steps that need distances, on the computations that they are for, against NumPy and CPython."""

import itertools

import gpu
import hybrid
import numpy as np
import pytest

JACOBI = """def jacobi(a, b, steps):
    for t in range(steps):
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1] - 1):
                b[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) / 4
        for r in range(1, len(a) - 1):
            for c in range(1, a.shape[1] - 1):
                a[r, c] = (b[r - 1, c] + b[r + 1, c] + b[r, c - 1] + b[r, c + 1]) / 4"""
SEIDEL = """def seidel(a):
    for t in range(7):
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1] - 1):
                a[i, j] = (a[i - 1, j + 1] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j - 1]) / 4"""
EDITS = """def edits(x, y, d):
    for i in range(1, len(x) + 1):
        for j in range(1, len(y) + 1):
            d[i, j] = min(d[i - 1, j] + 1, d[i, j - 1] + 1, d[i - 1, j - 1] + (1 if x[i - 1] != y[j - 1] else 0))"""
BLUR = """def blur(a, b, y):
    for i in range(len(a)):
        b[i] = a[i] * a[i]
    for j in range(1, len(a) - 1):
        y[j] = b[j - 1] - b[j + 1]"""


def scheduled(source, steps, dynamic=False):
    kernel = hybrid.from_source(source, compile_attrs={"math": "exact"})._with(dynamic=dynamic, threads=3)
    return kernel.with_schedule("\n".join(steps.split("; ")))


def by_python(source, *arguments):
    names, copies = {}, [each.copy() for each in arguments]
    exec(source, {}, names)
    names.popitem()[1](*copies)
    return copies


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize(("dynamic", "counts"), [(False, [11]), (True, [-(2**63), 0, 7, 11])])
def test_jacobi_in_tiles_across_time(dynamic, counts):
    steps = "shift r 1; shift c 1; fuse i r; fuse j c; cut t 9 early late; skew i:3.1 early 2; skew j:4.1 early 2"
    kernel = scheduled(JACOBI, f"{steps}; tile early 4 8 16", dynamic)
    for count, shape in itertools.product(counts, [(37, 53), (3, 70), (2, 2)] if dynamic else [(37, 53)]):
        a, b = noise(*shape), noise(*shape)[::-1].copy()
        x, y = a.copy(), b.copy()
        for _ in range(count):
            y[1:-1, 1:-1] = (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 4
            x[1:-1, 1:-1] = (y[:-2, 1:-1] + y[2:, 1:-1] + y[1:-1, :-2] + y[1:-1, 2:]) / 4
        kernel(a, b, count)
        np.testing.assert_array_equal((a, b), (x, y))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("wavefront", ["", "; skew i_o t_o; reorder i_o t_o; parallel t_o"])
def test_gauss_seidel_in_tiles_across_time(wavefront, dynamic):
    kernel, a = scheduled(SEIDEL, f"skew j i; skew j t; skew i t; tile t 2 4 8{wavefront}", dynamic), noise(21, 30)
    (wanted,) = by_python(SEIDEL, a)
    assert ("hybrid.tasks" in kernel.ir(a, stage="scheduled")) == bool(wavefront)
    kernel(a)
    np.testing.assert_array_equal(a, wanted)


def edit_problem():
    x, y = np.random.default_rng(0).integers(0, 4, (2, 70), np.int32)
    return x[:45], y, np.add.outer(np.arange(46), np.arange(71)).astype(np.int32)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("steps", "sign"),
    [
        ("tile i 8 16; skew j_o i_o; reorder j_o i_o; parallel i_o", "hybrid.tasks"),
        ("skew j i; reorder j i; parallel i", "hybrid.tasks"),
        ("skew j i; reorder j i; vectorize i 8", "vector<8xi32>"),
    ],
)
def test_an_edit_distance_as_a_wavefront(steps, sign, dynamic):
    kernel, arguments = scheduled(EDITS, steps, dynamic), edit_problem()
    wanted = by_python(EDITS, *arguments)
    assert sign in kernel.ir(*arguments, stage="scheduled")
    kernel(*arguments)
    np.testing.assert_array_equal(arguments[2], wanted[2])


def test_a_wavefront_on_a_gpu():
    arguments = edit_problem()
    wanted = by_python(EDITS, *arguments)
    gpu.run(scheduled(EDITS, "skew j i; reorder j i"), *arguments)
    np.testing.assert_array_equal(arguments[2], wanted[2])


@pytest.mark.parametrize("length", [0, 1, 2, 3, 50])
@pytest.mark.parametrize("peeling", ["", "; cut i 2 head body"])
def test_a_shifted_fusion(peeling, length):
    a, b, y = noise(length), np.zeros(length), np.zeros(length)
    scheduled(BLUR, f"shift j 1; fuse i j{peeling}", dynamic=True)(a, b, y)
    np.testing.assert_array_equal(b, a * a)
    np.testing.assert_array_equal(y[1:-1], b[:-2] - b[2:])
    assert not y[:1].any() and not y[-1:].any()


@pytest.mark.parametrize(
    ("source", "arguments", "step", "reason"),
    [
        (SEIDEL, [noise(9, 9)], "reorder j i", "distance of 1 in 'i', -1 in 'j'; try 'skew j i 1' first"),
        (SEIDEL, [noise(9, 9)], "tile t 2 4", "distance of 1 to 6 in 't', -1 in 'i'; try 'skew i t 1' first"),
        (BLUR, [noise(9), noise(9), noise(9)], "fuse i j", "distance of -1 in 'j'; try 'shift j 1' first"),
    ],
    ids=["reorder", "tile", "fuse"],
)
def test_a_refusal_gives_the_distance_and_the_step_that_mends_it(source, arguments, step, reason):
    with pytest.raises(ValueError, match=reason):
        scheduled(source, step)(*arguments)
    wanted = by_python(source, *arguments)
    scheduled(source, reason.split("'")[-2] + "; " + step)(*arguments)
    np.testing.assert_array_equal(arguments, wanted)
