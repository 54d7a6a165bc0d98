# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @later
# CHECK:      affine.for %[[I:.*]] = 3 to 19
# CHECK:        %[[OLD:.*]] = arith.addi %[[I]], %c-3
# CHECK:        arith.index_cast %[[OLD]]
# CHECK:        affine.store %{{.*}}, %arg0[%[[I]] - 3]
def later(a):
    """float32[16]
    shift i 3
    """
    for i in range(16):
        a[i] = i


# SAYS: error: cannot apply 'shift t 1': the loop's new bounds could overflow
def endless(a, n):
    """float32[1], int
    shift t 1
    """
    for t in range(n):
        a[0] *= t
