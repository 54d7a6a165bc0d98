# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @halves
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c4, {{.*}} in (%{{.*}} = %c64,
# CHECK-COUNT-4: hybrid.mma
# CHECK-NOT: hybrid.mma
# SAYS: error: cannot apply 'tensor-cores i 32 32 8 16 16': the depth must be a power of two from 16
# SAYS: error: cannot apply 'tensor-cores i 16 16 64 16 16': a block would have 32 threads
def halves(a, b, c):
    """float16[64,64], float16[64,64], float32[64,64]
    normalise
    launch i
    launches
    tensor-cores i 32 32 16 16 32

    normalise
    launch i
    launches
    tensor-cores i 32 32 8 16 16

    normalise
    launch i
    launches
    tensor-cores i 16 16 64 16 16
    """
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])


# SAYS: error: cannot apply 'tensor-cores i 32 32 16 16 16': it must sum products of two half
def singles(a, b, c):
    """float32[64,64], float32[64,64], float32[64,64]
    normalise
    launch i
    launches
    tensor-cores i 32 32 16 16 16
    """
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])
