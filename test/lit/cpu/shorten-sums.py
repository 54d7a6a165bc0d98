# RUN: %opt-kernels %to-affine --hybrid-promote --hybrid-cpu-shorten-sums | FileCheck %s --implicit-check-not=f64


# CHECK-LABEL: func @short_or_serial
def short_or_serial(a, s):
    "float32[9000], float32[2]"
    for i in range(500):
        s[0] += a[i]
    for i in serial(9000):
        s[1] += a[i]


# CHECK-LABEL: func @rows
def rows(a, s):
    "float32[9000,16], float32[1]"
    # CHECK:      arith.constant -0.000000e+00 : f64
    # CHECK:      %[[TOTAL:.*]] = memref.alloca() : memref<f64>
    # CHECK-NEXT: affine.store {{.*}}f64
    # CHECK-NEXT: affine.for %{{.*}} = 0 to 9000 step 16
    # CHECK:        arith.extf {{.*}} to f64
    # CHECK-NEXT:   affine.load %[[TOTAL]]{{.*}}f64
    # CHECK-NEXT:   arith.addf {{.*}}f64
    # CHECK-NEXT:   affine.store {{.*}}f64
    # CHECK-NEXT: }
    # CHECK-COUNT-4: f64
    for i, j in grid(a.shape):
        s[0] += a[i, j]
