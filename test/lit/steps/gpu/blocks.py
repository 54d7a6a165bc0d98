# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @add_one
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c5, {{.*}} in (%{{.*}} = %c64,
# CHECK-NEXT: affine.for {{.*}} to 512 step 5
def add_one(x):
    """float32[64,512]
    normalise
    launch i
    launches
    blocks i 5
    threads i 64 1
    """
    for i in range(64):
        for j in range(512):
            x[i, j] += 1.0


# SAYS: error: cannot apply 'blocks j 5': the loop's launch has been dealt
def scan(x):
    """float32[64,512]
    normalise
    launch i
    launches
    threads i 32 1
    blocks j 5
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
