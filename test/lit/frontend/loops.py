# RUN: hybrid-translate --import-hybrid %s --kernel matmul --signature 'float32[M,K], float32[K,64]' \
# RUN:   | FileCheck %s --check-prefix=MATMUL
# RUN: hybrid-translate --import-hybrid %s --kernel kinds --signature 'float32[8,6], int' \
# RUN:   | FileCheck %s --check-prefix=KINDS


# A size that two arguments share is read once, and `+=` loads and stores with the same indices.
# MATMUL-LABEL: func.func @matmul(
# MATMUL-SAME:    %[[A:.*]]: memref<?x?xf32> {hybrid.sizes = ["M", "K"]},
# MATMUL-SAME:    %[[B:.*]]: memref<?x64xf32> {hybrid.sizes = ["K", ""]}) -> memref<?x64xf32>
# MATMUL:      %[[M:.*]] = memref.dim %[[A]], %c0
# MATMUL-NEXT: %[[K:.*]] = memref.dim %[[A]], %c1
# MATMUL-NEXT: %[[C:.*]] = hybrid.output_tensor "c"(%[[M]])
# MATMUL-NEXT: hybrid.parallel %[[I:.*]] = %c0 to %[[M]] {
# MATMUL-NEXT:   hybrid.vectorize %[[J:.*]] = %c0 to %c64 {
# MATMUL-NEXT:     hybrid.reduce %[[P:.*]] = %c0 to %[[K]] {
# MATMUL-NEXT:       %[[OLD:.*]] = hybrid.load %[[C]][%[[I]], %[[J]]]
# MATMUL-NEXT:       %[[X:.*]] = hybrid.load %[[A]][%[[I]], %[[P]]]
# MATMUL-NEXT:       %[[Y:.*]] = hybrid.load %[[B]][%[[P]], %[[J]]]
# MATMUL-NEXT:       %[[XY:.*]] = arith.mulf %[[X]], %[[Y]] : f32
# MATMUL-NEXT:       %[[NEW:.*]] = arith.addf %[[OLD]], %[[XY]] : f32
# MATMUL-NEXT:       hybrid.store %[[NEW]], %[[C]][%[[I]], %[[J]]]
# MATMUL:      return %[[C]]
def matmul(a, b):
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in parallel(a.shape[0]):
        for j in vectorize(b.shape[1]):
            for k in reduce(b.shape[0]):
                c[i, j] += a[i, k] * b[k, j]
    return c


# KINDS-LABEL: func.func @kinds(%arg0: memref<8x6xf32> {hybrid.written}, %arg1: index) {
def kinds(a, step):
    # KINDS: hybrid.serial %{{.*}} = %c7 to %c-1 step -2 {
    for i in serial(len(a) - 1, -1, -2):
        # KINDS-NEXT: hybrid.for %{{.*}} = %c0 to %c3 {
        for j in unroll(3):
            a[i, j] = 1.0
    # KINDS:      hybrid.for %[[I:.*]] = %c0 to %c8 {
    # KINDS-NEXT:   hybrid.for %[[J:.*]] = %c0 to %c6 {
    # KINDS-NEXT:     hybrid.store %{{.*}}, %arg0[%[[I]], %[[J]]]
    for at in grid(a.shape):
        a[at] = 2.0
    # KINDS:      hybrid.store %{{.*}}, %arg0[%c0, %c1]
    # KINDS-NEXT: hybrid.store %{{.*}}, %arg0[%c2, %c3]
    for i in const_range(3):
        if i != 1:
            a[i, i + 1] = 3.0
    # KINDS:      %[[STEP:.*]] = hybrid.check %{{.*}}, "ValueError", "a loop's step cannot be 0"
    # KINDS:      hybrid.for %[[TRIP:.*]] = %c0 to
    # KINDS-NEXT:   arith.muli %[[TRIP]], %[[STEP]]
    for i in range(0, 8, step):
        a[i, 0] = 4.0
