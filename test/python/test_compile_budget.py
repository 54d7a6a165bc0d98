"""Every compile ends. A pass that would take too long is left out, `explain` says so, and the answer stays right."""

import math

import gpu
import hybrid
import numpy as np
import pytest


def kernel_of(parameters, lines):
    return hybrid.from_source("\n    ".join([f"def f({parameters}):", *lines]))


def left_out(kernel, *arguments):
    return [text for topic, _, text in kernel._remarks(*arguments) if topic == "plainer"]


def test_a_chain_of_choices_along_a_row_compiles_for_a_gpu():
    """LLVM unrolls it, and its search for CRC loops would then follow each of the paths."""
    kernel = hybrid.from_source("""def climb(x):
    tops = output_tensor((len(x),), float32)
    for row in range(len(x)):
        level = float32(0)
        for at in range(x.shape[1]):
            for part in range(2):
                if level <= x[row, at, part]:
                    level = x[row, at, part] + 2
        top = float32(0)
        for at in range(x.shape[1]):
            for part in range(2):
                top = max(top, x[row, at, part] if level < x[row, at, part] else level)
        tops[row] = top
    return tops""")
    x = np.random.default_rng(0).integers(0, 50, (2, 40, 777)).astype(np.float32).transpose(1, 2, 0)
    level = np.zeros(40)
    for column in x.reshape(40, -1).T:
        level = np.where(level <= column, column + 2, level)
    np.testing.assert_array_equal(gpu.run(kernel, x), np.maximum(level, x.max((1, 2))))


def test_a_nest_too_deep_to_analyse_keeps_its_order():
    depth = 36
    even, odd = (" + ".join(f"{n} * v{n}" for n in range(first, depth, 2)) for first in (0, 1))
    loops = [" " * n + f"for v{n} in range({'limit[0]' if n < 4 else 'limit[1]'}):" for n in range(depth)]
    kernel = kernel_of("y, limit", [*loops, " " * depth + f"y[{even}, {odd}] += v0 + 1"])
    y, wanted, limit = np.zeros((20, 20)), np.zeros((20, 20)), np.array([3, 1])
    assert "would take too long, and is left out" in str(kernel.explain(y, limit))
    kernel(y, limit)
    for a, b, c, d in np.ndindex(3, 3, 3, 3):
        wanted[2 * c, b + 3 * d] += a + 1
    np.testing.assert_array_equal(y, wanted)


def test_too_many_searches_for_a_team_get_a_thread_a_row():
    count = 260
    lines = ["y = output_tensor((len(x),), int64)", "for i in range(len(x)):"]
    lines += [f" best{n}, at{n} = 1e9, 0" for n in range(count)] + [" for j in range(x.shape[1]):"]
    for n in range(count):
        lines += [f"  if abs(x[i, j] - {n}) < best{n}:", f"   best{n}, at{n} = abs(x[i, j] - {n}), j"]
    kernel = kernel_of("x", [*lines, *(f" y[i] += at{n}" for n in range(count)), "return y"])
    x = np.random.default_rng(0).integers(0, count, (3, 777)).astype(np.float32)
    assert left_out(kernel, gpu.upload(x)) == [
        "hybrid-gpu-map-threads would make too much code, and each independent iteration gets one thread"
    ]
    np.testing.assert_array_equal(gpu.run(kernel, x), np.abs(x[..., None] - np.arange(count)).argmin(1).sum(1))


def test_long_code_for_a_gpu_calls_its_maths_functions():
    steps = ["  t = cos(t)"] * 900
    kernel = kernel_of("x", ["for i in range(len(x)):", "  t = x[i]", *steps, "  x[i] = t"])
    x = np.float32([0, 1, -40])
    assert kernel.ir(x, stage="ptx").count("call.uni") >= len(steps)
    gpu.run(kernel, x)
    np.testing.assert_allclose(x, math.cos(0.7390851332), rtol=1e-6)


@pytest.mark.parametrize("on_gpu", [False, True], ids=["cpu", "gpu"])
def test_a_product_is_right_whichever_passes_are_cut_short(on_gpu):
    """The steps of a pass that was put back leave the printed schedule too."""
    product = hybrid.from_source("""def product(a, b):
    c = output_tensor((len(a), b.shape[1]), float32)
    for i, j, k in grid((len(a), b.shape[1], len(b))):
        c[i, j] += a[i, k] * b[k, j]
    return c""")
    a, b = (np.random.default_rng(0).integers(-4, 4, shape).astype(np.float32) for shape in ((19, 23), (23, 37)))
    arguments = (gpu.upload(a), gpu.upload(b)) if on_gpu else (a, b)
    kernels = (product._with(machine=f"work_limit={int(1.4**power)}") for power in range(16, 44))
    starved = {tuple(left_out(kernel, *arguments)): kernel for kernel in kernels}
    assert len(starved) >= 5
    for kernel in starved.values():
        for each in (kernel, product.with_schedule(kernel.schedule(*arguments))):
            np.testing.assert_array_equal(gpu.run(each, a, b) if on_gpu else each(a, b), a @ b)
