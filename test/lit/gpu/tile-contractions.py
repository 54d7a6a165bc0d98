# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-tile-contractions | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS < %t


# CHECK-LABEL: func @distance
# CHECK:       gpu.launch {{.*}} in (%{{.*}} = %c2048, {{.*}} in (%{{.*}} = %c128,
# CHECK-DAG:     memref.alloca() : memref<2x8x68xf32, 3>
# CHECK-DAG:     memref.alloca() : memref<2x8x132xf32, 3>
# CHECK:         gpu.barrier
# CHECK:         affine.for %{{.*}} = 0 to 32 {
# CHECK:           affine.for %{{.*}} = 0 to 8 {
# CHECK-COUNT-64:    math.absf
# CHECK:           gpu.barrier
def distance(a, b, c):
    "float32[4096,256], float32[4096,256], float32[4096,4096]"
    for i in range(4096):
        for j in range(4096):
            # SAYS: :[[#@LINE+1]]:{{.*}} remark: staged: its operands pass through shared memory
            for k in serial(256):
                c[i, j] += abs(a[i, k] - b[j, k])


# Each operand keeps the order that it has in memory.
# CHECK-LABEL: func @halves
# CHECK-DAG:   ldmatrix.sync.aligned.m8n8.x4.shared
# CHECK-DAG:   ldmatrix.sync.aligned.m8n8.x4.trans.shared
# CHECK:       mma.sync
def halves(a, b, c):
    "float16[1024,512], float16[512,512], float32[1024,512]"
    for i in range(1024):
        for j in range(512):
            # SAYS: :[[#@LINE+1]]:{{.*}} remark: tensor cores
            for k in range(512):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])


# CHECK-LABEL: func @halves_in_order
# CHECK-NOT:   mma.sync
def halves_in_order(a, b, c):
    "float16[64,64], float16[64,64], float32[64,64]"
    for i in range(64):
        for j in range(64):
            for k in serial(64):
                c[i, j] += float32(a[i, k]) * float32(b[k, j])


# The guard is staged beside the image: a zero in its place would turn an infinite weight into NaN.
# CHECK-LABEL: func @padded
# CHECK:       memref.alloca() : memref<{{.*}}xi32, 3>
# CHECK:       arith.select
def padded(x, w, y):
    "float32[16,200], float32[32,16,3], float32[32,200]"
    for f in range(32):
        for i in range(200):
            for c in range(16):
                for p in range(3):
                    if 0 <= i + p - 1 < 200:
                        y[f, i] += x[c, i + p - 1] * w[f, c, p]


# CHECK-LABEL: func @diagonal
# CHECK:       gpu.barrier
def diagonal(a, c):
    "float32[64,100], float32[64,64]"
    for i in range(64):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: filled: a tile covers its triangle
        for j in range(i + 1):
            for k in range(100):
                c[i, j] += a[i, k] * a[j, k]


# CHECK-LABEL: func @no_reuse
# CHECK-NOT:   gpu.barrier
def no_reuse(a, b, c):
    "float32[64,64,64], float32[64,64], float32[64,64]"
    for i in range(64):
        for j in range(64):
            for k in range(64):
                c[i, j] += a[i, k, j] * b[k, j]
