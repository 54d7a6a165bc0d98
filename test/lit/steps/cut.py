# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @ends
# CHECK:      affine.for %{{.*}} = 0 to min affine_map<(d0) -> (d0, 2)>
# CHECK:      affine.for %{{.*}} = 2 to affine_map<(d0) -> (d0 - 1)>
# CHECK:      affine.for %{{.*}} = max affine_map<(d0) -> (2, d0 - 1)>(%[[N:.*]]) to {{.*}}(%[[N]])
def ends(a):
    """float32[N]
    cut i 2 head rest
    cut rest -1 middle last
    """
    for i in range(len(a)):
        a[i] += 1


# CHECK-LABEL: func @diagonal
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK-NEXT:   affine.for %{{.*}} = 0 to affine_map<(d0) -> (d0 + 1)>(%[[I]])
# CHECK-NEXT:     affine.store
# CHECK:        affine.for %{{.*}} = affine_map<(d0) -> (d0 + 1)>(%[[I]]) to 8
# CHECK-NEXT:     affine.store
# SAYS: error: cannot apply 'cut i 1 top bottom j': the last loop must lie around the first
# SAYS: error: cannot apply 'cut j 1 x x': the two loops need different names
def diagonal(a):
    """float32[8,8]
    cut j 1 left right i

    cut i 1 top bottom j

    cut j 1 x x
    """
    for i in range(8):
        for j in range(8):
            if j <= i:
                a[i, j] = 1
            else:
                a[i, j] = 2


# CHECK-LABEL: func @endless
# CHECK:      %[[LEAST:.*]] = arith.minsi %arg1, %c1000
# CHECK:      %[[STOP:.*]] = arith.maxsi %[[LEAST]], %c0
# CHECK:      affine.for %{{.*}} = 0 to {{.*}}(%[[STOP]]) step 4
# CHECK:        affine.for
# CHECK:      affine.for %{{.*}} = 1000 to {{.*}}(%arg1)
# SAYS: error: cannot apply 'cut t -1 most last': the point could overflow
def endless(a, n):
    """float32[1], int
    cut t 1000 some others
    split some 4 so si

    cut t -1 most last
    """
    for t in range(n):
        a[0] *= t
