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


# CHECK-LABEL: func @endless
# CHECK:      scf.if
# CHECK:        affine.for %{{.*}} = 1 to
# CHECK:      } else {
# CHECK:        affine.for %{{.*}} = 0 to {{.*}}(%arg1)
def endless(a, n):
    """float32[1], int
    shift t 1
    """
    for t in range(n):
        a[0] *= t


# SAYS: error: cannot apply 'shift t 1': the loop's new bounds could overflow
def far_out(a):
    """float32[1]
    shift t 1
    """
    for t in range(2**63 - 100, 2**63 - 1):
        a[0] *= t
