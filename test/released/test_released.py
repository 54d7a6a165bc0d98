"""What release 0.1.0 stored still opens and gives the right values, and what it offered is still offered."""

import ctypes
import json
import os
import pickle
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import hybrid
import numpy as np
import pytest
from surface import SIGNATURES, describe

HERE = Path(__file__).parent
STORED = HERE / "0.1.0"
sys.path.append(str(HERE.parent / "python"))
import scheduled  # noqa: E402

SURFACE = json.loads((STORED / "surface.json").read_text())
OLD_HEADER = (STORED / "include/hybrid/hybrid.h").read_text()
INCLUDES = {"stored": STORED / "include", "present": HERE.parents[1] / "include"}
X = np.random.default_rng(0).standard_normal((7, 19), np.float32)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYBRID_CACHE_DIR", "")


def output(*command, text=None):
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def compile_c(*arguments):
    output(os.environ.get("CC", "cc"), "-Wall", "-Werror", *arguments)


def compiler_library():
    return Path(shutil.which("hybrid-opt")).resolve().parents[1] / "lib" / "libhybrid.so"


def check_project(call):
    x, w, y = (np.random.default_rng(0).integers(-5, 5, each).astype("f") for each in ((71, 12), (12, 16), (71, 16)))
    wanted = y + x @ w
    call(x, w, y)
    np.testing.assert_array_equal(y, wanted)


def check_tally(call):
    values, bins, totals = np.arange(-9, 90, dtype=np.int32), np.arange(99) % 5, np.zeros(5, np.int32)
    call(values, bins, totals)
    np.testing.assert_array_equal(totals, np.bincount(bins, np.maximum(values, 0) // 2))
    with pytest.raises((IndexError, scheduled.KernelError), match="index 5"):
        call(values, bins + 1, totals)


def check_squash(call):
    y, peaks = call(X, 0.5)
    squashed = np.tanh(0.5 * X.astype(float))
    np.testing.assert_allclose(y, squashed - squashed.max(1, keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(peaks, X.argmax(1))


CHECKS = {"project": check_project, "tally": check_tally, "squash": check_squash}


# Kernels


@pytest.mark.parametrize("name", CHECKS)
def test_source(name):
    kernel = hybrid.from_source((STORED / "kernels.py").read_text(), name)
    CHECKS[name](kernel)
    CHECKS[name](kernel.interpret)


def test_pickle():
    check_squash(pickle.loads((STORED / "squash.pickle").read_bytes()))


def test_source_from_the_command():
    def run(x, gain):
        np.save("x.npy", x)
        output("hybrid", "run", f"{STORED}/kernels.py:squash", "x.npy", gain, "-o", "y.npy", "-o", "peaks.npy")
        return np.load("y.npy"), np.load("peaks.npy")

    check_squash(run)


@pytest.mark.parametrize("target", ["cpu", "gpu"])
@pytest.mark.parametrize("stage", ["hybrid.mlir", "hybrid.mlirbc", "affine.mlir", "scheduled"])
@pytest.mark.parametrize("name", ["project", "tally"])
def test_dialect(name, stage, target):
    passes = [] if stage == "scheduled" else [f"--hybrid-{target}-scheduling-pipeline"]
    passes = ["--hybrid-neutral-pipeline", *passes] if stage.startswith("hybrid") else passes
    file = STORED / (f"{name}.{target}.mlir" if stage == "scheduled" else f"{name}.{stage}")
    module = output("hybrid-opt", file, *passes, "--mlir-print-local-scope").strip()
    function = module[module.index("func.func") : -1]
    CHECKS[name]((scheduled.GpuKernel if target == "gpu" else scheduled.Kernel)(function))


@pytest.mark.parametrize(("target", "language", "entry"), [("cpu", "llvmir", "@hybrid_run("), ("gpu", "ptx", ".entry")])
def test_lowered_dialect_translates(target, language, entry):
    assert entry in output("hybrid-translate", f"--mlir-to-{language}", STORED / f"tally.{target}-llvm.mlir")


# Built libraries

WRAPPER = """#include <libsquash.h>
int wrapped(const float *x, double gain, float *y, int32_t *peaks, int rows, int columns) {
  int64_t first[2], second[1];
  if (squash_shapes(gain, first, second, rows, columns) || first[1] != columns || second[0] != rows)
    return -1;
  if (squash_run(x, gain, (float *)x, peaks, rows, columns) != HYBRID_KERNEL_BAD_ARGUMENT)
    return -2;
  return squash_run(x, gain, y, peaks, rows, columns);
}"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the library is for x86-64")
@pytest.mark.parametrize("age", ["stored", "rebuilt"])
def test_a_library_serves_a_program_with_the_stored_header(age, tmp_path):
    library = STORED / "libsquash.so" if age == "stored" else tmp_path / "libsquash.so"
    if age == "rebuilt":
        output("hybrid", "build", f"{STORED}/kernels.py:squash", "--signature", SIGNATURES["squash"], "-o", library)
    Path("main.c").write_text(f"""#include <stdio.h>
        {WRAPPER}
        int main(void) {{
          float x[{X.size}] = {{{", ".join(map(str, X.flat))}}}, y[{X.size}];
          int32_t peaks[{len(X)}];
          int status = wrapped(x, 0.5, y, peaks, {X.shape[0]}, {X.shape[1]});
          FILE *file = fopen("results", "wb");
          return status || !fwrite(y, sizeof y, 1, file) || !fwrite(peaks, sizeof peaks, 1, file) || fclose(file);
        }}""")
    compile_c(f"-I{STORED}", "main.c", library, f"-Wl,-rpath,{library.parent}", "-o", "main")
    output(tmp_path / "main")
    y, peaks = np.fromfile("results", np.float32, X.size), np.fromfile("results", np.int32, offset=X.nbytes)
    check_squash(lambda *_: (y.reshape(X.shape), peaks))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the library is for x86-64")
def test_the_stored_library_is_a_custom_operator():
    squash = hybrid.ops.Custom(f"{STORED}/libsquash.so:squash", (X.shape, X.shape[:1]), ("float32", "int32"), "aot")
    check_squash(lambda x, gain: squash(x, np.array(gain)))


# The C API


@pytest.mark.parametrize("header", INCLUDES)
def test_a_program_of_the_c_api(header, tmp_path):
    library = compiler_library()
    compile_c(f"-I{INCLUDES[header]}", HERE / "caller.c", library, f"-Wl,-rpath,{library.parent}", "-o", "caller")
    for file, arguments in (("kernels.py", [SIGNATURES["tally"]]), ("tally.hybrid.mlir", [])):
        printed = output(tmp_path / "caller", *arguments, text=(STORED / file).read_text())
        assert printed == "1 1 8 1 11 IndexError kernels.py:15\n"


def stored_declarations():
    return re.sub(r"/\*.*?\*/|^#.*?$", "", OLD_HEADER, flags=re.DOTALL | re.MULTILINE)


def test_functions_keep_their_types_and_are_exported():
    prototypes = re.findall(r"HYBRID_API[^;]*;", stored_declarations())
    Path("again.c").write_text("\n".join(["#include <hybrid/hybrid.h>", *prototypes]))
    compile_c(f"-I{INCLUDES['present']}", "-fsyntax-only", "again.c")
    names, library = [re.search(r"(\w+)\(", each)[1] for each in prototypes], ctypes.CDLL(compiler_library())
    assert len(names) > 35
    assert [name for name in names if not hasattr(library, name)] == []


def test_constants_and_fields_stay_where_they_were(tmp_path):
    """A struct may grow at its end only if it says its size, or if the library makes it."""
    text = stored_declarations()
    facts = re.findall(r"HYBRID_\w+", "".join(re.findall(r"enum[\w ]*\{.*?\}", text, re.DOTALL)))
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\n\}", text, re.DOTALL):
        fields = [re.search(r"(\w+)(\).*|\[.*)?;", line)[1] for line in re.findall(r"(?m)^  \S.*;", body)]
        facts += [f"offsetof({name}, {field})" for field in fields]
        facts += [f"sizeof((({name} *)0)->{field})" for field in fields]
        facts += [] if "struct_size" in fields or name in ("hybrid_error", "hybrid_loop") else [f"sizeof({name})"]
    assert {"HYBRID_STAGE_PTX", "offsetof(hybrid_compile_options, on_warning)", "sizeof(hybrid_value)"} <= set(facts)
    lines = "".join(f'printf("{fact} = %ld\\n", (long){fact});\n' for fact in facts)
    Path("facts.c").write_text(f"#include <hybrid/hybrid.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}")
    printed = {}
    for header, folder in INCLUDES.items():
        compile_c(f"-I{folder}", "facts.c", "-o", "facts")
        printed[header] = output(tmp_path / "facts").splitlines()
    assert printed["present"] == printed["stored"]


# Names


@pytest.fixture(scope="module")
def surface():
    return describe()


def test_passes_and_flags_remain(surface):
    assert set(SURFACE["passes"]) <= set(surface["passes"])
    for command, flags in SURFACE["flags"].items():
        assert set(flags) <= set(surface["flags"][command]), command


def test_python_calls_still_bind(surface):
    """The old parameters keep their kinds, defaults and places, and no new one is required."""

    def positional(parameters):
        return [each for each in parameters if " POSITIONAL" in each]

    assert set(SURFACE["python"]) <= set(surface["python"])
    for name, old in SURFACE["python"].items():
        new = surface["python"][name]
        if old is not None:
            assert set(old) <= set(new), name
            assert positional(new)[: len(positional(old))] == positional(old), name
            assert [each for each in new if each not in old and each.endswith(" ") and " VAR_" not in each] == [], name
