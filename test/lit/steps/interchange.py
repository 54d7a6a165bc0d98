# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @columns_first
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 16
def columns_first(a):
    """float32[8,16]
    interchange
    """
    for j, i in grid((16, 8)):
        a[i, j] += 1


# SAYS: error: cannot apply 'interchange': the loops are in that order already
def tied(a):
    """float32[9,17]
    interchange
    """
    for j, i in grid((16, 8)):
        a[i + 1, j] = a[i, j + 1]


# Only the second nest is named. The step moves it, though `reorder` has pinned it.
# CHECK-LABEL: func @one_nest
# CHECK:      affine.for %{{.*}} = 0 to 16
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 8
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK-NEXT:   affine.for %{{.*}} = 0 to 16
# SAYS: error: cannot apply 'interchange j too': the word after the loop can only be 'included'
def one_nest(a):
    """float32[8,16]
    reorder c r
    interchange c included

    interchange j too
    """
    for j, i in grid((16, 8)):
        a[i, j] += 1
    for r, c in grid((8, 16)):
        a[r, c] *= 2
