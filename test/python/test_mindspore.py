"""Operators in MindSpore networks. MINDSPORE_PYTHON may name another interpreter that has MindSpore and pytest."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pages import run_page

CHECKS = [f"{mode}:{name}" for mode in ("PYNATIVE_MODE", "GRAPH_MODE") for name in ("operators_in_a_cell", "errors")]
CHECKS += ["GRAPH_MODE:open_sizes", "GRAPH_MODE:open_ranks", "PYNATIVE_MODE:the_manual"]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """One process runs them all, since MindSpore takes seconds to start."""
    python = os.environ.get("MINDSPORE_PYTHON")
    if not python and not importlib.util.find_spec("mindspore"):
        pytest.importorskip("mindspore")
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    command = [python or sys.executable, Path(__file__).with_name("in_mindspore.py"), *CHECKS]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    folder = tmp_path_factory.mktemp("mindspore")
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("check", CHECKS)
def test_in_mindspore(check, outcome):
    assert f"passed {check}" in outcome.stdout, outcome.stderr[-2000:]


def test_the_guide_to_moving(tmp_path):
    pytest.importorskip("torch")
    run_page("from-mindspore.md", tmp_path)
