"""Sharding rules: what the analysis finds, and what DTensor and JAX then move between devices."""

import os
import subprocess
import sys
from pathlib import Path

import hybrid
import numpy as np
import pytest
from hybrid._operator import types_of
from operators import recurrence

rng = np.random.default_rng(0)


def rule_of(kernel, args):
    types = types_of(kernel._arrange(args, {}))
    return kernel._sharding_rule(types, kernel._outline(types))


def values_of(kernel, args):
    found = kernel(*args)
    return found if isinstance(found, tuple) else (found,)


def check_factors(kernel, *args):
    """Every factor without an obstacle keeps its promise. Gives the axes of the first tensor that have one."""
    rule, whole = rule_of(kernel, args), values_of(kernel, args)
    free = [each for each in rule.factors if each.axes and not rule.obstacle(each)]
    for factor in free:
        cut = [np.array_split(a, 2, factor.axes[at]) if at in factor.axes else [a, a] for at, a in enumerate(args)]
        parts = zip(*(values_of(kernel, each) for each in zip(*cut, strict=True)), strict=True)
        for number, (found, expected) in enumerate(zip(parts, whole, strict=True), len(args)):
            if number in factor.axes:
                found = [np.concatenate(found, factor.axes[number])]
            for each in [sum(found)] if number in factor.summed else found:
                np.testing.assert_allclose(each, expected, atol=1e-12)
    return sorted(each.axes[0] for each in free if 0 in each.axes)


def kernel_of(body, **attrs):
    lines = "n, m = x.shape", "y = output_tensor((n, m), x.dtype)", "s = output_tensor((m,), x.dtype)"
    lines += *body.split(";"), "return y, s"
    return hybrid.from_source(
        "import numpy as np\ndef f(x, w):\n" + "".join(f"    {line}\n" for line in lines), compile_attrs=attrs
    )


ROWS = "for i in range(n):; for j in range(m):;  "
COLUMNS = "for j in range(m):; t = 0.0; for i in range(n):;  t += x[i, j]; "


@pytest.mark.parametrize(
    "body",
    [
        ROWS + "y[i, j] = x[i, j] * w[j]",
        ROWS + "s[j] -= x[i, j] * w[j]",
        ROWS + "s[int64(abs(x[i, j])) % 2] += x[i, j]",
        "assert n == len(x) and n > 0;for i in range(n):; row = x[i]; for j in range(m):;  y[i, j] = row[j]",
        "y[:] = np.exp(x) * w + x",
        COLUMNS + "s[j] = -t * w[j] / 3.0 + t",
    ],
)
def test_rows_that_may_be_cut(body):
    assert 0 in check_factors(kernel_of(body), rng.standard_normal((5, 3)), rng.standard_normal(3))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (ROWS + "y[i, j] = x[i, j] + i", "loop 'i' .*:6.* uses its variable for more"),
        (ROWS + "y[i, j] = x[i, j] / n", "length that is used as a number"),
        (ROWS + "y[i, j] = x[i, j] - x[0, j]", "picks its own elements of 'x' along axis 0"),
        (ROWS + "s[j] = max(s[j], x[i, j])", "loop 'i' .* carries 's'"),
        (ROWS + "s[j] = x[i, j]", "overwrites 's'"),
        (ROWS + "s[j] = x[i, j] - s[j]", "carries 's'"),
        (ROWS + "s[j] = s[0] + x[i, j]", "carries 's'"),
        (ROWS + "s[j] += x[i, j];  y[i, j] = s[j]", "carries 's'"),
        (ROWS + "w[j] += x[i, j]", "what the argument 'w' already holds"),
        (ROWS + "s[j] += x[i, j];" + ROWS + "y[i, j] = s[j]", "needs the whole of 's'"),
        ("s[0] = 1.0;" + ROWS + "s[j] += x[i, j]", "needs whole"),
        (COLUMNS + "s[j] = t + w[j]", "needs whole"),
        (COLUMNS + "s[j] = t * t", "needs whole"),
        (COLUMNS + "s[j] = 1.0 / t", "needs whole"),
        (COLUMNS + "if t > 0.0:;  s[j] = t", "needs whole"),
        ("for i in serial(n):; s[0] += x[i, 0]", "must add to 's' in order"),
        ("for i in range(1, n):; y[i, 0] = x[i, 0]", "does not count from 0 by 1"),
        ("for i in range(n):; for k in range(n):;  y[i, 0] += x[k, 0]", "loop 'k' .* same axis as loop 'i'"),
        ("for i in range(n):; y[i, i] = x[i, i]", "ties two axes"),
        (ROWS + "y[i, j] = 0.0 if n == 1 else x[i, j]", "used as a number"),
        ("assert n > 2;" + ROWS + "y[i, j] = x[i, j]", "used as a number"),
    ],
)
def test_rows_that_must_stay_whole(body, cause):
    rule = rule_of(kernel_of(body), (np.ones((4, 4)), np.ones(4)))
    with pytest.warns(hybrid.ShardingWarning, match=cause):
        chosen, notes = rule.choose({"devices": {0: 0}}, lambda *_: True)
        hybrid._sharding.warn(notes)
    assert not chosen


def test_exact_mode_and_unequal_sizes_keep_an_axis_whole():
    assert check_factors(kernel_of(ROWS + "s[j] += x[i, j]", math="exact"), np.ones((4, 2)), np.ones(2)) == [1]
    assert check_factors(recurrence, np.ones((4, 2)), np.ones(6)) == []


def test_derived_kernels():
    a, b, dc = (rng.standard_normal(shape) for shape in [(4, 3), (3, 2), (4, 2)])
    product = hybrid.from_source(
        "def f(a, b):\n    c = output_tensor((len(a), b.shape[1]), a.dtype)\n"
        "    for i, j, k in grid((*c.shape, len(b))):\n        c[i, j] += a[i, k] * b[k, j]\n    return c"
    )
    gradient = product._gradient((0, 1), (0,))
    assert check_factors(gradient, a, b, dc) == [0, 1]
    assert check_factors(gradient._gradient((0, 1, 2), (0, 1)), a, b, dc, a, b) == [0, 1]
    assert check_factors(product._for_batch(types_of((a, b)), [0]), np.stack([a, 2 * a]), b) == [0, 1, 2]
    with_whole_result = kernel_of(ROWS + "y[i, j] = x[i, j] * w[j];for j in range(m):; s[j] = w[j]")
    assert check_factors(with_whole_result._gradient((1,), (0, 1)), a, a[0], a, a[0]) == [1]


@pytest.mark.parametrize(("framework", "launcher"), [("torch", ["-m", "torch.distributed.run"]), ("jax", [])])
def test_on_several_devices(framework, launcher, tmp_path):
    pytest.importorskip(framework)
    if launcher:
        launcher = [*launcher, "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
        launcher += ["--local-addr=127.0.0.1"]
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    environment = {"PYTHONPATH": os.pathsep.join(paths), "GLOO_SOCKET_IFNAME": "lo"}
    environment |= {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, *launcher, Path(__file__).with_name(f"sharded_{framework}.py")]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-4000:]
