#!/usr/bin/env python3
"""Fills the current folder, which holds kernels.py, with what the hybrid on PATH and PYTHONPATH makes of it."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import hybrid
from surface import SIGNATURES, describe


def make(name, *command):
    subprocess.run([*command, "-o", name], check=True)


def store_stages(name):
    source = "--import-hybrid", "kernels.py", "--kernel", name, "--signature", SIGNATURES[name]
    make(f"{name}.hybrid.mlir", "hybrid-translate", *source, "--mlir-print-debuginfo")
    make(f"{name}.hybrid.mlirbc", "hybrid-opt", f"{name}.hybrid.mlir", "--emit-bytecode")
    make(f"{name}.affine.mlir", "hybrid-opt", f"{name}.hybrid.mlir", "--hybrid-neutral-pipeline")
    for target, option in (("cpu", "cpu=x86-64"), ("gpu", "arch=sm_80")):
        scheduling = f"--hybrid-{target}-scheduling-pipeline={option}"
        make(f"{name}.{target}.mlir", "hybrid-opt", f"{name}.affine.mlir", scheduling)
        if name == "tally":
            lowering = f"--hybrid-{target}-lowering-pipeline"
            make(f"{name}.{target}-llvm.mlir", "hybrid-opt", f"{name}.{target}.mlir", lowering)


def main():
    if Path("surface.json").exists():
        sys.exit("This folder is already stored, and must stay as it is.")
    store_stages("project")
    store_stages("tally")
    make("libsquash.so", "hybrid", "build", "kernels.py:squash", "--signature", SIGNATURES["squash"], "--cpu", "x86-64")
    Path("squash.pickle").write_bytes(pickle.dumps(hybrid.from_source(Path("kernels.py").read_text(), "squash"), 4))
    Path("surface.json").write_text(json.dumps(describe(), indent=0) + "\n")


if __name__ == "__main__":
    main()
