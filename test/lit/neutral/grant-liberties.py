# RUN: %opt-kernels %to-affine --hybrid-grant-liberties \
# RUN:   | FileCheck %s --implicit-check-not=fastmath --implicit-check-not=reorderable


# CHECK-LABEL: func @sums
def sums(a, b, s, at):
    "float32[64], float32[64], float32[64], int32[64]"
    # CHECK-COUNT-2: fastmath<contract>
    for i in range(64):
        s[0] += a[i] * b[i]
    # CHECK-COUNT-2: fastmath<contract>
    for i in range(64):
        s[at[i]] -= a[i] * b[i]


# CHECK-LABEL: func @no_sums
def no_sums(a, b, s, n):
    "float32[64], float32[64], float32[N], int"
    for i in range(64):
        s[i] += a[i] * b[i]
    for i in serial(64):
        s[0] += a[i] * b[i]
    for i, j in grid((64, n)):
        s[i * n + j] += a[i] * b[i]


# CHECK-LABEL: func @products
def products(a, p):
    "float32[64], float32[2]"
    for i in range(64):
        p[0] *= a[i]
    # CHECK: arith.mulf {{.*}} {hybrid.reorderable}
    for i in reduce(64):
        p[1] *= a[i]
