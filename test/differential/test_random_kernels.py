"""Compiled code on random kernels of each kind, and the machinery that does the comparing."""

import os
import random
import sys

import duals
import hybrid
import kinks
import numpy as np
import plain
import pytest
import rounding
from case import Case, DifferenceError, Input, UnfitError
from gradients import Function, check
from judge import Watch, difference, interpret
from kinds import CYCLE, cases
from runner import Runner
from shrink import shrink
from spellings import respelt
from steps import Proposer, usages
from worker import verdict_on

SEEDS = int(os.environ.get("HYBRID_RANDOM_CASES", "100"))
GPU_SEEDS = int(os.environ.get("HYBRID_RANDOM_GPU_CASES", "24"))
BATCHES = 4


def case_of(body, size=40, values="small"):
    return Case(0, "example", body, {"I": size}, {"I": "shape"}, [Input("a1", "float32", ["I"], values)])


def run_seeds(seeds, kinds, on_gpu=False):
    with Runner(on_gpu=on_gpu) as runner:
        for seed in seeds:
            if failure := runner.run_seed(seed, kinds):
                pytest.fail(str(runner.shrunk(failure, seconds=20)), pytrace=False)
        print(runner.summary())


@pytest.mark.parametrize("batch", range(BATCHES))
@pytest.mark.parametrize(("on_gpu", "seeds"), [(False, SEEDS), (True, GPU_SEEDS)], ids=["cpu", "gpu"])
def test_compiled_code_agrees_with_the_interpreter(on_gpu, seeds, batch):
    run_seeds(range(batch, seeds, BATCHES), ["whole"], on_gpu)


@pytest.mark.parametrize("batch", range(2))
@pytest.mark.parametrize(("on_gpu", "seeds"), [(False, SEEDS), (True, GPU_SEEDS)], ids=["cpu", "gpu"])
def test_rounding_special_values_and_kinks(on_gpu, seeds, batch):
    """The seeds keep their own kinds, so that `run.py SEED` repeats a failure."""
    run_seeds([seed for seed in range(batch, seeds, 2) if CYCLE[seed % len(CYCLE)] != "whole"], [], on_gpu)


def test_gradients_agree_with_central_differences():
    run_seeds(range(SEEDS // 10), ["gradients"])


@pytest.mark.parametrize("on_gpu", [False, True], ids=["cpu", "gpu"])
def test_prints_agree_with_cpython(on_gpu):
    run_seeds(range(GPU_SEEDS // 8), ["prints"], on_gpu)


@pytest.mark.parametrize(
    ("kind", "dtype", "values", "right", "wrong"),
    [
        ("elementwise", "float32", "real", "y1[i] = a1[i] * 0.1 - 0.3", "y1[i] = fma(a1[i], 0.1, -0.3)"),
        ("exact", "float32", "kinks", "y1[i] = 0.0 - a1[i]", "y1[i] = -a1[i]"),
        ("halves", "bfloat16", "positive", "y1[0] += a1[i]", "y1[0] = abs(y1[0] + a1[i])"),
        ("reordered", "float32", "balanced:0", "y1[i] = a1[i]", "y1[i] = a1[i] * 3e38 * 3e38 / 3e38 / 3e38"),
        ("kinks", "float64", "kinks", "y1[i] = max(a1[i], 0.0)", "y1[i] = a1[i] if a1[i] >= 0.0 else 0.0"),
        ("kinks", "float64", "kinks", "y1[i] = sigmoid(a1[i])", "y1[i] = sigmoid(sign(a1[i]) * abs(a1[i]))"),
    ],
)
def test_each_judge_notices_its_kind_of_fault(kind, dtype, values, right, wrong, monkeypatch):
    body = f"y1 = output_tensor((I,), {dtype})\nfor i in range(I):\n    {right}"
    case = case_of(body, 400).but(kind=kind, inputs=[Input("a1", dtype, ["I"], values)])
    assert verdict_on(case)["outcome"] == "passed"
    for module in (rounding, kinks):
        monkeypatch.setattr(module, "kernel_of", lambda _: hybrid.from_source(case.source().replace(right, wrong)))
    assert verdict_on(case)["outcome"] == "wrong result"


def test_every_step_is_proposed_in_a_form_that_parses():
    proposer = Proposer(random.Random(0), "")
    assert {"split", "tile", "fuse", "vectorize"} <= set(usages())
    for name in [*usages()] * 20:
        hybrid.from_source("def f():\n    pass").with_schedule(proposer.step(name, ["i", "j", "k"]))


def test_a_failure_that_needs_one_step_keeps_only_that():
    case = case_of("a1[0] = 2.0\nfor i in range(I):\n    a1[i] += 1").but(machine="cores=2,streams=3")
    case = case.but(schedules=["unroll i:4 2\nshift i:4 1\nend"])

    def still_fails(case):
        return "streams" in (case.machine or "") and "shift" in verdict_on(case).get("accepted", ())

    small = shrink(case, still_fails, seconds=60)
    assert (small.schedules, small.machine) == (["shift i:3 1"], "streams=3")
    assert "2.0" not in small.body


def test_a_schedule_that_replays_to_other_code_is_a_difference(monkeypatch):
    case = case_of("for i in range(I):\n    a1[i] += 1").but(replays=True)
    assert verdict_on(case)["outcome"] == "passed"
    monkeypatch.setattr(hybrid.Kernel, "schedule", lambda *_: "end")
    assert verdict_on(case)["outcome"] == "replay differs"


def test_a_respelling_means_the_same_to_python():
    changed = 0
    for seed in range(40):
        case = next(cases(seed, ["exact"]))[0]
        other = case.but(body=respelt(case.body, seed))
        try:
            wanted = rounding.by_python(case)
        except UnfitError:
            continue
        assert difference(case, rounding.by_python(other), wanted, zeros_keep_sign=True) is None, other.source()
        changed += other.body != case.body
    assert changed > 25


def test_dual_numbers_have_pytorchs_slopes_at_kinks():
    torch = pytest.importorskip("torch")
    theirs = {name: getattr(torch, name) for name in "sigmoid tanh sin cos atan erf exp log1p sign floor round".split()}
    theirs |= {"min": torch.minimum, "max": torch.maximum}
    ours = duals.built_ins(duals.Ties(set()))
    texts = [f"{name}(x) * y" for name in theirs if name not in ("min", "max")]
    for text in [*texts, "min(x, y)", "max(y, x)", "abs(x) / y", "x % y", "x - y if x > y else -x"]:
        for point in [(0.0, 2.0), (-0.0, -1.0), (3.0, 3.0), (-0.5, 0.5)]:
            x, y = (torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in point)
            dx, dy = torch.autograd.grad(eval(text, theirs, {"x": x, "y": y}), (x, y), materialize_grads=True)
            result = eval(text, ours, {"x": duals.Dual(point[0], 1.0), "y": duals.Dual(point[1], 10.0)})
            assert result.slope == pytest.approx(float(dx + 10 * dy), abs=1e-14), (text, point)


def test_the_reference_for_fma_rounds_once():
    x = np.float32(1 + 2**-12)
    assert plain.fma(x, x, -(x * x)) == 2**-24
    assert plain.fma(x, x, np.float32(2**-100)) == np.nextafter(x * x, np.float32(2))


def test_a_gradient_that_is_slightly_off_is_a_difference():
    right, wrong = (hybrid.from_source(f"def f(a):\n    a[0] = {x} * sin(a[1])") for x in ("1.0", "1.001"))
    with pytest.raises(DifferenceError, match="Derivative 1 along argument 0"):
        check(case_of(""), Function(right, [np.array([0.3, 0.4])]), wrong, np.random.default_rng(0), 1)


def test_a_seed_always_means_the_same_case():
    first, second = (next(cases(11))[0] for _ in range(2))
    assert first == second == Case.from_json(first.to_json())
    assert first != next(cases(12))[0]


@pytest.mark.parametrize("statement", ["a1[i] = a1[i] * 0.1", "a1[0] = a1[0] * 3.0 + 1.0"])
def test_arithmetic_whose_order_could_matter_is_set_aside(statement):
    case = case_of(f"for i in range(I):\n    {statement}")
    with pytest.raises(UnfitError, match="inexact"):
        interpret(hybrid.from_source(case.source()), case.arguments()[0], {}, Watch(case))


def test_any_of_several_faults_is_allowed():
    case = case_of("for i in range(I):\n    a1[i] = a1[i + 1]\n    assert i < 3")
    watch = Watch(case)
    interpret(hybrid.from_source(case.source()), case.arguments()[0], {}, watch)
    assert watch.faults == {("IndexError", 4), ("AssertionError", 5)}
    assert verdict_on(case, may_fault=True)["outcome"] == "passed"


def test_one_wrong_element_is_a_difference():
    case, right = case_of("a1[0] = 0"), np.float32([np.nan, 0, 2])
    assert difference(case, [np.float32([-np.nan, -0.0, 2])], [right], zeros_keep_sign=False) is None
    assert "a1[1]" in difference(case, [np.float32([np.nan, -0.0, 2])], [right], zeros_keep_sign=True)
    assert "a1[0]" in difference(case, [np.float32([1, 0, 2])], [right], zeros_keep_sign=False)


@pytest.mark.parametrize(("program", "outcome"), [("os._exit(3)", "crash (status 3)"), ("time.sleep(60)", "hang")])
def test_a_dead_or_stuck_worker_fails_one_seed(program, outcome):
    command = [sys.executable, "-S", "-c", f"import os, time; input(); {program}"]
    with Runner(timeout=0.5 if outcome == "hang" else 60, command=command) as runner:
        failures = [runner.run_seed(seed) for seed in (5, 6)]
    assert [(failure.case.seed, failure.outcome) for failure in failures] == [(5, outcome), (6, outcome)]


def test_shrinking_keeps_only_what_the_failure_needs():
    case = case_of("for i in serial(I):\n    a1[0] = 2.0\n    if i > 1:\n        a1[i] = abs(a1[i] % 3.0) + a1[0]")
    small = shrink(case, lambda c: "a1[i] % " in c.body and "for" in c.body and c.sizes["I"] > 16, seconds=60)
    assert (small.body, small.sizes) == ("for i in range(I):\n    a1[i] = a1[i] % 3.0", {"I": 17})


def test_a_long_schedule_replays_to_the_same_code():
    """Its steps together take more work than one pass may, and the last must still fold."""
    body = """t = allocate((5,), float32)
for i in range(I):
    top = float32(float('-inf'))
    for j in range(5):
        s = 0.0
        for d in range(D):
            s += a1[i, d] * a2[j, d]
        t[j] = s
        top = max(top, s)
    total = float32(0)
    for j in range(5):
        t[j] = exp(t[j] - top)
        total += t[j]
    for d in range(D):
        for j in range(5):
            a3[i, d] += t[j] * a2[j, d]
    for d in range(D):
        a3[i, d] /= total"""
    inputs = [Input(f"a{number}", "float32", ["I", "D"], "real") for number in (1, 2, 3)]
    case = Case(0, "example", body, {"I": 5, "D": 19}, {"I": "shape", "D": "shape"}, inputs)
    case = case.but(kind="spellings", math="exact", gpu="sm_75", replays=True, scheduling="random")
    machine = "launch_work=1,shortest_side=2,tile_side=4,tile_depth=4,grid_blocks=3,scratch_bytes=4096"
    assert verdict_on(case.but(machine=machine, schedules=["", "cut j:7 1 head tail i:5.1"]))["outcome"] == "passed"
