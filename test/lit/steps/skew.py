# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @slanted
# CHECK:      affine.for %[[I:.*]] = 0 to 8
# CHECK-NEXT:   affine.for %[[J:.*]] = affine_map<(d0) -> (d0 * 2)>(%[[I]]) to affine_map<(d0) -> (d0 * 2 + 16)>(%[[I]])
# CHECK-NEXT:     affine.for %[[K:.*]] = 0 to 4
# CHECK:            affine.load %arg0[%[[I]], %[[J]] - %[[I]] * 2, %[[K]]]
# SAYS: error: cannot apply 'skew i j': the second loop must lie around the first
# SAYS: error: cannot apply 'skew j i 1000': the factor must be from -256 to 256
def slanted(a):
    """float32[8,16,4]
    skew j i 2

    skew i j

    skew j i 1000
    """
    for i in range(8):
        for j in range(16):
            for k in range(4):
                a[i, j, k] += 1
