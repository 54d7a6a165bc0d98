"""Signals stop a running kernel. These kernels would run for days, so each test has a process of its own."""

import signal
import subprocess
import textwrap

import gpu
import hybrid
import numpy as np
import pytest

ENDLESS = {
    "one scalar loop": ("for i in range(10**13):\n x[0] = sin(x[0]) + 1", "np.ones(1)"),
    "a count from the caller": ("for i in range(n):\n x[0] = x[0] * 0.5 + 1", "np.ones(1)"),
    "a count from a tensor": ("for i in range(x[1]):\n x[0] = x[0] * 3 + i", "np.array([1, 2**62])"),
    "backwards": ("for i in range(n, -n, -7):\n x[0] = x[0] * 3 + i", "np.array([1])"),
    "a vector sum": ("for i in range(n):\n x[0] += sin(float32(i))", "np.ones(1, 'f')"),
    "a broadcast axis": (
        "y = output_tensor((1,), x.dtype)\nfor i in range(len(x)):\n y[0] += x[i]\nreturn y",
        "np.broadcast_to(1.0, 2**50)",
    ),
    "short loops": (
        "".join(f"{' ' * depth}for i{depth} in range(9):\n" for depth in range(16)) + " " * 16 + "x[0] = sin(x[0])",
        "np.ones(1)",
    ),
    "short loops of unknown length": (
        "".join(f"{' ' * depth}for i{depth} in range(x[1]):\n" for depth in range(8)) + " " * 8 + "x[0] = x[0] * 3 + 1",
        "np.array([1, 90])",
    ),
    "a triangle": ("for i in range(n):\n for j in range(i):\n  x[0] = x[0] * 3 + j", "np.array([1])"),
    "a rare branch": (
        "for i in range(n):\n if x[0] & 1:\n  for j in range(30000):\n   x[0] = x[0] * 3 + 2",
        "np.array([1])",
    ),
    "short parallel regions": (
        "for t in range(n):\n for i in range(len(x)):\n  x[i] = sin(x[i] + x[i] * t)\n x[0] += x[-1]",
        "np.ones(50000)",
    ),
    "only the last task": (
        "for i in parallel(len(x)):\n for j in range(x[i, 1]):\n  x[i, 0] = x[i, 0] * 3 + j",
        "np.array([[1, 0]] * 4095 + [[1, 2**62]])",
    ),
    "while": ("while x[0] > 0:\n x[0] = x[0] * 0.5 + 1", "np.ones(1)"),
    "while on threads": (
        "for i in range(len(x)):\n v = x[i]\n while v > 0:\n  v = v * 0.5 + 1\n x[i] = v",
        "np.ones(10**5)",
    ),
    "while in one task": (
        "for i in range(len(x)):\n v = x[i]\n while v > 0:\n  v = v * 0.5 + 1\n x[i] = v",
        "np.r_[np.zeros(10**5), 1]",
    ),
    "checks before an output": (
        "for i in range(n):\n assert i * i != 2\ny = output_tensor((n % 7,), x.dtype)\nreturn y",
        "np.ones(1)",
    ),
}

PRELUDE = """
import os, signal, sys, threading
import hybrid, numpy as np

def make(body):
    return hybrid.from_source("def f(x, n):\\n " + body.replace("\\n", "\\n "))

def is_running_kernel(frame):
    return frame.f_code.co_name in ("<lambda>", "_execute")

def is_stopped(call, handler=signal.default_int_handler, error=KeyboardInterrupt):
    '''Ticks go by, in which Python must be heard from, before one raises. The first may follow a compile.'''
    ticks = []
    def tick(number, frame):
        ticks.append(is_running_kernel(frame))
        if sum(ticks) == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            handler(number, frame)
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        call()
    except error:
        return True

def still_works():
    x = np.arange(10.0**6)
    hybrid.from_source("def g(x):\\n for i in range(len(x)):\\n  x[i] *= 2")(x)
    return (x == 2 * np.arange(10**6)).all()

spin = make("for i in range(n):\\n x[0] = sin(x[0]) + 1")
"""


@pytest.fixture
def run(run_script):
    return lambda text, **more: run_script(PRELUDE + textwrap.dedent(text), **{"OMP_NUM_THREADS": "2"} | more)


@pytest.mark.parametrize("dynamic", [False, True])
def test_any_kernel_stops_and_the_process_goes_on(run, dynamic):
    script = f"""
    for body, x in {list(ENDLESS.values())!r}:
        f, x = make(body)._with(dynamic={dynamic}), eval(x)
        print(is_stopped(lambda: f(x, 2**50)), flush=True)
    print(still_works())
    """
    assert run(script) == ["True"] * (len(ENDLESS) + 1)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_the_calling_thread_listens_while_it_waits_for_another(run, policy):
    script = f"""
    f = make({ENDLESS["only the last task"][0]!r})
    for busy in (0, 1000, 3000, 4095):
        x = np.zeros((4096, 2), int)
        x[busy, 1] = 2**62
        print(f.explain(x, 0).loops[0].parallel, is_stopped(lambda: f(x, 0)))
    print(still_works())
    """
    assert run(script, OMP_WAIT_POLICY=policy) == ["True"] * 9


def test_gradients_custom_operators_and_pytorch(run):
    pytest.importorskip("torch")
    script = """
    import torch
    from hybrid import ops
    f = make("y = output_tensor((1,), x.dtype)\\nfor i in range(n):\\n y[0] += sin(x[0] * i)\\nreturn y")
    x, n = np.ones(1), 2**50
    custom = ops.Custom(f, lambda x, n: x, lambda x, n: x)
    print(is_stopped(lambda: custom(x, n)), is_stopped(lambda: f(torch.ones(1), n)))
    print(is_stopped(lambda: f(torch.ones(1, requires_grad=True), n)))
    is_running_kernel = lambda frame: frame.f_code.co_filename.endswith("_gradient.py")
    print(is_stopped(lambda: f.vjp(x, n, x)), still_works())
    """
    assert run(script) == ["True"] * 5


def test_a_handlers_own_exception_is_raised_and_temporaries_are_freed(run):
    script = """
    def time_out(number, frame):
        raise TimeoutError
    def mapped():
        return int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
    f = make("t = allocate((2**25,), int64)\\nfor i in range(n):\\n t[x[0] & 2**25 - 1] += i\\n x[0] += t[i & 7]")
    sizes = [is_stopped(lambda: f(np.array([1]), 2**50), time_out, TimeoutError) and mapped() for _ in range(4)]
    print(all(sizes), sizes[-1] - sizes[0] < 2**28)
    """
    assert run(script) == ["True"] * 2


def test_a_handler_that_returns_loses_nothing_even_if_it_calls_kernels(run):
    script = """
    f = make("for i in parallel(len(x)):\\n for j in serial(n):\\n  x[i] = (x[i] * 3 + 1) % 1000003")
    inner = np.arange(64)
    def tick(number, frame):
        if frame.f_code.co_name == "<lambda>":
            copy = inner.copy()
            f(copy, 30000)
            heard.append((copy == expected(inner, 30000)).all())
    def expected(x, n):
        power = pow(3, n, 2 * 1000003)
        return (x * power + power // 2) % 1000003
    f(inner.copy(), 30000)
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.03, 0.03)
    n, heard = 10**5, []
    while len(heard) < 4:
        x, n, heard = np.arange(64), 2 * n, []
        (lambda: f(x, n))()
        assert (x == expected(np.arange(64), n)).all()
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(all(heard))
    """
    assert run(script) == ["True"]


def test_a_kernel_on_another_thread_is_left_alone(run):
    script = """
    x = np.ones(1)
    thread = threading.Thread(target=spin, args=(x, 2**50), daemon=True)
    thread.start()
    print(is_stopped(lambda: spin(np.ones(1), 2**50)), thread.is_alive())
    """
    assert run(script) == ["True"] * 2


def test_a_loop_of_launches_stops(run):
    script = f"""
    sys.path.insert(0, {gpu.__file__.rpartition("/")[0]!r})
    import gpu
    f = make("t = allocate(x.shape, x.dtype)\\nfor s in range(n):\\n"
             " for i in range(len(x)):\\n  t[i] = x[len(x) - 1 - i]\\n"
             " for i in range(len(x)):\\n  x[i] = t[i] + 1")
    x, place = gpu.Array(np.empty(2**22, "f")), gpu.Place()
    print(is_stopped(lambda: place.call(f, x, 2**50)), flush=True)
    os._exit(0)  # The simulator would take hours over what is queued.
    """
    assert run(script, **gpu.environment()) == ["True"]


def test_the_command_ends_at_sigint_and_writes_nothing(tmp_path):
    words = ["hybrid", "run", "-", "float64[1]", "-o", tmp_path / "x.npy"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as child:
        with pytest.raises(subprocess.TimeoutExpired):
            child.communicate(b"def f(x):\n for i in range(10**15):\n  x[0] = sin(x[0]) + 1", timeout=0.5)
        child.send_signal(signal.SIGINT)
        assert child.wait() == -signal.SIGINT
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("start", [0, -(2**63), -1000, 2**63 - 1 - 10**6])
@pytest.mark.parametrize("step", [1, 7])
def test_chunks_cover_a_loop_exactly_once_and_in_order(start, step):
    text = f"def f(x, a, b):\n for i in range(a, b, {step}):\n  x[0] = x[0] * 3 + i // 5"
    f = hybrid.from_source(text)._with(dynamic=True)
    for length in (0, 1, 10**5 + 3, 10**6 - 7):
        terms = np.arange(0, length, step) + start
        x = np.zeros(1, np.int64)
        f(x, start, start + length)
        assert x[0] == (terms // 5 * 3 ** np.arange(len(terms))[::-1]).sum()
