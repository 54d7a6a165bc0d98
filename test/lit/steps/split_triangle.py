# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @lower
# CHECK:      affine.for %[[COLUMNS:.*]] = 0 to 64 step 32
# CHECK-NEXT:   affine.for %[[STRIP:.*]] = 0 to 64 step 16
# CHECK:          affine.for %{{.*}} = 0 to {{.*}}(%[[STRIP]]) {
# CHECK:            arith.mulf
# CHECK:          affine.for %{{.*}} = {{.*}}(%[[STRIP]]) to
# CHECK:            arith.mulf
def lower(a, b, c):
    """float32[64,64], float32[64,64], float32[64,64]
    split-triangle k 16 32
    """
    for i, j in grid((64, 64)):
        for k in range(i):
            c[i, j] += a[i, k] * b[k, j]


# SAYS: error: cannot apply 'split-triangle j 16': it is not the inner loop of a contraction
# SAYS: error: cannot apply 'split-triangle k 16 8 8': the nest has only 1 other loop to tile
# SAYS: error: cannot apply 'split-triangle k 16': the rectangle cannot run apart from the triangle
def refused(a, c):
    """float32[64,64], float32[65,64]
    split-triangle j 16

    split-triangle k 16 8 8

    split-triangle k 16
    """
    for i, j in grid((64, 64)):
        for k in range(i):
            c[i + 1, j] += a[i, k] * c[k, j] * c[i, j]
