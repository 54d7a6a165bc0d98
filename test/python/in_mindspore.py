"""What test_mindspore.py runs, in one process that has MindSpore. It prints the name of each check that passes."""

import copy
import sys
from pathlib import Path

import hybrid.mindspore
import mindspore as ms
import numpy as np
import operators
from hybrid import mindspore as ops
from hybrid.mindspore import Custom
from operators import everything, matmul, same, square
from pages import run_page


@hybrid.kernel
def shift(a, by=(0.0, 0.0), which=0):
    y = output_tensor((2 * len(a),), a.dtype)
    for i in range(len(a)):
        y[2 * i] = a[i] * a[i] * by[which]
    return y


def tensor(*values, dtype=np.float32):
    return ms.Tensor(np.array(values, dtype))


class Net(ms.nn.Cell):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, x):
        return self.function(x).sum()


SHIFT, EVERYTHING = Custom(shift), Custom(everything)
PRODUCT = Custom(operators.product, func_type="akg")
INFO = ms.ops.CustomRegOp().attr("by", "required", "listFloat").target("CPU").get_op_info()
SCALE = Custom(lambda x, by: x * by[1], same, ms.float32, "pyfunc", lambda x, out, dout: (dout + dout,), INFO)
AT = tensor(2, 0, dtype=np.int32)


def constants(x):
    return SHIFT(x, (1.0, 2.0)) + SHIFT(x, (1.0, 2.0), 1) + SHIFT(x)


def several_results(x):
    picked, count, written, again, unused = EVERYTHING(x, AT, x)
    return picked.sum() + count + written.sum() + again[0] + unused[1]


def a_list(x):
    return PRODUCT([x, x + 1])


def an_attribute(x):
    return SCALE(x, [1.0, 5.0])


def plain_kernels(x):
    return square(x) + matmul(x[None], x[:, None], scale=2.0)[0]


def check(function, value, gradient):
    net, x = Net(function), tensor(1, 2, 3)
    np.testing.assert_allclose(net(x).asnumpy(), value, rtol=1e-6)
    np.testing.assert_allclose(ms.grad(net)(x).asnumpy(), gradient, rtol=1e-6)
    assert x.asnumpy().tolist() == [1, 2, 3]


def raises(message, run):
    try:
        run().asnumpy()
    except Exception as error:
        assert message in str(error), error
    else:
        raise AssertionError(f"no error with {message!r}")


def operators_in_a_cell():
    check(constants, 42, [6, 12, 18])
    check(several_results, 30, [22, 2, 6])
    check(a_list, 20, [3, 5, 7])
    check(an_attribute, 30, [2, 2, 2])
    check(plain_kernels, 98, [14, 28, 42])
    check(Custom(np.square, lambda x, out, dout: (7 * dout,), same, "pyfunc", same), 14, [7, 7, 7])
    assert ms.grad(ms.grad(Net(Custom(square))))(tensor(1, 2)).asnumpy().tolist() == [2, 2]


def errors():
    raises("IndexError", lambda: Net(several_results)(tensor(1, 2)))
    raises("must return it", lambda: Custom(operators.scale_in_place)(tensor(1), tensor(1)))
    raises("ZeroDivisionError", lambda: Net(Custom(lambda x: 1 // 0, same, same, "pyfunc"))(tensor(1)))


def open_sizes():
    for function, values in (constants, [15, 42]), (several_results, [30, 34]):
        net = Net(function)
        net.set_inputs(ms.Tensor(shape=[None], dtype=ms.float32))
        inputs = [tensor(1, 2), tensor(1, 2, 3)] if function is constants else [tensor(1, 2, 3), tensor(1, 2, 3, 4)]
        assert [net(x).item() for x in inputs] == values


REPEAT = """
#include "custom_aot_extra.h"
#include <complex>
extern "C" std::vector<int64_t> RepeatInferShape(int *ranks, int64_t **shapes, AotExtra *extra) {
  return {shapes[0][ranks[0] - 1], extra->Attr<int64_t>("times")};
}
extern "C" int Repeat(int, void **params, int *, int64_t **shapes, const char **, void *, void *) {
  for (int64_t i = 0; i < shapes[1][0] * shapes[1][1]; i++)
    ((std::complex<float> *)params[1])[i] = {0, ((float *)params[0])[i / shapes[1][1]]};
  return 0;
}
"""


class Chain(ms.nn.Cell):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def construct(self, x):
        return self.second(ops.relu(self.first(x)))


def open_ranks():
    Path("repeat.cc").write_text(REPEAT)
    repeat = ops.Custom("repeat.cc:Repeat", None, ms.complex64, "aot").add_prim_attr("times", 2)
    negate = ops.Custom(np.negative, same, same, "pyfunc").add_prim_attr("primitive_target", "CPU")
    for shape in None, [None]:
        net = Chain(negate, repeat)
        net.set_inputs(ms.Tensor(shape=shape, dtype=ms.float32))
        assert net(tensor(-1, 2, -3)).asnumpy().tolist() == [[1j, 1j], [0, 0], [3j, 3j]]
    net = Chain(ops.Abs(), SHIFT)
    net.set_inputs(ms.Tensor(shape=None, dtype=ms.float32))
    raises("needs to know the rank", lambda: net(tensor(1)))


def the_manual():
    assert ops.Primitive is ms.ops.Primitive and ops.operations is ms.ops.operations
    assert isinstance(SHIFT, ms.ops.Custom) and copy.deepcopy(Net(SHIFT)).function is SHIFT
    run_page("mindspore.md", Path.cwd())


if __name__ == "__main__":
    for mode, name in (argument.split(":") for argument in sys.argv[1:]):
        ms.set_context(mode=getattr(ms, mode))
        globals()[name]()
        print("passed", f"{mode}:{name}", flush=True)
