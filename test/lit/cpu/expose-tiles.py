# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-cpu-expose-tiles | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=distributed: < %t


# A row of scores becomes a strip of rows, so that a register tile can span several.
# CHECK-LABEL: func @two_products
def two_products(a, b, c, y):
    "float32[2048,64], float32[64,512], float32[512,64], float32[2048,64]"
    # CHECK: affine.for %{{.*}} = 0 to 2048 step [[#STRIP:]]
    # CHECK:   memref.alloca() : memref<[[#STRIP]]x512xf32>
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: distributed
    for i in range(2048):
        scores = allocate((512,))
        for j, k in grid((512, 64)):
            scores[j] += a[i, k] * b[k, j]
        for j, k in grid((64, 512)):
            y[i, j] += scores[k] * c[k, j]


# CHECK-LABEL: func @each_row_needs_the_last
def each_row_needs_the_last(b, c, y):
    "float32[64,512], float32[512,64], float32[2048,64]"
    # CHECK: affine.for %{{.*}} = 1 to 2048 {
    # CHECK:   memref.alloca() : memref<512xf32>
    for i in range(1, 2048):
        scores = allocate((512,))
        for j, k in grid((512, 64)):
            scores[j] += y[i - 1, k] * b[k, j]
        for j, k in grid((64, 512)):
            y[i, j] += scores[k] * c[k, j]


# The weights get a loop of their own, and the sum of rows a perfect nest.
# CHECK-LABEL: func @weighted_rows
# CHECK:       math.exp
# CHECK:       affine.for %{{.*}} = 0 to 512
# CHECK-NEXT:    affine.for %{{.*}} = 0 to 64
def weighted_rows(s, v, y):
    "float32[512], float32[512,64], float32[64]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: distributed
    for t in range(512):
        weight = exp(s[t])
        for c in range(64):
            y[c] += weight * v[t, c]


# CHECK-LABEL: func @weight_needs_the_sum
# CHECK-NOT:   memref.alloca
def weight_needs_the_sum(s, v, y):
    "float32[512], float32[512,64], float32[64]"
    for t in range(512):
        weight = exp(s[t] + y[0])
        for c in range(64):
            y[c] += weight * v[t, c]


# The product's nest stays perfect, though it reads the scale that the first nest left.
# CHECK-LABEL: func @scaled_product
# CHECK:       math.sqrt
# CHECK:       affine.for
# CHECK-NEXT:    affine.for %{{.*}} = 0 to 256
def scaled_product(x, w, y):
    "float32[1024,512], float32[256,512], float32[1024,256]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: distributed
    for i in range(1024):
        squares = 0.0
        for k in range(512):
            squares += x[i, k] * x[i, k]
        scale = 1.0 / sqrt(squares)
        for j, k in grid((256, 512)):
            y[i, j] += x[i, k] * scale * w[j, k]
