# RUN: %opt-kernels %to-affine --hybrid-promote | FileCheck %s --implicit-check-not=memref.alloca


# CHECK-LABEL: func @row_sums
def row_sums(a, sums):
    "float32[32,64], float32[32]"
    # CHECK:      affine.for %[[I:.*]] = 0 to 32
    # CHECK-NEXT:   %[[CELL:.*]] = memref.alloca() : memref<f32>
    # CHECK-NEXT:   affine.store %cst, %[[CELL]][]
    # CHECK-NEXT:   affine.for
    # CHECK-NOT:      %arg1
    # CHECK:        }
    # CHECK-NEXT:   %[[SUM:.*]] = affine.load %[[CELL]][]
    # CHECK-NEXT:   affine.store %[[SUM]], %arg1[%[[I]]]
    for i in range(32):
        sums[i] = 0
        for j in range(64):
            sums[i] += a[i, j]


# a[j] is a[i] once in each row.
# CHECK-LABEL: func @also_read_elsewhere
def also_read_elsewhere(a):
    "float32[64]"
    for i in range(64):
        for j in range(64):
            a[i] += a[j]
