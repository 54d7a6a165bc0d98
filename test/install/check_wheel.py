#!/usr/bin/env python
"""Checks what a wheel holds and needs, then runs it in a new environment outside the checkout."""

import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

MOST_BYTES = 40_000_000
NEWEST_GLIBC = (2, 35)
ON_ANY_MACHINE = re.compile(r"lib(c|m|mvec|dl|pthread|rt|gcc_s)\.so\.\d+|ld-linux.*")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def check_contents(wheel: Path) -> None:
    assert wheel.stat().st_size < MOST_BYTES, f"the wheel has {wheel.stat().st_size} bytes"
    assert "-cp311-abi3-" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    assert {"hybrid/py.typed", "hybrid/include/custom_aot_extra.h"} <= set(names)
    assert any(name.endswith("licenses/LLVM.txt") for name in names)


def check_needs(package: Path) -> None:
    binaries = [path for path in package.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    ours = {path.name for path in binaries}
    assert {"libhybrid.so", "_native.abi3.so", "hybrid-opt"} <= ours
    for path in binaries:
        headers = subprocess.check_output(["objdump", "-p", path], text=True)
        for needed in re.findall(r"NEEDED +(\S+)", headers):
            assert needed in ours or ON_ANY_MACHINE.fullmatch(needed), f"{path.name} needs {needed}"
        for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", headers):
            assert (int(major), int(minor)) <= NEWEST_GLIBC, f"{path.name} needs glibc {major}.{minor}"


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
    wheel = Path(sys.argv[1]).resolve()
    check_contents(wheel)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--python", folder / "venv/bin/python"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", wheel], check=True)
        check_needs(next(folder.glob("venv/lib/*/site-packages/hybrid")))
        check_runs(folder)


if __name__ == "__main__":
    main()
