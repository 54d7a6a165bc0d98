#!/usr/bin/env python
"""Checks what a wheel holds and needs, then runs it in a new environment outside the checkout.

The second argument is the conda environment with the glibc that it was linked against.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

MOST_BYTES = 50_000_000
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def check_contents(wheel: Path) -> None:
    assert wheel.stat().st_size < MOST_BYTES, f"the wheel has {wheel.stat().st_size} bytes"
    assert "-cp311-abi3-" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    assert {"hybrid/py.typed", "hybrid/include/custom_aot_extra.h", "hybrid/lib/libhybrid_mlir_plugin.so"} <= set(names)
    assert any(name.endswith("licenses/LLVM.txt") for name in names)


def check_policy(wheel: Path) -> None:
    command = [sys.executable, "-m", "auditwheel", "show", wheel]
    report = " ".join(subprocess.check_output(command, text=True).split())
    found = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', report)
    assert found and int(found[1]) <= 28, report


def check_on_old_glibc(folder: Path, package: Path, sysroot: Path) -> None:
    """That glibc's own loader starts the tool. Its libmvec has `pow`, and lacks `atan`."""
    libraries = next(sysroot.glob("*/sysroot/lib64"))
    loader = next(libraries.glob("ld-linux*"))
    old = [loader, "--inhibit-cache", "--library-path", f"{libraries}:{sysroot}/lib"]
    lines = (
        "y = output_tensor(x.shape, x.dtype)",
        "for i in range(len(x)):",
        "    y[i] = atan(x[i]) ** x[i]",
        "return y",
    )
    (folder / "angle.py").write_text("def angle(x):\n" + "".join(f"    {line}\n" for line in lines))
    x = np.linspace(0.1, 3, 100_000)
    np.save(folder / "x.npy", x)
    command = [*old, package / "bin/hybrid", "run", "angle.py", "x.npy", "-o", "y.npy"]
    subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, check=True)
    np.testing.assert_allclose(np.load(folder / "y.npy"), np.arctan(x) ** x, rtol=1e-14)


def check_openmp(folder: Path, sysroot: Path) -> None:
    """Its own runtime gives way to the environment's."""
    script = "import hybrid; print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libgomp' in line})"
    command = [folder / "venv/bin/python", "-I", "-c", script]
    assert subprocess.check_output(command, text=True).strip().endswith("hybrid/lib/fallback/libgomp.so.1")
    theirs = shutil.copy(sysroot / "lib/libgomp.so.1", folder / "venv/lib")
    assert subprocess.check_output(command, text=True).strip() == os.path.realpath(theirs)


def check_runs(folder: Path) -> None:
    """PATH has no compiler, linker or LLVM tool."""
    shutil.copy(EXAMPLES / "matmul.py", folder)
    script = """
        python matmul.py
        hybrid run matmul.py 'float32[64,64]' 'float32[64,64]' --bench
        hybrid-translate --import-hybrid matmul.py --signature 'float32[M,K], float32[K,N]' |
            hybrid-opt --hybrid-cpu-pipeline | hybrid-translate --mlir-to-llvmir -o matmul.ll
        hybrid-translate --import-hybrid matmul.py --signature 'float32[M,K], float32[K,N]' |
            hybrid-opt --hybrid-gpu-pipeline | hybrid-translate --mlir-to-ptx -o matmul.ptx
    """
    environment = {"PATH": str(folder / "venv/bin"), "HOME": str(folder)}
    subprocess.run(["/bin/bash", "-eo", "pipefail", "-c", script], cwd=folder, env=environment, check=True)
    assert "x float>" in (folder / "matmul.ll").read_text()
    assert ".entry" in (folder / "matmul.ptx").read_text()


def main() -> None:
    wheel, sysroot = (Path(each).resolve() for each in sys.argv[1:])
    check_contents(wheel)
    check_policy(wheel)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--python", folder / "venv/bin/python"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", wheel], check=True)
        check_runs(folder)
        check_on_old_glibc(folder, next(folder.glob("venv/lib/*/site-packages/hybrid")), sysroot)
        check_openmp(folder, sysroot)


if __name__ == "__main__":
    main()
