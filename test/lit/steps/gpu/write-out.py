# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @scan
# CHECK: affine.for %{{.*}} = 0 to 73 {
# CHECK-COUNT-7: arith.mulf
# CHECK-NOT: arith.mulf
# SAYS: error: cannot apply 'write-out': no loop in a launch is marked
def scan(x):
    """float32[64,512]
    normalise
    launch i
    launches
    threads i 32 1
    unroll j 7
    write-out

    normalise
    launch i
    launches
    write-out
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
