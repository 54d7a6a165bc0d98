# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @decay
# CHECK: memref.alloca() : memref<40xf32>
# SAYS: error: cannot apply 'keep i': it keeps writing no small part of a larger tensor
def decay(state, g):
    """float32[8,40], float32[100,40]
    normalise
    keep t

    normalise
    keep i
    """
    for b in range(8):
        for t in range(100):
            for i in range(40):
                state[b, i] = state[b, 39 - i] * g[t, i]
