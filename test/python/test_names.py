"""The C code names operations through lib/ir/names.h, whose names MLIR knows."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADER = ROOT / "lib" / "ir" / "names.h"
NAMES = dict(re.findall(r'#define (\w+) "(\w+\.[\w.]+)"', HEADER.read_text()))


def unknown_to_mlir(names):
    text = "\n// -----\n".join(f'"{name}"() : () -> ()' for name in names)
    done = subprocess.run(["hybrid-opt", "--split-input-file"], input=text, text=True, capture_output=True)
    return re.findall(r"unregistered operation '([\w.]+)'", done.stderr)


def test_every_operation_is_one_of_mlirs():
    operations = [name for macro, name in NAMES.items() if not macro.startswith("HY_ATTR_")]
    assert unknown_to_mlir([*operations, "arith.adff"]) == ["arith.adff"]


def test_no_operation_is_spelt_out_elsewhere():
    """What is left is the start of some names, for hy_name_starts."""
    sources = [path for folder in ("lib", "python-frontend-c") for path in (ROOT / folder).rglob("*.[ch]")]
    sources.remove(ROOT / "python-frontend-c/library/maths.c")  # Its "math.floor" is Python's.
    code = "".join(re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL) for path in sources if path != HEADER)
    spelt = set(re.findall(r'"((?:affine|arith|cf|func|gpu|math|memref|omp|scf|vector)\.[\w.]+)"', code))
    assert not spelt & set(NAMES.values())
    assert not {start for start in spelt if not any(name.startswith(start) for name in NAMES.values())}
