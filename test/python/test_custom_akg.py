"""The akg kind: DSL, `compute` and IR builder functions."""

import hybrid
import numpy as np
import pytest
from hybrid.ops import Custom, CustomRegOp
from operators import list_product

rng = np.random.default_rng(0)
A, B = rng.standard_normal((5, 7), np.float32), rng.standard_normal((7, 3), np.float32)
WHOLE = np.array([-7, -2, 0, 3, 8], np.int32)


def akg(function, **more):
    return Custom(function, func_type="akg", **more)


def close(found, expected):
    assert found.shape == np.shape(expected) and found.dtype == np.asarray(expected).dtype
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def row_reduction(reducer, a):
    k = tvm.te.reduce_axis((0, a.shape[1]), name="k")
    return tvm.te.compute(a.shape[:1], lambda i: reducer(a[i, k], axis=k))


def test_an_undecorated_dsl_function():
    def compute(a):
        y = output_tensor(a.shape, a.dtype)
        for at in grid(a.shape):
            y[at] = -a[at]
        return y

    close(akg(compute)(A), -A)


def test_stages_helpers_and_several_outputs():
    def softmax(a):
        top = row_reduction(tvm.max, a)
        powers = tvm.compute(a.shape, lambda i, j: tvm.exp(a[i][j] - top[i]), name="e x p")
        total = row_reduction(tvm.sum, powers)
        return tvm.compute(a.shape, lambda *at: powers(*at) / total[at[0]]), row_reduction(tvm.min, a)

    found, least = akg(softmax)(A)
    close(found, np.exp(A) / np.exp(A).sum(1, keepdims=True))
    close(least, A.min(1))
    assert "tvm" not in globals()


def test_a_product_is_scheduled_like_any_kernel():
    def product(a, b):
        k = tvm.reduce_axis((0, a.shape[1].value))
        return tvm.compute((a.shape[0], b.shape[1]), lambda i, j: tvm.sum(a[i, k] * b[k, j], axis=k))

    op, big = akg(product), np.ones((256, 256), np.float32)
    close(op(A, B), A @ B)
    kernel, _ = op._as_kernel((hybrid._operator.NUMPY.type_of(big),) * 2)
    assert any(loop.vectorized for loop in kernel.explain(big, big).loops)


def test_guards_attributes_and_reductions_over_two_axes():
    def padded_sum(a, width, scale):
        r, c = tvm.reduce_axis((0, a.shape[0])), tvm.reduce_axis((-width, width + 1))

        def element(j):
            inside = tvm.all(j + c >= 0, j + c < a.shape[1])
            return tvm.sum(tvm.if_then_else(inside, a[r, j + c], 0.0), axis=[r, c], where=r != 1) * scale

        return tvm.compute(a.shape[1], element)

    info = CustomRegOp().attr("scale", "required", "float", value=2.0).attr("width", "required", "int").get_op_info()
    rows = np.delete(A, 1, 0).sum(0)
    for width in 1, 2:
        close(akg(padded_sum, reg_info=info)(A, width), 2 * np.convolve(rows, np.ones(2 * width + 1, "f"), "same"))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda t, x: x / 2, np.array([-3, -1, 0, 1, 4], np.int32)),
        (lambda t, x: x // 2 + t.truncmod(x, 3) * 10, WHOLE // 2 + np.fmod(WHOLE, 3) * 10),
        (lambda t, x: 1 - (x - (2 - x)) * -x, 1 - (WHOLE - (2 - WHOLE)) * -WHOLE),
        (lambda t, x: x * 0.5 + t.const(0.1, "float16"), WHOLE.astype("f") / 2 + np.float16(0.1)),
        (lambda t, x: np.float64(2) * t.max(x, 1), 2.0 * np.maximum(WHOLE, 1)),
        (lambda t, x: t.any(x == 3, ~(x > -7)), (WHOLE == 3) | (WHOLE == -7)),
        (lambda t, x: t.sqrt(abs(x)).astype("int8"), np.sqrt(abs(WHOLE)).astype(np.int8)),
        (lambda t, x: sum([x] * 300) + t.min_value("int8"), 300 * WHOLE - 128),
        (lambda t, x: x.astype("float32") / 2, WHOLE.astype("f") / 2),
        (lambda t, x: 2.5, np.full(5, 2.5, np.float32)),
    ],
)
def test_expressions(expression, expected):
    close(akg(lambda a: tvm.compute(a.shape, lambda i: expression(tvm, a[i])))(WHOLE), expected)


def test_the_builder():
    def running_sums(inputs, attrs):
        def emit(ins, outs):
            ib = tvm.ir_builder.create()
            total = ib.allocate(ins[0].dtype, (1,), name="total", scope="local")
            with ib.for_range(0, ins[0].shape[0] * ins[0].shape[1]) as i:
                with ib.if_scope(ib.buffer_ptr(ins[0])[i] > attrs["above"]):
                    total[0] += ib.load(ins[0], i)
                with ib.else_scope():
                    ib.store(outs[1], [0], ib.load(outs[1], 0) + 1)
                ib.store(outs[0], [i], total[0])
            return ib.get()

        return tvm.extern([(35,), (1,)], inputs, emit, dtype=["float32", "int32"])

    sums, count = akg(running_sums, reg_info=CustomRegOp().attr("above", "required", "float").get_op_info())(A, 0.5)
    close(sums, np.where(A > 0.5, A, 0).cumsum())
    assert count == (A <= 0.5).sum()
    close(list_product([A, A]), A * A)


def test_a_size_is_an_expression():
    close(
        akg(lambda a: tvm.compute(a.shape, lambda i: a[i] / a.shape[0].astype("float32")))(WHOLE), WHOLE.astype("f") / 5
    )


def test_a_changed_outside_value_is_seen():
    op = akg(lambda a: tvm.compute(a.shape, lambda i: a[i] * factor))
    for factor in 2, 3:
        close(op(WHOLE), factor * WHOLE)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda a: tvm.compute(a.shape, lambda i: a[i + 1]), IndexError, "out of range"),
        (lambda a: tvm.compute(a.shape, lambda i: a[i, i]), ValueError, "1 axes, but was given 2"),
        (lambda a: tvm.compute(a.shape, lambda i: a[i] if a[i] > 0 else 0), TypeError, "if_then_else"),
        (lambda a: tvm.compute(a.shape, lambda i: tvm.scan(a)), AttributeError, "no 'scan'"),
        (lambda a: tvm.compute(a.shape, lambda i: a[i]) and 3, TypeError, "must return"),
    ],
)
def test_mistakes(function, error, message):
    with pytest.raises(error, match=message):
        akg(function)(WHOLE)
