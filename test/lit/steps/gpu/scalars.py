# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @row_sums
# CHECK: memref.alloca() : memref<f32>
# CHECK: affine.for %{{.*}} = 0 to 512
# CHECK-NOT: %arg1[
# CHECK: }
# CHECK: affine.store %{{.*}}, %arg1[
# SAYS: error: cannot apply 'scalars i': no loop in its launch keeps writing
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    launch i
    launches
    scalars i

    normalise
    launch i
    launches
    scalars i
    scalars i
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]


# SAYS: error: cannot apply 'scalars i': a thread would write back
def written_by_one(x, y):
    """float32[100], float32[400]
    normalise
    launch i
    launches
    scalars i
    """
    for i in range(200):
        for j in range(400):
            for k in serial(100):
                if j == 2 * i:
                    y[j] = y[j] * x[k] + 1.0
