# RUN: %opt-kernels %to-affine --hybrid-fuse | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=fused: < %t


# CHECK-LABEL: func @same_element
def same_element(a, y):
    "float32[N], float32[N]"
    # CHECK: affine.for
    # CHECK:   math.exp
    # CHECK:   arith.addf
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: fused: with the next loop
    for i in range(len(a)):
        a[i] = exp(a[i])
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: fused: with the loop before it
    for i in range(len(a)):
        y[i] += a[i]


# CHECK-LABEL: func @next_element
def next_element(a, y):
    "float32[65], float32[64]"
    # CHECK-COUNT-2: affine.for
    for i in range(64):
        a[i] = exp(a[i])
    for i in range(64):
        y[i] += a[i + 1]


# CHECK-LABEL: func @needs_the_whole_sum
def needs_the_whole_sum(a):
    "float32[64]"
    total = 0.0
    # CHECK-COUNT-2: affine.for
    for i in range(64):
        total += a[i]
    for i in range(64):
        a[i] /= total
