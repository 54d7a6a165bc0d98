"""What NVIDIA's own tools say of our PTX and of our declarations of its driver. None of this needs a GPU."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import hybrid
import ml_dtypes
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
MATHS = hybrid.from_source("""
def maths(x, where):
    out = output_tensor(x.shape, x.dtype)
    for i in range(x.shape[0]):
        out[i] = max(exp(x[i]), sin(x[where[i]])) % x[i] ** x[0]
    return out
""")
PRODUCT = hybrid.from_source("""
def product(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), float32)
    for i, j, k in grid((a.shape[0], b.shape[1], a.shape[1])):
        c[i, j] += float32(a[i, k]) * float32(b[k, j])
    return c
""")
FLOAT8_PRODUCT = hybrid.from_source("def f(a, b):\n    return np.dot(a, b) * a", compile_attrs={"math": "fast"})
SCATTER = hybrid.from_source("""
def 直方图(x, where):
    out = output_tensor((100,), x.dtype)
    for i in range(x.shape[0]):
        out[where[i]] += x[i]
    return out
""")


def from_toolkit(path):
    """A file of the toolkit whose ptxas is on PATH, or of NVIDIA's wheels."""
    wheels = importlib.util.find_spec("nvidia")
    folders = [Path(ptxas).resolve().parents[1]] if (ptxas := shutil.which("ptxas")) else []
    folders += [
        part for folder in (wheels.submodule_search_locations if wheels else ()) for part in Path(folder).iterdir()
    ]
    found = next((folder / path for folder in folders if (folder / path).exists()), None)
    assert found, f"{path} was not found; run 'pip install nvidia-cuda-nvcc'"
    return found


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_ptxas_accepts_every_architecture(architecture, tmp_path):
    floats, where, halves = np.zeros(9999, np.float32), np.zeros(9999, np.int32), np.zeros((256, 256), np.float16)
    float8 = halves.astype(ml_dtypes.float8_e4m3fn)
    for kernel, arguments, instruction in [
        (MATHS, (floats, where), "ex2.approx"),
        (PRODUCT, (halves, halves), "mma.sync"),
        *([(FLOAT8_PRODUCT, (float8, float8), ".e4m3.e4m3")] if int(architecture[3:]) >= 89 else []),
        (SCATTER, (floats, where), "red."),
    ]:
        ptx = kernel._with(cpu=architecture).ir(*arguments, stage="ptx")
        assert f".target {architecture}" in ptx
        assert instruction in ptx
        (tmp_path / "k.ptx").write_text(ptx)
        subprocess.run([from_toolkit("bin/ptxas"), "-O0", f"-arch={architecture}", "k.ptx"], cwd=tmp_path, check=True)


def test_the_driver_is_declared_as_nvidia_declares_it():
    include = from_toolkit("include/cuda.h").parent
    source = ROOT / "test" / "toolkit" / "driver_matches.c.in"
    subprocess.run(
        [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{include}", f"-I{ROOT / 'lib'}", "-xc", source], check=True
    )


@pytest.mark.parametrize("content", [None, b"", b"BC\xc0\xde and no more"])
def test_a_missing_libdevice_says_how_to_get_one(content, tmp_path, monkeypatch):
    path = tmp_path / "libdevice.10.bc"
    if content is not None:
        path.write_bytes(content)
    monkeypatch.setenv("HYBRID_LIBDEVICE", str(path))
    arguments = np.zeros(8, np.float32), np.zeros(8, np.int32)
    with pytest.raises(ValueError, match=re.escape(f"cannot be read from '{path}'; run 'pip install nvidia-nvvm'")):
        MATHS.ir(*arguments, stage="ptx")
    assert ".entry" in SCATTER.ir(*arguments, stage="ptx")


@pytest.mark.parametrize("place", ["nvvm/libdevice", "lib/python3.12/site-packages/nvidia/cu13/nvvm/libdevice"])
def test_libdevice_is_found_in_a_toolkit_or_an_environment(place, tmp_path, monkeypatch):
    path = tmp_path / "[odd]" / place / "libdevice.10.bc"
    path.parent.mkdir(parents=True)
    path.touch()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "[odd]"))
    with pytest.raises(ValueError, match=re.escape(str(path))):
        MATHS.ir(np.zeros(8, np.float32), np.zeros(8, np.int32), stage="ptx")


def test_an_unknown_architecture(tmp_path):
    with pytest.raises(ValueError, match="unknown GPU architecture 'sm_50'; the known ones are sm_75, sm_80"):
        PRODUCT.export(tmp_path / "k.o", "float32[4,4], float32[4,4]", "cuda", arch="sm_50")
    with pytest.raises(ValueError, match="arch= with target='cuda'"):
        PRODUCT.export(tmp_path / "k.o", "float32[4,4], float32[4,4]", arch="sm_90")
    assert not list(tmp_path.iterdir())
