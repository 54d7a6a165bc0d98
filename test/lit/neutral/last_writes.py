# RUN: %opt-kernels %to-affine --hybrid-expose-last-writes | FileCheck %s


# CHECK-LABEL: func @flag
def flag(x, y):
    "float32[64, 64], int32[1]"
    # CHECK:      affine.for
    # CHECK-NEXT:   affine.for
    # CHECK:          arith.ori
    # CHECK:      scf.if
    # CHECK-NEXT:   affine.store %{{.*}}, %arg1[0]
    for i in range(64):
        for j in range(64):
            if x[i, j] > 0:
                y[0] = 1


# CHECK-LABEL: func @latest
def latest(x, y):
    "float32[64], float32[1]"
    # CHECK:      affine.for %[[I:.*]] = 0 to 64
    # CHECK:        arith.cmpi sgt, %[[I]]
    # CHECK:      arith.cmpi sge
    # CHECK:        affine.store %{{.*}}, %arg1[0]
    for i in range(64):
        if x[i] > 0:
            y[0] = x[i]


# CHECK-LABEL: func @in_order_anyway
def in_order_anyway(x, y):
    "float32[64], int32[1]"
    # CHECK-NOT: memref.alloca
    for i in range(63):
        x[i + 1] = x[i] * 2
        if x[i] > 0:
            y[0] = 1
