# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @rows
# CHECK: affine.for %[[W:.*]] = 0 to 16 {
# CHECK: affine.for %{{.*}} = {{.*}}(%[[W]]) to {{.*}} step 16 {
def rows(x, n):
    """float32[8,300], int32[8]
    normalise
    workers j 16 b
    """
    for b in range(8):
        for j in range(n[b]):
            x[b, j] *= 2


# SAYS: error: cannot apply 'workers j 16 b': each worker would repeat an access to 'n'
def counted(x, n):
    """float32[8,300], int32[8]
    normalise
    workers j 16 b
    """
    for b in range(8):
        n[b] += 1
        for j in range(n[b]):
            x[b, j] *= 2
