# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @counts
# CHECK: memref.atomic_rmw addi
# SAYS: error: cannot apply 'atomic i': it must come after 'launches'
def counts(x, y):
    """uint8[1000], int32[256]
    normalise
    launch i
    launches
    atomic i

    normalise
    atomic i
    """
    for i in range(1000):
        y[x[i]] += 1


# CHECK-LABEL: func @narrow
# CHECK: memref.atomic_rmw addi {{.*}} -> i8
def narrow(x, y):
    """uint8[1000], int8[256]
    normalise
    launch i
    launches
    atomic i
    """
    for i in range(1000):
        y[x[i]] += 1


# SAYS: error: cannot apply 'atomic i': no atomic instruction
def best(x, y):
    """float32[1000], float32[2]
    normalise
    launch i
    launches
    atomic i
    """
    for i in range(1000):
        if x[i] > y[0]:
            y[0] = x[i]
            y[1] = i


# SAYS: error: cannot apply 'atomic i': it must be the first loop
# SAYS: error: cannot apply 'atomic j': the {{.*}} may touch the same element
def scan(x):
    """float32[64,512]
    normalise
    launch i
    launches
    atomic i

    normalise
    launch i
    launches
    atomic j
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
