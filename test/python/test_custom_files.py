"""The aot and julia kinds."""

import os
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import gpu
import numpy as np
import pytest
from hybrid import _frameworks, ops
from hybrid.ops import Custom, CustomRegOp, DataType
from operators import aot_scale, julia_double, matmul, needs_julia, same

X = np.arange(3, dtype=np.float32)
SIGNATURE = "(int count, void **params, int *ndims, int64_t **shapes, const char **dtypes, void *stream, void *extra)"
REPORT = f"""
#include "custom_aot_extra.h"
#include <cstring>
#include <stdexcept>
static int inits;
struct State : AotKernelData {{ std::vector<double> numbers; }};
extern "C" std::vector<int64_t> ReportInferShape(int *, int64_t **shapes, AotExtra *extra) {{
  return {{shapes[0][0] + extra->Attr<int64_t>("more")}};
}}
extern "C" int ReportInit(int *, int64_t **, const char **dtypes, AotExtra *extra) {{
  auto *state = new State;
  extra->SetKernelData(state);
  extra->SetWorkSpace({{1, 513}});
  std::string text = extra->Attr<std::string>("text") + extra->Attr<std::string>("a_name_too_long_to_be_inline");
  state->numbers = {{double(++inits), double(text == "ab, and more than fits inline"),
    double(extra->Attr<bool>("flag")),
    extra->Attr<std::vector<float>>("floats")[1], double(extra->Attr<std::vector<std::vector<int64_t>>>("table")[1][0]),
    double(extra->HasAttr("flag") && !extra->HasAttr("other")), double(std::strcmp(dtypes[1], "float64"))}};
  return 0;
}}
extern "C" int Report{SIGNATURE} {{
  if (*(float *)params[0] < 0) throw std::invalid_argument("negative input");
  auto numbers = static_cast<State *>(static_cast<AotExtra *>(extra)->KernelData())->numbers;
  std::memset(params[3], 0, 1024);
  numbers.push_back(count), numbers.push_back((char *)params[3] - (char *)params[2]);
  std::memcpy(params[1], numbers.data(), numbers.size() * sizeof(double));
  return 0;
}}
"""
ATTRIBUTES = {
    "text": "ab",
    "a_name_too_long_to_be_inline": ", and more than fits inline",
    "flag": False,
    "floats": [1, 2.5],
    "table": [[1], [np.int8(-4)]],
}


def report(path, **changes):
    info = CustomRegOp().input(0, "x").output(0, "y").dtype_format(DataType.F32_Default, DataType.F64_Default)
    for name, value in (ATTRIBUTES | changes).items():
        if value is not None:
            info.attr(name, "required", "any", value=value)
    return Custom(f"{path}:Report", func_type="aot", reg_info=info.attr("more", "required", "int").get_op_info())


@pytest.mark.parametrize("abi", [0, 1])
def test_a_library_with_init_infer_shape_attributes_and_workspaces(abi, tmp_path):
    (tmp_path / "r.cc").write_text(REPORT)
    flags = ["-shared", "-fPIC", "-std=c++11", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{ops.get_include()}"]
    subprocess.run(["c++", *flags, "r.cc", "-o", "r.so"], cwd=tmp_path, check=True)
    op = report(tmp_path / "r.so")
    assert op(X, 6).tolist() == [1, 1, 0, 2.5, -4, 1, 0, 4, 512]
    assert [op(X, 6)[0], op(X[:2], 7)[0], op(X[::-1], 6)[0]] == [1, 2, 1]
    with pytest.raises(RuntimeError, match=r"'Report' in .* threw an exception: negative input"):
        op(X - 1, 6)
    with pytest.raises(RuntimeError, match="no attribute 'flag'"):
        report(tmp_path / "r.so", flag=None)(X, 6)
    with pytest.raises(RuntimeError, match="'floats' is not a list of numbers"):
        report(tmp_path / "r.so", floats="no")(X, 6)


def test_numbers_strides_and_return_codes(tmp_path):
    op = aot_scale(tmp_path)
    assert op(X[::-1], 2.0).tolist() == [4, 2, 0] and op(X.astype(">f4"), 3.0).tolist() == [0, 3, 6]
    with pytest.raises(RuntimeError, match="returned 42"):
        op(X - 1, 2.0)


def test_on_a_gpu_the_function_gets_the_stream_and_a_workspace_there(tmp_path, monkeypatch):
    (tmp_path / "s.cc").write_text(f"""
    #include "custom_aot_extra.h"
    extern "C" int fInit(int *, int64_t **, const char **, AotExtra *extra) {{ return extra->SetWorkSpace({{9}}), 0; }}
    extern "C" int f{SIGNATURE} {{
      void **seen = (void **)((AotExtra *)extra)->Attr<int64_t>("seen");
      return seen[0] = params[0], seen[1] = params[1], seen[2] = params[2], seen[3] = stream, 0;
    }}""")
    made, seen = [], np.zeros(4, np.uintp)

    class Place(gpu.Place):
        def contiguous(self, tensor):
            return tensor

        def empty(self, shape, dtype):
            made.append(super().empty(shape, dtype))
            return made[-1]

    monkeypatch.setitem(_frameworks._names, gpu.Array, "cupy")
    info = CustomRegOp().attr("seen", "required", "int", value=seen.ctypes.data).target("GPU").get_op_info()
    x = gpu.upload(X)
    with gpu.entered():
        stream = gpu.make("cuStreamCreate", 1)
    Custom(f"{tmp_path}/s.cc:f", same, same, "aot", reg_info=info)._execute((x,), Place(stream=stream))
    assert seen.tolist() == [x.address, made[0].address, made[1].address, stream] and made[1].shape == (512,)


def test_a_built_kernel_is_an_aot_library_and_may_be_rebuilt(tmp_path):
    for dtype in "float32", "float64":
        matmul.export(tmp_path / "libk.so", f"{dtype}[M,K], {dtype}[K,N]")
        a = np.ones((2, 2), dtype)
        assert (Custom(f"{tmp_path}/libk.so:matmul", same, same, "aot")(a, a) == 2).all()


def test_source_is_cached_until_it_or_a_header_changes(tmp_path, run_script):
    (tmp_path / "cc").write_text('#!/bin/sh\necho >> compiles\nexec cc "$@"\n')
    (tmp_path / "cc").chmod(0o755)
    body = "{ *(int32_t *)params[0] = VALUE; return 0; }"
    (tmp_path / "a b.c").write_text(f'#include <stdint.h>\n#include "my value.h"\nint f{SIGNATURE} {body}')
    script = "from hybrid.ops import Custom\nprint(Custom('a b.c:f', (), 'int32', 'aot')())"
    for value, compiles in (1, 1), (1, 1), (2, 2):
        (tmp_path / "my value.h").write_text(f"#define VALUE {value}")
        assert run_script(script, CC="./cc", HYBRID_CACHE_DIR=str(tmp_path / "cache")) == [str(value)]
        assert len((tmp_path / "compiles").read_text()) == compiles


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_cuda_source_is_compiled(tmp_path):
    body = "{ *(int32_t *)params[0] = sizeof(dim3); return 0; }"
    (tmp_path / "a.cu").write_text(f'#include <cstdint>\nextern "C" int f{SIGNATURE} {body}')
    assert Custom(f"{tmp_path}/a.cu:f", (), "int32", "aot")() == 12


@pytest.mark.parametrize(
    ("func", "out_shape", "error", "message"),
    [
        ("absent.so:f", same, FileNotFoundError, "absent.so"),
        ("text.so:f", same, RuntimeError, "cannot load .*text.so"),
        ("bad.c:f", same, RuntimeError, "(?s)cannot compile .*bad.c.*undeclared_name"),
        ("good.c:g", same, RuntimeError, "no symbol 'g'"),
        ("good.c:f", None, ValueError, "no symbol 'fInferShape'"),
    ],
)
def test_what_is_missing_is_named(func, out_shape, error, message, tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    (tmp_path / "bad.c").write_text("int f(void) { return undeclared_name; }")
    (tmp_path / "good.c").write_text("int f(void) { return 0; }")
    with pytest.raises(error, match=message):
        Custom(f"{tmp_path}/{func}", out_shape, same, "aot")(X)


JULIA = """
module M
function describe!(a, flag, first, sizes)
    first .= vec(a)[1:2] .* flag[]
    sizes .= size(a)
end
fail(a, y) = error("no luck with $(eltype(a))")
leave(a, y) = exit(3)
end
"""


@needs_julia
def test_julia_sees_row_major_memory_and_survives_errors(tmp_path):
    (tmp_path / "m.jl").write_text(JULIA)
    (tmp_path / "broken.jl").write_text("module M\nf(")
    op = Custom(f"{tmp_path}/m.jl:M:describe!", ((2,), (2,)), ("float16", "int64"), "julia")
    for func, message in [
        ("m.jl:M:fail", "no luck with Float32"),
        ("m.jl:N:fail", "no module 'N'"),
        ("m.jl:M:absent", "no function 'absent'"),
        ("broken.jl:M:f", "ParseError"),
        ("m.jl:M:leave", "exited with status 3"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            Custom(f"{tmp_path}/{func}", same, same, "julia")(X)
        first, sizes = op(np.arange(6, dtype=np.uint8).reshape(2, 3), True)
        assert first.tolist() == [0, 1] and sizes.tolist() == [2, 3]
    with pytest.raises(FileNotFoundError, match=r"absent\.jl"):
        Custom("absent.jl:M:f", same, same, "julia")(X)


@needs_julia
@pytest.mark.filterwarnings("ignore:.*fork")
def test_julia_from_threads_and_a_forked_child(tmp_path):
    op = julia_double(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        sizes = [0, 5, 1 << 19, 7, 1 << 20, 1]
        assert list(pool.map(lambda size: op(np.ones(size, np.float32)).sum() / 2, sizes)) == sizes
    if (child := os.fork()) == 0:
        try:
            os._exit(int(op(X).sum()))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 6 == op(X).sum()


def test_without_julia(tmp_path, run_script):
    (tmp_path / "m.jl").write_text(JULIA)
    script = """
    from hybrid.ops import Custom
    try:
        Custom("m.jl:M:fail", (), "int8", "julia")()
    except RuntimeError as error:
        print(error)
    """
    assert "no 'julia' on PATH" in " ".join(run_script(script, PATH=str(tmp_path)))


CONJUGATE = f"""
#include "custom_aot_extra.h"
#include <complex>
#include <cstring>
extern "C" int Conjugate{SIGNATURE} {{
  auto *x = (std::complex<double> *)params[0], *y = (std::complex<double> *)params[1];
  for (int64_t i = 0; i < shapes[0][0]; i++)
    y[i] = std::conj(x[i]) * double(static_cast<AotExtra *>(extra)->Attr<float>("gain"));
  return std::strcmp(dtypes[0], "complex128");
}}
"""


def test_complex_tensors_and_attributes_that_are_set_later(tmp_path):
    (tmp_path / "a.cc").write_text(CONJUGATE)
    op, z = Custom(f"{tmp_path}/a.cc:Conjugate", same, same, "aot"), np.array([1 + 2j, 3j, 4, 5j])[::2]
    for gain in 2.0, 3.0:
        assert op.add_prim_attr("gain", gain)(z).tolist() == (gain * z.conj()).tolist()
    assert pickle.loads(pickle.dumps(op))(z).tolist() == op(z).tolist()

    class Copying(gpu.Place):
        to_numpy, from_numpy = staticmethod(gpu.Array.get), staticmethod(gpu.upload)

    on_host = aot_scale(tmp_path).add_prim_attr("primitive_target", "CPU")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(_frameworks._names, gpu.Array, "test")
        assert Copying().call(on_host, gpu.upload(X), 2.0).get().tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match="no primitive_target 'Ascend'"):
        op.add_prim_attr("primitive_target", "Ascend")


def test_an_attribute_that_is_set_later_reaches_a_kernel():
    op = Custom(matmul, reg_info=CustomRegOp().attr("scale", "required", "float").get_op_info())
    assert op.add_prim_attr("scale", 2.0)(X[None], X[:, None]) == 10 and op(X[None], X[:, None], 3.0) == 15


def test_nvcc_gets_mindspores_flags_and_the_architecture(run_script, tmp_path):
    (tmp_path / "a.cu").write_text("")
    script = """
    import os
    from hybrid.ops import Custom
    for os.environ["CUDAFLAGS"] in "", "-arch=sm_86":
        try:
            Custom("a.cu:f", (), "int32", "aot")()
        except RuntimeError as error:
            print(*(word for word in str(error).split() if word.startswith(("-arch", "--expt", "--use"))))
    """
    flags = ["--use_fast_math", "--expt-relaxed-constexpr"]
    found = run_script(script, CUDACXX="echo", LD_LIBRARY_PATH=str(gpu.simulator_folder()))
    assert found == [*flags, "-arch=sm_90", *flags, "-arch=sm_86"]


@needs_julia
def test_julia_takes_complex_tensors(tmp_path):
    assert julia_double(tmp_path)(np.array([1 + 2j], np.complex64)).tolist() == [2 + 4j]
