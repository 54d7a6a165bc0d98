# RUN: %opt-kernels %to-affine --hybrid-distribute | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=distributed: < %t


# CHECK-LABEL: func @initialise_and_sum
def initialise_and_sum(a, b, c):
    "float32[100,300], float32[300,200], float32[100,200]"
    # CHECK:      affine.for %{{.*}} = 0 to 100
    # CHECK-NEXT:   affine.for %{{.*}} = 0 to 200
    # CHECK-NEXT:     affine.store
    # CHECK:      affine.for %{{.*}} = 0 to 100
    # CHECK-NEXT:   affine.for %{{.*}} = 0 to 300
    # CHECK-NEXT:     affine.for %{{.*}} = 0 to 200
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: distributed: its statements get loops of their own
    for i in range(100):
        for j in range(200):
            c[i, j] = 0
        for k in range(300):
            for j in range(200):
                c[i, j] += a[i, k] * b[k, j]


# CHECK-LABEL: func @starts_from_the_last_row
def starts_from_the_last_row(a, b, c):
    "float32[100,300], float32[300,200], float32[100,200]"
    # CHECK: affine.for %{{.*}} = 1 to 100
    # CHECK:   affine.for %{{.*}} = 0 to 200
    # CHECK:   affine.for %{{.*}} = 0 to 300
    # CHECK:     affine.for %{{.*}} = 0 to 200
    for i in range(1, 100):
        for j in range(200):
            c[i, j] = c[i - 1, j]
        for k in range(300):
            for j in range(200):
                c[i, j] += a[i, k] * b[k, j]
