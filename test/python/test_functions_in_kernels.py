"""The functions of `math`, `cmath` and NumPy, and their gradients."""

import math

import hybrid
import numpy as np
import pytest
from plain_python import body, check, complexes, integers, reals

EDGES = np.array([0.0, 1.0, -1.0, 2.0, -3.0, 0.3, -0.7, 2.5, -1.5, np.inf, -np.inf])


def table(expressions):
    """A kernel with a row for each expression of the elements `x` and `y`."""
    rows = "".join(f"    out[{row}, i] = {expression}\n" for row, expression in enumerate(expressions))
    start = f"out = np.zeros(({len(expressions)}, len(xs)), xs.dtype)\nfor i, (x, y) in enumerate(zip(xs, ys)):\n"
    return body("xs, ys", start + rows + "return out")


def test_numpy_functions_at_their_edges():
    unary = "arcsin arccos sinh cosh arcsinh arccosh arctanh log10 cbrt square reciprocal deg2rad signbit rint"
    binary = "hypot logaddexp logaddexp2 copysign fmod fmin fmax heaviside nextafter float_power"
    expressions = [f"np.{name}(x)" for name in unary.split()] + [f"np.{name}(x, y)" for name in binary.split()]
    xs, ys = np.meshgrid(EDGES, EDGES)
    check(table(expressions), xs.ravel(), ys.ravel())


def test_math_functions():
    expressions = ["gamma(x)", "lgamma(x)", "erfc(x)", "remainder(x, y)", "modf(x)[0]", "frexp(x)[0]", "frexp(x)[1]"]
    expressions += ["ldexp(x, i)", "log(abs(x), 3)", "floor(x)", "hypot(x, y, 2.0)", "isclose(x, y, abs_tol=1)"]
    check(table([f"math.{expression}" for expression in expressions]), 3 * reals(20), reals(20))
    check(table(["math.gcd(x, y)", "math.lcm(x, y)", "math.isqrt(x)"]), integers(500, 20), integers(60, 20))


def test_counting_functions():
    counts = "math.factorial(n[0]), math.comb(n[1], n[2]), math.comb(n[0], n[2]), math.perm(n[2], 5)"
    check(body("n", f"return {counts}, 1e25 / math.factorial(25)"), np.array([20, 66, 33]))
    with pytest.raises(ValueError, match="does not fit"):
        hybrid.from_source(body("n", "return math.factorial(n[0])"))(np.array([21]))


def test_distances():
    gaps = "np.spacing(x) * 1e15, math.ulp(x[4]) * 1e15, math.dist(x[:2], (3, 5)), math.dist((1e200, 0), x[:2])"
    check(body("x", f"return {gaps}"), EDGES)


def test_cmath_functions():
    names = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh phase"
    expressions = [f"cmath.{name}(x)" for name in names.split()] + ["x / y", "x**y", "x**3", "abs(x)", "x.conjugate()"]
    check(table(expressions), complexes(12), complexes(12))


def test_gradients_are_pytorchs():
    torch = pytest.importorskip("torch")
    unary = ["asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "log10", "erfc"]
    binary = ["hypot", "logaddexp", "logaddexp2"]
    expressions = [f"math.{name}(x)" for name in unary] + [f"np.{name}(x, y)" for name in binary]
    functions = [lambda x, _, name=name: getattr(torch, name)(x) for name in unary]
    functions += [getattr(torch, name) for name in binary]
    for expression, function in zip(expressions, functions, strict=True):
        x, y = torch.tensor(EDGES, requires_grad=True), torch.full((len(EDGES),), 0.5, dtype=torch.float64)
        (want,) = torch.autograd.grad(function(x, y).sum(), x)
        got, _ = hybrid.from_source(table([expression])).vjp(EDGES, y.numpy(), np.ones((1, len(EDGES))))
        np.testing.assert_allclose(got, want, rtol=1e-12, err_msg=expression)


def test_gradients_of_the_gamma_functions():
    torch = pytest.importorskip("torch")
    x = np.array([0.3, 1.0, 2.0, 7.5, 40.0, -0.7, -2.5])
    digamma = torch.digamma(torch.tensor(x)).numpy()
    for name, want in ("lgamma", digamma), ("gamma", digamma * [math.gamma(value) for value in x]):
        got, _ = hybrid.from_source(table([f"math.{name}(x)"])).vjp(x, x, np.ones((1, len(x))))
        np.testing.assert_allclose(got, want, rtol=1e-10)


@pytest.mark.parametrize(
    "statements",
    [
        "y = np.exp(x - x.max(axis=1, keepdims=True))\nreturn y / y.sum(axis=1)[:, None] @ x.T",
        "y = x.copy()\ny[1:] *= y[:-1]\ny[y < 0] = 0\nreturn np.cumsum(y, axis=1).std()",
        "a, b = x.copy(), x * 2\nfor _ in range(3):\n    b[1:] = np.sin(a[:-1]) * b[1:]\n    a, b = b, a\nreturn a",
    ],
)
def test_gradients_of_whole_arrays_match_differences(statements):
    kernel = hybrid.from_source(body("x", statements))
    x, direction = reals(3, 4), reals(3, 4)
    dout = reals(*np.shape(kernel(x)))
    slope = np.sum(dout * (kernel(x + 1e-6 * direction) - kernel(x - 1e-6 * direction))) / 2e-6
    assert np.sum(kernel.vjp(x, dout)[0] * direction) == pytest.approx(slope, rel=1e-5)
