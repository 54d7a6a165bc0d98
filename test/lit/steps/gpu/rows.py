# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c8, {{.*}} in (%{{.*}} = %c32,
# CHECK-COUNT-2: gpu.shuffle
# CHECK-NOT: gpu.shuffle
# SAYS: error: cannot apply 'rows i 8 4': a team needs a loop to share
# SAYS: error: cannot apply 'rows i 2 4': a block would have 8 threads
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    launch i
    launches
    scalars i
    spread j 1
    rows i 8 4

    normalise
    launch i
    launches
    rows i 8 4

    normalise
    launch i
    launches
    scalars i
    spread j 1
    rows i 2 4
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]
