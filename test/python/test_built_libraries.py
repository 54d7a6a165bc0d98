"""A built library runs without the compiler, and answers a bad call with a code."""

import ctypes
import os
import platform
import subprocess

import hybrid
import numpy as np
import pytest

BAD_ARGUMENT, UNSUPPORTED_CPU, VALUE_ERROR, INDEX_ERROR = 1, 2, 3, 4

LOOK_UP = """
def look_up(table, picks, scale, extra):
    rows = output_tensor((picks.shape[0] + extra, table.shape[1]), table.dtype)
    scaled = allocate(table.shape, table.dtype)
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            scaled[i, j] = atan(table[i, j]) * scale
    for i in range(picks.shape[0]):
        for j in range(table.shape[1]):
            rows[i, j] = scaled[picks[i], j]
    return rows, picks
"""
SIGNATURE = "float32[R,C], int32[?], float, int"
DOUBLE = "def {}(int, new):\n    for i in range(int.shape[0]):\n        new[i] = 2 * int[i]\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    hybrid.from_source(LOOK_UP).export(folder / "libk.so", signature=SIGNATURE)
    return folder


def call(folder, arrays):
    count = len(arrays)
    shapes = [np.array(array.shape, np.int64) for array in arrays]
    data, shapes_at = ((ctypes.c_void_p * count)(*(a.ctypes.data for a in group)) for group in (arrays, shapes))
    ranks = (ctypes.c_int * count)(*(array.ndim for array in arrays))
    dtypes = (ctypes.c_char_p * count)(*(array.dtype.name.encode() for array in arrays))
    return ctypes.CDLL(str(folder / "libk.so")).look_up(count, data, ranks, shapes_at, dtypes, None, None)


def good_arrays():
    table, picks = np.random.default_rng(0).random((300, 700), np.float32), np.int32([5, 299, 5])
    return [table, picks, np.array(2.0), np.array(1), np.full((4, 700), 9, np.float32), np.zeros(3, np.int32)]


def test_results_and_returned_inputs(folder):
    table, picks, _, _, rows, returned = arrays = good_arrays()
    assert call(folder, arrays) == 0
    np.testing.assert_allclose(rows[:3], 2 * np.arctan(table[picks]), rtol=1e-6)
    assert not rows[3].any()
    assert (returned == picks).all()


@pytest.mark.parametrize(
    ("position", "replace", "code"),
    [
        (0, lambda arrays: arrays[0].astype(np.float64), BAD_ARGUMENT),
        (0, lambda arrays: arrays[0].ravel(), BAD_ARGUMENT),
        (3, lambda arrays: np.array(1, np.int32), BAD_ARGUMENT),
        (4, lambda arrays: np.zeros((3, 700), np.float32), BAD_ARGUMENT),
        (4, lambda arrays: arrays[0][:4], BAD_ARGUMENT),
        (3, lambda arrays: np.array(-4), VALUE_ERROR),
        (1, lambda arrays: np.int32([0, 300, 0]), INDEX_ERROR),
    ],
)
def test_bad_calls(folder, position, replace, code):
    arrays = good_arrays()
    arrays[position] = replace(arrays)
    assert call(folder, arrays) == code


def test_missing_arguments(folder):
    assert call(folder, good_arrays()[:5]) == BAD_ARGUMENT
    assert ctypes.CDLL(str(folder / "libk.so")).look_up(6, None, None, None, None, None, None) == BAD_ARGUMENT


@pytest.fixture(scope="module")
def program(folder):
    """Links two objects, and exits with the first code that is not 0."""
    hybrid.from_source(LOOK_UP).export(folder / "first.o", signature=SIGNATURE)
    hybrid.from_source(DOUBLE.format("pool")).export(folder / "second.o", signature="int8[N], int8[N]")
    (folder / "main.c").write_text("""
        #include "first.h"
        #include "second.h"
        #include <stdio.h>
        int main(void) {
          float table[2] = {0, 1}, rows[2];
          int32_t picks[1] = {1};
          int8_t small[2] = {3, 4}, doubled[2];
          int64_t shape[2], picks_shape[1];
          int code = look_up_shapes(4.0, 1, shape, picks_shape, 2, 1, 1);
          code = code ? code : look_up_run(table, picks, 4.0, 1, rows, NULL, 2, 1, 1);
          code = code ? code : pool_run(small, doubled, 2);
          if (code == HYBRID_KERNEL_OK)
            printf("%d %d %.3f %d %d", (int)shape[0], (int)shape[1], rows[0], doubled[1], pool_run(small, NULL, 2));
          return code;
        }""")
    command = "cc -std=c99 -Wall -Wpedantic -Werror main.c first.o second.o -lgomp -lm && c++ -fsyntax-only second.h"
    subprocess.run(command, shell=True, cwd=folder, check=True)
    return folder / "a.out"


def test_typed_entry_points(program):
    assert subprocess.run(program, capture_output=True, text=True, check=True).stdout == "2 1 3.142 8 1"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="hides a feature of x86")
def test_a_missing_instruction_set_is_reported(program):
    hidden = os.environ | {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-SSE4_2"}
    assert subprocess.run(program, env=hidden, check=False).returncode == UNSUPPORTED_CPU


@pytest.mark.parametrize(("cpu", "machine"), [("x86-64-v4", 62), ("neoverse-v1", 183)])
def test_objects_for_other_cpus(tmp_path, cpu, machine):
    (tmp_path / "k.py").write_text(LOOK_UP)
    command = ["hybrid", "build", "k.py", "--signature", SIGNATURE, "--cpu", cpu, "-o", "k.o"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "k.o").read_bytes()[18] == machine


@pytest.mark.parametrize("name", ["double", "strcmp", "memcpy"])
def test_names_that_c_has_taken(tmp_path, name):
    with pytest.raises(ValueError, match="rename the kernel"):
        hybrid.from_source(DOUBLE.format(name)).export(tmp_path / "k.o", signature="int8[N], int8[N]")
    assert not list(tmp_path.iterdir())


def test_a_failed_link_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "cc --no-such-option")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.raises(RuntimeError, match="no-such-option"):
        hybrid.from_source(DOUBLE.format("twice")).export(tmp_path / "k.so", signature="int8[N], int8[N]")
    assert not list(tmp_path.iterdir())
