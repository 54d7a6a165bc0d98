# RUN: %opt-kernels %to-affine --hybrid-unroll | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=unrolled: < %t


# CHECK-LABEL: func @taps
def taps(a, w, y):
    "float32[1002], float32[3], float32[1000]"
    # CHECK: affine.for %[[I:.*]] = 0 to 1000
    for i in range(1000):
        # CHECK: affine.load %arg0[%[[I]]]
        # CHECK: affine.load %arg0[%[[I]] + 1]
        # CHECK: affine.load %arg0[%[[I]] + 2]
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: unrolled: its 3 iterations are written out
        for k in range(3):
            y[i] += a[i + k] * w[k]


# Written out, these updates could be reordered with those of the loop around them.
# CHECK-LABEL: func @in_order
def in_order(a, s):
    "float32[1000,3], float32[1]"
    # CHECK: affine.for %{{.*}} = 0 to 1000
    # CHECK:   affine.for %{{.*}} = 0 to 3
    for i in range(1000):
        for k in serial(3):
            s[0] += a[i, k]
