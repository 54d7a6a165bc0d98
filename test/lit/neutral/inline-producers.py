# RUN: %opt-kernels %to-affine --hybrid-inline-producers | FileCheck %s --implicit-check-not=memref.alloca
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=fused: < %t


# CHECK-LABEL: func @shifted_reads
def shifted_reads(a, y):
    "float32[1000], float32[999]"
    t = allocate(a.shape)
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: fused: 't' is computed where it is read
    for i in range(1000):
        t[i] = a[i] * 2
    # CHECK:     affine.for %[[I:.*]] = 0 to 999
    # CHECK-DAG:   affine.load %arg0[%[[I]]]
    # CHECK-DAG:   affine.load %arg0[%[[I]] + 1]
    for i in range(999):
        y[i] = t[i + 1] - t[i]


# CHECK-LABEL: func @input_is_overwritten
def input_is_overwritten(a):
    "float32[1000]"
    # CHECK: memref.alloca
    t = allocate(a.shape)
    for i in range(1000):
        t[i] = a[i] * 2
    for i in range(1000):
        a[i] = t[999 - i]


# CHECK-LABEL: func @read_too_often
def read_too_often(a, y):
    "float32[1000], float32[1000,1000]"
    # CHECK: memref.alloca
    t = allocate(a.shape)
    for i in range(1000):
        t[i] = exp(a[i])
    for i, j in grid(y.shape):
        y[i, j] *= t[j]
