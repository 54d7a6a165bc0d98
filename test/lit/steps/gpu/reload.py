# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @doubled
# CHECK-NOT: memref.alloca
# CHECK: math.exp
# CHECK: affine.for %{{.*}} = 0 to 8
# CHECK-NEXT: %[[V:.*]] = affine.load %arg1
# CHECK: affine.store %[[V]], %arg2
# SAYS: error: cannot apply 'reload j j': the statement must lie inside
# SAYS: error: cannot apply 'reload i j-1': no store before the statement
def doubled(x, y, z):
    """float32[8,8], float32[8], float32[8,8]
    normalise
    reload i j
    distribute i j-1

    normalise
    reload j j

    normalise
    reload i j-1
    """
    for i in range(8):
        v = exp(x[i, 0])
        y[i] = v
        for j in range(8):
            z[i, j] = v
