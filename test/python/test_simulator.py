"""The simulator runs Triton's PTX to the right answer, and fails it when a wait or a fence is taken out.

The simulator and the compiler could share a misreading of the PTX manual. Triton's code runs on hardware everywhere.
"""

import ctypes
import functools
import re

import gpu
import ml_dtypes
import numpy as np
import pytest

triton = pytest.importorskip("triton", reason="PyTorch brings Triton on Linux")
from triton_kernels import Attention, Product  # noqa: E402

pytestmark = pytest.mark.skipif(gpu.is_real(), reason="needs the simulator")
DTYPES = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "i8": np.int8, "i32": np.int32}
DEVICES = {80: gpu.SM_80, 90: gpu.SM_90}
MOST_DYNAMIC_BYTES = 8


@pytest.fixture(autouse=True, scope="module")
def triton_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        patch.setenv("TRITON_DISABLE_LINE_INFO", "1")
        yield


@functools.cache
def compiled(case):
    return case.compile()


def map_parameters(array, layout):
    """Triton takes a tensor map, and the sizes and strides again."""
    room = np.zeros(192, np.uint8)
    encoded = room[-room.ctypes.data % 64 :][:128]
    sizes, strides = np.array(array.shape[::-1], np.uint64), np.array(array.strides[:1], np.uint64)
    box, steps = np.array(layout["block_size"][::-1], np.uint32), np.ones(2, np.uint32)
    lists = [each.ctypes.data for each in (sizes, strides, box, steps)]
    unsigned = {1: 0, 2: 1, 4: 2}[array.dtype.itemsize]
    gpu.call(
        "cuTensorMapEncodeTiled", encoded.ctypes.data, unsigned, 2, array.address, *lists, 0, layout["swizzle"], 0, 0
    )
    return [encoded, *(np.array(number) for number in (*array.shape, array.shape[1], 1))]


def launch(ptx, blocks, threads, shared, parameters, device=gpu.SM_90, opts_in=True):
    with gpu.entered(device):
        module = gpu.make("cuModuleLoadDataEx", ptx.encode(), 0, 0, 0)
        try:
            kernel = gpu.make("cuModuleGetFunction", module, re.search(r"\.entry (\w+)", ptx)[1].encode())
            if opts_in:
                gpu.call("cuFuncSetAttribute", kernel, MOST_DYNAMIC_BYTES, shared)
            pointers = (ctypes.c_void_p * len(parameters))(*(each.ctypes.data for each in parameters))
            gpu.call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, shared, 0, pointers, 0)
            gpu.call("cuStreamSynchronize", 0)
        finally:
            gpu.call("cuModuleUnload", module)


def run(case, blocks, arrays, edit=None, device=None, **options):
    """Gives the last array. `edit` is a pattern in the PTX, and what replaces it."""
    code, device = compiled(case), DEVICES[case.arch] if device is None else device
    ptx, edits = re.subn(*edit, code.asm["ptx"]) if edit else (code.asm["ptx"], 1)
    assert edits
    sent = [gpu.upload(np.ascontiguousarray(each), device) for each in arrays]
    parameters = [np.array(each.address) for each in sent]
    if case.mapped:
        layouts = list(zip(sent, code.metadata.tensordesc_meta, strict=False))
        if getattr(case, "roles", False):  # Each of two consumers gets half the rows, which the metadata does not say.
            layouts[0] = sent[0], {**layouts[0][1], "block_size": [case.tile[0] // 2, case.tile[2]]}
        parameters[: len(layouts)] = [part for each in layouts for part in map_parameters(*each)]
    scratch = [np.array(0)] * 2
    launch(ptx, blocks, 32 * code.metadata.num_warps, code.metadata.shared, parameters + scratch, device, **options)
    return sent[-1].get()


def multiply(case, **options):
    (m, n, k), random = case.sizes, np.random.default_rng(0)
    a, b = random.integers(-128, 128, (m, k)), random.integers(-128, 128, (k, n))
    stored = [a.T if case.majors[0] == "m" else a, b.T if case.majors[1] == "k" else b]
    arrays = [*(each.astype(DTYPES[case.dtype]) for each in stored), np.zeros((m, n), DTYPES[case.result])]
    return run(case, -(-m // case.tile[0]) * -(-n // case.tile[1]), arrays, **options), a @ b


def attend(case, **options):
    q, k, v = np.random.default_rng(0).standard_normal((3, case.length, case.depth)).astype(DTYPES[case.dtype])
    got = run(case, case.length // case.tile[0], [q, k, v, np.zeros_like(q)], **options)
    q, k, v = (each.astype(np.float64) for each in (q, k, v))
    weights = np.tril(np.exp(q @ k.T / case.depth**0.5))
    return got.astype(np.float64), weights @ v / weights.sum(1, keepdims=True)


MMA = Product(80, "bf16", "kn", (64, 64, 32), (80, 48, 176))
WGMMA = Product(90, "bf16", "kn", (64, 128, 64), (64, 128, 320))
MAPPED = Product(90, "fp16", "mn", (128, 128, 64), (136, 120, 264), mapped=True, warps=8)
# Triton 3.6 stores the second consumer's rows 64 too low, so only the first has any.
ROLES = Product(90, "fp16", "kk", (128, 64, 32), (64, 64, 256), mapped=True, roles=True)
ATTENTION = Attention(90, "bf16", (64, 64), 256, 128, mapped=True)
PRODUCTS = {
    MMA: "m16n8k16.row.col.f32.bf16",
    Product(80, "i8", "kk", (64, 64, 64), (48, 48, 208)): "m16n8k32.row.col.satfinite.s32.s8",
    Product(80, "fp32", "mk", (64, 32, 32), (64, 32, 128)): "m16n8k8.row.col.f32.tf32",
    WGMMA: "m64n128k16.f32.bf16",
    MAPPED: "cp.async.bulk.tensor.2d.global",
    ROLES: "setmaxnreg",
    Product(90, "fp16", "mn", (64, 16, 16), (64, 16, 64), mapped=True): "m64n16k16.f32.f16",  # A swizzle of 32 bytes.
    Product(90, "bf16", "kn", (64, 32, 16), (64, 32, 64)): "m64n32k16.f32.bf16",  # Of 32 along k, and of 64 along n.
    Product(90, "i8", "kk", (64, 32, 64), (64, 32, 256), mapped=True): "m64n32k32.s32.s8",
    Product(90, "fp32", "kk", (64, 32, 64), (64, 32, 256)): "m64n32k8.f32.tf32",
}


@pytest.mark.parametrize("case", PRODUCTS, ids=PRODUCTS.get)
def test_products(case):
    assert PRODUCTS[case] in compiled(case).asm["ptx"]
    np.testing.assert_array_equal(*multiply(case))


@pytest.mark.parametrize("case", [Attention(80, "fp16", (64, 32), 128, 32), ATTENTION], ids=["mma", "wgmma"])
def test_attention(case):
    np.testing.assert_allclose(*attend(case), atol=0.02 if case.dtype == "bf16" else 0.002)


def one_more(match):
    return f"{match[1]}{int(match[2]) + 1}"


FAULTS = {
    "no wait for copies": (MMA, r"cp.async.wait_group.*", "", "by cp.async, with no wait"),
    "a late wait for copies": (WGMMA, r"(cp.async.wait_group\s+)(2)", one_more, "by cp.async, with no wait"),
    "no commit of copies": (MMA, r"cp.async.commit_group;", "", "by cp.async, with no wait"),
    "no barrier after the wait": (MMA, r"(cp.async.wait_group.*\s+)bar.sync.*", r"\1", "by cp.async, with no wait"),
    "a late wait for wgmma": (WGMMA, r"(wgmma.wait_group\S+ )(1)", one_more, "a read by a wgmma, with no wait"),
    "no last wait for wgmma": (WGMMA, r"wgmma.wait_group\S+ 0;", "", "while a wgmma holds it"),
    "no wait for the scores": (ATTENTION, r"wgmma.wait_group.*", "", "while a wgmma holds it"),
    "no wgmma.fence": (WGMMA, r"wgmma.fence.*", "", "no wgmma.fence"),
    "no proxy fence": (MAPPED, r"fence.proxy.*", "", "no fence.proxy.async"),
    "no wait for a load": (MAPPED, r"mbarrier.try_wait\S+ (\w+).*", r"mov.pred \1, 1;", "by a bulk copy, with no wait"),
    "no wait for a store": (MAPPED, r"cp.async.bulk.wait_group.*", "", "outlives its block"),
    "too many bytes expected": (MAPPED, r"(expect_tx.*, )(\d+)", one_more, "phase that never ends"),
    "too many registers": (ROLES, r"(setmaxnreg.inc\S+\s+)\d+", r"\g<1>264", "setmaxnreg"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_reported(fault):
    case, *edit, report = FAULTS[fault]
    with pytest.raises(RuntimeError, match=report):
        (attend if isinstance(case, Attention) else multiply)(case, edit=edit)


@pytest.mark.parametrize("device", [gpu.SM_80, gpu.SM_100, gpu.SM_120])
def test_sm_90a_runs_on_no_other_device(device):
    with pytest.raises(RuntimeError, match=r"later architecture|sm_90 alone"):
        multiply(WGMMA, device=device)
    np.testing.assert_array_equal(*multiply(MMA, device=device))


def test_much_shared_memory_must_be_asked_for():
    with pytest.raises(RuntimeError, match="cuLaunchKernel returned 1"):
        multiply(WGMMA, opts_in=False)
    empty = ".target sm_75 .entry empty() { ret; }"
    for device, kib in [(gpu.SM_75, 64), (gpu.SM_80, 163), (gpu.SM_90, 227), (gpu.SM_120, 99)]:
        launch(empty, 1, 32, kib << 10, [], device)
        with pytest.raises(RuntimeError, match="cuFuncSetAttribute returned 1"):
            launch(empty, 1, 32, (kib << 10) + 1, [], device)
