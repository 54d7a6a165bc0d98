# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @rows
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK:        affine.for %{{.*}} = 0 to 16
# CHECK:          affine.store
# CHECK-NEXT:   hybrid.lanes = 4
# SAYS: error: cannot apply 'vectorize j 6': the lanes must be a power of two
# SAYS: error: cannot apply 'vectorize i 4': 'j' is in lanes already
def rows(a):
    """float32[8,16]
    vectorize j 4

    vectorize j 6

    vectorize j 4
    vectorize i 4
    """
    for i in range(8):
        for j in range(16):
            a[i, j] += 1


# SAYS: error: cannot apply 'vectorize i': it is serial
def in_order(a, y):
    """float32[8], float32[1]
    vectorize i
    """
    for i in serial(8):
        y[0] += a[i]


# SAYS: error: cannot apply 'vectorize i': the write to 'a' {{.*}} in another iteration may touch the same element
def recurrence(a):
    """float32[8]
    vectorize i
    """
    for i in range(1, 8):
        a[i] *= a[i - 1]
