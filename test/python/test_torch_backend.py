"""`torch.compile(..., backend="hybrid")` against eager PyTorch."""

import pytest
from pages import run_page

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="hybrid", fullgraph=True, **options)


def operators_run_by_pytorch(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function()
    return {event.key.removeprefix("aten::") for event in profile.key_averages() if event.key.startswith("aten::")}


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(8, 16), nn.SiLU(), nn.Linear(16, 8), nn.LogSoftmax(-1)),
        lambda: nn.TransformerEncoderLayer(8, 2, 8, 0.0, "gelu", batch_first=True),
    ],
)
def test_a_model_forward_and_backward(make):
    torch.manual_seed(0)
    model, x, weights = make(), torch.randn(2, 5, 8, requires_grad=True), torch.randn(2, 5, 8)
    fast = compiled(model)

    def step(run):
        y = run(x)
        return y, torch.autograd.grad(y, [x, *model.parameters()], weights)

    torch.testing.assert_close(step(fast), step(model), atol=1e-4, rtol=1e-4)
    assert not operators_run_by_pytorch(lambda: step(fast)) & {
        "mm",
        "addmm",
        "gelu",
        "native_layer_norm",
        "_log_softmax",
    }


def mixture(x, n):
    """Views of expressions, promotion, and operators that are left to PyTorch between those that are not."""
    first, second = (x.t() * 2 + 1).split(3)
    ranks = torch.argsort(x.exp(), dim=1)
    return (
        first.unsqueeze(0).expand(2, -1, -1).sum((0, 2)) - second[:, 1:].amax(1),
        (x + x[0]).t().reshape(-1)[3::2],
        torch.where((n > 2) & ~(x < 0), n / 4, x.diagonal()[:, None]),
        (ranks * n - 1).to(torch.uint8).maximum(n.to(torch.uint8)),
        (x > 0).sum(0),
        (x > -1).all(1),
        x.var(1, keepdim=True),
        torch.ones_like(x).sum(1) + torch.full((4,), 0.1),
        (x.half() >= 0.1, x.bfloat16().float().mean(), x.double().pow(-0.5), n // 2, n.clamp(1, 3), x.clone()),
    )


def test_results_have_pytorchs_values_dtypes_and_strides():
    torch.manual_seed(0)
    x, n = torch.randn(7, 8)[1:].t()[::2], torch.arange(6, dtype=torch.int32)
    torch.testing.assert_close(compiled(mixture)(x, n), mixture(x, n), equal_nan=True, check_stride=True)


def test_sizes_that_change_and_inputs_that_are_written():
    def update(x, total):
        total += x.mean(0)
        return (x.reshape(-1) / x.shape[0]).tanh()

    fast = compiled(update, dynamic=True)
    for rows in 2, 5:
        x, totals = torch.randn(rows, 3), torch.ones(2, 3)
        torch.testing.assert_close(fast(x, totals[0]), update(x, totals[1]))
        torch.testing.assert_close(totals[0], totals[1])
    assert "tanh" not in operators_run_by_pytorch(lambda: fast(x, totals[0]))


def test_the_manual(tmp_path):
    run_page("torch-compile.md", tmp_path)
