"""What a new user reads first."""

import re
import runpy
import subprocess
import sys

import pytest
from pages import DOCS, run_page


@pytest.mark.parametrize("page", ["tutorial.md", "from-numba.md"])
def test_the_page_runs(page, tmp_path):
    run_page(page, tmp_path)


def test_the_gallery(capsys):
    runpy.run_path(str(DOCS.parent / "examples" / "gallery.py"), run_name="__main__")
    assert capsys.readouterr().out.count("matches Python.") == 5


TYPED_USE = """
from numpy.typing import NDArray


@hybrid.kernel(compile_attrs={"math": "exact"})
def parts(x: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    y = output_tensor(x.shape, x.dtype)
    y += x
    return y, float(y.sum())


def use(x: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    first, second = parts(x)
    return parts(first * second)


reveal_type(c)
reveal_type(c.ndim)
reveal_type(matmul(c, c))
reveal_type(matmul(b=a, a=a))
"""
MYPY_SETTINGS = f"""
[mypy]
strict = True
disallow_untyped_defs = False
follow_imports = silent
mypy_path = {DOCS.parent / "python"}

[mypy-hybrid._frameworks.*,hybrid._interpreter.*,hybrid._torch_backend.*,torch.*,jax.*]
follow_imports = skip
"""


def test_the_readme_passes_ruff_and_mypy(tmp_path):
    example = re.search(r"```python\n(.*?)```", (DOCS.parent / "README.md").read_text(), re.S)[1]
    for name, text in {"example.py": example, "typed.py": example + TYPED_USE, "mypy.ini": MYPY_SETTINGS}.items():
        (tmp_path / name).write_text(text)
    for command in "ruff check --isolated example.py", "ruff format --isolated --check example.py", "mypy typed.py":
        done = subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    revealed = re.findall(r'Revealed type is "(?:\w+\.)*(\w+)', done.stdout)
    assert revealed == ["NumpyResult", "int", "NumpyResult", "Result"]
