# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-distribute | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS < %t


# The product leaves the row's other loops, and the row of scores gets an axis for `i`.
# CHECK-LABEL: func @scores_then_peak
# CHECK:       memref.alloca() : memref<256x512xf32>
# CHECK:       affine.for %{{.*}} = 0 to 256 {
# CHECK-NEXT:    affine.for %{{.*}} = 0 to 512 {
# CHECK:           affine.for %{{.*}} = 0 to 64 {
# CHECK:       affine.for %{{.*}} = 0 to 256 {
# CHECK:         arith.maximumf
def scores_then_peak(q, k, y):
    "float32[256,64], float32[512,64], float32[256,512]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: distributed: its statements get launches of their own
    for i in range(256):
        score = allocate((512,), float32)
        peak = -1e30
        for j in range(512):
            s = 0.0
            for d in range(64):
                s += q[i, d] * k[j, d]
            score[j] = s
            peak = max(peak, s)
        for j in range(512):
            y[i, j] = score[j] - peak


# CHECK-LABEL: func @few_plates
# CHECK:       affine.for %{{.*}} = 0 to 10 {
# CHECK-NEXT:    affine.for %{{.*}} = 0 to 4 {
# CHECK-NEXT:      affine.for %{{.*}} = 1 to 100000 {
# CHECK:         affine.for %{{.*}} = 0 to 4 {
# CHECK-NEXT:      affine.for %{{.*}} = 1 to 100000 {
def few_plates(a, b):
    "float32[4,100000], float32[4,100000]"
    for n in range(4):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: interchanged: it moves outside the parallel loops around it
        for t in range(10):
            for i in range(1, 100000):
                b[n, i] = a[n, i - 1] + a[n, i]
            for i in range(1, 100000):
                a[n, i] = b[n, i - 1] + b[n, i]


# Scores for all 600 heads at once would take 9.4 GiB.
# CHECK-LABEL: func @many_heads
# CHECK:       affine.for %{{.*}} = 0 to 10 {
# CHECK:         memref.alloca() : memref<63x2048x2048xf32>
# CHECK:       } {hybrid.host}
def many_heads(q, y):
    "float32[600,2048,64], float32[600,2048]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: strips: it runs a strip at a time
    for h in range(600):
        for i in range(2048):
            for j in range(2048):
                s = 0.0
                for d in range(64):
                    s += q[h, i, d] * q[h, j, d]
                y[h, i] = max(y[h, i], s)
            y[h, i] += 1.0


# The call works out how many heads have room.
# CHECK-LABEL: func @open_heads
# CHECK:       memref.alloca(%{{.*}}) : memref<?x?x?xf32>
# CHECK:       } {hybrid.host}
def open_heads(q, y):
    "float32[600,L,64], float32[600,L]"
    for h in range(600):
        for i in range(q.shape[1]):
            for j in range(q.shape[1]):
                s = 0.0
                for d in range(64):
                    s += q[h, i, d] * q[h, j, d]
                y[h, i] = max(y[h, i], s)
            y[h, i] += 1.0
