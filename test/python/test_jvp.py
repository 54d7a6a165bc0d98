"""Forward mode and batches, on NumPy's arrays."""

import ctypes
import subprocess

import hybrid
import numpy as np
import pytest
from hybrid._kernel_operator import BATCH, Choice
from operators import everything, matmul, recurrence, square

rng = np.random.default_rng(0)


@hybrid.kernel
def pooled(x, w):
    """Has a temporary, a branch, a maximum over a loop, and a gather."""
    top = output_tensor((x.shape[0],), x.dtype)
    where = output_tensor((x.shape[0],), "int64")
    t = allocate(x.shape, x.dtype)
    for i, j in grid(x.shape):
        t[i, j] = sigmoid(x[i, j]) * w[j] if x[i, j] > 0.0 else x[i, j] ** 2
    for i in range(x.shape[0]):
        top[i] = t[i, 0]
        for j in range(x.shape[1]):
            top[i] = max(top[i], t[i, j])
        where[i] = i % x.shape[1]
        top[i] /= 2.0 + sin(w[where[i]])
    return top, where


def central_difference(f, args, tangents, step=1e-6):
    def at(sign):
        found = f(*(a.copy() if t is None else a + sign * step * t for a, t in zip(args, tangents, strict=True)))
        return found if isinstance(found, tuple) else (found,)

    return [(a - b) / (2 * step) if a.dtype.kind == "f" else None for a, b in zip(at(1), at(-1), strict=True)]


def normal(*shape):
    return rng.standard_normal(shape)


@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize(
    ("kernel", "args", "varied"),
    [
        (matmul, (normal(3, 4), normal(5, 4).T), (0, 1)),
        (recurrence, (normal(2, 6), normal(2)), (1,)),
        (pooled, (normal(4, 3), normal(3)), (0, 1)),
        (everything, (normal(3), np.array([2, 0, 2]), normal(2)), (0, 2)),
    ],
)
def test_tangents_agree_with_central_differences(kernel, args, varied, is_dynamic):
    tangents = [normal(*each.shape) if at in varied else None for at, each in enumerate(args)]
    before = [each.copy() for each in args]
    found = kernel._with(dynamic=is_dynamic).jvp(args, tangents)
    found = found if isinstance(found, tuple) else (found,)
    for one, other in zip(found, central_difference(kernel, args, tangents), strict=True):
        assert one is other is None or np.allclose(one, other, atol=1e-6)
    assert all(map(np.array_equal, args, before))


def test_a_tie_goes_the_way_of_the_gradient():
    x, w, dx = -np.ones((1, 3)), np.zeros(3), np.array([[1.0, 10, 100]])
    gradient, _ = pooled.vjp(x, w, (np.ones(1), None))
    assert pooled.jvp((x, w), (dx, None))[0] == (gradient * dx).sum() == -1


def test_half_precision_tangents_are_summed_in_float32():
    a, b = np.ones((1, 4096), np.float16), np.ones((4096, 1), np.float16)
    found = matmul.jvp((a, b), (a, None), scale=0.5)
    assert found.dtype == np.float16 and found == 2048


def test_bad_tangents():
    x = normal(3)
    for args, tangents, error, message in [
        (x, x, TypeError, "a tuple of arguments"),
        ((x,), (), ValueError, "1 arguments, but 0 tangents"),
        ((x,), (x[:2],), ValueError, "axis 0 of the tangent of 'a' has size 2"),
        ((x,), (x.astype("f"),), ValueError, "'da' must be a float64 tensor of rank 1, as the argument is"),
        ((x.astype(int),), (x,), TypeError, "tangent of 'a' must be None"),
    ]:
        with pytest.raises(error, match=message):
            square.jvp(args, tangents)


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_a_batch_gives_what_its_items_give(is_dynamic):
    x, w = normal(3, 5, 4).transpose(1, 2, 0), normal(3)
    batched = pooled._with(dynamic=is_dynamic)._derive(Choice(BATCH, (0,)))
    for found, expected in zip(batched(x, w), zip(*(pooled(item, w) for item in x), strict=True), strict=True):
        np.testing.assert_allclose(found, expected)
    with pytest.raises(ValueError, match="every item would write this argument"):
        everything._derive(Choice(BATCH, (1,)))(w, np.zeros((2, 3), int), w.copy())


def test_a_built_library(tmp_path):
    (tmp_path / "k.py").write_text(
        "def scale(x, by):\n    for i in range(len(x)):\n        x[i] *= by[i]\n    return x"
    )
    command = ["hybrid", "build", "k.py", "--signature", "float64[N], float64[N]", "-o", "libk.so", "--jvp"]
    subprocess.run([*command, "--wrt", "by"], cwd=tmp_path, check=True)
    x, by, dby, found = normal(4, 3)
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (x, by, dby, found)]
    assert ctypes.CDLL(str(tmp_path / "libk.so")).scale_jvp_run(*pointers, ctypes.c_int64(3)) == 0
    np.testing.assert_allclose(found, x * dby)
