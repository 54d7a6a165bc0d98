"""Sharing a process with threads, forks, pickles and other libraries."""

import copy
import gc
import importlib.util
import math
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import hybrid
import numpy as np
import pytest

SQUARES = """
def squares(x):
    y = output_tensor(x.shape, x.dtype)
    for i in range(len(x)):
        y[i] = x[i] * x[i]
    return y
"""
# Indented like the scripts that include it.
PREAMBLE = f"""
        import hybrid, numpy as np
        SQUARES = {SQUARES!r}
        squares, large = hybrid.from_source(SQUARES), np.full(1 << 21, 3.0)
"""


@hybrid.kernel
def negate(x):
    x[0] = -x[0]
    return x


def test_threads_share_one_compilation():
    k, start = hybrid.from_source(SQUARES), threading.Barrier(6)

    def work(value):
        start.wait()
        return all((k(np.full(1 << 18, value)) == value**2).all() for _ in range(10))

    before = hybrid.cache_info().compiles
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(6)))
    assert hybrid.cache_info().compiles == before + 1


def test_each_thread_gets_its_own_error():
    k = hybrid.from_source("def k(x, index):\n    x[index[0]] = 1.0")

    def work(index):
        for _ in range(200):
            with pytest.raises(IndexError, match=f"index {index} "):
                k(np.zeros(1), np.array([index]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100, 104)))


def test_the_gil_is_released_while_compiling_and_running():
    """With no forced switches, this thread runs again only if the worker lets go of the GIL."""
    k = hybrid.from_source("def k(x):\n    for i in serial(10_000_000):\n        x[0] = sin(x[0])")
    x, phase, seen, resume = np.ones(1), ["idle"], set(), threading.Event()
    k._bind((x,), {})

    def work():
        for phase[0], action in [
            ("compiling", lambda: k.ir(x, stage="asm")),
            ("idle", lambda: k(x)),
            ("running", lambda: k(x)),
        ]:
            action()
        phase[0] = "done"

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        with ThreadPoolExecutor(1) as pool:
            finished = pool.submit(work)
            while not finished.done():
                seen.add(phase[0])
                resume.wait(0.001)
            finished.result()
    finally:
        sys.setswitchinterval(interval)
    assert {"compiling", "running"} <= seen


def test_fork_while_other_threads_compile_and_run(run_script):
    assert (
        run_script(
            f"""{PREAMBLE}
        import os, signal, threading
        squares(large)
        stop = threading.Event()

        def keep_busy():
            while not stop.is_set():
                hybrid.from_source(SQUARES)(large)

        thread = threading.Thread(target=keep_busy)
        thread.start()
        for size in range(2, 6):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(0 if squares(large)[-1] == squares(large[:size])[-1] == 9 else 1)
            print(os.wait()[1])
        stop.set()
        thread.join()
        """,
            OMP_NUM_THREADS="2",
        )
        == ["0"] * 4
    )


def test_pickles_by_name_text_and_value():
    scale, library = 3.0, math

    def helper(x, *, offset=1.0):
        return library.floor(x * scale) + offset

    @hybrid.kernel
    def nested(x, repeats=2):
        for _ in range(repeats):
            x[0] = helper(x[0])
        return x

    assert pickle.loads(pickle.dumps(negate)) is negate and copy.deepcopy(nested) is nested
    assert pickle.loads(pickle.dumps(hybrid.from_source(SQUARES + "def other(): pass", "squares")))(np.full(1, 3)) == 9
    twice_sent = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(nested))))
    assert twice_sent(np.full(1, 0.5)) == twice_sent.interpret(np.full(1, 0.5)) == 7


SCRIPT_KERNEL = """
        import hybrid, numpy as np
        OFFSET = 0

        def shifted(x):
            return x + OFFSET

        @hybrid.kernel
        def k(x):
            x[0] = shifted(np.abs(x[0]))
            return x

        inputs = [np.full(1, -n) for n in range(3)]
"""


def test_multiprocessing(run_script):
    assert (
        run_script(
            f"""{SCRIPT_KERNEL}
        if __name__ == "__main__":
            import multiprocessing
            OFFSET = 10
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*np.concatenate(pool.map(k, inputs)))
        """
        )
        == ["10", "11", "12"] * 2
    )


def test_dask_cluster(run_script):
    assert run_script(
        f"""{SCRIPT_KERNEL}
        if __name__ == "__main__":
            from distributed import Client, LocalCluster
            OFFSET = 10
            with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", scheduler_port=0,
                              dashboard_address=None, local_directory=".") as cluster, Client(cluster) as client:
                print(*np.concatenate(client.gather(client.map(k, inputs))))
        """
    ) == ["10", "11", "12"]


OTHER_COMPILERS = {
    "numba": "numba.njit(lambda x: x[0])(squares(large))",
    "torch": "torch.from_numpy(squares(large)).max().item()",
    "jax": "jax.jit(lambda x: x[0])(squares(large)).item()",
}


@pytest.mark.parametrize("order", [1, -1], ids=["hybrid first", "hybrid last"])
def test_beside_other_compilers(run_script, order):
    installed = [name for name in OTHER_COMPILERS if name == "numba" or importlib.util.find_spec(name)]
    assert run_script(
        f"""
        import {", ".join(["hybrid", *installed][::order])}
        {PREAMBLE}
        for _ in range(2):
            print({", ".join(OTHER_COMPILERS[name] for name in installed)})
        if "torch" in globals():
            torch.set_num_threads(3)
            squares._with(threads=2)(large)
            assert torch.get_num_threads() == 3
        """
    ) == ["9.0"] * (2 * len(installed))


def test_a_kernel_in_a_cycle_with_its_globals_is_collected():
    def make():
        @hybrid.kernel
        def k(x):
            x[0] = holder.value

        holder = type("Holder", (), {"value": 1.0, "kernel": k})
        k(np.zeros(1))
        return weakref.ref(k)

    reference = make()
    gc.collect()
    assert reference() is None


def test_memory_stays_flat(run_script):
    growth = run_script(
        f"""{PREAMBLE}
        def kilobytes_gained(action, count):
            for n in range(count // 5):
                action(n)
            before = int(open("/proc/self/statm").read().split()[1])
            for n in range(count):
                action(n)
            return 4 * (int(open("/proc/self/statm").read().split()[1]) - before)

        options = hybrid.from_source("def k(x, shape, name, scale):\\n    assert scale > x[0]")
        small, swapped = np.ones(3), np.ones(3, ">f8")

        def call(n):
            squares(large[:4096] if n % 8 else swapped)
            try:
                options(small, (1, [2]), name="text", scale=np.float64(n % 16))
            except AssertionError:
                pass

        print(kilobytes_gained(call, 100_000))
        print(kilobytes_gained(lambda n: hybrid.from_source("def k(x):\\n    x[0] = " + str(n % 25))(small), 500))
        """,
        HYBRID_CACHE_DIR="cache",
    )
    assert all(int(kilobytes) < 2000 for kilobytes in growth), growth
