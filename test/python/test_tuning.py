"""Tuning. A search here ends when it has nothing left to try, or is interrupted after so many candidates."""

import io
import math
import os
import pty
import signal
import subprocess
import sys
import threading

import gpu
import hybrid
import numpy as np
import pytest

AXPY = "def axpy(x, y):\n    for i in range(len(x)):\n        y[i] += 2 * x[i]\n"
WAVES = """
def waves(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(len(x)):
        y[i] = sin(x[i]) * exp(x[i])
    return y
"""
ROW_SUMS = """
def row_sums(a):
    y = output_tensor((len(a),), a.dtype)
    for i, j in grid(a.shape):
        y[i] += a[i, j]
    return y
"""
DOUBLE = """
def double(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(len(x)):
        y[i] = 2 * x[i]
    for i in serial(len(x) // 100):
        y[0] = max(y[0], 0)
    return y
"""
# Told of these caches, the planner sees no gain in vectors. That makes its schedule ten times slower than WIDE.
NARROW = "l1_bytes=4,l2_bytes=8,line_bytes=4"
WIDE = "normalise\nvectorize i:4 8\nend\n"


class Terminal(io.StringIO):
    """Presses Ctrl-C, or raises something else, once the progress bar satisfies a condition."""

    def __init__(self, is_enough, exception=KeyboardInterrupt):
        super().__init__()
        self.is_enough, self.exception = is_enough, exception

    def isatty(self):
        return True

    def write(self, text):
        super().write(text)
        if " s  " in text and self.is_enough(text):
            raise self.exception


def tried(bar):
    return int(bar.partition(" tried")[0].split()[-1]) if " tried" in bar else 0


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tune(monkeypatch):
    """Tunes until so many candidates have been tried."""

    def run(kernel, *arguments, count=4, **keywords):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", Terminal(lambda bar: tried(bar) >= count))
            return kernel.tune(*arguments, seconds=100, **keywords)

    return run


def narrow(source=DOUBLE):
    return hybrid.from_source(source)._with(machine=NARROW, threads=1)


def test_arguments_are_left_alone_whatever_their_layout(tune):
    f, memory = hybrid.from_source(AXPY), np.arange(3000.0)
    x, y = memory[:1000][::-1], memory[1000::2]
    best = tune(f, x, y=y)
    assert memory.tolist() == list(range(3000))
    assert best.tried >= 2 and 0 < best.seconds <= best.default_seconds < math.inf
    assert not [each for each in best.dropped if each.reason.startswith(("differs", "failed"))]
    assert f.schedule(x, y) == best.schedule
    due = y + 2 * x
    f(x, y)
    np.testing.assert_array_equal(y, due)


@pytest.fixture
def winner(tune):
    x = np.linspace(0, 1, 4000, dtype="f")
    f = narrow()
    default = f.schedule(x)
    f(x)
    best = tune(f.with_schedule(WIDE), x, count=3)
    assert best.schedule != default
    return f, x, default, best.schedule


def test_the_winner_is_used_for_such_arguments_only(winner):
    f, x, default, schedule = winner
    assert f.schedule(x) == narrow().schedule(x) == schedule and "tuning found" in str(f.explain(x))
    assert f.with_schedule("").schedule(x) == default
    assert "tuning" not in str(f.explain(x[1:])) + str(f.explain(x.astype("d"))) + str(f.explain(x, target="cuda"))
    np.testing.assert_array_equal(narrow()(x), 2 * x)


def test_another_process_finds_the_winner_though_the_kernel_has_moved(winner, run_script):
    moved = "\n\n\n" + DOUBLE
    script = f"""
        import hybrid, numpy as np
        print(hybrid.from_source({moved!r})._with(machine={NARROW!r}).schedule(np.ones(4000, "f")))
    """
    assert "i:4" in winner[3] and run_script(script) == winner[3].replace(":4", ":7").replace(":6", ":9").split()


def test_a_tuned_shape_gets_its_own_code_after_sizes_are_left_to_run_time(winner):
    f, x = narrow(), winner[1]
    for length in range(2, 10):
        f(x[:length])
    before = sum(hybrid.cache_info())
    f(x[:77])
    assert sum(hybrid.cache_info()) == before
    f(x)
    f(x)
    assert sum(hybrid.cache_info()) == before + 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-3], lambda b: b.replace(b"vectorize", b"vectorise")])
def test_a_damaged_record_is_ignored(winner, cache, damage):
    _, x, default, _ = winner
    for record in cache.glob("*.tuned"):
        record.write_bytes(damage(record.read_bytes()))
    assert narrow().schedule(x) == default
    np.testing.assert_array_equal(narrow()(x), 2 * x)


def test_with_no_cache_the_winner_lasts_as_long_as_the_process(tune, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", "")
    f, x = narrow(DOUBLE.replace("double", "uncached")), np.ones(4000, "f")
    best = tune(f.with_schedule(WIDE), x, count=3)
    assert f.schedule(x) == best.schedule != f.with_schedule("").schedule(x)


def test_a_candidate_with_another_result_is_dropped_and_reported(tune):
    f = hybrid.from_source("def total(x, s):\n    for i in range(len(x)):\n        s[0] += x[i]\n")
    x = np.tile(np.array([1e30, -1e30, 1, 0], "f"), 4)
    best = tune(f.with_schedule("normalise\nend"), x, np.zeros(1, "f"), count=6)
    differing = [each for each in best.dropped if each.reason.startswith("differs: s[0] is ")]
    assert differing and all(each.schedule != best.schedule for each in differing)
    assert "differs" in repr(best)


def test_what_a_call_would_raise_is_raised():
    f = hybrid.from_source("def pick(x, at):\n    x[0] = x[at[0]]\n")
    with pytest.raises(IndexError):
        f.tune(np.ones(3), np.array([3]))
    with pytest.raises(ValueError, match="split q"):
        f.with_schedule("split q 2 a b").tune(np.ones(3), np.array([1]))
    for seconds, error in (-1, ValueError), (math.nan, ValueError), ("9", TypeError):
        with pytest.raises(error, match="seconds"):
            f.tune(np.ones(3), np.array([1]), seconds=seconds)


def test_a_search_with_nothing_to_try_ends_and_a_parameter_may_be_called_seconds():
    f = hybrid.from_source("def wait(x, seconds):\n    x[0] += seconds\n")
    best = f.tune(np.ones(1), seconds=0.5)
    assert best.tried == 1 and not best.interrupted and best.seconds == best.default_seconds


ENDLESS = "def endless(x):\n    for t in range(10**15):\n        x[0] = sin(x[0]) + 1\n"


def test_a_default_that_outlasts_the_search_is_stopped():
    f, x = hybrid.from_source(ENDLESS), np.ones(1)
    best = f.tune(x, seconds=0)
    assert (best.tried, best.seconds, best.schedule) == (0, math.inf, f.schedule(x))


def test_ctrl_c_gives_the_best_so_far_and_other_exceptions_pass(monkeypatch):
    f, x = hybrid.from_source(ENDLESS), np.ones(1)
    timer = threading.Timer(0, os.kill, (os.getpid(), signal.SIGINT))
    monkeypatch.setattr(sys, "stderr", terminal := Terminal(lambda _: timer.ident is None and timer.start()))
    assert f.tune(x, seconds=math.inf).interrupted
    assert terminal.getvalue().startswith("\rendless [") and terminal.getvalue().endswith("\r\x1b[K")
    monkeypatch.setattr(sys, "stderr", Terminal(bool, ZeroDivisionError))
    with pytest.raises(ZeroDivisionError):
        f.tune(x)


def test_a_gradient_is_tuned_apart_from_its_kernel(tune):
    f, x = hybrid.from_source(WAVES), np.linspace(0, 1, 100)
    best = tune(f.vjp, x, x, count=2)
    assert f.vjp.schedule(x, x) == best.schedule
    np.testing.assert_allclose(f.vjp(x, x)[0], x * np.exp(x) * (np.sin(x) + np.cos(x)))


def test_tuning_on_a_gpu(tune):
    f, x = hybrid.from_source(AXPY), np.arange(3000, dtype="f")
    sent = gpu.upload(x[::-1]), gpu.upload(x)
    best = tune(f, *sent, count=3)
    assert best.tried >= 1 and best.seconds <= best.default_seconds < math.inf
    assert not [each for each in best.dropped if each.reason.startswith(("differs", "failed"))]
    np.testing.assert_array_equal(sent[1].get(), x)
    assert f.schedule(*sent) == best.schedule
    gpu.Place().call(f, *sent)
    np.testing.assert_array_equal(sent[1].get(), x + 2 * x[::-1])


def test_a_gpus_candidates_are_checked_on_fresh_outputs(tune):
    f = hybrid.from_source(ROW_SUMS)
    a = np.random.default_rng(0).standard_normal((9, 300)).astype("f")
    best = tune(f, sent := gpu.upload(a))
    assert best.tried >= 4 and not [each for each in best.dropped if each.reason.startswith(("differs", "failed"))]
    np.testing.assert_allclose(gpu.Place().call(f, sent).get(), a.sum(1), atol=1e-4)


def test_the_command_shows_a_bar_and_saves_the_best_on_ctrl_c(tmp_path):
    (tmp_path / "k.py").write_text(ENDLESS)
    terminal, its_end = pty.openpty()
    command = ["hybrid", "tune", "k.py", "float64[1]", "--seconds", "100", "-o", "k.schedule"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=its_end) as process:
        os.close(its_end)
        assert os.read(terminal, 10) == b"\rendless ["
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode == 0
    assert (tmp_path / "k.schedule").read_text() == hybrid.from_source(ENDLESS).schedule(np.ones(1))
