# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @peak
# CHECK: arith.mulf
# CHECK: affine.store %cst{{.*}}[]
# CHECK-NEXT: affine.for
# SAYS: error: cannot apply 'delay-stores j': no scalar of the loop
def peak(x, y):
    """float32[8,8], float32[8]
    normalise
    delay-stores i

    normalise
    delay-stores j
    """
    for i in range(8):
        top = -1.0
        for j in range(8):
            x[i, j] *= 2.0
        for k in range(8):
            top = max(top, x[i, k])
        y[i] = top
