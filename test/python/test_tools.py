"""The three commands, as a user at a shell meets them."""

import io
import os
import re
import resource
import stat
import subprocess

import ml_dtypes
import numpy as np
import pytest

KERNELS = """
import hybrid

@hybrid.kernel
def copy(a):
    y = output_tensor(a.shape, a.dtype)
    for i in grid(a.shape):
        y[i] = a[i]
    return y

@hybrid.kernel
def scale(factor, a):
    for i in range(a.shape[0]):
        a[i] *= factor

@hybrid.kernel
def several(a):
    y = output_tensor((1,), a.dtype)
    y[0] = a[0] + a[1]
    return y, a, y

@hybrid.kernel
def configured(shape, dtype, flag, nothing):
    y = output_tensor(shape, dtype)
    if flag and nothing is None:
        y[1, 0] = 7
    return y

@hybrid.kernel
def pick(a, i):
    y = output_tensor((), a.dtype)
    y[()] = a[i]
    return y

@hybrid.kernel
def running_sum(a):
    for i in parallel(1, a.shape[0]):
        a[i] += a[i - 1]

@hybrid.kernel
def misspelt(a):
    a[0] = sqirt(a[0])
"""
DTYPES = [np.dtype(code) for code in [*"?bhilBHILefd", ml_dtypes.bfloat16]]
EMPTY_MODULE = "module {\n}\n\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.py").write_text(KERNELS)
    (tmp_path / "empty.mlir").write_text("")
    return tmp_path


def start(command, **options):
    return subprocess.run(command, shell=True, capture_output=True, timeout=120, **{"text": True, **options})


def succeed(command, **options):
    done = start(command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refuse(command, **options):
    """The error message of a command that must fail and leave the folder as it was."""
    before = {name: os.stat(name).st_mtime_ns for name in os.listdir()}
    done = start(command, **options)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert {name: os.stat(name).st_mtime_ns for name in os.listdir()} == before
    return done.stderr


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def copied():
    succeed("hybrid run k.py:copy a.npy -o y.npy")
    return np.load("y.npy")


@pytest.mark.parametrize(
    "tool",
    [
        "hybrid",
        "hybrid run",
        "hybrid explain",
        "hybrid build",
        "hybrid schedule",
        "hybrid tune",
        "hybrid-opt",
        "hybrid-translate",
    ],
)
def test_help_and_version(tool):
    assert re.search(rf"Examples?:\n  {tool} ", succeed(f"{tool} --help"))
    assert re.fullmatch(rf"{tool.split()[0]} \d+\.\d+\.\d+\n", succeed(f"{tool} --version"))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_in_either_order(dtype):
    is_void = dtype == ml_dtypes.bfloat16
    a = np.arange(-3, 21).reshape(2, 3, 4).astype(dtype)
    for stored in (a, np.asfortranarray(a if is_void else a.astype(dtype.newbyteorder(">")))):
        np.save("a.npy", stored)
        y = copied()
        np.testing.assert_array_equal(y.view(dtype) if is_void else y, a, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1, 2) * 4])
def test_versions_and_shapes(version, shape):
    a = np.random.default_rng(0).random(shape)
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, a, version)
    np.testing.assert_array_equal(copied(), a, strict=True)


def test_headers_from_other_writers(folder):
    (folder / "a.npy").write_bytes(npy('{"shape":(1L,3L),"fortran_order":False,"descr":"|b1"}', b"\0\1\xff"))
    assert copied().view(np.uint8).tolist() == [[0, 1, 1]]


def header(descr="'<f4'", shape="(2,)"):
    return npy(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is empty"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (b"PK\3\4", "zip archive"),
        (b"\x93NUMPY\x04\x00", "version 4"),
        (header()[:30], "ends inside its header"),
        (header() + b"1234567", "has 7 bytes of data, and its shape needs 8"),
        (header(descr="'<f16'"), "its dtype, '<f16', is not"),
        (header(descr="'|O'"), "its dtype, '|O', is not"),
        (header(descr="[('x', '<f4')]"), "holds records"),
        (header(shape="(-1,)"), "header is damaged"),
        (npy("{'descr': '<f4', 'descr': '<f4', 'shape': ()}"), "header is damaged"),
        (header(shape=(1,) * 9), "more than 8 axes"),
        (header(shape=(2**32, 2**32)), "shape is too large"),
        (header(shape=(2**64,)), "shape is too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays(folder, contents, message):
    (folder / "a.npy").write_bytes(contents)
    error = refuse("hybrid run k.py:copy a.npy -o y.npy")
    assert error.startswith("hybrid: error: cannot read 'a.npy': ")
    assert message in error


@pytest.mark.parametrize(("name", "limit"), [("float16", 1), ("float32", 1), ("float64", 1), ("int8", 10)])
def test_random_data_is_seeded_and_spread(name, limit):
    succeed(f"for n in 1 2; do hybrid run k.py:copy '{name}[40, 50]' -o $n.npy; done")
    first = np.load("1.npy")
    np.testing.assert_array_equal(first, np.load("2.npy"))
    assert (first.dtype, first.shape) == (name, (40, 50))
    assert 0 <= first.min() < 0.1 * limit
    assert 0.8 * limit < first.max() < limit


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.array([[-128, 2], [3, 127]], np.int8), "int8[2,2]\n[[-128, 2],\n [3, 127]]\n"),
        (np.array([0.1, -np.inf, np.nan, 16777215], np.float32), "float32[4]\n[0.1, -inf, nan, 16777215]\n"),
        (np.array([1.5, -2], ml_dtypes.bfloat16), "bfloat16[2]\n[1.5, -2]\n"),
        (np.array(2**64 - 1, np.uint64), "uint64[]\n18446744073709551615\n"),
        (np.arange(1000), "int64[1000]\n[0, 1, 2, ..., 997, 998, 999]\n"),
    ],
)
def test_results_are_printed(values, text):
    np.save("a.npy", values)
    assert succeed("hybrid run k.py:copy a.npy") == text


def test_compile_time_arguments():
    assert succeed("hybrid run k.py:configured '(2, 1)' int16 True None") == "int16[2,1]\n[[0],\n [7]]\n"


@pytest.mark.parametrize("bench", ["", "--bench"])
def test_a_written_argument_is_the_result_of_one_run(bench):
    np.save("a.npy", np.array([1.0, 2.0]))
    output = succeed(f"hybrid run k.py:scale -1.5 a.npy -o y.npy {bench}")
    assert (np.load("y.npy").tolist(), np.load("a.npy").tolist()) == ([-1.5, -3], [1, 2])
    assert ("median" in output) == bool(bench)


def test_several_results():
    np.save("a.npy", np.array([3, 4]))
    succeed("hybrid run k.py:several a.npy -o 0.npy -o=1.npy -o 2.npy")
    assert [np.load(f"{i}.npy").tolist() for i in range(3)] == [[7], [3, 4], [7]]


def test_arrays_through_pipes():
    np.save("a.npy", np.arange(50_000.0))
    output = succeed("cat a.npy | hybrid run k.py:scale 2 - -o - --bench", text=False)
    np.testing.assert_array_equal(np.load(io.BytesIO(output)), 2 * np.arange(50_000.0))


def test_a_colon_in_a_path(folder):
    (folder / "a:b.py").write_text("def same(a):\n    return a\n")
    assert succeed("hybrid run a:b.py 'bool[0]'") == succeed("hybrid run a:b.py:same 'bool[0]'") == "bool[0]\n[]\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("hybrid", "Usage:"),
        ("hybrid walk k.py", "unknown command 'walk'"),
        ("hybrid run", "no kernel file"),
        ("hybrid run gone.py", "cannot read 'gone.py': No such file"),
        ("hybrid run .", "cannot read '.': Is a directory"),
        ("hybrid run k.py 'int8[2]'", "copy"),
        ("hybrid run k.py:cpy 'int8[2]'", "cpy"),
        ("hybrid run k.py:copy --fast", "unknown option '--fast'"),
        ("hybrid run k.py:copy 'int8[2]' -o", "-o needs a value"),
        ("hybrid run k.py:copy 'int8[2]' --target tpu", "unknown target 'tpu'"),
        ("hybrid run k.py:copy 'int8[2]' --cpu z80", "z80"),
        ("hybrid run k.py:copy gone.npy", "cannot read 'gone.npy'"),
        ("hybrid run k.py:copy 'float[2]'", "unknown dtype 'float'"),
        ("hybrid run k.py:copy 'int8[N]'", "whole sizes"),
        ("hybrid run k.py:copy 'int8[-1]'", "whole sizes"),
        ("hybrid run k.py:copy 'int64[4000000000,4000000000]'", "not enough memory"),
        ("hybrid run k.py:scale 9223372036854775808 'int8[2]'", "a 64-bit number"),
        ("hybrid run k.py:scale 1,5 'float32[2]'", "'1,5' is not"),
        ("hybrid run k.py:pick 'int8[2]' 5 -o y.npy", "k.py:32:"),
        ("hybrid run k.py:misspelt 'float32[2]' -o y.npy", "k.py:42:12: error:"),
        ("hybrid run k.py:several 'int8[2]' -o y.npy", "has 3 results"),
        ("hybrid run k.py:several 'int8[2]' -o y.npy -o z.npy -o ./y.npy", "both be written to './y.npy'"),
        ("hybrid run k.py:several 'int8[2]' -o y.npy -o empty.mlir -o gone/z.npy", "cannot write 'gone/z.npy'"),
        ("hybrid run k.py:copy 'int8[2]' -o k.py", "would overwrite the source"),
        ("hybrid run k.py:copy 'int8[2]' >/dev/full", "No space left"),
        ("hybrid explain k.py:copy", "--signature"),
        ("hybrid explain k.py:copy --signature 'int8[2'", "signature"),
        ("hybrid build k.py:copy --signature 'int8[2]'", "needs one -o"),
        ("hybrid build k.py:misspelt --signature 'float32[2]' -o libk.so", "k.py:42:12: error:"),
        ("hybrid-translate k.py", "give one of"),
        ("hybrid-translate --import-hybrid --kernel misspelt --signature 'int8[2]' -o y <k.py", "<stdin>:42:12:"),
        ("hybrid-translate --mlir-to-llvmir k.py -o empty.mlir", "k.py:2:"),
        ("hybrid-translate --import-hybrid k.py -o k.py", "would overwrite the input"),
        ("hybrid-opt k.py -o empty.mlir", "k.py:2:"),
        ("hybrid-opt gone.mlir -o empty.mlir", "gone.mlir"),
    ],
)
def test_mistakes(command, message):
    assert message in refuse(command)


def test_a_write_that_fails_half_way_keeps_the_old_file(folder):
    (folder / "y.npy").write_text("old")
    limit = (100_000, 100_000)
    command = "hybrid run k.py:copy 'float64[100000]' -o y.npy"
    assert "File too large" in refuse(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))


def test_links_and_permissions_survive(folder):
    (folder / "link").symlink_to("target")
    succeed("hybrid-opt empty.mlir -o link && chmod 640 target && hybrid-opt empty.mlir -o link")
    assert (folder / "link").is_symlink()
    assert (folder / "target").read_text() == EMPTY_MODULE
    assert stat.S_IMODE(os.stat("target").st_mode) == 0o640


def test_a_pipe_is_written_directly_and_never_removed():
    os.mkfifo("pipe")
    assert succeed("hybrid-opt empty.mlir -o pipe & cat pipe") == EMPTY_MODULE
    refuse("hybrid-opt k.py -o pipe")
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)


def test_explain_and_warnings():
    done = start("hybrid explain k.py:running_sum --signature 'float32[N]'")
    assert "for i in parallel(1, a.shape[0])" in done.stdout
    assert re.search(r"k\.py:37:\d+: warning:", start("hybrid run k.py:running_sum 'int8[9]'").stderr)


def test_build_writes_a_library_and_a_header():
    succeed("hybrid build k.py:copy --signature 'float32[N]' -o libk.so && cc -fsyntax-only libk.h")
    assert " T copy\n" in succeed("nm -D libk.so")


IMPORT = "hybrid-translate --import-hybrid k.py --kernel scale --signature 'float, float32[N]'"


def test_stages_compose_to_the_whole_pipeline():
    # Between the stages, the places that error messages name must survive as text.
    stages = (
        "--hybrid-neutral-pipeline --mlir-print-debuginfo",
        "--hybrid-cpu-scheduling-pipeline --mlir-print-debuginfo",
        "--hybrid-cpu-lowering-pipeline",
    )
    stepwise = succeed(" | hybrid-opt ".join([IMPORT, *stages]))
    assert stepwise == succeed(f"{IMPORT} | hybrid-opt --hybrid-cpu-pipeline")
    assert "x float>" in succeed("hybrid-translate --mlir-to-llvmir", input=stepwise)


def test_locations_are_kept_on_request():
    assert '"k.py":13:' in succeed(f"{IMPORT} --mlir-print-debuginfo | hybrid-opt --mlir-print-debuginfo")
    assert "k.py" not in succeed(IMPORT)


def test_llvm_knows_every_cpu_that_we_name():
    listed = refuse("hybrid-opt empty.mlir --hybrid-set-cpu=cpu=z80").partition("known ones are ")[2]
    names = listed.splitlines()[0].split(", ")
    assert {"x86-64-v3", "znver4", "aarch64", "apple-m1"} <= set(names)
    for name in names:
        done = start(f"hybrid build k.py:scale --signature 'float, float32[16]' --cpu {name} -o k.o")
        assert (name, done.returncode, done.stderr) == (name, 0, "")


def test_a_printed_schedule_is_followed_by_every_command(folder):
    signature = "--signature 'float, float32[100]'"
    (folder / "part.schedule").write_text("split i 7 week day\n")
    succeed(f"hybrid schedule k.py:scale {signature} --schedule part.schedule -o whole.schedule")
    whole = (folder / "whole.schedule").read_text()
    assert whole.startswith("version 1\nsplit i 7 week day\n") and whole.endswith("\nend\n")
    assert succeed(f"hybrid schedule k.py:scale {signature} --schedule -", input=whole) == whole
    np.save("a.npy", np.arange(100, dtype="f"))
    succeed("hybrid run k.py:scale 3.0 a.npy --schedule whole.schedule -o b.npy")
    np.testing.assert_array_equal(np.load("b.npy"), 3 * np.arange(100))
    (folder / "lanes.schedule").write_text("vectorize i 2\n")
    assert "2 lanes" in succeed(f"hybrid explain k.py:scale {signature} --schedule lanes.schedule")
    succeed(f"hybrid build k.py:scale {signature} -o own.o")
    succeed(f"hybrid build k.py:scale {signature} --schedule lanes.schedule -o given.o")
    assert (folder / "own.o").read_bytes() != (folder / "given.o").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "hybrid run k.py:running_sum 'float32[9]' --schedule bad.schedule -o a.npy",
        "hybrid tune k.py:running_sum 'float32[9]' --schedule bad.schedule -o k.schedule",
        "hybrid build k.py:running_sum --signature 'float32[9]' --schedule bad.schedule -o k.o",
        "hybrid explain k.py:running_sum --signature 'float32[9]' --schedule bad.schedule",
        "hybrid-translate --import-hybrid k.py --kernel running_sum --signature 'float32[9]' --mlir-print-debuginfo"
        " | hybrid-opt --hybrid-set-schedule=file=bad.schedule --hybrid-cpu-pipeline",
    ],
)
def test_a_bad_step_is_shown_in_its_file(folder, command):
    for step, column in ("parallel i", 3), ("split i none a b", 11):
        (folder / "bad.schedule").write_text(f"# A comment.\n  {step}\n")
        assert re.search(rf"bad.schedule:2:{column}: .*'{step}'.*\n.*  {step}\n +\^", refuse(command))
    (folder / "bad.schedule").unlink()
    assert "cannot read 'bad.schedule'" in refuse(command)


def test_tuning_prints_a_schedule_and_says_what_it_did():
    done = start("hybrid tune k.py:scale 2.0 'float32[100]' --seconds 0.3 --dropped")
    assert done.returncode == 0 and done.stdout.startswith("version 1\n")
    assert re.search(r"^scale: \d+ tried, best .*; \d+ dropped\n\Z", done.stderr, re.M)
    assert "from 0 up" in refuse("hybrid tune k.py:scale 2.0 'float32[100]' --seconds soon")
    assert "only with 'tune'" in refuse("hybrid run k.py:scale 2.0 'float32[100]' --seconds 1")
