# RUN: %opt-kernels %to-affine --hybrid-gather-updates | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=reindexed: < %t


# CHECK-LABEL: func @transposed_filter
def transposed_filter(x, w, y):
    "float32[1000], float32[9], float32[1008]"
    # CHECK: affine.for %[[U:.*]] = 0 to 1008
    # CHECK:   scf.if
    # CHECK:     affine.store %{{.*}}, %arg2[%[[U]]]
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: reindexed: it runs over the elements that are updated
    for i in range(1000):
        for p in range(9):
            y[i + p] += x[i] * w[p]


# CHECK-LABEL: func @order_matters
def order_matters(x, w, y):
    "float32[1000], float32[9], float32[1008]"
    # CHECK: affine.for %{{.*}} = 0 to 1000
    for i in range(1000):
        for p in range(9):
            y[i + p] = y[i + p] * w[p] + x[i]


# CHECK-LABEL: func @groups_do_not_overlap
# CHECK-NOT:   scf.if
def groups_do_not_overlap(x, y):
    "float32[8,16], float32[128]"
    for g, r in grid((8, 16)):
        y[16 * g + r] += x[g, r]
