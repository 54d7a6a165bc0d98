"""Schedules as text: printed, given, refused, and carried wherever a kernel goes."""

import pickle
import re

import hybrid
import numpy as np
import pytest
from hybrid.ops import Custom
from pages import DOCS, run_page

PRODUCT = """
def product(a, b):
    c = output_tensor((len(a), b.shape[1]), a.dtype)
    for i in range(len(a)):
        for j in range(b.shape[1]):
            for k in range(len(b)):
                c[i, j] += a[i, k] * b[k, j]
    return c
"""
RUNNING = "def running(x):\n    for t in range(1, len(x)):\n        x[t] += x[t - 1]\n"
STRIPS = "split i 5 strip row\nreorder strip k row j\nparallel strip\nvectorize j\nend\n"


def operands(rows=23, depth=9, columns=37):
    rng = np.random.default_rng(rows)
    return rng.integers(-9, 9, (rows, depth)).astype("f"), rng.integers(-9, 9, (depth, columns)).astype("f")


def test_a_given_schedule_is_followed_and_leaves_the_kernel_as_it_was():
    f, (a, b) = hybrid.from_source(PRODUCT), operands()
    before = f.schedule(a, b)
    g = f.with_schedule(STRIPS)
    np.testing.assert_array_equal(g(a, b), a @ b)
    assert "split i 5 strip row" in g.schedule(a, b)
    assert f.schedule(a, b) == before
    again = f.with_schedule(g.schedule(a, b))
    assert again.ir(a, b, stage="scheduled") == g.ir(a, b, stage="scheduled") != f.ir(a, b, stage="scheduled")


def test_text_that_cannot_parse_is_refused_at_once_with_its_place():
    with pytest.raises(ValueError, match=r"<schedule>:2:11: .*'split i many a b'.*\n.*split i many a b\n +\^"):
        hybrid.from_source(PRODUCT).with_schedule("# Rows.\n  split i many a b")
    with pytest.raises(ValueError, match="NUL"):
        hybrid.from_source(PRODUCT).with_schedule("end\0")
    with pytest.raises(TypeError, match="must be a str"):
        hybrid.from_source(PRODUCT).with_schedule(None)


def test_a_refused_step_fails_the_call_before_it_writes():
    g, x = hybrid.from_source(RUNNING).with_schedule("\nparallel t"), np.ones(50)
    with pytest.raises(ValueError, match=r"<schedule>:2:1: .*'parallel t'.*same element"):
        g(x)
    assert (x == 1).all()


def test_a_schedule_survives_pickling():
    g, (a, b) = hybrid.from_source(PRODUCT).with_schedule(STRIPS), operands()
    assert pickle.loads(pickle.dumps(g)).schedule(a, b) == g.schedule(a, b)


def test_the_disk_cache_tells_schedules_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", str(tmp_path))
    start = hybrid.cache_info()
    for text in STRIPS, "end", STRIPS:
        hybrid.from_source(PRODUCT).with_schedule(text)(*operands())
    assert np.subtract(hybrid.cache_info(), start).tolist() == [2, 1]


def test_a_gradient_has_a_schedule_of_its_own():
    f, (a, b) = hybrid.from_source(PRODUCT), operands()
    dout = np.ones((len(a), b.shape[1]), "f")
    assert f.with_schedule(STRIPS).vjp.schedule(a, b, dout) == f.vjp.schedule(a, b, dout)
    own = f.vjp.with_schedule("split j 6 strip column")
    assert "split j 6 strip column" in own.schedule(a, b, dout, wrt="a")
    np.testing.assert_array_equal(own(a, b, dout, wrt="a")[0], dout @ b.T)
    with pytest.raises(ValueError, match="unroll nowhere"):
        f.vjp.with_schedule("unroll nowhere")(a, b, dout)


@pytest.mark.parametrize(("text", "compiles"), [("split i 2 pair one\nend", 7), ("parallel i\nend", 9)])
def test_sizes_are_left_to_run_time_only_if_the_schedule_allows(text, compiles):
    f = hybrid.from_source("def pull(x, y):\n    for i in range(len(y)):\n        x[i] = x[i + 16] + y[i]\n")
    g, start = f.with_schedule(text), hybrid.cache_info().compiles
    for length in range(2, 11):
        x = np.arange(40.0)
        g(x, np.ones(length))
        assert x.tolist() == [*range(17, 17 + length), *range(length, 40)]
    assert hybrid.cache_info().compiles - start == compiles


def test_a_question_may_name_a_machine():
    f, (a, b) = hybrid.from_source(PRODUCT), operands()
    assert "gpu.launch" in f.ir(a, b, stage="scheduled", target="cuda")
    assert ".target sm_90" in f.ir(a, b, stage="ptx", arch="sm_90")
    assert "for znver4" in str(f.explain(a, b, cpu="znver4"))
    assert "for sm_75" in str(f.vjp.explain(a, b, a @ b, arch="sm_75"))
    for keywords in {"target": "tpu"}, {"target": "cuda", "cpu": "znver4"}, {"arch": "sm_1"}, {"cpu": "z80"}:
        with pytest.raises(ValueError):
            f.schedule(a, b, **keywords)


def test_a_kernels_own_parameter_keeps_its_keyword():
    f = hybrid.from_source("def aim(x, target):\n    for i in range(len(x)):\n        x[i] -= target[i]\n")
    x = np.ones(3)
    assert "for sm_90" in str(f.explain(x, target=x + 1, arch="sm_90"))


def test_a_schedule_reaches_built_libraries_and_custom_operators(tmp_path):
    g, (a, b) = hybrid.from_source(PRODUCT).with_schedule(STRIPS), operands()
    np.testing.assert_array_equal(Custom(g)(a, b), a @ b)
    refused = hybrid.kernel(g.with_schedule("unroll nowhere"), compile_attrs={"math": "fast"})
    with pytest.raises(ValueError, match="unroll nowhere"):
        Custom(refused)(a, b)
    with pytest.raises(ValueError, match="unroll nowhere"):
        refused.export(tmp_path / "k.o", "float32[M,K], float32[K,N]")
    assert not list(tmp_path.iterdir())


def test_the_manuals_lesson(tmp_path):
    run_page("schedules.md", tmp_path)


def test_the_manual_lists_every_step():
    with pytest.raises(ValueError) as raised:
        hybrid.from_source(PRODUCT).with_schedule("?")
    steps = re.search("the steps are (.*)", str(raised.value))[1].split(", ")
    assert set(steps) <= set(re.findall(r"^\| `([\w-]+)", (DOCS / "schedules.md").read_text(), re.M))


def test_a_reordering_that_the_planner_is_refused_leaves_no_trace():
    source = """def f(a, y, most):
    for i in range(a.shape[1]):
        total = 0.0
        for k in range(min(i, most)):
            total += a[k, i]
        y[i] = total"""
    arguments = np.ones((9, 9), np.float32), np.ones(9, np.float32), 4
    kernel = hybrid.from_source(source)._with(dynamic=True)
    again = kernel.with_schedule(kernel.schedule(*arguments))
    assert again.ir(*arguments, stage="scheduled") == kernel.ir(*arguments, stage="scheduled")
