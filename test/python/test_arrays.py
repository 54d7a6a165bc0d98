"""Arrays in every layout go in without a copy, and ordinary NumPy arrays come out."""

import resource
import tracemalloc

import hybrid
import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from scheduled import fenced


@hybrid.kernel
def duplicate(x):
    y = output_tensor(x.shape, x.dtype)
    for at in grid(x.shape):
        y[at] = x[at]
    return y


@hybrid.kernel
def increment(x):
    for at in grid(x.shape):
        x[at] += 1
    return x


@hybrid.kernel
def touch(target, source):
    if len(target) < 0:
        target[(0,) * len(target.shape)] = 0


def counting(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def record_field(x):
    records = np.zeros(x.shape, [("tag", np.uint8), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1::2, 3:-2],
    "reversed": lambda x: x[::-1, ::-3],
    "one column": lambda x: x[:, 4:5],
    "empty": lambda x: x[:0, ::2],
    "rank 0": lambda x: x[2, 3, ...],
    "unaligned": unaligned,
    "record field": record_field,
    "foreign byte order": lambda x: x.astype(x.dtype.newbyteorder()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_are_read_and_written(layout):
    x = LAYOUTS[layout](counting(9, 37))
    before = x.astype(np.float32)
    y = duplicate(x)
    np.testing.assert_array_equal(y, before, strict=True)
    assert type(y) is np.ndarray and y.flags.c_contiguous and y.flags.owndata
    assert increment(x) is x
    np.testing.assert_array_equal(x, before + 1)


def test_a_write_touches_only_the_view():
    whole = np.zeros((6, 8), np.float32)
    increment(whole[::-2, 1::3])
    assert whole.sum() == 9 and (whole[::-2, 1::3] == 1).all()


def test_broadcast_and_read_only_inputs():
    x = np.broadcast_to(counting(5), (3, 5))
    np.testing.assert_array_equal(duplicate(x), x)
    with pytest.raises(ValueError, match="'x' is written, but is read-only"):
        increment(x)


def test_views_are_not_copied():
    x = unaligned(counting(600, 600))[::-1, ::2].T
    increment(x)
    tracemalloc.start()
    increment(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize("dtype", [*"?bhilqBHILQefd", ml_dtypes.bfloat16])
def test_every_dtype(dtype):
    x = counting(3, dtype=dtype)
    np.testing.assert_array_equal(duplicate(x), x, strict=True)


@pytest.mark.parametrize("dtype", [np.clongdouble, np.longdouble, object, "U1", "datetime64[s]", ml_dtypes.int4])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match="argument 'x' has dtype"):
        duplicate(np.zeros(3, dtype))


def test_a_mask_is_not_ignored():
    with pytest.raises(TypeError, match="has a mask"):
        duplicate(np.ma.masked_less(counting(3), 1))


def test_rank_limit():
    assert duplicate(np.ones((1,) * 8)).shape == (1,) * 8
    with pytest.raises(ValueError, match="rank 9"):
        duplicate(np.ones((1,) * 9))


def test_strides_that_do_not_matter_do_not_recompile():
    memory = counting(40, dtype=np.int16)
    for shape in [(1, 7), (0, 7)]:
        duplicate(np.zeros(shape, np.int16))
        before = hybrid.cache_info()
        for stride in (0, 3, -40, 1 << 40):
            x = as_strided(memory, shape, (stride, 2))
            np.testing.assert_array_equal(duplicate(x), x)
        assert hybrid.cache_info() == before


def test_elements_beyond_32_bits(tmp_path):
    sparse = np.memmap(tmp_path / "sparse", np.int8, "w+", shape=(1 << 32) + 1)
    increment(sparse[:: 1 << 31])
    assert sparse[0] == sparse[1 << 31] == sparse[1 << 32] == 1


def test_results_keep_their_identity():
    @hybrid.kernel
    def several(x):
        y = output_tensor((2,), "int8")
        return y, x, y

    x = counting(3)
    first, same, again = several(x)
    assert same is x and again is first and first.tolist() == [0, 0]
    assert touch(x, counting(3)) is None


def test_a_tuple_of_one_stays_a_tuple():
    x = counting(3)
    (same,) = hybrid.from_source("def k(x):\n    return (x,)")(x)
    assert same is x


def test_large_outputs_are_aligned_and_reuse_their_pages():
    x = np.ones(10 << 20, np.float32)
    assert duplicate(x).ctypes.data % 64 == 0
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(10):
        duplicate(x)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 100


def test_reused_memory_is_not_shared_and_starts_as_zeros():
    @hybrid.kernel
    def mostly_zero(x):
        y = output_tensor(x.shape, x.dtype)
        y[0] = x[0]
        return y

    x = np.ones(50_000, np.float32)
    kept = duplicate(x)
    duplicate(x)
    assert mostly_zero(x).sum() == 1 and kept.sum() == len(x)
    kept.resize(80_000, refcheck=False)
    assert kept.sum() == len(x)


def test_impossible_output():
    huge = np.broadcast_to(np.float32(1), (1 << 26, 1 << 26))
    with pytest.raises(MemoryError, match=r"test_arrays.py:\d+:\d+"):
        duplicate(huge)


def random_view(memory, rng):
    dtype = np.dtype(rng.choice(["i1", "i4"]))
    shape = rng.integers(1, 6, 2)
    strides = rng.integers(-7, 8, 2) * rng.choice([1, dtype.itemsize], p=[0.2, 0.8])
    start = 120 + int(rng.integers(0, 40))
    offsets = start + np.indices(shape).reshape(2, -1).T @ strides
    touched = (offsets[:, None] + np.arange(dtype.itemsize)).ravel().tolist()
    return np.ndarray(shape, dtype, memory, start + 120, strides), touched


def test_overlap_is_decided_exactly():
    rng, memory, outcomes = np.random.default_rng(5), bytearray(600), []
    for _ in range(1500):
        (target, written), (source, read) = random_view(memory, rng), random_view(memory, rng)
        overlaps = len(set(written)) < len(written) or not set(written).isdisjoint(read)
        try:
            touch._types((target, source), {})
            outcomes.append(False)
        except ValueError as error:
            assert "overlaps" in str(error)
            outcomes.append(True)
        assert outcomes[-1] == overlaps, (target.shape, target.strides, source.shape, source.strides)
    assert 200 < sum(outcomes) < 1300


def test_overlap_in_calls():
    x = np.zeros((2000, 30), np.float32)
    touch(x[:, :10], x[:, 10:])
    touch(x[::2, 5:], x[::3, :5])
    swapped = x.view(">f4")
    for target, source in [(x, x[::-1]), (swapped, swapped), (x[:, :11], x[:, 10:]), (swapped, x), (x, swapped)]:
        with pytest.raises(ValueError, match="'target' is written, but overlaps argument 'source'"):
            touch(target, source)
    with pytest.raises(ValueError, match="overlaps itself"):
        increment(as_strided(x, (4, 4), (4, 4)))
    assert not x.any()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("side", [24, 56])
def test_a_padded_filter_reads_nothing_outside_its_image(side, dynamic):
    blur = hybrid.from_source("""def blur(x, w):
    y = output_tensor(x.shape, x.dtype)
    for n, c, i, j in grid(x.shape):
        total = 0.0
        for p, q in grid((3, 3)):
            if 0 <= i + p - 1 < x.shape[2] and 0 <= j + q - 1 < x.shape[3]:
                total += x[n, c, i + p - 1, j + q - 1] * w[c, p, q]
        y[n, c, i, j] = total
    return y""")._with(dynamic=dynamic)
    x, w = np.ones((8, 64, side, side), np.float32), np.ones((64, 3, 3), np.float32)
    taps = np.array([2, *[3] * (side - 2), 2])
    for at_end in (False, True):
        assert (blur(fenced(x, at_end), w) == np.outer(taps, taps)).all()
