# RUN: %opt-kernels %to-affine --hybrid-interchange | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=interchanged: < %t


# CHECK-LABEL: func @by_columns
def by_columns(a):
    "float32[100,200]"
    # CHECK:      affine.for %{{.*}} = 0 to 100
    # CHECK-NEXT:   affine.for %{{.*}} = 0 to 200
    # SAYS: :[[#@LINE+3]]:{{.*}} remark: interchanged: it is now loop 1 of 2 in its nest
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: interchanged: it is now loop 2 of 2 in its nest
    for j in range(200):
        for i in range(100):
            a[i, j] *= 2


# Swapped, an element would be read before it is written.
# CHECK-LABEL: func @skewed
def skewed(a):
    "float32[100,200]"
    # CHECK:      affine.for %{{.*}} = 1 to 200
    # CHECK-NEXT:   affine.for %{{.*}} = 0 to 99
    for j in range(1, 200):
        for i in range(99):
            a[i, j] = 2 * a[i + 1, j - 1]


# CHECK-LABEL: func @two_taps
def two_taps(x, y):
    "float32[64,2], float32[1]"
    # CHECK:      affine.for %{{.*}} = 0 to 2
    # CHECK-NEXT:   affine.for %{{.*}} = 0 to 64
    # SAYS: :[[#@LINE+3]]:{{.*}} remark: interchanged: it is now loop 1 of 2 in its nest
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: interchanged: it is now loop 2 of 2 in its nest
    for c in range(64):
        for p in range(2):
            y[0] += x[c, p]
