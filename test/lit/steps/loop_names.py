# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @twins
# CHECK:      affine.for
# CHECK:        affine.store
# CHECK-NEXT: hybrid.unroll = 2
# CHECK:      affine.for
# CHECK:        affine.for
# CHECK-LABEL: func @twins
# CHECK:      affine.for
# CHECK:      affine.for %{{.*}} = 0 to 4
# CHECK:        affine.for
# CHECK:          affine.store
# CHECK-NEXT:   }{{$}}
# CHECK:      affine.for %{{.*}} = 4 to 8
# CHECK:        affine.for
# CHECK:          affine.store
# CHECK-NEXT:   hybrid.unroll = 2
# SAYS: error: cannot apply 'unroll i': several loops are called 'i'; write one of i:37, i:39
# SAYS: error: cannot apply 'unroll k': there is no loop 'k'; the loops are i:37, i:39, j
# SAYS: error: cannot apply 'distribute i:39 j+9': there is no statement 'j+9'
def twins(a):
    """float32[8,16]
    unroll i:37 2

    cut i:39 4 x y
    unroll j:40.2 2

    unroll i

    unroll k

    distribute i:39 j+9
    """
    for i in range(8):
        a[i, 0] = 1
    for i in range(8):
        for j in range(16):
            a[i, j] *= 2
