# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @reversed_rows
# CHECK: memref.alloca() : memref<10000xf32>
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c1, {{.*}} in (%{{.*}} = %c32,
# CHECK: scf.if
# SAYS: error: cannot apply 'one-thread': no launch is left
def reversed_rows(x):
    """float32[100,10000]
    normalise
    launches
    one-thread

    normalise
    launches
    one-thread
    one-thread
    """
    for i in range(100):
        row = allocate((10000,), float32)
        for j in range(10000):
            row[j] = x[i, j]
        for k in range(10000):
            x[i, k] = row[9999 - k]
