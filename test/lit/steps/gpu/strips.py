# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @reversed_rows
# CHECK: affine.for %{{.*}} = 0 to 10 {
# CHECK: } {hybrid.host}
# SAYS: error: cannot apply 'strips i 100': it must come before 'launches'
def reversed_rows(x):
    """float32[100,10000]
    normalise
    strips i 400200

    normalise
    launches
    strips i 100
    """
    for i in range(100):
        row = allocate((10000,), float32)
        for j in range(10000):
            row[j] = x[i, j]
        for k in range(10000):
            x[i, k] = row[9999 - k]


# SAYS: error: cannot apply 'strips j 100': its iterations are not independent
def scan(x):
    """float32[64,512]
    normalise
    strips j 100
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
