# RUN: %opt-kernels %to-affine --hybrid-reindex | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=reindexed: < %t


# CHECK-LABEL: func @clamped_window
def clamped_window(a, y):
    "float32[1000], float32[1000]"
    # CHECK: affine.for %{{.*}} = 0 to 1000
    for i in range(1000):
        # CHECK: affine.for %{{.*}} = 0 to 5
        # CHECK:   scf.if
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: reindexed: it runs over a window of 5, from 0
        for j in range(max(i - 2, 0), min(i + 3, 1000)):
            y[i] += a[j]


# CHECK-LABEL: func @flattened
def flattened(a, y):
    "float32[20,50], float32[1000]"
    # CHECK: affine.for %[[ROW:.*]] = 0 to 20
    # CHECK:   affine.for %[[COLUMN:.*]] = 0 to 50
    # CHECK:     affine.load %arg0[%[[ROW]], %[[COLUMN]]]
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: reindexed: it runs over its quotient and its remainder by 50
    for i in range(1000):
        y[i] = a[i // 50, i % 50]


# CHECK-LABEL: func @growing_window
def growing_window(a, y):
    "float32[1000], float32[1000]"
    # CHECK-COUNT-2: affine.for
    for i in range(1000):
        for j in range(i, min(2 * i, 1000)):
            y[i] += a[j]
