# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @memory
# CHECK: affine.for %{{.*}} = 0 to 48 {
# CHECK-NEXT: memref.alloca() : memref<40xf32>
# SAYS: error: cannot apply 'slice i:20 t': the slices would share
def memory(k, v, y):
    """float32[100,40], float32[100,48], float32[100,48]
    normalise
    slice j:21 t

    normalise
    slice i:20 t
    """
    state = allocate((40, 48), float32)
    for t in range(100):
        # Only the columns are apart.
        for i in range(40):
            for j in range(48):
                state[i, j] = state[i, j] * k[t, i] + v[t, j]
        for j in range(48):
            for i in range(40):
                y[t, j] += state[i, j]
