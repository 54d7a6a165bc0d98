# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @substitute
# CHECK:      affine.for %[[STRIP:.*]] = 0 to 64 step 16
# CHECK:        affine.for
# CHECK:          affine.for %{{.*}} = 0 to {{.*}}(%[[STRIP]])
# CHECK-NOT:    arith.divf
# CHECK:        affine.for %[[I:[a-z0-9]*]] = 
# CHECK:          affine.for %{{.*}} = {{.*}}(%[[STRIP]]) to {{.*}}(%[[I]])
# CHECK:          arith.divf
# SAYS: error: cannot apply 'separate i': its statements all depend on each other
def substitute(x, a):
    """float32[64], float32[64,64]
    separate i 16

    separate i
    """
    for i in range(64):
        for k in range(i):
            x[i] -= a[i, k] * x[k]
        x[i] /= a[i, i]


# The second statement goes first, since the first reads what it wrote in the iteration before.
# CHECK-LABEL: func @swapped
# CHECK:      affine.for
# CHECK:        arith.addf
# CHECK:      affine.for
# CHECK:        arith.mulf
def swapped(x, y):
    """float32[64], float32[64]
    separate i
    """
    for i in range(1, 64):
        y[i] = 2 * x[i - 1]
        x[i] += 1
