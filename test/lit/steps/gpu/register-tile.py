# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @product
# CHECK: gpu.launch {{.*}} in (%{{.*}} = %c4, {{.*}} in (%{{.*}} = %c64,
# CHECK-DAG: memref<2x8x20xf32, 3>
# CHECK-DAG: memref<2x8x68xf32, 3>
# CHECK-COUNT-16: arith.mulf
# CHECK: {hybrid.unroll = 2
# SAYS: error: cannot apply 'register-tile i 16 16 8 4 4 1': a block would have 16 threads
# SAYS: error: cannot apply 'register-tile i 48 64 8 4 4 1': a block's side must be a power of two
# SAYS: error: cannot apply 'register-tile i 128 128 8 16 16 1': a thread's results would leave it none
# SAYS: error: cannot apply 'register-tile i 128 128 64 8 8 1': the operands would take 135168 bytes
# SAYS: error: cannot apply 'register-tile i 64 64 8 4 4 1 fill': its launch is no contraction with a triangle
def product(a, b, c):
    """float32[64,64], float32[64,64], float32[64,64]
    normalise
    launch i
    launches
    register-tile i 16 64 8 4 4 2

    normalise
    launch i
    launches
    register-tile i 16 16 8 4 4 1

    normalise
    launch i
    launches
    register-tile i 48 64 8 4 4 1

    normalise
    launch i
    launches
    register-tile i 128 128 8 16 16 1

    normalise
    launch i
    launches
    register-tile i 128 128 64 8 8 1

    normalise
    launch i
    launches
    register-tile i 64 64 8 4 4 1 fill
    """
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])


# SAYS: error: cannot apply 'register-tile i 64 64 8 4 4 1': its launch is no contraction
def add_one(x):
    """float32[64,512]
    normalise
    launch i
    launches
    register-tile i 64 64 8 4 4 1
    """
    for i in range(64):
        for j in range(512):
            x[i, j] += 1.0
