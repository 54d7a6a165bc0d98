# RUN: hybrid-translate --import-hybrid %s --signature 'float32[4,10], int, None' | FileCheck %s
# RUN: hybrid-translate --import-hybrid %s --signature 'float32[4,10], int, None' --mlir-print-debuginfo \
# RUN:   | FileCheck %s --check-prefix=PLACES


def last(row):
    # PLACES-DAG: views.py":[[#@LINE+1]]:12 to :19)
    return row[-1]


# CHECK-LABEL: func.func @views(%arg0: memref<4x10xf32>, %arg1: index) -> (memref<4xf32>, memref<4x10xf32>)
def views(a, j, bias):
    # A temporary that is returned becomes an output.
    # CHECK: %[[Y:.*]] = hybrid.output_tensor "y" : memref<4xf32>
    # PLACES-DAG: loc("y"(
    y = allocate(a.shape[:1])
    # CHECK-NEXT: hybrid.for %[[I:.*]] = %c0 to %c4 {
    # PLACES-DAG: loc("i"(
    for i in range(4):
        odd = a[i, 1:100:2]
        # CHECK-NEXT: %[[J:.*]] = hybrid.check_index %arg1, %c5, "axis 0 of 'odd'"
        # CHECK-NEXT: %[[TWICE:.*]] = arith.muli %[[J]], %c2
        # CHECK-NEXT: %[[AT:.*]] = arith.addi %c1, %[[TWICE]]
        # CHECK-NEXT: hybrid.load %arg0[%[[I]], %[[AT]]]
        # CHECK-NEXT: hybrid.load %arg0[%[[I]], %c9]
        # PLACES-DAG: loc(callsite(
        y[i] = odd[j] + last(odd)
        # CHECK-NOT: scf.if
        if bias is not None:
            y[i] += bias[i]
    # CHECK: return %[[Y]], %arg0
    return y, a
