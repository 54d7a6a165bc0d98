# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @reversed_rows
# CHECK: memref.alloca() : memref<10000x100xf32>
# CHECK-NEXT: gpu.launch
# SAYS: error: cannot apply 'scratch i 100 apart 2': its launch declares 1 array
# SAYS: error: cannot apply 'scratch i 100 apart 1 1': the arrays' numbers must rise
def reversed_rows(x):
    """float32[100,10000]
    normalise
    launch i
    launches
    scratch i 1000000000 interleaved 1

    normalise
    launch i
    launches
    scratch i 100 apart 2

    normalise
    launch i
    launches
    scratch i 100 apart 1 1
    """
    for i in range(100):
        row = allocate((10000,), float32)
        for j in range(10000):
            row[j] = x[i, j]
        for k in range(10000):
            x[i, k] = row[9999 - k]
