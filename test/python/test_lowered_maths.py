"""Maths functions are within 4 ULP over the whole range. HYBRID_MATHS_SAMPLES sets how densely that is sampled."""

import math
import os
import re

import hybrid
import numpy as np
import pytest
from scheduled import DTYPES, GPUS, RUNNABLE_CPUS, elementwise

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SAMPLES = int(os.environ.get("HYBRID_MATHS_SAMPLES", "30000"))

REFERENCES = {
    **{
        name: getattr(np, name)
        for name in ["exp", "exp2", "expm1", "log", "log2", "log1p", "tanh", "sin", "cos", "tan"]
    },
    "atan": np.arctan,
    "erf": lambda x: np.array([math.erf(v) for v in x.astype(np.float64).tolist()]),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def arguments(dtype, seed=0):
    """Any bits at all, the ranges where functions do their work, and the places where they change course."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    edges = np.array([0, 0.5, 1, 2, 4, 100, 2**17, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal], dtype)
    edges = np.concatenate([edges, np.log(edges[-3:]), np.log2(edges[-3:]), np.arange(1, 90000, 41) * (np.pi / 2)])
    edges = np.concatenate([edges, -edges]).astype(dtype)
    parts = [np.frombuffer(random.bytes(SAMPLES * info.bits // 8), dtype)]
    parts += [random.uniform(-reach, reach, SAMPLES // 4).astype(dtype) for reach in (1, 5, 1.2 * info.maxexp, 2**17)]
    return np.concatenate([*parts, edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])


def assert_close(got, exact):
    rounded = exact.astype(got.dtype)
    largest = np.finfo(got.dtype).max
    assert (np.isnan(got) == np.isnan(rounded)).all()
    assert (np.isinf(got) == np.isinf(rounded)).all()
    assert (np.signbit(got) == np.signbit(rounded))[~np.isnan(got)].all()
    assert (got[exact == 0] == 0).all()
    unit = np.spacing(np.minimum(np.abs(rounded), np.nextafter(largest, 0)))
    assert (np.abs(got - exact) / unit)[np.isfinite(got)].max() <= 4


def wider(x):
    return x.astype(np.float64 if x.dtype == np.float32 else np.longdouble)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("name", REFERENCES)
def test_accuracy(name, element):
    x = arguments(DTYPES[element])
    exact = REFERENCES[name](wider(x))
    for lanes, cpu in [(0, "native"), (8, "native"), (13, "native"), (3, RUNNABLE_CPUS[1]), (0, GPUS[0])]:
        assert_close(elementwise(f"%r = math.{name} %x0 : R", [element], element, lanes, cpu)(x), exact)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(("name", "reference"), [("powf", np.power), ("atan2", np.arctan2)])
def test_accuracy_with_two_arguments(name, reference, element):
    x = arguments(DTYPES[element])
    y = np.random.default_rng(1).permutation(x)
    # The C library's pow tells a signalling NaN from a quiet one, which a wider type cannot.
    x, y = (np.where(np.isnan(v), np.nan, v) for v in (x, y))
    exact = reference(wider(x), wider(y))
    for lanes, cpu in [(0, "native"), (8, "native"), (0, GPUS[0])]:
        assert_close(elementwise(f"%r = math.{name} %x0, %x1 : R", [element] * 2, element, lanes, cpu)(x, y), exact)


@pytest.mark.parametrize("exponent", [-1.0, 1.0, 2.0, 3.0, 4.0])
def test_small_constant_powers(exponent):
    x = arguments(np.float32)
    body = f"%c = arith.constant dense<{exponent}> : R %r = math.powf %x0, %c : R"
    assert_close(elementwise(body, ["f32"], "f32", 8)(x), wider(x) ** exponent)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("exp", [0, -np.inf, -200], [1, 0, 0]),
        ("exp2", [0, 10, -149], [1, 1024, 2**-149]),
        ("log2", [1, 1024, 2**-149], [0, 10, -149]),
        ("cos", [0, np.pi, 2 * np.pi], [1, -1, 1]),
        ("sin", [np.pi / 2, -np.pi / 2], [1, -1]),
        ("tanh", [20, -np.inf], [1, -1]),
        ("erf", [5, -np.inf], [1, -1]),
        ("rsqrt", [1, 4, 2**-20], [1, 0.5, 1024]),
    ],
)
def test_values_that_users_know_are_exact(name, x, expected):
    assert elementwise(f"%r = math.{name} %x0 : R", ["f32"], "f32", 8)(np.float32(x)).tolist() == expected


def test_a_sine_never_exceeds_one():
    x = (np.float32(np.pi / 2).view(np.int32) + np.arange(-20000, 20000, dtype=np.int32)).view(np.float32)
    assert elementwise("%r = math.sin %x0 : R", ["f32"], "f32", 8)(x).max() == 1


@pytest.mark.parametrize("cpu", [*RUNNABLE_CPUS, GPUS[0]])
@pytest.mark.parametrize(
    ("name", "reference"),
    [("sqrt", np.sqrt), ("floor", np.floor), ("ceil", np.ceil), ("trunc", np.trunc), ("roundeven", np.rint)],
)
def test_exact_functions(name, reference, cpu):
    x = np.concatenate([arguments(np.float32), np.arange(-4, 4, 0.5, np.float32)])
    lanes = 0 if cpu in GPUS else 5
    np.testing.assert_array_equal(elementwise(f"%r = math.{name} %x0 : R", ["f32"], "f32", lanes, cpu)(x), reference(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("exponent", [-3.0, -2.0, -1.5, -0.5, 1.5, 2.5])
def test_powers_that_are_roots_and_quotients(exponent, dtype):
    x, kernel = arguments(dtype), hybrid.from_source(f"def f(x):\n    return x ** {exponent}")
    assert "powf" not in kernel.ir(x)
    assert_close(kernel(x), wider(x) ** wider(np.full_like(x, exponent)))


@pytest.mark.parametrize(("glibc", "vector_forms"), [(28, {"pow"}), (35, {"pow", "atan"})])
def test_only_the_vector_forms_that_glibc_has_are_called(glibc, vector_forms):
    text = "def f(x):\n    for i in range(len(x)):\n        x[i] = atan(x[i]) ** x[i]"
    code = hybrid.from_source(text)._with(machine=f"glibc={glibc}").ir(np.ones(64), stage="llvm", cpu="x86-64-v3")
    assert set(re.findall(r"@_ZGV[a-zA-Z0-9]+_(\w+)", code)) == vector_forms
