# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @flip
# CHECK: step 8
# CHECK-NEXT: step 32
# CHECK-NEXT: memref.alloca() : memref<8x33xf32>
# SAYS: error: cannot apply 'transpose i j 8 8': no load that could run early
# SAYS: error: cannot apply 'transpose j i 128 128': the tiles do not fit
# SAYS: error: cannot apply 'transpose j i 3 8': a side must be a power of two
def flip(x, y):
    """float32[300,300], float32[300,300]
    normalise
    launch i
    launches
    transpose j i 8 32

    normalise
    launch i
    launches
    transpose i j 8 8

    normalise
    launch i
    launches
    transpose j i 128 128

    normalise
    launch i
    launches
    transpose j i 3 8
    """
    for i in range(300):
        for j in range(300):
            y[i, j] = x[j, i]
