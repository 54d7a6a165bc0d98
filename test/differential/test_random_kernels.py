"""Compiled code against `.interpret` on random kernels, and the machinery that does the comparing."""

import os
import sys

import hybrid
import numpy as np
import pytest
from case import Case, Input
from generate import proposals
from gradients import Function, GradientRunner, check
from judge import DifferenceError, UnfitError, Watch, difference, interpret, judge
from runner import GpuRunner, Runner
from shrink import shrink

SEEDS = int(os.environ.get("HYBRID_RANDOM_CASES", "200"))
GPU_SEEDS = int(os.environ.get("HYBRID_RANDOM_GPU_CASES", "48"))
BATCHES = 4


def case_of(body, size=40, values="small"):
    return Case(0, "example", body, {"I": size}, {"I": "shape"}, [Input("a1", "float32", ["I"], values)])


@pytest.mark.parametrize("batch", range(BATCHES))
@pytest.mark.parametrize(("runner_class", "seeds"), [(Runner, SEEDS), (GpuRunner, GPU_SEEDS)], ids=["cpu", "gpu"])
def test_compiled_code_agrees_with_the_interpreter(runner_class, seeds, batch):
    with runner_class() as runner:
        for seed in range(batch, seeds, BATCHES):
            if failure := runner.run_seed(seed):
                pytest.fail(str(runner.shrunk(failure, seconds=20)), pytrace=False)
        print(runner.summary())


def test_gradients_agree_with_central_differences():
    with GradientRunner() as runner:
        for seed in range(SEEDS // 10):
            if failure := runner.run_seed(seed):
                pytest.fail(str(runner.shrunk(failure, seconds=20)), pytrace=False)
        print(runner.summary())


def test_a_gradient_that_is_slightly_off_is_a_difference():
    right, wrong = (hybrid.from_source(f"def f(a):\n    a[0] = {x} * sin(a[1])") for x in ("1.0", "1.001"))
    with pytest.raises(DifferenceError, match="Derivative 1 along argument 0"):
        check(Function(right, [np.array([0.3, 0.4])]), wrong, np.random.default_rng(0), 1)


def test_a_seed_always_means_the_same_case():
    first, second = (next(proposals(11))[0] for _ in range(2))
    assert first == second == Case.from_json(first.to_json())
    assert first != next(proposals(12))[0]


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
    assert judge(case, may_fault=True)["outcome"] == "passed"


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
