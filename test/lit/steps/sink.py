# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @scaled
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 16
# CHECK-NEXT:     affine.load %arg0[%[[I]]]
# CHECK:          scf.if
# CHECK-NEXT:       affine.load %arg1
def scaled(a, y):
    """float32[8], float32[8,16]
    sink i
    """
    for i in range(8):
        v = a[i]
        if v != 0:
            for j in range(16):
                y[i, j] += v


# SAYS: error: cannot apply 'sink i': the loop must end with a loop, {{.*}} loads of what that does not write
def overwritten(y):
    """float32[8,16]
    sink i
    """
    for i in range(8):
        v = y[i, 0]
        for j in range(16):
            y[i, j] += v
