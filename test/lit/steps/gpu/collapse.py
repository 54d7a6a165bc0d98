# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @pages
# CHECK:       affine.for %{{.*}} = 0 to 160
# CHECK-NOT:   affine.for
# CHECK:       scf.if
# SAYS: error: cannot apply 'collapse t': it must hold only loads, arithmetic and then one loop
def pages(x, y):
    """float32[10,16], float32[1]
    normalise
    collapse g

    normalise
    collapse t
    """
    for g in range(10):
        for t in range(min(16, 150 - 16 * g)):
            y[0] = 0.5 * y[0] * y[0] + x[g, t]
