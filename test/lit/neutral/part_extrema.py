# RUN: %opt-kernels %to-affine --hybrid-part-extrema | FileCheck %s


# CHECK-LABEL: func @opposite
def opposite(x, y):
    "float32[64], float32[2]"
    # CHECK:     affine.for %{{.*}} = 0 to 16
    # CHECK:       } else {
    # CHECK:     arith.cmpf olt
    # CHECK:     scf.if
    # CHECK:       affine.for %{{.*}} = 16 to 64
    # CHECK:         } else {
    # CHECK:     } else {
    # CHECK:       affine.for %{{.*}} = 16 to 64
    # CHECK-NOT:     else
    for i in range(64):
        if x[i] < y[0]:
            y[0] = x[i]
        elif x[i] > y[1]:
            y[1] = x[i]


# CHECK-LABEL: func @alike
def alike(x, y):
    "float32[64], float32[2]"
    # CHECK:     affine.for %{{.*}} = 0 to 64
    # CHECK-NOT: affine.for
    for i in range(64):
        if x[i] > y[0]:
            y[0] = x[i]
        elif x[i] > y[1]:
            y[1] = x[i]
