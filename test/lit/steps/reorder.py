# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @product
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK:        affine.for %{{.*}} = 0 to 32
# CHECK:          affine.store %cst
# CHECK:        affine.for %[[K:.*]] = 0 to 16
# CHECK:          affine.for %[[J:.*]] = 0 to 32
# CHECK:            affine.load %arg1[%[[K]], %[[J]]]
def product(a, b, c):
    """float32[8,16], float32[16,32], float32[8,32]
    reorder i k j
    """
    for i in range(8):
        for j in range(32):
            c[i, j] = 0
            for k in range(16):
                c[i, j] += a[i, k] * b[k, j]


# CHECK-LABEL: func @triangle
# CHECK:      affine.for %[[J:.*]] = 0 to 40
# CHECK:        affine.for %[[I:.*]] = affine_map<(d0) -> (d0)>(%[[J]]) to 40
# CHECK:          affine.load %arg0[%[[I]], %[[J]]]
def triangle(a):
    """float32[40,40]
    reorder j i
    """
    for i in range(40):
        for j in range(i + 1):
            a[i, j] *= 2


# CHECK-LABEL: func @wavefront
# CHECK:      affine.for %[[J:.*]] = 2 to 49
# CHECK:        affine.for %[[I:.*]] = max affine_map<(d0) -> (1, d0 - 29)>(%[[J]]) to min affine_map<(d0) -> (20, d0)>
# CHECK:          affine.store %{{.*}}, %arg0[%[[I]], %[[J]] - %[[I]]]
def wavefront(a):
    """float32[20,30]
    skew j i
    reorder j i
    """
    for i in range(1, 20):
        for j in range(1, 30):
            a[i, j] = a[i - 1, j] * a[i, j - 1]


# CHECK-LABEL: func @points_outside_pieces
# CHECK:      affine.for %[[I:.*]] = 0 to 20
# CHECK:        affine.for %{{.*}} = affine_map<(d0) -> ((d0 floordiv 8) * 8)>(%[[I]]) to {{.*}}(d0 + 1)>(%[[I]]) step 8
def points_outside_pieces(a):
    """float32[20]
    split i 8 io ii
    reorder ii io
    """
    for i in range(20):
        a[i] *= 2


# SAYS: error: cannot apply 'reorder c r': 'r' must stay outside 'c': the write to 'a' at {{.*}} and the read
# SAYS-SAME: at a distance of 1 in 'r', -2 in 'c'; try 'skew c r 2' first
# SAYS: error: cannot apply 'reorder c c': a loop is named twice
def backward(a):
    """float32[M,N]
    reorder c r

    reorder c c
    """
    for r in range(1, len(a)):
        for c in range(a.shape[1] - 2):
            a[r, c] = 2 * a[r - 1, c + 2]


# SAYS: error: cannot apply 'reorder j i': the loops do not lie inside one another
def neighbours(a):
    """float32[8]
    reorder j i
    """
    for i in range(8):
        a[i] += 1
    for j in range(8):
        a[j] *= 2


# SAYS: error: cannot apply 'reorder jo i': a loop that takes long steps would no longer know where to start
def pieces_of_a_triangle(a):
    """float32[40,40]
    split j 4 jo ji
    reorder jo i
    """
    for i in range(40):
        for j in range(i, 40):
            a[i, j] *= 2
