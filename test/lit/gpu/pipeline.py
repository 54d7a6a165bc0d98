# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-scheduling-pipeline=arch=sm_75 \
# RUN:   | FileCheck %s --check-prefixes=CHECK,SM75 --implicit-check-not=hybrid.guard --implicit-check-not=hybrid.unroll
# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-scheduling-pipeline=arch=sm_80 \
# RUN:   | FileCheck %s --check-prefixes=CHECK,SM80


# CHECK-LABEL: func @brain_floats
# SM75-NOT:    mma.sync
# SM80:        cp.async.cg
# SM80:        mma.sync
def brain_floats(a, b, c):
    "bfloat16[64,64], bfloat16[64,64], bfloat16[64,64]"
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += a[i, k] * b[k, j]


# Chunks start at multiples of 4 although the loop starts at 1.
# CHECK-LABEL: func @interior
# CHECK:       hybrid.vector_store
# CHECK:       } else {
def interior(x, y):
    "float32[2048,2048], float32[2048,2048]"
    for i in range(1, 2047):
        for j in range(1, 2047):
            y[i, j] = x[i - 1, j] + x[i, j + 1]


# CHECK-LABEL: func @empty
# CHECK-NOT:   gpu.launch
def empty(x):
    "float32[0,5]"
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            x[i, j] += 1.0
