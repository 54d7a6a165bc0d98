# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @gathered
# CHECK:       hybrid.check
# CHECK-NOT:   store
# CHECK:       affine.for %{{.*}} = 0 to 64
# CHECK-NOT:   hybrid.check
# CHECK:       store
def gathered(a, r, c):
    """float32[8,64], int32[8], float32[8,64]
    normalise
    hoist-checks i
    """
    for i in range(8):
        for j in range(64):
            c[i, j] = a[r[i], j]


# SAYS: error: cannot apply 'hoist-checks i': a check depends on what the nest writes
def chased(r):
    """int32[8]
    normalise
    hoist-checks i
    """
    for i in range(8):
        r[i] = r[r[i]]
