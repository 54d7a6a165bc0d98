# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK:      %[[S:.*]] = memref.alloca() : memref<8xf32>
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK:        affine.store %cst, %[[S]][%[[I]]]
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK:        affine.for %{{.*}} = 0 to 16
# CHECK:          affine.store %{{.*}}, %[[S]][%[[I]]]
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK:        affine.store %{{.*}}, %arg1[%[[I]]]
def row_sums(a, y):
    """float32[8,16], float32[8]
    distribute i k k+1
    """
    for i in range(8):
        s = float32(0)
        for k in range(16):
            s += a[i, k]
        y[i] = s


# SAYS: error: cannot apply 'distribute i k': a statement would run ahead of one in an earlier iteration
# SAYS: error: cannot apply 'distribute i k j': the statements must stand in one loop, and be named in their order
# SAYS: error: cannot apply 'distribute j k': the loops from the first operand down to the statements must be
def carried(a, b):
    """float32[8,16], float32[8,16]
    distribute i k

    distribute i k j

    distribute j k
    """
    for i in range(1, 8):
        for j in range(16):
            a[i, j] = b[i - 1, j]
        for k in range(16):
            b[i, k] = 2 * a[i, k]
