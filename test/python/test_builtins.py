"""The value and the derivatives of every built-in and operator, against PyTorch, at the points where they go wrong."""

import itertools
import math
import re

import hybrid
import hybrid.lang
import numpy as np
import pytest

torch = pytest.importorskip("torch")

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
WEIGHTS = (1, 4, 16)
# The sign of a zero from these follows IEEE 754 or NumPy, and not PyTorch.
OWN_ZEROS = ("min", "max", "x % ")


def flat(function):
    """PyTorch has no derivative for some steps. Ours is 0."""
    return lambda *operands: function(*(each.detach() for each in operands))


SAME_NAMES = (
    "sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tan atan tanh erf sigmoid abs floor ceil trunc round".split()
)
EXPONENTS = "0 1 2 3 4 5 -1 -2 0.5 -0.5 -1.5 2.5 3.5".split()
# An expression in x, y and z, and the same for PyTorch.
TABLE = {
    **{f"{name}(x)": lambda x, y, z, name=name: getattr(torch, name)(x) for name in SAME_NAMES},
    # PyTorch takes a constant exponent of a half for a root, which Python does not.
    **{f"x ** {text}": lambda x, y, z, text=text: x ** torch.full_like(x, float(text)) for text in EXPONENTS},
    **{f"float({name}(x))": lambda x, y, z, name=name: getattr(x, name)() for name in ("isnan", "isinf", "isfinite")},
    "sign(x)": lambda x, y, z: torch.where(x.isnan(), x.detach(), x.sign()),  # NaN stays, as in NumPy.
    "-x": lambda x, y, z: -x,
    "+x": lambda x, y, z: x,
    "float(x)": lambda x, y, z: x,
    "cast(float32(x), x.dtype)": lambda x, y, z: x.float().to(x.dtype),
    "x + y": lambda x, y, z: x + y,
    "x - y": lambda x, y, z: x - y,
    "x * y": lambda x, y, z: x * y,
    "fma(x, y, z)": lambda x, y, z: x * y + z,
    "x / y": lambda x, y, z: x / y,
    "x % y": lambda x, y, z: x % y,
    "x % 3.0": lambda x, y, z: x % 3.0,
    "x // y": flat(lambda x, y, z: x // y),
    "ceil_div(x, y)": flat(lambda x, y, z: -(-x // y)),
    "x ** y": lambda x, y, z: x**y,
    "power(2.0, x)": lambda x, y, z: 2.0**x,
    "atan2(x, y)": lambda x, y, z: torch.atan2(x, y),
    "min(x, y)": lambda x, y, z: torch.minimum(x, y),
    "max(x, y)": lambda x, y, z: torch.maximum(x, y),
    "max(x, x)": lambda x, y, z: torch.maximum(x, x),
    "max(0.0, x)": lambda x, y, z: torch.maximum(torch.zeros_like(x), x),
    "min(x, y, z)": lambda x, y, z: torch.minimum(torch.minimum(x, y), z),
    "x if x > y else y": lambda x, y, z: torch.where(x > y, x, y),
    "x or y": lambda x, y, z: torch.where(x != 0, x, y),
}


def points(dtype):
    """Every pair of the special values, and a third operand that is often equal to one of the two."""
    limits = torch.finfo(dtype)
    sizes = [0, 0.3, 0.5, 1, 2, 3, 6, 20, math.inf, limits.max, limits.tiny, limits.tiny * limits.eps, limits.eps]
    values = [math.nan, *(sign * size for size in map(float, sizes) for sign in (1, -1))]
    triples = [(x, y, (x, y, 1.5, -2)[n % 4]) for n, (x, y) in enumerate(itertools.product(values, values))]
    return torch.tensor(triples, dtype=torch.float64).T.to(dtype)


def table_kernel():
    """Each row of the arguments goes through one expression, so that one compilation serves them all."""
    lines = ["def table(a, b, c):", "out = output_tensor(a.shape, a.dtype)"]
    for row, text in enumerate(TABLE):
        lines += ["for i in range(a.shape[1]):", f"    x, y, z = a[{row}, i], b[{row}, i], c[{row}, i]"]
        lines.append(f"    out[{row}, i] = {text}")
    return hybrid.from_source("\n    ".join([*lines, "return out"]))


def derivatives(value, operands):
    if not value.requires_grad:
        return [torch.zeros_like(each) for each in operands]
    return torch.autograd.grad(value, operands, torch.ones_like(value), create_graph=True, materialize_grads=True)


def by_pytorch(function, operands, order):
    """The value, the gradient, or the gradient of a weighted sum of the gradient."""
    operands = [each.clone().requires_grad_() for each in operands]
    results = [function(*operands).to(operands[0].dtype)]
    for _ in range(order):
        results = derivatives(sum(weight * each for weight, each in zip(WEIGHTS, results, strict=False)), operands)
    return torch.stack(results).detach()


def by_hybrid(operands, order):
    """For each expression, what by_pytorch gives."""
    kernel, tables = table_kernel(), [each.expand(len(TABLE), -1).contiguous() for each in operands]
    ones = torch.ones_like(tables[0])
    if order == 2:
        return torch.stack(kernel.vjp.vjp(*tables, ones, tuple(weight * ones for weight in WEIGHTS))[:3], 1)
    return torch.stack(kernel.vjp(*tables, ones) if order else [kernel(*tables)], 1)


def excused(text, order, operands, theirs):
    """Where PyTorch is no guide. docs/gradients.md lists these, and the tests below give the right values."""
    x, y, _ = operands.double()
    limits = torch.finfo(operands.dtype)
    nowhere = torch.zeros_like(theirs, dtype=torch.bool)
    if order == 2 and text in ("x ** 0", "erf(x)"):  # It multiplies 0 by infinity.
        return theirs.isnan()
    if order == 2 and text == "x ** y":  # It does so at a base of 0, and drops a mixed derivative at an exponent of 0.
        return (theirs.isnan() & ((x == 0) | y.isinf())) | (y == 0)
    if order == 1 and text == "x ** y":  # The power is NaN, and the slope hangs on how y - 1 is rounded.
        return nowhere | ((x < 0) & (y != 0) & (abs(y) < limits.eps))
    if order and text == "atan2(x, y)":  # Its sum of squares overflows or vanishes, even in float64.
        larger = torch.maximum(abs(x), abs(y))
        is_lost = (larger.log2().abs() > 500) & (larger != 0) & larger.isfinite()
        return is_lost | (theirs.isnan() & (order == 2))
    if order == 0 and text == "x % y":  # It gives NaN where the quotient overflows.
        return theirs.isnan() & (x / y).isinf() & x.isfinite() & (y != 0)
    if order == 0 and text == "fma(x, y, z)":  # It has no fused form, so its product overflows or vanishes.
        return nowhere | (((x * y).isinf() | (x * y == 0)) & (abs(x).log2() + abs(y).log2()).isfinite())
    return nowhere


def mistakes(text, order, operands, ours):
    """Ours may match PyTorch in this dtype or, since it need not overflow or round on the way, in float64."""
    limits = torch.finfo(operands.dtype)
    # PyTorch finds these slopes from the result and 1, which cancel in the tails. So does our rule for tanh.
    has_tails = order and text in ("sigmoid(x)", "expm1(x)", "tanh(x)")
    slack = 4 * limits.eps * (1 if has_tails else limits.tiny)
    answers = [by_pytorch(TABLE[text], each, order).to(operands.dtype) for each in (operands, operands.double())]
    wrong = ~(excused(text, order, operands, answers[0]) | excused(text, order, operands, answers[1]))
    for theirs in answers:
        is_close = torch.isclose(ours.double(), theirs.double(), (8, 8, 32)[order] * limits.eps, slack, equal_nan=True)
        if order == 0 and not text.startswith(OWN_ZEROS):
            is_close &= (ours.signbit() == theirs.signbit()) | (ours != 0)
        wrong &= ~is_close
    return [
        f"{text}, entry {entry} at {operands[:, at].tolist()}: {ours[entry, at]}, not {answers[0][entry, at]}"
        for entry, at in wrong.nonzero()[:3].tolist()
    ]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("order", [0, 1, 2], ids=["value", "gradient", "second derivative"])
def test_agrees_with_pytorch(order, dtype):
    operands = points(dtype)
    rows = zip(TABLE, by_hybrid(operands, order), strict=True)
    assert not "\n".join(line for text, ours in rows for line in mistakes(text, order, operands, ours))


def test_the_table_has_every_function_of_floats():
    declarations = {"allocate", "output_tensor", "promote", "attr", "block_realize", "Dtype", "Tensor"}
    loops = {"const_range", "grid", "parallel", "reduce", "serial", "unroll", "vec", "vectorize"}
    names = {
        name
        for name in hybrid.lang.__all__
        if not re.fullmatch(r"(u?int|b?float)\d\w*|complex\d+|popcount|bitcast", name)
    }
    assert names - declarations - loops <= set(re.findall(r"\w+", " ".join(TABLE)))


def elementwise(text):
    lines = "def f(a, b):", "out = output_tensor(a.shape, a.dtype)", "for i in range(len(a)):"
    return hybrid.from_source("\n    ".join([*lines, "    x, y = a[i], b[i]", f"    out[i] = {text}", "return out"]))


def test_a_remainder_is_numpys_where_the_quotient_overflows():
    x, y = np.array([1.0, -6.0, 1.7e308]), np.array([5e-324, 2.3e-308, -0.3])
    with np.errstate(all="ignore"):
        assert elementwise("x % y")(x, y).tobytes() == (x % y).tobytes()


@pytest.mark.parametrize(
    ("text", "x", "y", "gradient", "row_of_hessian"),
    [
        ("sigmoid(x)", 50, 0, [math.exp(-50), 0], [-math.exp(-50), 0]),
        ("expm1(x)", -50, 0, [math.exp(-50), 0], [math.exp(-50), 0]),
        ("erf(x)", 1.7e308, 0, [0, 0], [0, 0]),
        ("x ** 0", 0, 0, [0, 0], [0, 0]),
        ("x ** y", 0, 2, [0, 0], [2, 0]),
        ("x ** y", 4, 0, [0, math.log(4)], [0, 0.25]),
        ("atan2(x, y)", 3e200, 4e200, [0.16e-200, -0.12e-200], [0, 0]),
        ("atan2(x, y)", 0, 0, [0, 0], [0, 0]),
    ],
)
def test_where_pytorch_is_no_guide(text, x, y, gradient, row_of_hessian):
    f, arguments = elementwise(text), [np.float64([each]) for each in (x, y, 1)]
    np.testing.assert_allclose(np.ravel(f.vjp(*arguments)), gradient, rtol=1e-14)
    np.testing.assert_allclose(np.ravel(f.vjp.vjp(*arguments, (np.ones(1), None))[:2]), row_of_hessian, rtol=1e-14)


def test_sigmoid_is_smooth_at_zero_to_the_third_order():
    f, zero, one = elementwise("sigmoid(x)"), np.zeros(1), np.ones(1)
    second = f._gradient((0,), (0,))._gradient((0,), (0,))
    assert second._gradient((0,), (0,))(zero, zero, one, one, one)[0] == -0.125
