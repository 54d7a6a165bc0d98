"""One array for several parameters, of which one is written: the answer is CPython's."""

import textwrap

import gpu
import hybrid
import numpy as np
import pytest

BODIES = {
    "elementwise": "for i in range(len(x)):\n    y[i] = 2 * x[i]",
    "read after the write": "for i in range(len(x)):\n    y[i] = 2 * x[i]\n    z[i] = x[i] + 1",
    "a recurrence": "for i in range(1, len(x)):\n    y[i] = x[i - 1] + 1",
    "a mirror": "for i in range(len(x)):\n    y[i] = x[len(x) - 1 - i]",
    "whole arrays": "y[:] = x[::-1]\ny[1:] += x[:-1]",
    "an expression that is used later": "t = x + 1\ny[:] = 0\nz[:] = t + x",
    "all are written": "x += 1\ny *= 2\nz -= x",
    "identity": "if y is not x:\n    y[:] = 0\ny += 1",
}


def source(body):
    return "def f(x, y, z):\n" + textwrap.indent(body, "    ")


def on_gpu(f, *arguments):
    sent = {id(each): gpu.upload(each) for each in arguments}
    gpu.Place().call(f, *(sent[id(each)] for each in arguments))
    for each in arguments:
        each[...] = sent[id(each)].get()


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("way", ["static", "dynamic", "gpu", "interpreter"])
def test_the_answer_is_pythons(body, way):
    f, names = hybrid.from_source(source(body))._with(dynamic=way == "dynamic"), {}
    exec(source(body), names)
    call = {"gpu": lambda *arrays: on_gpu(f, *arrays), "interpreter": f.interpret}.get(way, f)
    # One kernel serves them all, so it must never take the code of another.
    for pattern in [(0, 0, 1), (0, 1, 2), (0, 0, 0), (0, 0, 1)]:
        found, due = ([np.arange(300.0) + shift for shift in range(3)] for _ in range(2))
        call(*(found[at] for at in pattern))
        names["f"](*(due[at] for at in pattern))
        np.testing.assert_array_equal(found, due, str(pattern))


def test_equal_views_serve_and_the_input_may_be_read_only():
    f = hybrid.from_source("def f(x, y):\n    y[...] = 2 * x\n    return y")
    base = np.arange(40.0).reshape(5, 8)
    given, due = base[:, ::2].T, base * [2, 1, 2, 1, 2, 1, 2, 1]
    given.flags.writeable = False
    np.testing.assert_array_equal(f(given, base[:, ::2].T), due[:, ::2].T)
    np.testing.assert_array_equal(base, due)
    with pytest.raises(ValueError, match="'y' is written, but is read-only"):
        f(base[:, ::2].T, given)
    with pytest.raises(ValueError, match="'y' is written, but overlaps argument 'x'"):
        f(base[:, :5], base[:, :5].T)


def test_only_a_write_needs_other_code():
    f = hybrid.from_source(source("for i in range(1, len(x)):\n    z[i] = x[i - 1] + y[i]"))
    x, y, z = np.ones((3, 5000))
    f(x, y, z)
    before = hybrid.cache_info()
    f(x, x, z)
    assert hybrid.cache_info() == before
    assert f.explain(x, y, z).loops[0].vectorized and "'x'" in f.explain(x, y, x).loops[0].reason


def test_items_of_lists():
    f = hybrid.from_source("def f(old, new):\n    for i in const_range(2):\n        new[i][:] = old[i] + old[0]")
    arrays = [np.ones(3), np.ones(3)]
    f(arrays, arrays)
    assert [each[0] for each in arrays] == [2, 3]
