"""Models' operators give right answers on a GPU, under the schedules that they get at full size."""

import gpu
import numpy as np
import pytest
from model_cases import CASES, check, transformations


def described(array):
    """A GPU's tensor of this layout, to compile for. It has the memory of one element."""
    stand_in = gpu.Array(np.empty((1,) * array.ndim, array.dtype))
    for axis, (size, stride) in enumerate(zip(array.shape, array.strides, strict=True)):
        stand_in.tensor.shape[axis], stand_in.tensor.strides[axis] = size, stride // array.itemsize
    return stand_in


# These are planned by how many threads the device needs, so their small sizes get a small device.
SMALL_DEVICE = dict.fromkeys(
    ["channelwise_convolution", "fading_attention", "bilinear_warp", "pooled_lookup", "sparse_product"],
    "multiprocessors=1,multiprocessor_threads=2048,launch_work=1000",
)


def remarks(kernel, *arguments):
    return kernel._remarks(*(described(each) if isinstance(each, np.ndarray) else each for each in arguments))


@pytest.mark.parametrize("name", CASES)
def test_operator_on_a_gpu(name):
    def on_small_device(function):
        return lambda kernel, *arguments: function(kernel._with(machine=SMALL_DEVICE.get(name)), *arguments)

    case = CASES[name]
    wanted = transformations(name, case.full, remarks)
    assert transformations(name, case.gpu, on_small_device(remarks)) >= wanted > set()
    check(name, case.gpu, on_small_device(gpu.run))


@pytest.mark.skipif(not gpu.is_real(), reason="needs a GPU")
@pytest.mark.parametrize("name", CASES)
def test_operator_on_a_gpu_at_larger_sizes(name):
    check(name, CASES[name].cpu, gpu.run)
