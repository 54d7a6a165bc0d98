# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK: memref.alloca() : memref<4x64xf32>
# CHECK: affine.for %{{.*}} = 0 to 64
# CHECK: affine.for %{{.*}} = 0 to 64
# SAYS: error: cannot apply 'chunks i j i 128 rows': 'i' is not among
# SAYS: error: cannot apply 'chunks i j j 128 across': write 'columns' or 'rows'
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    chunks i j j 128 columns

    normalise
    chunks i j i 128 rows

    normalise
    chunks i j j 128 across
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]


# SAYS: error: cannot apply 'chunks i j j 128 rows': the second loop must reduce
def scan(x):
    """float32[64,512]
    normalise
    chunks i j j 128 rows
    """
    for i in range(64):
        for j in range(1, 512):
            x[i, j] *= x[i, j - 1]
