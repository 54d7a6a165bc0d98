# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @gradient
# CHECK: memref.alloca() : memref<13x40xf32>
# CHECK: affine.for %{{.*}} = 0 to 13 {
# CHECK: memref.alloca() : memref<1x40xf32>
# SAYS: error: cannot apply 'partials k 8': it shares no update
def gradient(x, total):
    """float32[100,40], float32[40]
    normalise
    partials i 8

    normalise
    partials k 8
    """
    for i in range(100):
        mass = 0.0
        for j in range(40):
            mass += x[i, j]
            total[j] += x[i, j]
        for k in range(40):
            x[i, k] -= mass
