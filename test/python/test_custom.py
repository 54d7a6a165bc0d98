"""Custom's arguments, registrations, and the hybrid and pyfunc kinds."""

import copy
import json
import pickle

import hybrid
import numpy as np
import pytest
from hybrid import ops
from hybrid.ops import Custom, CustomRegOp, DataType
from operators import matmul, needs_julia, same, square, trigonometry
from pages import run_page

X = np.arange(6, dtype=np.float32).reshape(2, 3)
F32, F16 = DataType.F32_Default, DataType.F16_Default


def unary(*rows, target="CPU"):
    info = CustomRegOp().input(0, "x").output(0, "y").target(target)
    for row in rows:
        info.dtype_format(*row)
    return info.get_op_info()


def test_no_framework_is_imported(run_script):
    script = """
    import sys, numpy, hybrid.ops
    hybrid.ops.Custom(numpy.sin, (2,), "float64", "pyfunc")(numpy.ones(2))
    print(*{"torch", "jax", "mindspore", "cupy"} & set(sys.modules))
    """
    assert run_script(script) == []


def test_hybrid_needs_no_declarations_and_checks_those_it_has():
    assert (Custom(matmul)(X, X.T) == X @ X.T).all()
    assert (Custom(matmul)([X, X.T]) == X @ X.T).all()
    (only,) = Custom(square, (X.shape,), (np.float32,))(X)
    assert (only == X * X).all()
    with pytest.raises(ValueError, match=r"out_shape of 'matmul' is \(2, 3\), but the function gives \(2, 2\)"):
        Custom(matmul, same, same)(X, X.T)
    with pytest.raises(ValueError, match="out_dtype"):
        Custom(square, None, "int8")(X)


def bprop(x, out, dout):
    return (dout,)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((lambda s: s, same, "pyfunc", bprop), {}),
        ((bprop, same, "pyfunc", lambda s: s), {}),
        ((bprop, same, "pyfunc", same), {}),
        ((bprop, "float32", "pyfunc", [2, 3]), {}),
        ((None, "float32", "pyfunc", (2, 3)), {}),
        ((None, "float32", "pyfunc", lambda s: s), {}),
        ((bprop, np.float32, "pyfunc"), {"out_shape": same}),
        (((2, 3),), {"bprop": bprop, "out_dtype": X.dtype, "func_type": "pyfunc"}),
    ],
)
def test_either_order_of_arguments(args, kwargs):
    assert (Custom(np.negative, *args, **kwargs)(X) == -X).all()


def test_shapes_and_dtypes_suit_any_definition():
    def out_dtype(dtype):
        assert dtype == np.float32 and dtype == "float32" and dtype != np.float16
        return dtype

    for out_shape in (lambda s: s[:1] + (1,), lambda s: s[:1] + [1], lambda s: (s[0], 1) if s == (2, 3) else ()):  # noqa: RUF005
        assert Custom(lambda x: x[:, :1], out_shape, out_dtype, "pyfunc")(X).shape == (2, 1)


def test_pyfunc_outputs():
    sin, cos = trigonometry(X)
    assert (sin == np.sin(X)).all() and (cos == np.cos(X)).all()
    seen = []
    assert Custom(seen.append, (), (), "pyfunc")(X) == () and seen[0] is X
    total = Custom(lambda x: float(x.sum()), (), "float32", "pyfunc")(X)
    assert (total.shape, total.dtype, total) == ((), np.float32, 15)


def test_pyfunc_takes_a_list_whole_or_spread():
    assert (Custom(lambda xs: xs[0] + xs[1], lambda s: s[0], lambda d: d[0], "pyfunc")([X, X]) == 2 * X).all()
    assert (Custom(lambda a, b: a + b, lambda a, b: a, lambda a, b: a, "pyfunc")([X, X]) == 2 * X).all()


def test_pyfunc_interprets_a_kernel():
    before = hybrid.cache_info().compiles
    assert (Custom(square, same, same, "pyfunc")(X[:1]) == X[:1] ** 2).all()
    assert hybrid.cache_info().compiles == before


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x.T, ValueError, r"returned float32\[3,2\], but .* declare float32\[2,3\]"),
        (lambda x: x.astype(int), TypeError, "returned int64"),
        (lambda x: (x, x), ValueError, "returned 2 arrays, but 1"),
        (lambda x: 1 // 0, ZeroDivisionError, "zero"),
    ],
)
def test_pyfunc_results_are_checked(function, error, message):
    with pytest.raises(error, match=message):
        Custom(function, same, same, "pyfunc")(X)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((np.sin, same, same, "tbe"), ValueError, "no func_type 'tbe'"),
        ((same,), TypeError, "decorated with @kernel"),
        (("a.so:f", same, same, "akg"), TypeError, "must be a function"),
        (("a.so:f", same, same, "pyfunc"), TypeError, "must be a function"),
        (("a.so", same, same, "aot"), TypeError, "file.so:function"),
        (("a.jl:f", same, same, "julia"), TypeError, "file.jl:Module:function"),
        ((np.sin, None, same, "pyfunc"), TypeError, "needs an out_shape"),
        ((np.sin, same, None, "pyfunc"), TypeError, "needs an out_dtype"),
        ((np.sin, 3, same, "pyfunc"), TypeError, "tuple or a list"),
        ((np.sin, (2.5,), same, "pyfunc"), TypeError, "not a size"),
        ((np.sin, (-2,), same, "pyfunc"), ValueError, "negative"),
        ((np.sin, same, "float99", "pyfunc"), TypeError, "float99"),
        ((np.sin, ((1,), (2,)), "float32", "pyfunc"), ValueError, "2 shapes in out_shape, but 1"),
        ((np.sin, same, same, "pyfunc", 7), TypeError, "bprop must be a function"),
    ],
)
def test_bad_arguments(args, error, message):
    with pytest.raises(error, match=message):
        Custom(*args)(X)


def test_the_builder_gives_mindspores_dict():
    info = CustomRegOp("Mine").input(0, "x", "dynamic").output(0, "y").attr("n", "optional", "int", "3")
    assert info.attr("k", "required", "float", value=0.0).dtype_format(F32, DataType.None_None).get_op_info() == {
        "op_name": "Mine",
        "inputs": [{"index": 0, "name": "x", "paramType": "dynamic"}],
        "outputs": [{"index": 0, "name": "y", "paramType": "required"}],
        "attr": [
            {"name": "n", "paramType": "optional", "type": "int", "defaultValue": "3"},
            {"name": "k", "paramType": "required", "type": "float", "value": 0.0},
        ],
        "fusion_type": "",
        "dtype_format": [(("float32", "DefaultFormat"), ("", ""))],
        "target": "UnKnown",
    }


@pytest.mark.parametrize(
    "reg_info",
    [
        unary((F16, F16), (F32, F32)),
        json.dumps(unary((DataType.None_None, F32))),
        [unary((F16, F16), target="GPU"), (unary((F32, F32)),)],
        unary((DataType.F16_5HD, DataType.F16_FracNZ), target="Ascend"),
        {"target": "CPU"},
    ],
)
def test_registrations_that_match(reg_info):
    assert (Custom(square, reg_info=reg_info)(X) == X * X).all()


@pytest.mark.parametrize(
    ("reg_info", "error", "message"),
    [
        (7, TypeError, "must be a dict"),
        (CustomRegOp(), TypeError, "get_op_info"),
        (unary((F16, F16)), TypeError, r"registered for \(float16\), but was given \(float32\)"),
        (unary((F32, F16)), TypeError, "dtype_format does not allow"),
        ("{", ValueError, "not JSON"),
        ({"target": "Moon"}, ValueError, "Moon"),
        (unary(target="GPU"), ValueError, "only for the GPU, but its tensors are on the CPU"),
        (CustomRegOp().input(0, "a").input(1, "b").get_op_info(), ValueError, "2 inputs, but was given 1"),
        (CustomRegOp().output(0, "a").output(1, "b").get_op_info(), ValueError, "2 outputs, but has 1"),
        (CustomRegOp().input(0, "a", "often").get_op_info(), ValueError, "often"),
        (CustomRegOp().attr("n", "required", "int").get_op_info(), ValueError, "value for its attr 'n'"),
        (CustomRegOp().attr("n", "required", "int", value=1).get_op_info(), ValueError, "no parameter 'n'"),
        (unary() | {"dtype_format": [[F32]]}, ValueError, "1 pairs for 1 inputs and 1 outputs"),
    ],
)
def test_registrations_that_do_not(reg_info, error, message):
    with pytest.raises(error, match=message):
        Custom(square, reg_info=reg_info)(X)


def test_a_registration_can_be_attached():
    def plain(a):
        return a

    info = unary((F16, F16))
    for function in ops.kernel(square, info), ops.custom_info_register(info)(ops.ms_kernel(plain)):
        with pytest.raises(TypeError, match="float16"):
            Custom(function)(X)
    with pytest.raises(TypeError, match="float16"):
        Custom(ops.kernel(ops.custom_info_register(info)(plain)))(X)
    assert square.reg_info is None


def test_attributes_reach_the_function_by_name():
    info = CustomRegOp().input(0, "a").input(1, "b").attr("scale", "optional", "float", "3.0").get_op_info()
    op = Custom(matmul, reg_info=info)
    assert (op(X, X.T, 2.0) == 2 * X @ X.T).all() and (op(X, X.T) == 3 * X @ X.T).all()
    assert (Custom(lambda a, b, scale: a * scale, same, same, "pyfunc", reg_info=info)(X, X, 5) == 5 * X).all()


def test_operators_pickle_and_copy():
    op = Custom(square, X.shape, "float32")
    assert (pickle.loads(pickle.dumps(op))(X) == X * X).all() and copy.deepcopy(op) is op


def test_a_pickle_keeps_an_attached_registration():
    info = CustomRegOp().attr("by", "required", "int", value=3).get_op_info()
    times = ops.kernel(hybrid.from_source("def times(a, by=1):\n    a[0] *= by\n    return a"), info)
    assert pickle.loads(pickle.dumps(Custom(times)))(np.ones(1)) == 3


def test_any_dlpack_tensor_is_taken():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    assert (square(Foreign(X.T)) == X.T**2).all()


@needs_julia
def test_the_manual(tmp_path):
    run_page("custom.md", tmp_path)
