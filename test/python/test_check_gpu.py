"""scripts/check-gpu, as far as it can be tried without a GPU."""

import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return importlib.import_module("check_gpu")


def check_gpu(folder, *words):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([SCRIPTS / "check-gpu", *words], cwd=folder, env=hidden, capture_output=True, text=True)


def test_without_a_gpu_it_says_so_and_fails(tmp_path):
    done = check_gpu(tmp_path)
    assert done.returncode == 1
    assert "no GPU was found" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "message"), [("--only=tests,speed", "unknown part 'speed'"), ("--report=no/such.md", "cannot write")]
)
def test_a_bad_option_is_refused_at_once(option, message, tmp_path):
    done = check_gpu(tmp_path, option)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_missing_tool_is_in_the_report(script, monkeypatch):
    monkeypatch.setattr(script, "toolkit_program", lambda name: None)
    text = script.report({}, script.run_parts(script.Commands(), ["sanitizer"], 60))
    assert "| sanitizer | NOT RUN | 0 | needs the CUDA toolkit's `compute-sanitizer`" in text


def test_a_failed_test_is_in_the_report(script, monkeypatch, tmp_path):
    tests = tmp_path / "test" / "python"
    tests.mkdir(parents=True)
    (tests / "test_gpu_a.py").write_text("def test_good(): assert 1\ndef test_bad(): assert 41 + 1 == 43\n")
    monkeypatch.setattr(script, "ROOT", tmp_path)
    text = script.report({}, script.run_parts(script.Commands(), ["tests"], 60))
    assert "| tests | FAILED |" in text
    assert "1 passed, 1 failed" in text
    assert "assert (41 + 1) == 43" in text


def test_a_command_that_never_ends_is_stopped(script):
    run = script.Commands().run([sys.executable, "-c", "import time; time.sleep(600)"], time.monotonic() + 0.2)
    assert run.status is None
    assert "stopped at the time limit" in run.detail()
