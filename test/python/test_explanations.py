"""What an explanation counts, and the edits that it suggests."""

import math
import re
import textwrap

import gpu
import hybrid
import numpy as np
import pytest


def kernel(body, parameters="x, y, at", **attrs):
    return hybrid.from_source(f"def k({parameters}):\n{textwrap.indent(body, '    ')}\n", compile_attrs=attrs)


def arguments():
    return np.ones(5000), np.ones(5000), np.zeros(5000, np.int64)


OVER = "for i in range(1, len(x) - 1):\n    "
# A slow loop, words of its advice, and the loop once the advice is taken.
ADVICE = {
    "serial": ("for i in serial(len(x)):\n    y[i] = x[i]", "'range' for 'serial'", OVER + "y[i] = x[i]"),
    "product": (OVER + "y[0] *= x[i]", "with 'reduce'", "for i in reduce(len(x)):\n    y[0] *= x[i]"),
    "in place": (OVER + "x[i] = x[i] + x[i + 1]", "only old values of 'x'", OVER + "y[i] = x[i] + x[i + 1]"),
    "recurrence": (OVER + "x[i] = sin(x[i - 1])", "new values of 'x'", OVER + "y[i] = sin(x[i - 1])"),
    "last write": (
        OVER + "y[0] = sin(x[i])\n    y[at[0]] = x[i]",
        "last write to 'y'",
        OVER + "y[0] = max(y[0], sin(x[i]))",
    ),
    "state": (OVER + "y[0] = sin(y[0]) + x[i]", "update 'y' in one way", OVER + "y[0] += x[i]"),
    "scatter": (OVER + "y[at[i]] = sin(y[at[i]])", "writes 'y' is found at run time", OVER + "y[i] = sin(x[at[i]])"),
}


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize(("slow", "words", "edited"), ADVICE.values(), ids=ADVICE)
def test_a_slow_loop_gets_advice_that_helps(slow, words, edited, target):
    explanation = kernel(slow).explain(*arguments(), target=target)
    assert words in explanation.loops[0].advice and f"i: advice: {explanation.loops[0].advice}" in str(explanation)
    (loop,) = kernel(edited).explain(*arguments(), target=target).loops
    assert not loop.advice and (loop.vectorized or loop.parallel)


def test_the_math_mode_is_named_where_it_is_the_cause():
    assert "'default'" in kernel(OVER + "y[0] += x[i]", math="exact").explain(*arguments()).loops[0].advice


def test_a_loop_that_could_take_the_lanes_is_advised_too():
    f = kernel("for r in range(len(x)):\n    for c in range(at[r]):\n        y[r] = sin(y[r]) + x[c]")
    rows, columns = f.explain(*arguments()).loops
    assert "loop 'c'" in rows.advice and "fixed bounds" in rows.advice and "'y'" in columns.advice


ROWS = """for r in range(len(a)):
    for c in range(600):
        t[c] = a[r, c]
    for c in range(1, 600):
        a[r, c] = sin(a[r, c - 1]) + t[599 - c]"""


def test_advice_leads_from_shared_scratch_to_threads_and_on_to_vectors():
    def rows(body, shape=(600,)):
        return kernel(body, "a, t").explain(np.ones((500, 600)), np.ones(shape)).loops[0]

    assert "if 't' is only scratch" in rows(ROWS).advice
    assert rows(ROWS.replace("t[c] =", "t[c] +=")).advice == ""
    own = rows(ROWS.replace("t[", "u[").replace(":\n", ":\n    u = allocate((600,), a.dtype)\n", 1))
    assert own.parallel and "make 'u' an argument, with a last axis for 'r'" in own.advice
    assert rows(re.sub(r"t\[(.*?)\]", r"t[\1, r]", ROWS), (600, 500)).vectorized


def test_steps_in_time_around_a_fast_loop_need_no_advice():
    f = kernel("for t in range(9):\n    for i in range(len(x)):\n        x[i] = sin(x[i])")
    assert [loop.advice for loop in f.explain(*arguments()).loops] == ["", ""]


REVERSED = """t = allocate((SIZE,), x.dtype)
for i in serial(len(t)):
    t[i] = x[i]
for i in serial(len(t)):
    x[i] = t[len(t) - 1 - i]"""


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_temporary_bytes(target):
    def held(body):
        return kernel(body).explain(*arguments(), target=target).temporary_bytes

    assert held(OVER + "y[i] = x[i]") == 0
    assert held(REVERSED.replace("SIZE", "len(x)")) == arguments()[0].nbytes
    assert held(REVERSED.replace("SIZE", "at[0]")) == math.inf
    twice = "".join(f"for {v} in serial(2):\n{textwrap.indent(REVERSED, '    ')}\n" for v in "uv")
    # A GPU's one launch gets both beforehand.
    assert held(twice.replace("SIZE", "4000")) == 4000 * 8 * (1 if target == "cpu" else 2)


def test_launches_and_waits_are_those_of_a_call():
    if gpu.is_real():
        pytest.skip("only the simulator counts waits")
    f = kernel(OVER + "y[i] = x[at[i]]")
    explanation = f.explain(*arguments(), target="cuda")
    assert (explanation.launches, explanation.waits) == (1, 1)
    assert "Launches: 1\nWaits for the GPU: 1" in str(explanation)
    sent = [gpu.upload(each) for each in arguments()]
    gpu.Place().call(f, *sent)
    before = gpu.count("waits")
    gpu.Place().call(f, *sent)
    assert gpu.count("waits") - before == explanation.waits
    assert kernel(OVER + "y[i] = x[at[i]]", checks="deferred").explain(*arguments(), target="cuda").waits == 0
    assert f.explain(*arguments()).launches == 0


def test_an_explanation_is_still_made_from_a_table_and_loops():
    explanation = hybrid.Explanation("table\n", [hybrid.Loop(2, "i", True, 8, 0, "")])
    assert (str(explanation), explanation.temporary_bytes, explanation.loops[0].advice) == ("table", 0, "")


@pytest.mark.parametrize(
    ("statement", "dtype", "is_pointed_out"),
    [
        ("y[i] = x[i] * at[i]", np.float32, True),
        ("y[i] = sin(i * 0.1)", np.float32, True),
        ("y[i] = x[i] * float32(at[i])", np.float32, False),
        ("y[i] = x[i] * (1 / sqrt(len(x))) + 0.1", np.float32, False),
        ("y[i] = x[i] * at[i]", np.float64, False),
    ],
)
def test_needless_float64_is_pointed_out(statement, dtype, is_pointed_out):
    x, y, at = arguments()
    text = str(kernel(OVER + statement)._with(dynamic=True).explain(x.astype(dtype), y.astype(dtype), at))
    assert bool(re.search(r"y\[i\] =.*(\n +\|.*)*float64: no tensor needs it", text)) == is_pointed_out
    assert text.count("| float64") == is_pointed_out
