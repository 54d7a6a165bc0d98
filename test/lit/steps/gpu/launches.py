# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @steps
# CHECK: affine.for %{{.*}} = 0 to 10 {
# CHECK-NEXT: gpu.launch
# SAYS: error: cannot apply 'launches': the launches have been formed already
# SAYS: error: cannot apply 'host t': it must come before 'launches'
# SAYS: error: cannot apply 'launch i': it must come before 'launches'
# SAYS: error: cannot apply 'split i 4 a b': it must come before 'launches'
def steps(x):
    """float32[100]
    normalise
    launch i
    launches

    normalise
    launches
    launches

    normalise
    launches
    host t

    normalise
    launches
    launch i

    normalise
    launches
    split i 4 a b
    """
    for t in range(10):
        for i in range(100):
            x[i] *= x[i]


# CHECK-LABEL: func @add_one
# CHECK: gpu.launch
# CHECK-NEXT: affine.for %{{.*}} = 0 to 64 {
def add_one(x):
    """float32[64,512]
    normalise
    launches
    """
    for i in range(64):
        for j in range(512):
            x[i, j] += 1.0


# CHECK-LABEL: func @scan
# CHECK: affine.for %{{.*}} = 0 to 64 {
# CHECK-NEXT: gpu.launch
def scan(x):
    """float32[64,512]
    normalise
    host i
    launches
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
