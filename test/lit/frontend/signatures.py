# RUN: hybrid-translate --import-hybrid %s --kernel k --signature 'uint16[?,3], float32[], float, int, bool, int8, (1, "x")' \
# RUN:   | FileCheck %s
# CHECK: func.func @k(%arg0: memref<?x3xi16> {hybrid.dtype = "uint16"}, %arg1: memref<f32>, %arg2: f64, %arg3: index,
# CHECK-SAME: %arg4: i1, %arg5: i8)

# DEFINE: %{fail} = not hybrid-translate --import-hybrid %s
# RUN: %{fail} --kernel k --signature 'int8[?], flaot32[4]' 2>&1 | FileCheck %s --check-prefix=DTYPE
# DTYPE: <signature>:1:10: error: unknown dtype 'flaot32'; did you mean 'float32'?
# DTYPE-NEXT: int8[?], flaot32[4]
# RUN: %{fail} --kernel k --signature 'float32[-1]' 2>&1 | FileCheck %s --check-prefix=SIZE
# SIZE: <signature>:1:9: error: a size is a whole number, a name or '?'
# RUN: %{fail} --kernel k --signature 'float32[1,1,1,1,1,1,1,1,1]' 2>&1 | FileCheck %s --check-prefix=RANK
# RANK: <signature>:1:25: error: a tensor has at most 8 axes
# RUN: %{fail} --kernel k --signature 'float32[4]' 2>&1 | FileCheck %s --check-prefix=FEW
# FEW: error: k() is missing the argument 'scale'
# RUN: %{fail} --kernel other --signature 'int, int' 2>&1 | FileCheck %s --check-prefix=MANY
# MANY: error: other() takes 1 argument, but 2 are given
# RUN: %{fail} --signature 'int' 2>&1 | FileCheck %s --check-prefix=WHICH
# WHICH: has 3 kernels, so name one: k, other, method
# RUN: %{fail} --kernel ohter --signature 'int' 2>&1 | FileCheck %s --check-prefix=NAME
# NAME: has no function named 'ohter'; did you mean 'other'?
# RUN: %{fail} --kernel method --signature 'int' 2>&1 | FileCheck %s --check-prefix=UNUSED
import hybrid
from hybrid.ops import ms_kernel as jit

fast = hybrid.kernel(compile_attrs={})


@hybrid.kernel
def k(a, scale, gain, count, flag, small, fixed):
    pass


@jit()
def other(n):
    pass


class Holder:
    @staticmethod
    @fast
    def method(n):
        # UNUSED: :[[#@LINE+1]]:13: error: the output 'y' is not returned; return it, or declare it with allocate
        y = output_tensor((n,))
