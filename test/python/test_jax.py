"""Kernels and Custom operators on JAX's arrays."""

import hybrid
import numpy as np
import pytest
from hybrid.ops import Custom, CustomRegOp
from operators import (
    aot_scale,
    everything,
    julia_double,
    list_product,
    matmul,
    needs_julia,
    positives,
    recurrence,
    reverse_gradient,
    rotate,
    square,
    trigonometry,
)
from pages import run_page

jax = pytest.importorskip("jax")
jnp = jax.numpy
from jax.test_util import check_grads  # noqa: E402

rng = np.random.default_rng(0)
A, B = rng.standard_normal((2, 3), np.float32), rng.standard_normal((3, 2), np.float32)
X, AT = np.array([1, 2, 3], np.float32), np.array([2, 0, 2], np.int32)


def close(found, expected):
    assert isinstance(found, jax.Array)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", [jnp.float8_e4m3fn, jnp.float8_e5m2])
def test_float8(dtype):
    x = jnp.array([1.5, -3, 0.125], dtype)
    for found in square(x), jax.jit(square)(x):
        assert found.dtype == dtype and found.tolist() == (x * x).tolist()
    assert jax.grad(lambda x: square(x).astype("float32").sum())(x).tolist() == [3, -6, 0.25]


def test_native_code_is_called_without_python(tmp_path):
    op = aot_scale(tmp_path)
    function = jax.jit(lambda a, x: (matmul(a, B), op(x, 2.0), list_product([x, x])))
    text = function.lower(A, X).as_text()
    assert text.count("@hybrid_call") == 3 and "callback" not in text
    for found, expected in zip(function(A, X), (A @ B, 2 * X, X * X), strict=True):
        close(found, expected)


@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function])
def test_a_written_input_is_a_copy(wrap):
    x = jnp.array(X)
    picked, count, written, again, unused = wrap(everything)(x, AT, x)
    assert (picked.tolist(), written.tolist(), again.tolist()) == ([6, 4, 24], [2, 2, 12], [6, 4, 24])
    assert (count.dtype, count, x.tolist(), unused.tolist()) == (np.int32, 3, [1, 2, 3], [1, 2, 3])


def test_vmap():
    stack = np.stack([A, 2 * A], axis=1)
    close(jax.vmap(matmul, (1, None))(stack, B), [A @ B, 2 * A @ B])
    close(jax.jit(jax.vmap(jax.grad(lambda a: square(a).sum())))(A), 2 * A)
    close(jax.vmap(trigonometry)(A)[1], np.cos(A))


def test_vmap_is_one_call():
    batched = jax.jit(jax.vmap(jax.vmap(jax.grad(lambda a, b: matmul(a, b).sum()), (None, 0)), (0, None)))
    args = np.stack([A] * 2), np.stack([B, 2 * B, 3 * B])
    assert "while" not in batched.lower(*args).as_text()
    close(batched(*args)[1, 2], np.ones((2, 2)) @ (3 * B).T)


def recurrence_in_jax(x, rate):
    return jax.lax.scan(lambda state, column: (jnp.tanh(rate * state + column),) * 2, 0 * rate, x.T)[1].T


def test_hessian_and_linearize():
    for transform in jax.hessian, lambda f: jax.jacfwd(jax.jacfwd(f)):
        found, expected = (transform(lambda rate, f=f: f(A, rate))(X[:2]) for f in (recurrence, recurrence_in_jax))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    linear = jax.vmap(jax.linearize(square, X)[1])
    close(jax.linear_transpose(linear, A)(A)[0], 2 * X * A)


def test_a_repeated_eager_call_keeps_its_results_and_its_faults():
    a, x = jnp.array(A), jnp.array(X)
    for _ in range(70):
        close(matmul(a, a.T, scale=2.0), 2 * A @ A.T)
        close(everything(x, jnp.array(AT), x)[0], [6, 4, 24])
    with pytest.raises(IndexError):
        everything(x, jnp.array(AT + 1), x)
    close(matmul(a, a.T, scale=3.0), 3 * A @ A.T)


def mixed(a, b):
    picked, count, written, again, unused = everything(a, AT, b)
    return picked.sum() * count + (written * unused).sum() + again[0]


@pytest.mark.parametrize(("function", "args"), [(matmul, (A, B)), (mixed, (X, X)), (trigonometry, (X,))])
def test_first_and_second_derivatives(function, args):
    with jax.enable_x64(True):
        check_grads(jax.jit(function), [jnp.array(each, float) for each in args], 2, modes=["fwd", "rev"])


def test_bprop(tmp_path):
    op = aot_scale(tmp_path)
    close(jax.grad(lambda x: op(reverse_gradient(x), 3.0).sum())(X), [-3, -3, -3])
    close(jax.jvp(lambda x: op(reverse_gradient(x), 3.0), (X,), (X,))[1], -3 * X)


@needs_julia
def test_julia(tmp_path):
    op = julia_double(tmp_path)
    close(jax.jit(jax.grad(lambda x: (op(x) ** 2).sum()))(X), 8 * X)


def test_shard_map(run_script):
    script = """
    import hybrid, jax, numpy as np
    times = hybrid.from_source("def times(a, b):\\n    a[0] *= b[0]\\n    return a")
    mesh, P = jax.make_mesh((2,), ("x",), (jax.sharding.AxisType.Auto,)), jax.P
    spread = jax.jit(jax.shard_map(times, mesh=mesh, in_specs=(P(), P("x")), out_specs=P("x")))
    print(*np.concatenate(jax.grad(lambda *ab: spread(*ab).sum(), (0, 1))(np.float32([5]), np.float32([1, 2]))))
    """
    assert run_script(script, JAX_NUM_CPU_DEVICES="2", JAX_PLATFORMS="cpu") == ["3.0", "5.0", "5.0"]


def test_lowering_for_a_gpu(tmp_path):
    def lowered(op):
        return jax.jit(lambda x: op(x, 2.0)).trace(X).lower(lowering_platforms=("cuda",)).as_text()

    assert "@hybrid_call_capturable" in lowered(lambda x, _: square(x))
    assert "capturable" not in lowered(lambda x, _: everything(x, AT, x))
    for_both = [CustomRegOp().target(target).get_op_info() for target in ("CPU", "GPU")]
    assert "@hybrid_call(" in lowered(aot_scale(tmp_path, reg_info=for_both))
    with pytest.raises(ValueError, match="makes no use of CUDA"):
        lowered(aot_scale(tmp_path))
    with pytest.raises(ValueError, match="only on the CPU"):
        jax.jit(julia_double(tmp_path)).trace(X).lower(lowering_platforms=("cuda",))


def test_traced_numbers_stay_weak():
    half = A.astype(np.float16), B.astype(np.float16)
    for scale in 2.0, 2:
        assert jax.jit(matmul)(*half, scale=scale).dtype == np.float16
    close(jax.grad(lambda scale: matmul(A, B, scale=scale).sum())(2.0), (A @ B).sum())


def test_faults():
    with pytest.raises(IndexError, match="out of range"):
        everything(jnp.array(X), AT + 1, X)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"IndexError: .*operators\.py:\d+"):
        jax.block_until_ready(jax.jit(everything)(X, AT + 1, X))


def test_subnormal_numbers_are_kept():
    tiny = np.full(3, 1e-20, np.float32)
    assert np.asarray(jax.jit(square)(tiny)).tolist() == (tiny * tiny).tolist() != [0, 0, 0]


def test_an_outside_value_is_read_when_tracing():
    @hybrid.kernel
    def fill(a):
        a[0] = value
        return a

    for value in 1.0, 2.0:
        assert jax.jit(lambda a: fill(a))(X)[0] == value


def test_a_function_with_no_outputs_is_run():
    seen = []
    jax.jit(Custom(lambda x: seen.append(x.tolist()), (), (), "pyfunc"))(X)
    jax.effects_barrier()
    assert seen == [[1, 2, 3]]


def test_the_manual(tmp_path):
    run_page("jax.md", tmp_path)


def test_a_schedule_holds_under_jit():
    close(jax.jit(matmul.with_schedule("split i 2 pair one"))(A, B), A @ B)
    with pytest.raises(ValueError, match="unroll nowhere"):
        jax.jit(matmul.with_schedule("unroll nowhere"))(A, B)
    assert square.tune(jnp.asarray(X), seconds=0).tried == 1


def test_complex_arrays_follow_jaxs_convention():
    def theirs(z, angle):
        return z * z * jnp.exp(1j * angle) + jnp.conj(z), abs(z)

    arguments = jnp.asarray(X + 1j * A[0]), jnp.asarray(A[1])
    cotangents = jnp.asarray(A[1] - 2j * X), jnp.asarray(X)

    def derivatives(function):
        gradients = jax.vjp(function, *arguments)[1](cotangents)
        return *gradients, *jax.jvp(function, arguments, cotangents)[1]

    for found, expected in zip(derivatives(jax.jit(rotate)), derivatives(theirs), strict=True):
        close(found, expected)


def test_a_cut_result_has_derivatives_outside_jit():
    x = jnp.asarray([1.0, -2.0, 3.0])
    close(positives(x)[0], [1, 9])
    close(jax.grad(lambda x: positives(x)[0].sum())(x), [2, 0, 6])
    close(jax.jvp(lambda x: positives(x)[0], (x,), (x,))[1], [2, 18])
    for call in jax.jit(positives), lambda x: jax.vmap(positives)(x[None]):
        with pytest.raises(TypeError, match="return the whole array and the count"):
            call(x)


def test_vmap_of_a_number_that_is_returned():
    total = hybrid.from_source("def total(x):\n    return float(x.sum())")
    close(jax.vmap(total)(jnp.asarray(A)), A.sum(1))
    close(jax.vmap(jax.grad(total))(jnp.asarray(A)), np.ones_like(A))


@pytest.mark.filterwarnings("error")
def test_a_float64_result_that_jax_narrows_has_derivatives():
    cubes = hybrid.from_source("def cubes(x):\n    y = np.zeros(len(x))\n    y += x * x\n    return y * x")

    def loss(x):
        return cubes(x).sum()

    close(jax.grad(loss)(X), 3 * X * X)
    close(jax.vmap(jax.jit(jax.grad(loss)))(A), 3 * A * A)
    close(jax.grad(lambda x: jax.jit(jax.grad(loss))(x).sum())(X), 6 * X)
    close(jax.jit(jax.hessian(loss))(X), np.diag(6 * X))
