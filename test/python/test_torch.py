"""Kernels and Custom operators on PyTorch's tensors."""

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
    same,
    scale_in_place,
    square,
    trigonometry,
)
from pages import run_page

torch = pytest.importorskip("torch")
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

AT = torch.tensor([2, 0, 2])


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)), requires_grad=True)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def updates(a, by):
    a = a * 1
    scale_in_place(a, by)
    return a * a


def mixed(a, b):
    picked, count, written, again, unused = everything(a * 1, AT, b)
    return picked.sum() * count + (written * unused).sum() + again[0]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int16])
def test_strided_tensors_give_tensors(dtype):
    a = torch.arange(12).to(dtype).reshape(3, 4)[1:].T
    assert torch.equal(square(a), a * a) and torch.equal(Custom(np.square, same, same, "pyfunc")(a), a * a)
    assert torch.equal(square.interpret(a), a * a)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_float8(dtype):
    a = torch.arange(256, dtype=torch.uint8).view(dtype).reshape(16, 16).T
    due = (a.float() * a.float()).to(dtype)
    for found in square(a), square.interpret(a), compiled(square)(a):
        assert found.dtype == dtype
        torch.testing.assert_close(found.float(), due.float(), rtol=0, atol=0, equal_nan=True)
    x = torch.tensor([1.5, -3]).to(dtype).requires_grad_()
    square(x).float().sum().backward()
    assert x.grad.dtype == dtype and x.grad.tolist() == [3, -6]


def test_unusual_tensors():
    a = torch.ones(2, 2)
    assert matmul(a, torch._neg_view(a)).sum() == -8 and matmul(np.ones((2, 2), "f"), a, scale=2).sum() == 16
    assert square(torch.ones(0, 3)).shape == (0, 3) and square(torch.tensor(3.0)) == 9
    assert matmul(torch.ones(9, 2, device="meta"), a.to("meta")).shape == (9, 2)
    zeros = hybrid.from_source("def zeros(a, dtype):\n    y = output_tensor(a.shape, dtype)\n    return y")
    assert zeros(a, torch.int8).dtype == torch.int8
    for other, error, message in (a.to_sparse(), TypeError, "dense"), (a.to("meta"), ValueError, "different devices"):
        with pytest.raises(error, match=message):
            matmul(a, other)
    assert square(torch.tensor([1j])) == -1
    with pytest.raises(TypeError, match="dtype"):
        square(a.to(torch.float8_e5m2fnuz))


def test_one_tensor_as_input_and_output():
    f = hybrid.from_source("def f(x, y):\n    for i in range(1, len(x)):\n        y[i] = 2 * x[i - 1]")
    for call in f, f.interpret:
        x = torch.ones(4)
        call(x, x)
        assert x.tolist() == [1, 2, 4, 8]
    y = leaf(4) * 1
    with pytest.raises(ValueError, match="overlaps"):
        f(y, y)


def test_a_write_is_seen_by_the_caller_and_by_autograd():
    a, x = torch.ones(3), leaf(3)
    product = x * a
    scale_in_place(a, torch.full((3,), 2.0))
    assert a.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
    y = x * 1
    with pytest.raises(ValueError, match="overlaps"):
        scale_in_place(y[1:], y[:-1])


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: matmul(a, b, scale=0.5), [(2, 3), (3, 2)]),
        (updates, [(3,), (3,)]),
        (mixed, [(3,), (3,)]),
        (lambda a, b: list_product([a, b]), [(2,), (2,)]),
        (trigonometry, [(3,)]),
    ],
)
def test_gradients(function, shapes):
    inputs = [leaf(*shape) for shape in shapes]
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True) and torch.autograd.gradgradcheck(
        function, inputs
    )
    found, expected = (
        f(*inputs)[0] if function is trigonometry else f(*inputs) for f in (compiled(function), function)
    )
    torch.testing.assert_close(torch.autograd.grad(found.sum(), inputs), torch.autograd.grad(expected.sum(), inputs))


def test_bprop(tmp_path):
    x = torch.ones(2, requires_grad=True)
    aot_scale(tmp_path)(reverse_gradient(x), 3.0).sum().backward()
    assert x.grad.tolist() == [-3, -3]
    for bprop, error, message in [
        (None, RuntimeError, "has no bprop"),
        (lambda x, out, dout: (dout, dout), ValueError, "2 gradients for 1 inputs"),
        (lambda x, out, dout: (dout[:1],), ValueError, r"gave shape \(1,\)"),
    ]:
        y = Custom(np.sin, same, same, "pyfunc", bprop)(x)
        with pytest.raises(error, match=message):
            y.sum().backward()


@needs_julia
def test_julia(tmp_path):
    op, x = julia_double(tmp_path), leaf(2, 3)
    assert torch.equal(compiled(lambda x: op(x.T))(x), 2 * x.T) and torch.autograd.gradcheck(op, [x])


def test_torch_func():
    a, b = leaf(4, 2, 3).detach(), leaf(3, 2).detach()
    found, expected = (torch.vmap(torch.func.grad(lambda a, f=f: f(a, b).sin().sum()))(a) for f in (matmul, torch.mm))
    torch.testing.assert_close(found, expected)


def recurrence_in_torch(x, rate):
    states = [torch.zeros_like(rate)]
    for column in x.unbind(1):
        states.append(torch.tanh(rate * states[-1] + column))
    return torch.stack(states[1:], 1)


@pytest.mark.parametrize("outer", ["jacfwd", "jacrev"])
@pytest.mark.parametrize("inner", ["jacfwd", "jacrev"])
def test_second_derivatives_in_either_direction(outer, inner):
    x, rate = leaf(2, 3).detach(), leaf(2).detach()
    found, expected = (
        getattr(torch.func, outer)(getattr(torch.func, inner)(lambda rate, f=f: f(x, rate).sin()))(rate)
        for f in (recurrence, recurrence_in_torch)
    )
    torch.testing.assert_close(found, expected)


def test_forward_mode_follows_a_bprop():
    x = leaf(3).detach()
    assert torch.equal(torch.func.jvp(reverse_gradient, (x,), (x,))[1], -x)
    torch.testing.assert_close(torch.func.jacfwd(trigonometry)(x), (x.cos().diag(), -x.sin().diag()))


def test_vmap_compiles_one_kernel_and_calls_it_once():
    fresh, a, b = hybrid.kernel(matmul.__wrapped__), leaf(2, 5, 3).detach(), leaf(4, 3, 2).detach()
    before = hybrid.cache_info().compiles
    with Recorder() as recorder:
        found = torch.vmap(torch.vmap(fresh, (1, None)), (None, 0))(a, b)
    torch.testing.assert_close(found, a.transpose(0, 1) @ b[:, None])
    assert hybrid.cache_info().compiles - before == recorder.count == 1


def test_vmap_under_autograd_has_gradients():
    x, rate = leaf(2, 3, 4), leaf(2, 3)
    assert torch.autograd.gradcheck(torch.vmap(recurrence), (x, rate), fast_mode=True)


def test_complex_tensors_follow_pytorchs_convention():
    z, angle = leaf(3, dtype=torch.complex128), leaf(3)
    assert torch.autograd.gradcheck(rotate, (z, angle), check_forward_ad=True, check_batched_grad=False)
    assert torch.autograd.gradgradcheck(lambda z: rotate(z.conj(), angle)[0].conj(), (z,), fast_mode=True)
    torch.testing.assert_close(torch.vmap(rotate, (0, None))(z[None], angle)[0][0], rotate(z, angle)[0])


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_a_conjugate_view_is_read_as_its_values(needs_gradient):
    z, angle = leaf(3, dtype=torch.complex128).detach().requires_grad_(needs_gradient), torch.zeros(3).double()
    torch.testing.assert_close(rotate(z.conj(), angle)[0], z.conj() ** 2 + z)


def test_a_cut_result_has_derivatives():
    x = torch.tensor([1.0, -2.0, 3.0], dtype=torch.float64, requires_grad=True)
    for given in x.detach(), x:
        kept, count = positives(given)
        assert (kept.tolist(), int(count)) == ([1.0, 9.0], 2)
    assert torch.autograd.gradcheck(lambda x: positives(x)[0], (x,), check_forward_ad=True)
    assert torch.func.grad(lambda x: positives(x)[0].sum())(x).tolist() == [2, 0, 6]


def test_a_cut_result_is_neither_traced_nor_batched():
    x = torch.tensor([1.0, -2.0, 3.0])
    for call in compiled(positives), lambda x: torch.vmap(positives)(x[None]), lambda x: make_fx(positives)(x):
        with pytest.raises((TypeError, RuntimeError), match="return the whole array and the count"):
            call(x)


def test_vmap_of_a_write_and_of_a_python_function():
    a, by = leaf(2, 3).detach(), leaf(2, 3).detach()
    torch.testing.assert_close(torch.vmap(updates)(a, by), (a * by) ** 2)
    torch.testing.assert_close(torch.vmap(trigonometry, 1)(a)[1], a.cos().T)


def test_autocast_widens_only_what_an_operator_cannot_take(tmp_path):
    x, w = (leaf(2, 2, dtype=torch.float32) for _ in range(2))
    alike = hybrid.from_source("def alike(a, b):\n    assert a.dtype == b.dtype\n    return a")
    with torch.autocast("cpu", torch.bfloat16):
        hidden = x @ w
        assert square(hidden).dtype == hidden.dtype == torch.bfloat16
        assert alike(hidden, w).dtype == torch.float32
        doubled = aot_scale(tmp_path)(hidden.flatten(), 2.0)
    assert torch.equal(doubled, 2 * hidden.flatten().float())
    doubled.sum().backward()
    assert x.grad.dtype == torch.float32


def test_the_profiler_and_autograd_name_the_kernel():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        square(leaf(3)).sum().backward()
        scale_in_place(torch.ones(1), torch.ones(1))
    assert {"square", "square_vjp", "scale_in_place"} <= {event.name for event in profile.events()}
    assert square(leaf(3)).grad_fn.name() == "squareBackward"


def test_symbolic_trace():
    traced = torch.fx.symbolic_trace(lambda a, b: list_product([matmul(a, b, scale=2), trigonometry(a)[0]]))
    a = leaf(2, 2)
    torch.testing.assert_close(traced(a, a), 2 * a @ a * a.sin())


def test_a_new_thread_obeys_the_thread_limit(run_script):
    script = """
    import hybrid, os, threading, torch
    square = hybrid.from_source("def square(a):\\n    for i in range(len(a)):\\n        a[i] *= a[i]")
    torch.set_num_threads(1)
    x = torch.zeros(1 << 22)

    def work():
        before = len(os.listdir("/proc/self/task"))
        square(x)
        print(len(os.listdir("/proc/self/task")) - before)

    threading.Thread(target=work).start()
    """
    assert run_script(script, OMP_NUM_THREADS="3") == ["0"]


def test_an_old_pytorch_is_refused_at_its_first_tensor(run_script):
    script = """
    import sys, types
    torch = sys.modules["torch"] = types.ModuleType("torch")
    torch.__version__, torch.Tensor = "2.4.1+cu121", type("Tensor", (), {})
    import hybrid
    try:
        hybrid.from_source("def same(a):\\n    return a")(torch.Tensor())
    except ImportError as error:
        print(error)
    """
    assert "needs PyTorch 2.9 or later, but this is PyTorch 2.4.1+cu121" in " ".join(run_script(script))


def test_a_compiled_graph_follows_an_outside_name():
    @hybrid.kernel
    def shifted(a):
        y = output_tensor(a.shape, a.dtype)
        y[0] = a[0] + offset
        return y

    function = compiled(lambda a: shifted(a))
    for offset in 1.0, 2.0, 1.0:
        assert function(torch.ones(1)) == shifted(torch.ones(1)) == 1 + offset


def test_a_compiled_graph_refuses_an_outside_array():
    gains = np.ones(2, np.float32)

    @hybrid.kernel
    def scaled(a):
        return a * gains

    with pytest.raises(Exception, match="pass it as an argument"):
        compiled(lambda a: scaled(a))(torch.ones(2))


def test_a_repeated_call_of_a_custom_operator_asks_for_its_shape_again():
    sizes = [1]
    head = Custom(lambda a: a[: sizes[0]], lambda shape: (sizes[0],), same, "pyfunc")
    for sizes[0] in 1, 2, 1:
        assert len(head(torch.ones(3))) == sizes[0]


class Recorder(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "hybrid":
            self.call, self.count = (operator, args), self.count + 1
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("name", "run"),
    [
        ("call", lambda: matmul(leaf(2, 3), leaf(3, 4), scale=2.0)),
        ("update", lambda: everything(torch.ones(3), AT, torch.ones(1))),
    ],
)
def test_opcheck(name, run):
    with Recorder() as recorder:
        run()
    operator, args = recorder.call
    assert operator is getattr(torch.ops.hybrid, name).default
    assert set(torch.library.opcheck(operator, args).values()) == {"SUCCESS"}


def test_sizes_stay_symbolic():
    pairs = hybrid.from_source("""
def pairs(a, less, axis):
    y = output_tensor((max(a.shape[axis] // 2 - less, 0), a.shape[0] + 1), a.dtype)
    return y
""")
    graphs = []
    function = torch.compile(
        lambda a: pairs(a, len(a) // 4, 1) + 1, fullgraph=True, dynamic=True, backend=lambda g, _: graphs.append(g) or g
    )
    for size in range(8, 20):
        assert function(torch.ones(size, 30)).shape == (15 - size // 4, size + 1)
    assert len(graphs) == 1


def test_compiled_writes_and_effects():
    seen = []
    note = Custom(lambda a: seen.append(a.tolist()), (), (), "pyfunc")

    def function(a):
        note(a)
        return everything(a, AT, a + 1)[:2]

    a = torch.ones(3)
    picked, count = compiled(function)(a)
    assert (a.tolist(), picked.tolist(), count, seen) == ([2, 1, 4], [2, 4, 8], 3, [[1, 1, 1]])


def test_compiled_writes_may_not_overlap():
    a = torch.arange(4.0)
    compiled(lambda a: scale_in_place(a[::2], a[1::2]))(a)
    assert a.tolist() == [0, 1, 6, 3]
    with pytest.raises(Exception, match="overlaps another"):
        compiled(lambda a: scale_in_place(a[1:], a[:-1]))(a)


def test_a_gpu_is_refused_where_it_cannot_be_used():
    with torch._subclasses.FakeTensorMode():
        x = torch.empty(2, device="cuda")
        assert square(x).device == x.device == trigonometry(x)[0].device
        a = torch.empty(2, 2, device="cuda")
        assert not torch.backends.cuda.is_built() or matmul(a, a, scale=torch.ones(())).device == x.device
        with pytest.raises(ValueError, match="'julia' runs only on the CPU"):
            Custom("m.jl:M:f", same, same, "julia")(x)
        with pytest.raises(ValueError, match="only for the CPU, but its tensors are on the GPU"):
            Custom(square, reg_info=CustomRegOp().target("CPU").get_op_info())(x)


def test_distributed_data_parallel(run_script, tmp_path):
    script = f"""
    import hybrid, os, torch, torch.distributed as dist

    @hybrid.kernel
    def scale(x, w):
        y = output_tensor(x.shape, x.dtype)
        for i in range(len(x)):
            y[i] = x[i] * w[i] * w[i]
        return y

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.w = torch.nn.Parameter(torch.ones(2))

        def forward(self, x):
            return scale(x, self.w)

    def train(rank):
        dist.init_process_group("gloo", init_method="file://{tmp_path}/store", rank=rank, world_size=2)
        model = torch.nn.parallel.DistributedDataParallel(Model())
        for _ in range(2):
            model.zero_grad()
            model(torch.tensor([1.0 + 2 * rank, 0.0])).sum().backward()
            model.module.w.data -= model.module.w.grad / 8
        torch.save(model.module.w.data, f"{tmp_path}/{{rank}}.pt")
        dist.destroy_process_group()

    torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
    """
    run_script(script, GLOO_SOCKET_IFNAME="lo")  # Gloo writes to standard output, so the weights come back in files.
    assert [torch.load(tmp_path / f"{rank}.pt").tolist() for rank in range(2)] == [[0.25, 1.0]] * 2


def test_the_manual(tmp_path):
    run_page("pytorch.md", tmp_path)


def test_a_schedule_holds_for_the_call_and_not_for_its_gradient():
    a, b = leaf(2, 3), leaf(3, 2)
    matmul.with_schedule("split i 2 pair one")(a, b).sum().backward()
    torch.testing.assert_close(a.grad, b.sum(1).expand(2, 3))
    with pytest.raises(ValueError, match="unroll nowhere"):
        matmul.with_schedule("unroll nowhere")(a, b)
    assert square.tune(a.flatten(), seconds=0).tried == 1
