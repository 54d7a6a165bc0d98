"""What a new user reads first."""

import runpy

import pytest
from pages import DOCS, run_page


@pytest.mark.parametrize("page", ["tutorial.md", "from-numba.md"])
def test_the_page_runs(page, tmp_path):
    run_page(page, tmp_path)


def test_the_gallery(capsys):
    runpy.run_path(str(DOCS.parent / "examples" / "gallery.py"), run_name="__main__")
    assert capsys.readouterr().out.count("matches Python.") == 5
