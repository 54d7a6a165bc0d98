"""Scans and recurrences on a GPU: they take few launches at full size, and give the interpreter's result."""

import gpu
import hybrid
import numpy as np
import pytest

MEMORY = """def memory(q, k, v, g):
    out = output_tensor(v.shape, "float32")
    BEFORE
    for h in range(len(q)):
        DECLARE
        for t in range(q.shape[1]):
            for i in range(q.shape[2]):
                for j in range(v.shape[2]):
                    state[AT, j] = g[h, t] * state[AT, j] + k[h, t, i] * v[h, t, j]
            for j in range(v.shape[2]):
                s = 0.0
                for i in range(q.shape[2]):
                    s += q[h, t, i] * state[AT, j]
                out[h, t, j] = s
    return RESULTS"""
DELTA = """def delta(q, k, v, g):
    out = output_tensor(v.shape, "float32")
    for h in range(len(q)):
        state = allocate((v.shape[2], q.shape[2]), "float32")
        for t in range(q.shape[1]):
            error = allocate((v.shape[2],), "float32")
            for j in range(v.shape[2]):
                error[j] = v[h, t, j]
                for i in range(q.shape[2]):
                    error[j] -= state[j, i] * k[h, t, i]
            for j in range(v.shape[2]):
                for i in range(q.shape[2]):
                    state[j, i] += g[h, t] * error[j] * k[h, t, i]
                    out[h, t, j] += q[h, t, i] * state[j, i]
    return out"""
STEPS_FIRST = """def steps_first(q, k, v, g):
    out = output_tensor(v.shape, "float32")
    state = allocate((len(q), q.shape[2], v.shape[2]), "float32")
    for t in range(q.shape[1]):
        for h in range(len(q)):
            for i in range(q.shape[2]):
                for j in range(v.shape[2]):
                    state[h, i, j] = g[h, t] * state[h, i, j] + k[h, t, i] * v[h, t, j]
            for j in range(v.shape[2]):
                for i in range(q.shape[2]):
                    out[h, t, j] += q[h, t, i] * state[h, i, j]
    return out"""


def memory(before, declare, at, results):
    source = MEMORY.replace("BEFORE", before).replace("DECLARE", declare)
    return source.replace("AT", at).replace("RESULTS", results)


MATRICES = {
    "own": memory("pass", 'state = allocate((q.shape[2], v.shape[2]), "float32")', "i", "out"),
    "returned": memory(
        'state = output_tensor((len(q), q.shape[2], v.shape[2]), "float32")', "pass", "h, i", "out, state"
    ),
    "delta": DELTA,
    "steps first": STEPS_FIRST,
}
SCAN = """def scan(x, g):
    y = output_tensor(x.shape, x.dtype)
    for row in range(x.shape[0]):
        for column in range(x.shape[2]):
            h = x[row, 0, column]
            for t in range(x.shape[1]):
                h = UPDATE
                y[row, t, column] = h
    return y"""
UPDATES = {
    "sum": "h + x[row, t, column]",
    "maximum": "max(h, x[row, t, column])",
    "linear": "g[row, t, column] * h + x[row, t, column]",
}
SMALL = "multiprocessors=2,multiprocessor_threads=512,chunk_trips=256,flight_bytes=32,launch_work=2000,nest_work=16"


def floats(*shape):
    return np.random.default_rng(shape).uniform(-0.3, 0.3, shape).astype(np.float32)


def check(kernel, *arguments):
    found, wanted = gpu.run(kernel, *arguments), kernel(*arguments)
    for one, other in zip(*(each if isinstance(each, tuple) else (each,) for each in (found, wanted)), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("heads", [1, 64])
@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_of_state_stays_in_registers(name, heads):
    kernel, x = hybrid.from_source(MATRICES[name]), np.empty((heads, 2048, 128), np.float32)
    plan = kernel.explain(x, x, x, x[..., 0], arch="sm_90")
    assert plan.launches <= 3
    assert plan.temporary_bytes <= (name == "steps first") * heads * 128 * 128 * 4
    assert ".local" not in kernel.ir(x, x, x, x[..., 0], arch="sm_90", stage="ptx")


@pytest.mark.parametrize(("heads", "rows", "columns"), [(3, 32, 12), (2, 20, 7), (1, 64, 8)])
@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_of_state(name, heads, rows, columns):
    kernel = hybrid.from_source(MATRICES[name])._with(machine="multiprocessors=1,multiprocessor_threads=256")
    check(kernel, *floats(2, heads, 19, rows), floats(heads, 19, columns), floats(heads, 19) + 0.6)


@pytest.mark.parametrize("shape", [(1, 5000, 1), (2, 1100, 1), (9, 300, 1), (1, 200, 8)], ids=str)
@pytest.mark.parametrize("update", UPDATES)
def test_scans(update, shape):
    kernel = hybrid.from_source(SCAN.replace("UPDATE", UPDATES[update]))._with(machine=SMALL)
    assert "scan" in kernel.schedule(floats(*shape), floats(*shape), target="cuda")
    check(kernel, floats(*shape), floats(*shape) + 0.6)


@pytest.mark.parametrize("update", ["sum", "linear"])
def test_a_scan_whose_summaries_overflow_runs_in_order(update):
    x, g = np.zeros((1, 5000, 1), np.float32), np.ones((1, 5000, 1), np.float32)
    x[0, [5, 2050, 2051, 2060], 0] = -3e38, 3e38, 3e38, -3e38
    kernel = hybrid.from_source(SCAN.replace("UPDATE", UPDATES[update]))._with(machine=SMALL)
    np.testing.assert_array_equal(gpu.run(kernel, x, g), x.cumsum(1))


@pytest.mark.parametrize("shape", [(1, 1 << 25, 1), (8, 1 << 20, 1), (4096, 8192, 1), (2, 1 << 16, 256)], ids=str)
@pytest.mark.parametrize("update", UPDATES)
def test_a_scan_fills_the_device_in_few_launches(update, shape):
    kernel, x = hybrid.from_source(SCAN.replace("UPDATE", UPDATES[update])), np.empty(shape, np.float32)
    plan = kernel.explain(x, x, arch="sm_90")
    assert plan.launches <= 4
    assert plan.loops[-1].parallel


def test_rows_that_add_to_columns_need_no_atomics():
    kernel = hybrid.from_source("""def gradient(x):
    y, columns = output_tensor(x.shape, x.dtype), output_tensor((x.shape[1],), x.dtype)
    for i in range(len(x)):
        total = 0.0
        for j in range(x.shape[1]):
            total += x[i, j]
        for j in range(x.shape[1]):
            y[i, j] = x[i, j] - total
            columns[j] += x[i, j] * total
    return y, columns""")._with(machine=SMALL)
    assert "partials i" in kernel.schedule(floats(37, 200), target="cuda")
    check(kernel, floats(37, 200))


SUBSTITUTION = """def solve(t, b):
    x, n = output_tensor(b.shape, b.dtype), len(t)
    for c in range(b.shape[1]):
        for i in ROWS:
            s = b[i, c]
            for j in EARLIER:
                s -= t[i, j] * x[j, c]
            x[i, c] = s / t[i, i]
    return x"""


@pytest.mark.parametrize("is_lower", [True, False])
def test_a_thread_keeps_a_substitutions_triangle_in_registers(is_lower):
    rows, earlier = ("range(n)", "range(i)") if is_lower else ("range(n - 1, -1, -1)", "range(i + 1, n)")
    kernel = hybrid.from_source(SUBSTITUTION.replace("ROWS", rows).replace("EARLIER", earlier))
    random = np.random.default_rng(0)
    t = (np.tril if is_lower else np.triu)(random.random((100, 100)) + 30 * np.eye(100))
    b = random.random((100, 40))
    assert "unroll i 32" in kernel.schedule(t, b, target="cuda")
    assert kernel.ir(t, b, stage="scheduled", target="cuda").count("load %0") < 100
    np.testing.assert_allclose(gpu.run(kernel, t, b), np.linalg.solve(t, b), atol=1e-13)
