# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @rod
# CHECK:      affine.for %{{.*}} = 1 to 114 step 32
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 8
# CHECK-NEXT:     affine.for %{{.*}} = max
# CHECK:          affine.for %{{.*}} = max
# CHECK-LABEL: func @rod
# CHECK:      affine.for %{{.*}} = 0 to 8 step 4
# CHECK-NEXT:   affine.for %{{.*}} = 1 to 99 step 50
# CHECK:        hybrid.threads = 1
# CHECK-NEXT:   affine.for %{{.*}} = 1 to 106 step 50
# SAYS: error: cannot apply 'trapezoids t 4 10': for so many steps they must be at least 18 wide
# SAYS: error: cannot apply 'stagger t 8 8': its sweeps do not have so many loops
def rod(a, b):
    """float32[100], float32[100]
    stagger t 32

    trapezoids t 4 50
    parallel i_part

    trapezoids t 4 10

    stagger t 8 8
    """
    for t in range(8):
        for i in range(1, 99):
            b[i] = a[i - 1] + a[i + 1]
        for i in range(1, 99):
            a[i] = b[i - 1] + b[i + 1]


# SAYS: error: cannot apply 'stagger t 8': a sweep may touch elements far from where it writes
def mirror(a):
    """float32[100]
    stagger t 8
    """
    for t in range(8):
        for i in range(50):
            a[i] += a[99 - i]
        for i in range(50, 100):
            a[i] += t


# SAYS: error: cannot apply 'trapezoids t 2 50': the iterations of 'i' depend on each other
def in_place(a):
    """float32[100]
    trapezoids t 2 50
    """
    for t in range(8):
        for i in range(1, 99):
            a[i] = a[i - 1] + a[i + 1]
