"""Runs the RUN lines of every .mlir, .py and .test file here, with the built tools and FileCheck on PATH."""

import os
import subprocess
import sys
from pathlib import Path

import lit.formats

config.name = "hybrid"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".py", ".test"]
config.excludes = ["lit.cfg.py", "import_kernels.py", "Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(config.hybrid_build, "test", "lit"))

config.environment["PATH"] = os.pathsep.join([f"{config.hybrid_build}/bin", config.llvm_bin, os.environ["PATH"]])
config.environment["HYBRID_CACHE_DIR"] = f"{config.test_exec_root}/cache"

# Code that is built with sanitizers cannot be loaded into a program that is not.
if config.is_sanitized:
    config.available_features.add("sanitized")

# %run-on-host runs a module's @main with upstream's runner, which LLVM's OpenMP runtime joins.
# %simulator is the folder of the stand-in for NVIDIA's driver, and %llvm is where LLVM and MLIR are installed.
llvm = Path(config.llvm_bin).parent
openmp = subprocess.check_output(["cc", "-print-file-name=libomp.so.5"], text=True).strip()
runner = f"mlir-runner -entry-point-result=void -shared-libs={llvm}/lib/libmlir_runner_utils.so,{openmp}"
config.substitutions += [
    ("%run-on-host", runner),
    ("%simulator", f"{config.hybrid_build}/test/simulator"),
    ("%llvm", str(llvm)),
]

# %opt-kernels runs hybrid-opt on every kernel of the test's own file, and leaves the remarks and warnings in %t.
# %try-kernels is the same for a file in which some kernel gets an error, which goes to %t too, and prints no IR.
# %to-affine is the passes that all others need first.
import_kernels = f"'{sys.executable}' '{config.test_source_root}/import_kernels.py' %s"
config.substitutions += [
    ("%opt-kernels", f"{import_kernels} | hybrid-opt --split-input-file --mlir-print-local-scope 2> %t"),
    ("%try-kernels", f"{import_kernels} | not hybrid-opt --split-input-file --mlir-print-local-scope 2> %t"),
    ("%to-affine", "--convert-hybrid-to-affine --hybrid-prove-checks --hybrid-drop-fills"),
]
