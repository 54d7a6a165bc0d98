"""Sums of bfloat16, 8-bit and 4-bit products, with each CPU's dot products."""

import itertools
import platform

import hybrid
import ml_dtypes
import numpy as np
import pytest

BF16 = ml_dtypes.bfloat16
PRODUCT = """def product(a, b):
    c = output_tensor((len(a), len(b)), {total})
    for i in range(len(a)):
        for j in range(len(b)):
            for k in range(a.shape[1]):
                c[i, j] += {total}(a[i, k]) * {total}(b[j, k])
    return c"""
NIBBLES = """def nibbles(x, words):
    y = output_tensor((len(x), len(words)), float32)
    for i in range(len(x)):
        for j in range(len(words)):
            for k in range(x.shape[1]):
                y[i, j] += float32(x[i, k]) * float32(int32(words[j, k // {parts}] >> 4 * (k % {parts}) & 15) - 8)
    return y"""
SHAPES = [(1, 1, 67), (5, 40, 130), (70, 99, 259)]
RANDOM = np.random.default_rng(0)


def anything(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dtypes", [*itertools.product(["int8", "uint8"], repeat=2), ("int16", "int16")], ids="-".join)
def test_integer_products_are_exact(dtypes):
    kernel = hybrid.from_source(PRODUCT.format(total="int32"))
    for rows, columns, depth in SHAPES:
        a, b = anything(dtypes[0], rows, depth), anything(dtypes[1], columns, depth)
        np.testing.assert_array_equal(kernel(a, b), a.astype(np.int32) @ b.astype(np.int32).T)


@pytest.mark.parametrize("kind", ["s8s8", "u8s8", "s16"])
def test_a_kind_that_the_cpu_lacks_is_multiplied_out(kind):
    kernel = hybrid.from_source(PRODUCT.format(total="int32")).with_schedule(f"normalise\npromote\ndot k {kind}")
    a, b = anything("int8", 9, 43), anything("int8", 21, 43)
    plain = kernel._with(cpu="x86-64" if platform.machine() == "x86_64" else "aarch64")
    np.testing.assert_array_equal(plain(a, b), a.astype(np.int32) @ b.astype(np.int32).T)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_bfloat16_products_pass_on_infinities(is_transposed):
    kernel = hybrid.from_source(PRODUCT.format(total="float32")).with_schedule("normalise\npromote\ndot k bf16")
    for rows, columns, depth in SHAPES:
        a, b = (RANDOM.integers(1, 9, (count, depth)).astype(BF16) for count in (rows, columns))
        b[0, -2] = np.inf
        b = np.asfortranarray(b) if is_transposed else b
        np.testing.assert_array_equal(kernel(a, b), np.einsum("ik,jk", a.astype(float), b.astype(float)))


def test_the_exact_mode_keeps_subnormal_factors():
    kernel = hybrid.from_source(PRODUCT.format(total="float32"), compile_attrs={"math": "exact"})
    a, b = np.full((32, 64), 2.0**-130, BF16), np.full((32, 64), 2.0**100, BF16)
    np.testing.assert_array_equal(kernel(a, b), np.full((32, 32), 2.0**-24))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
def test_weights_of_four_bits(dtype):
    parts = 2 * np.dtype(dtype).itemsize
    x, words = RANDOM.integers(-3, 4, (18, 192)).astype(BF16), anything(dtype, 35, 192 // parts)
    weights = (words[:, :, None] >> 4 * np.arange(parts) & 15).reshape(35, -1) - 8.0
    np.testing.assert_array_equal(
        hybrid.from_source(NIBBLES.format(parts=parts))(x, words), x.astype(float) @ weights.T
    )


@pytest.mark.parametrize(
    ("cpu", "dtype", "instruction"),
    [
        ("znver4", BF16, "vdpbf16ps"),
        ("znver4", np.int8, "vpdpbusd"),
        ("alderlake", np.uint8, "vpdpbusd"),
        ("arrowlake", np.int8, "vpdpbssd"),
        ("x86-64-v3", np.int8, "vpmaddwd"),
        ("neoverse-n1", np.int8, "sdot"),
        ("neoverse-v1", BF16, "bfdot"),
    ],
)
def test_each_cpu_gets_its_own_instruction(cpu, dtype, instruction):
    kernel = hybrid.from_source(PRODUCT.format(total="float32" if dtype is BF16 else "int32"))
    a = np.zeros((64, 64), dtype)
    assert instruction in kernel.ir(a, a, stage="asm", cpu=cpu)
