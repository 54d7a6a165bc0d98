"""The choice of a math mode reaches all that is made from a kernel."""

import pickle
import re
import subprocess

import hybrid
import numpy as np
import pytest
from hybrid import ops

TEXT = "def double(x):\n    y = output_tensor(x.shape, x.dtype)\n    y[0] = x[0] * 2\n    return y\n"
X = np.ones(1, np.float32)
MODES = ("default", "exact", "fast")


def double(x):
    y = output_tensor(x.shape, x.dtype)
    y[0] = x[0] * 2
    return y


def mode_in(module):
    found = re.search(r'hybrid\.math = "(exact|fast)"', module)
    assert found or "hybrid.math" not in module
    return found[1] if found else "default"


@pytest.mark.parametrize("mode", MODES)
def test_every_way_to_make_a_kernel_keeps_the_mode(mode):
    attrs = {"math": mode}
    other = hybrid.kernel(double, compile_attrs={"math": "fast"})
    made = [
        hybrid.kernel(double, compile_attrs=attrs),
        ops.kernel(compile_attrs=attrs)(double),
        hybrid.from_source(TEXT, compile_attrs=attrs),
        hybrid.kernel(other, compile_attrs=attrs),
        hybrid.kernel(hybrid.kernel(double, compile_attrs=attrs), compile_attrs={"checks": "deferred"}),
    ]
    for f in [*made, *(pickle.loads(pickle.dumps(each)) for each in made)]:
        assert f._math == mode_in(f.ir(X)) == mode
        gradient = f._gradient((0,), (0,))
        assert gradient._math == mode_in(gradient.ir(X, X)) == mode
    assert mode_in(other.ir(X)) == "fast"
    assert mode_in(made[0].ir(X, stage="scheduled")) == mode


def test_each_mode_has_its_own_code_in_memory_and_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", str(tmp_path))
    for compiles, hits in [(3, 0), (0, 3)]:
        before, f = hybrid.cache_info(), hybrid.from_source(TEXT)
        for mode in MODES * 2:
            assert ops.Custom(hybrid.kernel(f, compile_attrs={"math": mode}))(X) == 2
        assert hybrid.cache_info() == (before.compiles + compiles, before.disk_hits + hits)


@pytest.mark.parametrize("mode", ["Exact", "", None, True, 1])
def test_an_unknown_mode_is_refused(mode):
    with pytest.raises(ValueError, match=f"no math mode {mode!r}; choose from 'default', 'exact', 'fast'"):
        hybrid.kernel(compile_attrs={"math": mode})
    with pytest.raises(ValueError, match="no math mode"):
        hybrid.from_source(TEXT, compile_attrs={"math": mode})


def tool(*words):
    return subprocess.run(words, input=TEXT, capture_output=True, text=True)


@pytest.mark.parametrize("mode", MODES)
def test_the_tools_take_the_mode(mode):
    imported = tool("hybrid-translate", "--import-hybrid", "--signature", "float32[1]", "--math", mode)
    assert mode_in(imported.stdout) == mode
    assert tool("hybrid", "run", "-", "float32[1]", "--math", mode).returncode == 0


def test_the_tools_refuse_a_wrong_use():
    assert "unknown math mode 'quick'; use exact" in tool("hybrid", "explain", "-", "--math", "quick").stderr
    assert "--math goes only with" in tool("hybrid-translate", "--mlir-to-ptx", "--math", "fast").stderr
