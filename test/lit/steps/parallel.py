# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @two_loops
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK:        affine.for %{{.*}} = 0 to 16
# CHECK:      hybrid.threads = 2
# SAYS: error: cannot apply 'parallel i 3': its perfect nest has only 2 loops
# SAYS: error: cannot apply 'parallel j': threads already share 'i'
def two_loops(a):
    """float32[8,16]
    parallel i 2

    parallel i 3

    parallel i
    parallel j
    """
    for i in range(8):
        for j in range(16):
            a[i, j] += 1


# SAYS: error: cannot apply 'parallel i': the write to 'a' {{.*}} in another iteration may touch the same element
def recurrence(a):
    """float32[8]
    parallel i
    """
    for i in range(1, 8):
        a[i] *= a[i - 1]


# SAYS: error: cannot apply 'parallel i 2': the iterations of 'j' cannot be counted beforehand
def triangle(a):
    """float32[8,8]
    parallel i 2
    """
    for i in range(8):
        for j in range(i):
            a[i, j] += 1
