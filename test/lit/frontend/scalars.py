# RUN: hybrid-translate --import-hybrid %s --signature 'float64[N], float64[N]' | FileCheck %s


def clamp(x):
    if x < 0:
        return 0
    return x


# CHECK-LABEL: func.func @scalars
def scalars(a, b):
    # A scalar that a loop carries lives in memory, with the type of what it is later given.
    # CHECK:      %[[TOTAL:.*]] = hybrid.allocate "total" : memref<f64>
    # CHECK-NEXT: hybrid.store %{{.*}}, %[[TOTAL]][]
    total = 0
    # CHECK-NEXT: hybrid.for %[[I:.*]] = %c0
    for i in range(len(a)):
        # One that is assigned again in a straight line, or by an `if` that only computes, needs none.
        # CHECK-NEXT: %[[X:.*]] = hybrid.load %arg0[%[[I]]]
        # CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
        # CHECK-NEXT: %[[LARGE:.*]] = arith.cmpf ogt, %[[SQUARE]], %[[NINE:.*]] : f64
        # CHECK-NEXT: %[[LIMITED:.*]] = arith.select %[[LARGE]], %[[NINE]], %[[SQUARE]]
        x = a[i]
        x = x**2
        if x > 9:
            x = 9
        # CHECK-NEXT: %[[OLD:.*]] = hybrid.load %[[TOTAL]][]
        # CHECK-NEXT: %[[NEGATIVE:.*]] = arith.cmpf olt, %[[LIMITED]]
        # CHECK-NEXT: %[[CLAMPED:.*]] = arith.select %[[NEGATIVE]], %{{.*}}, %[[LIMITED]]
        # CHECK-NEXT: arith.addf %[[OLD]], %[[CLAMPED]]
        total += clamp(x)
        # CHECK:      %[[BEFORE:.*]] = hybrid.allocate "before" : memref<f64>
        # CHECK-NEXT: scf.if
        # CHECK:        hybrid.store %{{.*}}, %[[BEFORE]][]
        # CHECK-NEXT: } else {
        # CHECK-NEXT:   hybrid.store %{{.*}}, %[[BEFORE]][]
        if i > 0:
            before = a[i - 1]
        else:
            before = 0.0
        # A guard runs before the load that it protects.
        # CHECK:      %[[INSIDE:.*]] = arith.cmpi slt
        # CHECK-NEXT: %[[BOTH:.*]] = scf.if %[[INSIDE]] -> (i1) {
        # CHECK:        hybrid.load %arg0
        # CHECK:      %[[HOLDS:.*]] = arith.andi %[[INSIDE]], %[[BOTH]]
        # CHECK-NEXT: scf.if %[[HOLDS]] {
        if i + 1 < len(a) and a[i + 1] > before:
            b[i] = total
