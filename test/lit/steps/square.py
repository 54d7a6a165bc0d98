# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @gram
# CHECK:      affine.for %{{.*}} = 0 to 16
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 15
# CHECK:          affine.for %{{.*}} = 0 to 64
# CHECK:          scf.if
# CHECK-NEXT:       affine.store
# SAYS: error: cannot apply 'square k': it must be all the body of the loop around it
def gram(c, a):
    """float32[16,16], float32[16,64]
    square j

    square k
    """
    for i in range(16):
        for j in range(i):
            s = 0.0
            for k in range(64):
                s += a[i, k] * a[j, k]
            c[i, j] = s


# SAYS: error: cannot apply 'square j': a loop inside it stores, or could read outside a tensor
def lags(c, a):
    """float32[16,16], float32[16,64]
    square j
    """
    for i in range(16):
        for j in range(i):
            s = 0.0
            for k in range(64):
                s += a[i - j, k]
            c[i, j] = s
