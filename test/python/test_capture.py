"""Finding a kernel's source, and reading its globals, closures and helpers at each call."""

import collections
import functools
import importlib.util
import logging
import math
import os
import pickle
import subprocess
import sys
import time
import types

import hybrid
import numpy as np
import pytest
from hybrid import lang

GAIN = 2.0
SET_TO = "import hybrid\n\n@hybrid.kernel\ndef k(x):\n    x[0] = {}\n    return x\n"


def first(k, dtype=np.float64):
    x = np.zeros(1, dtype)
    k(x)
    return x[0]


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        result = function(*args, **kwargs)
        logging.debug("%s gave %s", function, result)
        return result

    return wrapper


def amplified(x, offset=1.0):
    return x * GAIN + offset


def test_globals_are_read_at_each_call(monkeypatch):
    @hybrid.kernel
    def k(x):
        x[0] = amplified(3.0)

    assert first(k) == 7
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert first(k) == 16
    before = hybrid.cache_info()
    monkeypatch.setitem(globals(), "GAIN", float("2"))
    assert first(k) == 7 and hybrid.cache_info() == before
    monkeypatch.setattr(amplified, "__defaults__", (10.0,))
    assert first(k) == 16
    monkeypatch.delitem(globals(), "GAIN")
    with pytest.raises(ValueError, match="GAIN"):
        first(k)


def test_a_new_global_hides_an_intrinsic(monkeypatch):
    @hybrid.kernel
    def k(x):
        x[0] = sqrt(4.0)

    assert first(k) == 2
    monkeypatch.setitem(globals(), "sqrt", amplified)
    assert first(k) == 9


def test_closures_lists_and_signed_zeros():
    weights, zero = [1.0, [2.0]], 0.0

    @hybrid.kernel
    def k(x):
        x[0] = (weights[0] + weights[1][0]) / (x[0] * zero if zero == 0 else 1.0)

    def ratio():
        x = np.ones(1)
        k(x)
        return x[0]

    assert ratio() == math.inf
    zero = -0.0
    assert ratio() == -math.inf
    zero = 1.0
    weights[1][0] = 5.0
    assert ratio() == 6


def test_attributes_of_objects():
    settings = types.SimpleNamespace(inner=collections.namedtuple("Inner", "step")(np.float32(0.5)), dtype=np.float32)

    @hybrid.kernel
    def k(x):
        alias = settings
        x[0] = alias.inner.step + cast(1, alias.dtype)

    assert first(k, np.float32) == 1.5
    settings.inner = settings.inner._replace(step=np.float32(4))
    assert first(k, np.float32) == 5


def test_an_exception_in_a_property_reaches_the_caller():
    class Broken:
        @property
        def value(self):
            raise KeyError("unset")

    broken = Broken()

    @hybrid.kernel
    def k(x):
        x[0] = broken.value

    with pytest.raises(KeyError, match="unset"):
        first(k)


def test_aliases_of_intrinsics_and_names_that_only_look_like_them():
    root, largest, wide, loop = math.sqrt, max, lang.float64, lang.serial
    log, reduce = logging.getLogger(), functools.reduce

    @hybrid.kernel
    def k(x):
        for i in loop(2):
            for j in reduce(1):
                x[0] += largest(root(wide(9)), np.floor(math.pi) + log(1.0)) + hybrid.lang.exp(0.0)

    assert first(k) == 8


def test_kernels_call_kernels():
    from_text = hybrid.from_source("SEVEN = 7\ndef from_text(x):\n    x[0] += SEVEN")

    @hybrid.kernel
    def doubled(x):
        x[0] *= 2

    @hybrid.kernel
    def k(x):
        from_text(x)
        doubled(x)

    assert first(k) == 14


def test_recursion_is_refused():
    def forever(x):
        return forever(x)

    @hybrid.kernel
    def k(x):
        x[0] = forever(x[0])

    with pytest.raises(ValueError, match=r"recurs|itself"):
        first(k)


@pytest.mark.parametrize("value,word", [({}, "dict"), (lambda: 0, "lambda"), ((1 << 70,), "int64")])
def test_values_that_cannot_be_captured(value, word):
    @hybrid.kernel
    def k(x):
        x[0] = value

    with pytest.raises((TypeError, ValueError), match=f"'value' is .*{word}"):
        first(k)


def test_a_fault_in_a_helper_quotes_the_helper(tmp_path):
    (tmp_path / "elsewhere.py").write_text("def checked(x):\n    assert x > 0, 'not positive'\n    return x\n")
    elsewhere = load(tmp_path / "elsewhere.py")

    @hybrid.kernel
    def k(x):
        x[0] = elsewhere.checked(x[0])

    with pytest.raises(AssertionError, match=r"elsewhere.py:2:\d+: .*not positive\n.*assert x > 0"):
        first(k)


def test_kernels_in_classes_and_under_other_decorators():
    class Layer:
        @staticmethod
        @hybrid.kernel
        def static(x):
            x[0] = 1

        @hybrid.kernel
        @logged
        def wrapped(
            x,
        ):
            """A line of this text
starts in the first column."""  # fmt: skip
            x[0] = 2

    assert (first(Layer.static), first(Layer().wrapped)) == (1, 2)


def test_a_decorator_that_changes_the_result_is_never_dropped():
    def negated(function):
        @functools.wraps(function)
        def wrapper(x):
            return -function(x)

        return wrapper

    def shifted(function):
        @functools.wraps(function)
        def wrapper(*args):
            args = (args[0] + 1,)
            return function(*args)

        return wrapper

    helper = functools.cache(logged(negated(amplified)))

    @hybrid.kernel
    def k(x):
        x[0] = helper(1.0)

    assert first(k) == first(pickle.loads(pickle.dumps(k))) == first(k.interpret) == -3
    helper = shifted(amplified)
    with pytest.raises(TypeError, match=r"\*args"):
        first(k)


def test_a_method_cannot_take_self():
    class Layer:
        @hybrid.kernel
        def forward(self, x):
            x[0] = 1

        def plain(self, x):
            x[0] = 1

    with pytest.raises(TypeError, match="remove 'self'"):
        first(Layer().forward)
    with pytest.raises(TypeError, match="not method"):
        hybrid.kernel(Layer().plain)


def test_files_as_editors_save_them(tmp_path):
    text = "# coding: gbk\n" + SET_TO.replace("    ", "\t").replace("x", "张量").format("\\\n3  # 注释")
    (tmp_path / "gbk.py").write_bytes(text.replace("\n", "\r\n").encode("gbk"))
    (tmp_path / "bom.py").write_text(SET_TO.format(4).rstrip(), encoding="utf-8-sig")
    assert (first(load(tmp_path / "gbk.py").k), first(load(tmp_path / "bom.py").k)) == (3, 4)


def test_an_edited_file_never_changes_a_kernel(tmp_path):
    path = tmp_path / "edited.py"
    text = SET_TO + "\ndef plain(x):\n    x[0] = {}\n"
    path.write_text(text.format(1, 1))
    module = load(path)
    path.write_text(text.format(22, 22))
    os.utime(path, (time.time() + 5,) * 2)
    assert first(module.k) == 1
    with pytest.raises(ValueError, match="has changed since 'plain' was defined"):
        first(hybrid.kernel(module.plain))
    assert first(load(path).k) == 22


def test_no_source_points_to_from_source():
    names = {}
    exec(SET_TO.format(1), names)
    with pytest.raises(ValueError, match=r"no source for 'k'.*hybrid\.from_source"):
        first(names["k"])
    with pytest.raises(TypeError, match="lambda"):
        first(hybrid.kernel(lambda x: x))


def test_ipython_cells(run_script):
    assert run_script(
        f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in [
            "def helper():\\n    return 1",
            "%config InteractiveShell.colors = 'nocolor'\\n" + {SET_TO.format("helper()")!r},
            "import numpy as np; print(k(np.zeros(1))[0])",
            "def helper():\\n    return 2",
            "print(k(np.zeros(1))[0])",
            "%%capture\\n%%time\\n" + {SET_TO.format("3")!r},
            "print(k(np.zeros(1))[0])",
            "%%capture\\n%%time\\ndef helper():\\n    return 4",
            "%%capture\\n%%prun -q\\n" + {SET_TO.format("helper()")!r},
            "print(k(np.zeros(1))[0])",
        ]:
            shell.run_cell(cell, store_history=True).raise_error()
        """,
        IPYTHONDIR="ipython",
    ) == ["1.0", "2.0", "3.0", "4.0"]


@pytest.mark.skipif(sys.version_info < (3, 13), reason="an older prompt keeps no source")
def test_the_prompt():
    typed = f"def helper():\n    return 7\n\n{SET_TO.format('helper()')}\n\nimport numpy\nprint(k(numpy.zeros(1))[0])\n"
    done = subprocess.run([sys.executable, "-i"], input=typed, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["7.0"], done.stderr
