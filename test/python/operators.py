"""Kernels and operators that the tests of every framework share."""

import shutil

import hybrid
import numpy as np
import pytest
from hybrid import ops

needs_julia = pytest.mark.skipif(not shutil.which("julia"), reason="julia is not on PATH")


def same(first, *rest):
    return first


@hybrid.kernel
def matmul(a, b, *, scale=1.0):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j] * scale
    return c


@hybrid.kernel
def square(a):
    y = output_tensor(a.shape, a.dtype)
    for at in grid(a.shape):
        y[at] = a[at] * a[at]
    return y


@hybrid.kernel
def recurrence(x, rate):
    y = output_tensor(x.shape, x.dtype)
    for row in range(x.shape[0]):
        state = 0.0
        for t in range(x.shape[1]):
            state = tanh(rate[row] * state + x[row, t])
            y[row, t] = state
    return y


@hybrid.kernel
def scale_in_place(a, by):
    for i in range(len(a)):
        a[i] *= by[i]


@hybrid.kernel
def everything(a, at, unused):
    """Writes an input, and returns floats, integers, a repeat and inputs."""
    picked = output_tensor(at.shape, a.dtype)
    count = output_tensor((), "int64")
    for i in range(len(at)):
        a[at[i]] *= 2.0
        picked[i] = a[at[i]] * a[0]
        count[()] += 1
    return picked, count, a, picked, unused


@hybrid.kernel
def identity(a):
    return a


def product(inputs, attrs):
    def emit(ins, outs):
        ib = tvm.ir_builder.create()
        with ib.for_range_n(ins[0].shape, "i") as at:
            ib.store(outs[0], at, ib.load(ins[0], at) * ib.load(ins[1], at))
        return ib.get()

    return tvm.extern(inputs[0].shape, inputs, emit, name="y", dtype=inputs[0].dtype)


_AXPY = """
#include <stdint.h>
int axpy(int count, void **params, int *ndims, int64_t **shapes, const char **dtypes, void *stream, void *extra) {
  const float *x = params[0];
  float *y = params[2];
  for (int64_t i = 0; i < shapes[0][0]; i++) y[i] = x[i] * *(double *)params[1];
  return x[0] < 0 ? 42 : 0;
}
"""


def aot_scale(folder, **options):
    """`op(x, factor)` for a float32 vector, which fails if that begins with a negative number."""
    (folder / "axpy.c").write_text(_AXPY)
    return ops.Custom(f"{folder}/axpy.c:axpy", same, same, "aot", lambda x, by, out, dout: (dout * by, None), **options)


def julia_double(folder):
    (folder / "twice.jl").write_text("module Twice\nrun!(x, y) = y .= 2 .* x\nend\n")
    return ops.Custom(f"{folder}/twice.jl:Twice:run!", same, same, "julia", lambda x, out, dout: (2 * dout,))


def sin_and_cos(x):
    return np.sin(x), np.cos(x)


def _sin_and_cos_bprop(x, out, dout):
    return (dout[0] * out[1] - dout[1] * out[0],)


trigonometry = ops.Custom(sin_and_cos, lambda s: (s, s), lambda d: (d, d), "pyfunc", _sin_and_cos_bprop)
reverse_gradient = ops.Custom(identity, bprop=lambda a, out, dout: (-dout,))
list_product = ops.Custom(product, func_type="akg")


@hybrid.kernel
def positives(x):
    keep, count = np.empty_like(x), 0
    for value in x:
        if value > 0:
            keep[count] = value * value
            count += 1
    return keep[:count], count


@hybrid.kernel
def rotate(z, angle):
    return z * z * np.exp(1j * angle) + np.conj(z), abs(z)
