# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @rows
# CHECK:      affine.for %[[IO:.*]] = 0 to {{.*}}(%[[N:.*]]) step 64
# CHECK:        affine.for %{{.*}} = {{.*}}(%[[IO]]) to min affine_map<(d0, d1) -> (d0 + 64, d1)>(%[[IO]], %[[N]])
def rows(a):
    """float32[N]
    split i 64 io ii
    """
    for i in range(len(a)):
        a[i] += 1


# CHECK-LABEL: func @whole_pieces
# CHECK:      affine.for %[[IO:.*]] = 0 to 128 step 64
# CHECK:        affine.for %{{.*}} = {{.*}}(%[[IO]]) to affine_map<(d0) -> (d0 + 64)>(%[[IO]])
def whole_pieces(a):
    """float32[128]
    split i 64 io ii
    """
    for i in range(128):
        a[i] += 1


# SAYS: error: cannot apply 'split i 4 x x': the two loops need different names
# SAYS: error: cannot apply 'split i 4 x 2y': '2y' cannot be a loop's name
def refused(a, n):
    """float32[N], int
    split i 4 x x

    split i 4 x 2y
    """
    for t in range(n):
        for i in range(len(a)):
            a[i] += t


# CHECK-LABEL: func @any_count
# CHECK:      %[[N:.*]] = arith.minsi %{{.*}}, %c281474976710656
# CHECK:      arith.cmpi eq, %[[N]], %arg1
# CHECK:      affine.for %[[TO:.*]] = 0 to {{.*}}(%[[N]]) step 4
# CHECK:        affine.for %{{.*}} = {{.*}}(%[[TO]]) to min
# CHECK:      } else {
# CHECK:      affine.for %{{.*}} = 0 to {{.*}}(%arg1)
# CHECK:      hybrid.hint = "serial"
def any_count(a, n):
    """float32[1], int
    split t 4 to ti
    """
    for t in range(n):
        a[0] *= t


# CHECK-LABEL: func @limited
# CHECK:      arith.minsi %{{.*}}, %c281474976710656
# CHECK-COUNT-4: affine.for
# SAYS: error: cannot apply 'limit i': it has a known limit already
def limited(a, n):
    """float32[4], int
    limit t

    limit i
    """
    for t in range(n):
        for i in range(4):
            a[i] *= t
