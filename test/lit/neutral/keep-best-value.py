# RUN: %opt-kernels %to-affine --hybrid-keep-best-value | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=kept: < %t


# CHECK-LABEL: func @argmax
def argmax(x, place):
    "float32[1000], int64[1]"
    best = 0
    # CHECK:     %[[TOP:.*]] = memref.alloca() : memref<f32>
    # CHECK:     affine.for
    # CHECK-NOT:   hybrid.check
    # CHECK:       affine.load %[[TOP]][]
    # CHECK:       scf.if
    # CHECK:         affine.store %{{.*}}, %[[TOP]][]
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: kept: the best element of 'x' is kept beside its index
    for j in range(1000):
        if x[j] > x[best]:
            best = j
    place[0] = best


# CHECK-LABEL: func @elements_change
# CHECK-NOT:   memref<f32>
def elements_change(x, place):
    "float32[1000], int64[1]"
    best = 0
    for j in range(1000):
        if x[j] > x[best]:
            best = j
        x[j] = 0
    place[0] = best
