# RUN: %opt-kernels %to-affine --hybrid-shrink-temporaries | FileCheck %s --implicit-check-not=memref.alloca
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=shrunk < %t


# CHECK-LABEL: func @row_at_a_time
def row_at_a_time(a):
    "float32[32,64]"
    t = allocate(a.shape)
    # SAYS: :[[#@LINE+3]]:{{.*}} remark: shrunk: 't' is kept for one iteration only
    # CHECK:      affine.for %{{.*}} = 0 to 32
    # CHECK-NEXT:   memref.alloca() : memref<64xf32>
    for i in range(32):
        for j in range(64):
            t[i, j] = a[i, j]
        for j in range(64):
            a[i, j] = t[i, 63 - j]


# CHECK-LABEL: func @reads_an_earlier_row
def reads_an_earlier_row(a):
    "float32[32,64]"
    # CHECK: memref.alloca() : memref<32x64xf32>
    t = allocate(a.shape)
    for i in range(1, 32):
        for j in range(64):
            t[i, j] = a[i, j]
        for j in range(64):
            a[i, j] = t[i - 1, 63 - j]


# CHECK-LABEL: func @constant_indices
def constant_indices(a):
    "float32[64]"
    # CHECK-COUNT-2: memref.alloca() : memref<f32>
    pair = allocate((2,))
    pair[0] = 0
    pair[1] = 1
    for i in range(64):
        pair[0] += a[i]
        pair[1] *= a[i]
    a[0] = pair[0] - pair[1]
