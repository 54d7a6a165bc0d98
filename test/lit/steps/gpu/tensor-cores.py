# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @halves
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c4, {{.*}} in (%{{.*}} = %c64,
# CHECK: cp.async.wait_group 2
# CHECK-COUNT-4: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
# CHECK-NOT: mma.sync
# SAYS: error: cannot apply 'tensor-cores i 32 32 8 16 16': the sides and the depth must be multiples of 16
# SAYS: error: cannot apply 'tensor-cores i 32 32 16 16 48': a warp's rows and columns must be multiples of 16 that divide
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
    tensor-cores i 32 32 16 16 48
    """
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])


# SAYS: error: cannot apply 'tensor-cores i 32 32 16 16 16': its sums must be of products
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
