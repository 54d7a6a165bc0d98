# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c2, {{.*}} in (%{{.*}} = %c128,
# CHECK-NOT: gpu.shuffle
# CHECK: memref.alloca() : memref<4x32xf32, 3>
# SAYS: error: cannot apply 'columns i 64 1': the members must be
# SAYS: error: cannot apply 'columns i 4 1': a loop that columns share can have no lanes
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    launch i
    launches
    scalars i
    spread j 1
    columns i 4 1

    normalise
    launch i
    launches
    scalars i
    spread j 1
    columns i 64 1

    normalise
    launch i
    launches
    scalars i
    spread j 2
    columns i 4 1
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]
