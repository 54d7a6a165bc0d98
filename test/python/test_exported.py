"""Programs from `torch.export` carry their kernels."""

import json
import math
import types

import hybrid
import numpy as np
import pytest
from hybrid.ops import Custom
from operators import list_product, matmul, recurrence, reverse_gradient, same, scale_in_place, trigonometry

torch = pytest.importorskip("torch")

SETTINGS = types.SimpleNamespace(gain=np.float32(2), limits=(-math.inf, 0.5))


def clipped(value, settings, dtype=np.float32):
    return dtype(min(max(value, settings.limits[0]), settings.limits[1]))


def make_kernel(offset):
    @hybrid.kernel(compile_attrs={"math": "exact"})
    def activation(x, mode="gain"):
        y = output_tensor(x.shape, x.dtype)
        for at in grid(x.shape):
            y[at] = clipped(math.cos(x[at]), SETTINGS) * (SETTINGS.gain if mode == "gain" else 1.0) + offset
        return y

    return activation


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.rate = torch.nn.Parameter(torch.tensor([0.5, -0.25]))
        self.first, self.second = make_kernel(1.0), make_kernel(2.0).with_schedule("# nothing")
        self.product = Custom(matmul, out_dtype=same)

    def forward(self, x):
        hidden = self.second(self.first(recurrence(x, self.rate)), mode="plain")
        gains = torch.ones(2)
        scale_in_place(gains, gains + 1)
        return self.product(hidden, x.T) * list_product([gains, gains])


def form_of(function, *args):
    program = torch.export.export(type("M", (torch.nn.Module,), {"forward": lambda _, x: function(x)})(), args)
    return next(node.args[1] for node in program.graph.nodes if node.target is torch.ops.hybrid.call.default)


def run_form(form, x):
    return torch.ops.hybrid.call([x], form, [], [], "float32:1", [len(x)])[0]


def test_another_process_runs_and_trains_it_at_another_size(run_script, tmp_path):
    model, x = Model(), torch.linspace(-1, 1, 14).view(2, 7)
    program = torch.export.export(model, (torch.ones(2, 3),), dynamic_shapes=({1: torch.export.Dim.AUTO},))
    torch.export.save(program, tmp_path / "model.pt2")
    script = """
    import hybrid, torch
    model = torch.export.load("model.pt2").module()
    y = model(torch.linspace(-1, 1, 14).view(2, 7))
    y.sum().backward()
    torch.save((y, model.rate.grad), "found.pt")
    """
    run_script(script)
    y = model(x)
    torch.testing.assert_close(torch.load(tmp_path / "found.pt"), (y, *torch.autograd.grad(y.sum(), model.rate)))


def test_equal_kernels_have_equal_forms():
    """PyTorch finds a compiled graph in its cache by them."""
    x = torch.ones(2)
    assert form_of(make_kernel(1.0), x) == form_of(make_kernel(1.0), x) != form_of(make_kernel(2.0), x)


def test_format_1_is_read_and_nothing_in_it_is_executed(tmp_path):
    text = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef shift(x, by):\n    y = output_tensor(x.shape, x.dtype)\n"
    text += "    for i in range(len(x)):\n        y[i] = x[i] + by * STEP\n    return y\n"
    kernel = {
        "source": {"language": "python", "function": "shift", "file": "model.py", "line": 1, "text": text},
        "scopes": [{"STEP": ["value", {"float": "0x1.8p+0"}, 0, []]}],
        "defaults": {},
        "options": {"math": 1},
    }
    form = {"format": 1, "name": "shift", "kernel": kernel, "arguments": [{"tensors": None}, 2]}
    assert run_form(json.dumps(form), torch.ones(2)).tolist() == [4, 4]
    assert not (tmp_path / "ran").exists()
    for change, error, message in [
        ({"format": 2}, RuntimeError, "in format 2, but hybrid .* reads only format 1"),
        ({"kernel": kernel | {"options": {"command": "ls"}}}, ValueError, "damaged"),
        ({"arguments": [{"tensors": None}, {"pickle": ""}]}, ValueError, "damaged"),
        ({"arguments": [{"tensors": 2}]}, ValueError, "traced with 2 tensors"),
    ]:
        with pytest.raises(error, match=message):
            run_form(json.dumps(form | change), torch.ones(2))
    with pytest.raises(ValueError, match="damaged"):
        run_form(json.dumps(form)[:-9], torch.ones(2))


def test_python_functions_stay_behind():
    x = torch.ones(2, requires_grad=True)

    def elsewhere(operator):
        return json.dumps(json.loads(form_of(operator, x.detach())) | {"token": "another"})

    with pytest.raises(RuntimeError, match="'sin_and_cos' belongs to the process that traced it"):
        run_form(elsewhere(trigonometry), x)
    y = run_form(elsewhere(reverse_gradient), x)
    assert y.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="bprop of 'identity' stayed in the process"):
        y.sum().backward()
