"""Neither what is known at compile time, nor where an expression stands, changes the bits of its value."""

import math

import gpu
import hybrid
import numpy as np
import pytest

FUNCTIONS = "exp exp2 expm1 log log2 log1p sin cos tan atan tanh erf rsqrt sigmoid".split()


def function(parameters, *lines):
    return hybrid.from_source("\n    ".join([f"def k({parameters}):", *lines]))


def rows(expressions, parameters="x", loop="range"):
    stores = [f"    y[{row}, i] = {expression}" for row, expression in enumerate(expressions)]
    return function(
        parameters,
        f"y = output_tensor(({len(stores)}, len(x)), x.dtype)",
        f"for i in {loop}(len(x)):",
        *stores,
        "return y",
    )


def on_cpu(kernel, *arguments):
    return kernel(*arguments)


each_target = pytest.mark.parametrize("run", [on_cpu, gpu.run], ids=["cpu", "gpu"])


def numbers(dtype, size=203):
    return np.random.default_rng(0).uniform(0.1, 3, size).astype(dtype)


@each_target
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_power_is_the_same_for_a_known_exponent(run, dtype):
    exponents = [3, 2, 4, -1, 0.5, 1, 0, -0.5, 10]
    names = [f"p{n}" for n in range(len(exponents))]
    expressions = [f"x[i] ** {name}" for name in names] + [f"{name} ** x[i]" for name in names]
    kernel = rows(expressions, ", ".join(["x", *names]))
    x = np.concatenate([numbers(dtype), np.array([-0.0, -np.inf, -2, np.nan], dtype)])
    known = run(kernel, x, *exponents)
    np.testing.assert_array_equal(known, run(kernel._with(dynamic=True), x, *exponents))
    wanted = [[math.pow(value, exponent) for value in x[:9].tolist()] for exponent in exponents]
    np.testing.assert_allclose(known[: len(names), :9], np.array(wanted).astype(dtype), rtol=4 * np.finfo(dtype).eps)


def test_a_literal_square_is_one_multiply():
    text = rows(["x[i] ** 2"]).ir(numbers(np.float32), stage="hybrid")
    assert (text.count("arith.mulf"), text.count("math.")) == (1, 0)


@each_target
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_function_of_parameters_and_sizes_is_the_same_when_they_are_known(run, dtype):
    operands = ["p", "len(x) / 7", "cast(p, x.dtype) * 3"]
    expressions = [f"{name}({operand})" for name in FUNCTIONS for operand in operands]
    kernel = rows([*expressions, "p ** 3", "p ** p", "len(x) ** -3", "atan2(p, len(x))"], "x, p")
    for p in (0.3, 1.7):
        known = run(kernel, numbers(dtype, 20), p)
        np.testing.assert_array_equal(known, run(kernel._with(dynamic=True), numbers(dtype, 20), p))
        assert known[0, 0] == dtype(math.exp(p))


@each_target
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_function_is_the_same_in_a_loop_short_enough_to_unroll(run, dtype):
    expressions = [f"{name}(cast(p + i, x.dtype))" for name in FUNCTIONS] + ["cast(p, x.dtype) ** (i + 1)"]
    expressions += [f"{name}(t[0])" for name in FUNCTIONS]
    stores = [f"        y[j, i, {row}] = x[j] * {expression}" for row, expression in enumerate(expressions)]
    head = f"y = output_tensor((len(x), n, {len(stores)}), x.dtype)", "t = allocate((1,), x.dtype)", "t[0] = p"
    kernel = function("x, n, p", *head, "for j in range(len(x)):", "    for i in range(n):", *stores, "return y")
    arguments = np.ones(40, dtype), 3, 0.7
    np.testing.assert_array_equal(run(kernel, *arguments), run(kernel._with(dynamic=True), *arguments))


@each_target
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_function_is_the_same_for_scalars_and_vectors(run, dtype):
    expressions = [f"{name}(x[i])" for name in FUNCTIONS] + ["x[i] ** 1.7", "atan2(x[i], 0.3)", "sin(x[i] * 1e6)"]
    x = numbers(dtype)
    whole = run(rows(expressions), x)
    np.testing.assert_array_equal(whole, run(rows(expressions, loop="serial"), x))
    np.testing.assert_array_equal(whole[:, :3], run(rows(expressions), x[:3]))


@each_target
def test_a_function_is_the_same_where_unrolling_leaves_a_constant(run):
    body = [f"    y[i, {row}] = {name}(x[i] if i else p)" for row, name in enumerate(FUNCTIONS)]
    kernel = function(
        "x, p", f"y = output_tensor((len(x), {len(body)}), x.dtype)", "for i in range(len(x)):", *body, "return y"
    )
    x = np.full(2, 0.7, np.float32)
    np.testing.assert_array_equal(*run(kernel, x, 0.7))


def test_a_function_is_the_same_where_a_known_condition_chooses_its_operand():
    head = "y = output_tensor((2, 20, len(x)), x.dtype)", "scale = 0.5", "if n > 0:", "    scale = 1 / (len(x) // n)"
    body = "        y[0, k, i] = tanh(scale * (k + 1))", "        y[1, k, i] = tanh(x[i] if n < 0 else 0.1 * k)"
    kernel = function("x, n", *head, "for i in range(len(x)):", "    for k in const_range(20):", *body, "return y")
    x = numbers(np.float64, 23)
    np.testing.assert_array_equal(kernel(x, 2), kernel._with(dynamic=True)(x, 2))


@each_target
def test_a_function_of_a_checked_quotient_is_the_same_when_it_is_known(run):
    kernel = rows([f"tanh({top} / (len(x) // n))" for top in range(10, 18)], "x, n")
    dynamic = kernel._with(dynamic=True)
    np.testing.assert_array_equal(run(kernel, np.ones(40), 2), run(dynamic, np.ones(40), 2))
    with pytest.raises(ZeroDivisionError):
        run(dynamic, np.ones(40), 0)


def test_a_function_is_the_same_after_hundreds_of_others():
    body = "    for n in const_range(100):", "        y[n, i] = exp(x[n, i]) + sin(x[n, i] * 1e5)"
    kernel = function("x, y", "for i in range(x.shape[1]):", *body)
    x = np.tile(numbers(np.float32, 64), (100, 1))
    kernel(x, y := np.zeros_like(x))
    np.testing.assert_array_equal(y, np.tile(y[0], (100, 1)))
    np.testing.assert_allclose(y, np.exp(x) + np.sin(x * np.float32(1e5)), rtol=1e-5, atol=1e-6)


def test_powers_and_logarithms_that_users_know_are_exact():
    got = rows(["2.0 ** -i", "10.0 ** i", "log2(2.0 ** i)"], loop="serial")(np.zeros(22))
    assert got.tolist() == [[2.0**-i for i in range(22)], [10.0**i for i in range(22)], list(range(22))]
