"""Short axes of open size get code of their own, and loaded offsets cost no check for each element."""

import hybrid
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

ROWS = """def rows(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(len(x)):
        kept = allocate((x.shape[1],), x.dtype)
        for j in range(x.shape[1]):
            kept[j] = x[i, j] * j
        for j in range(x.shape[1]):
            y[i, j] = kept[x.shape[1] - 1 - j]
    return y"""
BLUR = """def blur(x, w):
    y = output_tensor((len(x) - len(w) + 1, x.shape[1] - w.shape[1] + 1), x.dtype)
    for i, j, p, q in grid(y.shape + w.shape):
        y[i, j] += x[i + p, j + q] * w[p, q]
    return y"""
SLICES = """def slices(y, x, start):
    for b in range(len(start)):
        for i in range(y.shape[1]):
            y[b, i] = x[start[b] + i]"""
RANDOM = np.random.default_rng(0)


def numbers(*shape):
    return RANDOM.integers(0, 9, shape).astype(np.float32)


def test_a_library_serves_rows_of_every_length(tmp_path):
    hybrid.from_source(ROWS).export(tmp_path / "librows.so", "float32[M,N]")
    rows = hybrid.load(tmp_path / "librows.so").rows
    for length in range(11):
        x = numbers(37, length)
        np.testing.assert_array_equal(rows(x), (x * np.arange(length))[:, ::-1])


def test_a_library_serves_filters_of_every_shape(tmp_path):
    hybrid.from_source(BLUR).export(tmp_path / "libblur.so", "float32[?,?], float32[?,?]")
    blur = hybrid.load(tmp_path / "libblur.so").blur
    for shape in (1, 1), (3, 3), (3, 5), (4, 4), (7, 7):
        x, w = numbers(19, 23), numbers(*shape)
        np.testing.assert_array_equal(blur(x, w), (sliding_window_view(x, shape) * w).sum((2, 3)))


def test_a_large_call_keeps_its_short_axis_once_sizes_are_open():
    kernel = hybrid.from_source(ROWS)
    for length in [*range(20, 28), 3, 4, 3]:
        x = numbers(70_000 // length + length, length)
        np.testing.assert_array_equal(kernel(x), (x * np.arange(length))[:, ::-1])


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_loaded_offset_is_checked_once_for_each_row(dtype):
    kernel, x, y = hybrid.from_source(SLICES), numbers(100), numbers(3, 40)
    kernel(y, x, start := np.array([60, 0, 7], dtype))
    np.testing.assert_array_equal(y, [x[first : first + 40] for first in start])
    assert "checked once, before loop 'i'" in str(kernel.explain(y, x, start))
    for wrong in 61, -1, np.iinfo(dtype).max - 5, np.iinfo(dtype).min:
        with pytest.raises(IndexError):
            kernel(y, x, np.array([0, wrong, 0], dtype))
