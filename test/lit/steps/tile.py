# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @box
# CHECK:      affine.for %[[IO:.*]] = 0 to 2
# CHECK:        affine.for %[[JO:.*]] = 0 to 7
# CHECK:          affine.for {{.*}} (d0 * 32)>(%[[IO]]) to affine_map<(d0) -> (d0 * 32 + 32)>(%[[IO]])
# CHECK:            affine.for {{.*}} (d0 * 16)>(%[[JO]]) to min affine_map<(d0) -> (100, d0 * 16 + 16)>(%[[JO]])
# SAYS: error: cannot apply 'tile i 32 16 8': there are 3 lengths, but the body of 'j' is not one loop
def box(a):
    """float32[64,100]
    tile i 32 16

    tile i 32 16 8
    """
    for i in range(64):
        for j in range(100):
            a[i, j] += 1


# CHECK-LABEL: func @triangle
# CHECK:      affine.for %[[IO:.*]] = 0 to 4
# CHECK:        affine.for %[[JO:.*]] = 0 to affine_map<(d0) -> (d0 + 1)>(%[[IO]])
# CHECK:          affine.for %[[I:.*]] = max {{.*}} to min affine_map<(d0) -> (100, d0 * 32 + 32)>(%[[IO]])
# CHECK:            affine.for {{.*}} to min affine_map<(d0, d1) -> (d0, d1 * 32 + 32)>(%[[I]], %[[JO]])
def triangle(a):
    """float32[100,100]
    tile i 32 32
    """
    for i in range(100):
        for j in range(i):
            a[i, j] += 1


# CHECK-LABEL: func @relaxation
# CHECK:      affine.for %[[TO:.*]] = 0 to 2
# CHECK:        affine.for %[[IO:.*]] = 0 to 7
# CHECK:          affine.for %[[T:.*]] = {{.*}} to affine_map<(d0) -> (d0 * 4 + 4)>(%[[TO]])
# CHECK:            affine.for %[[I:.*]] = max affine_map<(d0, d1) -> (d0 + 1, d1 * 16)>(%[[T]], %[[IO]])
# CHECK:              affine.store %{{.*}}, %arg0[%[[I]] - %[[T]]]
# SAYS: error: cannot apply 'tile t 4 16': 't' must stay outside 'i'
# SAYS-SAME: at a distance of 1 to 7 in 't', -1 in 'i'; try 'skew i t 1' first
def relaxation(a):
    """float32[100]
    skew i t
    tile t 4 16

    tile t 4 16
    """
    for t in range(8):
        for i in range(1, 99):
            a[i] = (a[i - 1] + a[i + 1]) / 2


# SAYS: error: cannot apply 'tile i 4 4': 'i' must stay outside 'j'
# SAYS-SAME: at a distance of 1 or more in 'i', -1 or less in 'j'{{$}}
def scattered(a, to):
    """float32[8], int32[N,N]
    tile i 4 4
    """
    for i in range(len(to)):
        for j in range(len(to)):
            a[to[i, j]] = i
