"""Gradients and tangents of everyday Python, against central differences of the same text in CPython."""

import cmath
import copy
import ctypes
import dataclasses
import math
import subprocess
from typing import NamedTuple

import gpu
import hybrid
import numpy as np
import pytest
from plain_python import body, complexes, reals

STEP = 1e-6
POSITIVES = """
    keep, count = np.empty_like(x), 0
    for value in x:
        if value.real > 0:
            keep[count] = value * value
            count += 1
    return keep[:count]"""

# Each takes real vectors x and y, and complex ones z and w, all of one length.
BODIES = {
    "complex_arithmetic": "return z * w / (w + 3) - z**3 + np.conj(z) * x + 2j * y",
    "complex_to_real": "return abs(z) * np.angle(w) + z.real * w.imag, np.vdot(z, w), (abs(z) ** 2).sum()",
    "real_to_complex": "return np.exp(1j * x) * y",
    "complex_powers": "return z**w + 2.0**z + z**x",
    "complex_views": "m = np.outer(z, w)\nreturn m.T[::-1] @ z[::-1]",
    "complex_written": "for i in range(1, len(z)):\n    z[i] = z[i] * z[i - 1] + x[i]\nreturn z[-1], z",
    "fourier": """
        n, out = len(z), np.zeros_like(z)
        for k in range(n):
            for t in range(n):
                out[k] += z[t] * cmath.exp(-2j * math.pi * k * t / n)
        return out""",
    "cut": POSITIVES,
    "cut_complex": "x = z" + POSITIVES.replace("\n    ", "\n"),
    "cut_twice": """
        pairs, count = np.zeros((len(x), len(x))), 0
        for i in range(len(x)):
            if x[i] > y[i]:
                pairs[count] = np.sin(x * y[i])
                count += 1
        return pairs[:count, : count + 1], count, y * y, x[count:]""",
    "bits": "return x[x.argmin()] * np.frexp(y)[0] + np.nextafter(x, y) ** 2",
    "cut_to_nothing": "return (x * y)[: int(x[0] > 100)]",
    "scalars": "return float(x[0] * y[1]), (x * x).mean(), x.argmax()",
    "while": """
        roots = np.empty_like(x)
        for i in range(len(x)):
            root, goal = 1.0 + y[i] ** 2, x[i] ** 2 + 0.1
            while abs(root * root - goal) > 1e-2:
                root = (root + goal / root) / 2
            roots[i] = root
        return roots""",
    "while_in_place": """
        for i in range(len(x)):
            while abs(x[i]) > 0.05:
                x[i] *= 0.5 * math.cos(y[i] + x[i])
        return x""",
    "break_continue_return": """
        total = 1.0
        for i in range(len(x)):
            for j in range(len(y)):
                if y[j] > x[i] + 1:
                    break
                if y[j] < -0.5:
                    continue
                total = math.sin(total * y[j]) + x[i]
            else:
                total *= x[i]
            if i > 2 and total > 0:
                return total * total
        return total""",
    "swapped_buffers": """
        old, new = x.copy(), y * 2
        for _ in range(len(x) - 2):
            new[1:] = np.tanh(old[:-1] * old[1:] + new[1:])
            old, new = new, old
        return old * new""",
    "swaps_until_done": """
        old, new = x.copy(), y.copy()
        while abs(old).max() > 0.1:
            new[:] = np.sin(old[::-1]) * 0.6 * np.cos(y)
            old, new = new, old
        return old""",
    "overlapping_slices": "x[1:] *= x[:-1]\nx[:-2] = np.sin(x[2:]) * y[2:]\ny[:] = y[::-1] * x\nreturn x + y",
    "masks_and_gathers": "x[x < 0] = y[0]\nreturn np.cumprod(x[np.arange(len(x)) // 2]) / x.std()",
}
FUNCTIONS = "sqrt exp log log10 sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh abs angle"


def is_inexact(value):
    return np.asarray(value).dtype.kind in "fc"


def noise_like(value):
    make = complexes if np.iscomplexobj(value) else reals
    return np.asarray(make(*np.shape(value))) if is_inexact(value) else None


def as_tuple(returned):
    return returned if isinstance(returned, tuple) else (returned,)


def inner(first, second):
    """With a complex number as two real ones."""
    return sum(np.vdot(a, b).real for a, b in zip(first, second, strict=True) if a is not None)


def slopes_of(function, arguments, directions):
    def values(step):
        return as_tuple(function(*(each + step * d for each, d in zip(arguments, directions, strict=True))))

    return [(a - b) / (2 * STEP) if is_inexact(a) else None for a, b in zip(values(STEP), values(-STEP), strict=True)]


def check_derivatives(text, arguments, **switches):
    kernel, names = hybrid.from_source(text)._with(**switches), {"np": np, "math": math, "cmath": cmath}
    exec(text, names)
    directions = [noise_like(each) for each in arguments]
    slopes = slopes_of(names["k"], arguments, directions)
    cotangents = tuple(None if each is None else noise_like(each) for each in slopes)
    given = copy.deepcopy(arguments)
    gradients = kernel.vjp(*given, cotangents if len(cotangents) > 1 else cotangents[0])
    assert inner(gradients, directions) == pytest.approx(inner(cotangents, slopes), rel=1e-6, abs=1e-7)
    for found, slope in zip(as_tuple(kernel.jvp(given, directions)), slopes, strict=True):
        assert np.shape(found) == np.shape(slope)
        assert found is slope is None or np.allclose(found, slope, rtol=1e-6, atol=1e-7)
    np.testing.assert_equal(given, arguments)


@pytest.mark.parametrize("name", BODIES)
def test_both_modes_agree_with_differences(name):
    arguments = [np.sin(np.arange(1.0, 8) * 2.3), reals(7), complexes(7), complexes(14)[::2]]
    check_derivatives(body("x, y, z, w", BODIES[name]), arguments, dynamic=len(name) % 2 == 0)


def test_complex_functions_have_slopes_on_the_axes():
    """Each point is on no branch cut of its function."""
    points = {"arccosh": [1.5, 0.5j, 1 + 1j], "arctan": [0.5, -2, 0.5j], "arcsinh": [0.5, -2, 0.5j]}
    names = FUNCTIONS.split()
    text = body(", ".join(names), "return " + ", ".join(f"np.{name}({name})" for name in names))
    check_derivatives(text, [np.array(points.get(name, [0.5, 0.5j, -2j]), complex) for name in names])


def test_the_gradient_of_a_real_loss_points_uphill():
    z = complexes(3, dtype=np.complex64)
    (found,) = hybrid.from_source(body("z", "return (z * np.conj(z)).real.sum()")).vjp(z, np.float32(1))
    assert found.dtype == np.complex64
    np.testing.assert_allclose(found, 2 * z)


@pytest.mark.parametrize("x", [np.array([0.5, -1, 2]), np.array([0.5j + 1, -1, 2])], ids=["real", "complex"])
def test_the_second_derivative_of_a_cut_result(x):
    kernel, dout, direction = hybrid.from_source(body("x", POSITIVES)), noise_like(x[:2]), noise_like(x)
    dx, ddout = kernel.vjp.vjp(x, dout, (direction,))
    np.testing.assert_allclose(dx, 2 * np.conj(direction) * np.insert(dout, 1, 0))
    np.testing.assert_allclose(ddout, (2 * x * direction)[[0, 2]])


@pytest.mark.parametrize("size", [1, 3, 4])
def test_a_cotangent_has_the_shape_that_the_result_is_cut_to(size):
    with pytest.raises(ValueError, match=f"'dout' has size {size}, but that of the result has 2"):
        hybrid.from_source(body("x", POSITIVES)).vjp(np.array([0.5, -1, 2]), np.ones(size))


def test_on_a_gpu():
    x, dout = np.array([0.5j + 1, -1, 2]), complexes(2)
    (found,) = gpu.run(hybrid.from_source(body("x", POSITIVES))._gradient((0,), (0,)), x, dout)
    np.testing.assert_allclose(found, 2 * np.conj(x) * np.insert(dout, 1, 0))


def test_a_gpu_sizes_the_tapes_of_all_whiles_at_once():
    kernel, x, y, dout = hybrid.from_source(body("x, y", BODIES["while"])), reals(70), reals(70), reals(70)
    assert kernel.vjp.explain(x, y, dout, target="cuda").waits == 1
    np.testing.assert_allclose(gpu.run(kernel._gradient((0, 1), (0,)), x, y, dout), kernel.vjp(x, y, dout))


def test_built_libraries_take_and_give_whole_arrays(tmp_path):
    (tmp_path / "k.py").write_text(body("x", POSITIVES))
    x, given, found, shape = np.array([0.5j + 1, -1, 2]), complexes(3), complexes(3), np.zeros(1, np.int64)
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (x, given, found, shape)]
    for mode in "vjp", "jvp":
        command = ["hybrid", "build", "k.py", "--signature", "complex128[N]", "-o", f"lib{mode}.so", f"--{mode}"]
        subprocess.run(command, cwd=tmp_path, check=True)
    assert ctypes.CDLL(str(tmp_path / "libvjp.so")).k_vjp_run(*pointers[:3], ctypes.c_int64(3)) == 0
    np.testing.assert_allclose(found, 2 * np.conj(x) * np.insert(given[:2], 1, 0))
    assert ctypes.CDLL(str(tmp_path / "libjvp.so")).k_jvp_run(*pointers, ctypes.c_int64(3)) == 0
    np.testing.assert_allclose(found[: shape[0]], (2 * x * given)[[0, 2]])
    loaded = hybrid.load(tmp_path / "libjvp.so")
    np.testing.assert_allclose(loaded.k_jvp(x, given.repeat(2)[::2])[0], found[:2])


class Layer(NamedTuple):
    weights: np.ndarray
    scale: float


@dataclasses.dataclass
class Model:
    layers: list
    bias: np.ndarray


TABLE = np.arange(1.0, 4)


@hybrid.kernel
def predict(model, x):
    for layer in model.layers:
        x = np.tanh(layer.weights @ x) * layer.scale
    return (x + model.bias) @ TABLE


def test_gradients_are_nested_as_their_arguments_are():
    arguments = [reals(3, 2), reals(3, 3), reals(3), reals(2)]
    directions = [noise_like(each) for each in arguments]

    def nested(first, second, bias, x):
        return Model([Layer(first, 0.5), Layer(second, 2.0)], bias), x

    (slope,) = slopes_of(lambda *each: predict.__wrapped__(*nested(*each)), arguments, directions)
    (((first, none), (second, _)), bias), x = predict.vjp(*nested(*arguments), 1.0)
    assert none is None
    assert inner([first, second, bias, x], directions) == pytest.approx(slope)
    tangents = ([(directions[0], None), (directions[1], None)], directions[2]), directions[3]
    assert predict.jvp(nested(*arguments), tangents) == pytest.approx(slope)


def test_derivatives_see_the_random_numbers_of_their_seed():
    kernel = hybrid.from_source(body("x, random_seed", "return x * x * np.random.standard_normal(len(x))"))
    x = reals(9)
    slope = 2 * kernel(x, 5) / x
    np.testing.assert_allclose(kernel.vjp(x, 5, np.ones(9))[0], slope)
    np.testing.assert_allclose(kernel.jvp((x, 5), (np.ones(9), None)), slope)
