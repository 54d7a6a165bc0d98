"""What each of two processes checks under torchrun, for test_sharding.py."""

import warnings

import hybrid
import pytest
import torch
import torch.distributed as dist
from operators import matmul, recurrence, scale_in_place, trigonometry
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.utils._python_dispatch import TorchDispatchMode


class Traffic(TorchDispatchMode):
    """The elements that this process gives to each collective."""

    def __init__(self):
        super().__init__()
        self.sent = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if any(kind.__name__ == "DTensor" for kind in types):
            return NotImplemented
        if "c10d" in operator.namespace and operator.__name__.startswith(("all_", "reduce_")):
            self.sent.append(args[0].numel())
        return operator(*args, **(kwargs or {}))


def run(function, tensors, placements):
    """Compares the result and the gradients with those on one device. Gives them, and what moved meanwhile."""
    leaves = [each.clone().requires_grad_() for each in tensors]
    spread = [distribute_tensor(t, MESH, [p]).requires_grad_() for t, p in zip(tensors, placements, strict=True)]
    with Traffic() as traffic:
        found = function(*spread)
        found = found, *torch.autograd.grad(found.square().sum(), spread)
    expected = function(*leaves)
    expected = expected, *torch.autograd.grad(expected.square().sum(), leaves)
    torch.testing.assert_close([each.full_tensor() for each in found], expected)
    return [each.placements[0] for each in found], traffic.sent


def check():
    x, rate, w = torch.randn(5, 6).double(), torch.rand(5).double(), torch.randn(6, 3).double()
    assert run(recurrence, (x, rate), (Shard(0), Replicate())) == ([Shard(0)] * 3, [])
    assert run(matmul, (x, w), (Shard(0), Replicate())) == ([Shard(0), Shard(0), Partial()], [])
    placements, sent = run(matmul, (x, w), (Shard(1), Shard(0)))
    assert placements == [Partial(), Shard(1), Shard(0)] and sent and max(sent) <= 6 * 4
    with pytest.warns(hybrid.ShardingWarning, match=r"loop 't' \(.*operators.py:\d+\) carries 'state'"):
        assert run(recurrence, (x, rate), (Shard(1), Replicate()))[0] == [Replicate()] * 3
    with pytest.warns(hybrid.ShardingWarning, match="too uneven"):
        run(recurrence, (x[:1], rate[:1]), (Shard(0), Shard(0)))
    with pytest.warns(hybrid.ShardingWarning, match="cannot see"):
        run(lambda x: trigonometry(x)[0], (x,), (Shard(0),))
    compiled = torch.compile(lambda x, rate: recurrence(x, rate), fullgraph=True, backend="aot_eager")
    rows = [distribute_tensor(each, MESH, [Shard(0)]).requires_grad_() for each in (x, rate)]
    found, expected = (torch.autograd.grad(f(*rows).to_local().sum(), rows) for f in (compiled, recurrence))
    torch.testing.assert_close(*([each.to_local() for each in side] for side in (found, expected)))
    part = distribute_tensor(rate.clone(), MESH, [Shard(0)])
    scale_in_place(part, part * 1)
    torch.testing.assert_close(part.full_tensor(), rate * rate)
    with pytest.raises(TypeError, match="both DTensors and a plain tensor"):
        recurrence(rows[0], rate)


if __name__ == "__main__":
    warnings.simplefilter("error", hybrid.ShardingWarning)
    torch.manual_seed(0)
    dist.init_process_group("gloo")
    MESH = init_device_mesh("cpu", (2,))
    check()
    dist.destroy_process_group()
