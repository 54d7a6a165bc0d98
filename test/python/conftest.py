"""Keeps the tests out of the user's cache, verifies the IR after each pass, and runs scripts in new processes."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True, scope="session")
def cache_off():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRID_CACHE_DIR", "")
        patch.setenv("HYBRID_VERIFY", "1")
        yield


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_on():
    """A shell's background job ignores it, and a test that waits for it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def run_script(tmp_path):
    """Runs Python text as a file in the test's folder, and gives the words that it printed."""

    def run(text, **environment):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(text))
        paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
        done = subprocess.run(
            [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run
