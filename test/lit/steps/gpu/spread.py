# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK: } {hybrid.spread = 4
# SAYS: error: cannot apply 'spread j 1': it must reduce into scalars
# SAYS: error: cannot apply 'spread i 1': it is one of the independent loops
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    launch i
    launches
    scalars i
    spread j 4

    normalise
    launch i
    launches
    spread j 1

    normalise
    launch i
    launches
    spread i 1
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]


# SAYS: error: cannot apply 'spread j 1': the {{.*}} may touch the same element
def scan(x):
    """float32[64,512]
    normalise
    launch i
    launches
    spread j 1
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
