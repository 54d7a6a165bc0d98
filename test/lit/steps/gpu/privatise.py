# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @counts
# CHECK: %[[COPY:.*]] = memref.alloca() : memref<256xi32, 3>
# CHECK: memref.atomic_rmw addi %{{.*}}, %[[COPY]]
# CHECK: memref.atomic_rmw addi %{{.*}}, %arg1
# SAYS: error: cannot apply 'privatise i 1': its launch updates 0 tensors
def counts(x, y):
    """uint8[1000], int32[256]
    normalise
    launch i
    launches
    atomic i
    privatise i 1
    threads i 64 1

    normalise
    launch i
    launches
    privatise i 1
    """
    for i in range(1000):
        y[x[i]] += 1


# SAYS: error: cannot apply 'privatise i 1': 'y' may not fit
def many(x, y):
    """uint8[1000], int32[100000]
    normalise
    launch i
    launches
    atomic i
    privatise i 1
    """
    for i in range(1000):
        y[x[i]] += 1
