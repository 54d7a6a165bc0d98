# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @weighted
# CHECK: memref.alloca() : memref<30x64xf32>
# CHECK-COUNT-2: gpu.launch
# SAYS: error: cannot apply 'repack c y': the loop must index a tensor of that name, which its launch does not write
def weighted(x, w, y):
    """float32[30,64], float32[64,30], float32[64]
    normalise
    launch c
    launches
    repack c w

    normalise
    launch c
    launches
    repack c y
    """
    for c in range(64):
        for p in serial(30):
            y[c] += x[p, c] * w[c, p]
