"""PyTorch's and CuPy's tensors on a real GPU. The simulator cannot stand in, as they need NVIDIA's other libraries."""

import importlib.util

import gpu
import numpy as np
import pytest
from test_gpu_calls import BAD, EXPECTED, GOOD, TABLE, kernel

pytestmark = pytest.mark.skipif(not gpu.is_real(), reason="needs a GPU")


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("needs a GPU that this PyTorch supports")
    return module


def on_gpu(torch, *arrays):
    return [torch.from_numpy(array).cuda() for array in arrays]


def test_pytorch_gets_its_own_tensor_on_its_current_stream(torch):
    axpy, gather, (x, y, where) = kernel("axpy"), kernel("gather"), on_gpu(torch, TABLE, TABLE, GOOD)
    axpy(0.0, x, y)
    x.mul_(1)  # Loading a kernel may wait for the device.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        x.mul_(2)
        assert axpy(1.0, x, y) is y
        assert not torch.cuda.current_stream().query()
        out = gather(y, where)
        assert (type(out), out.device) == (torch.Tensor, x.device)
        np.testing.assert_array_equal(out.cpu(), 3 * TABLE[GOOD])


def test_pytorch_survives_a_fault(torch):
    table, bad = on_gpu(torch, TABLE, BAD)
    with pytest.raises(IndexError, match="index 100"):
        kernel("gather")(table, bad)
    assert table.sum().item() == TABLE.sum()


@pytest.mark.parametrize("name", EXPECTED)
def test_pytorch_captures_a_graph(torch, name):
    gather, (table, where), graph = kernel(name), on_gpu(torch, TABLE, GOOD), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = gather(table, where)
    table.mul_(2)
    graph.replay()
    np.testing.assert_array_equal(out.cpu(), 2 * EXPECTED[name])


def test_pytorch_differentiates(torch):
    table, where = on_gpu(torch, TABLE, GOOD)
    kernel("gather")(table.requires_grad_(), where).sum().backward()
    np.testing.assert_array_equal(table.grad.cpu(), np.bincount(GOOD, minlength=100))


def test_cupy_gets_its_own_array_on_its_current_stream():
    if not importlib.util.find_spec("cupy"):
        pytest.skip("needs a GPU and CuPy")
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        out = kernel("gather")(cupy.asarray(TABLE)[::-1], cupy.asarray(GOOD))
        assert isinstance(out, cupy.ndarray)
        np.testing.assert_array_equal(out.get(), TABLE[::-1][GOOD])
