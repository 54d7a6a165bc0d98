# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @add_one
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c256, {{.*}} in (%{{.*}} = %c64,
# CHECK-COUNT-2: affine.store
# CHECK-NEXT: gpu.terminator
# SAYS: error: cannot apply 'threads i 2048 1': a block's threads must be
# SAYS: error: cannot apply 'threads i 64 3': the lanes must be
def add_one(x):
    """float32[64,512]
    normalise
    launch i
    launches
    threads i 64 2

    normalise
    launch i
    launches
    threads i 2048 1

    normalise
    launch i
    launches
    threads i 64 3
    """
    for i in range(64):
        for j in range(512):
            x[i, j] += 1.0


# SAYS: error: cannot apply 'threads i 64 1 j': 'j' is not among
# SAYS: error: cannot apply 'threads i 64 1': the loop runs on the host
# SAYS: error: cannot apply 'threads j 64 1': its launch must be one nest
def scan(x):
    """float32[64,512]
    normalise
    launch i
    launches
    threads i 64 1 j

    normalise
    host i
    launches
    threads i 64 1

    normalise
    host i
    launches
    threads j 64 1
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]


# SAYS: error: cannot apply 'threads i 64 1': a block may have no room for 'row'
def reversed_rows(x):
    """float32[100,10000]
    normalise
    launch i
    launches
    threads i 64 1
    """
    for i in range(100):
        row = allocate((10000,), float32)
        for j in range(10000):
            row[j] = x[i, j]
        for k in range(10000):
            x[i, k] = row[9999 - k]
