# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-promote \
# RUN:   --hybrid-cpu-split-triangles | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=triangular: < %t


# CHECK-LABEL: func @substitution
def substitution(lower, x):
    "float32[768,768], float32[768,512]"
    # CHECK:         affine.for %{{.*}} = 0 to 768 step
    # CHECK-COUNT-2:   arith.mulf
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: triangular: strips of {{[0-9]+}} rows are split into a rectangle and a triangle
    for i in range(768):
        for k in range(i):
            for j in range(512):
                x[i, j] -= lower[i, k] * x[k, j]


# CHECK-LABEL: func @rectangle
# CHECK-NOT:   step
def rectangle(a, b, x):
    "float32[768,768], float32[768,512], float32[768,512]"
    for i, k, j in grid((768, 768, 512)):
        x[i, j] -= a[i, k] * b[k, j]


# The sums that wait between the two pieces fit the cache, however many loops lie around them.
# CHECK-LABEL: func @batched_lower_product
# CHECK:       memref.alloca() : memref<{{(48x1|1x48)}}x384xf32>
def batched_lower_product(a, b, y):
    "float32[4096,512,512], float32[512,4096], float32[512,4096,4096]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: triangular:
    for i in range(512):
        for n in range(4096):
            for j in range(4096):
                total = 0.0
                for k in range(i):
                    total += a[n, i, k] * b[k, j]
                y[i, n, j] = total


# CHECK-LABEL: func @few_long_rows
# CHECK-COUNT-2: arith.mulf
def few_long_rows(a, b, y):
    "float32[32,1024], float32[1024,256], float32[32,256]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: triangular:
    for i in range(32):
        for j in range(256):
            for k in range(i + 900):
                y[i, j] += a[i, k] * b[k, j]
