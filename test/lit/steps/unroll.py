# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @recurrence
# CHECK:      affine.for
# CHECK:      hybrid.unroll = 4
# CHECK:      affine.for
# CHECK:      hybrid.unroll = 12
# SAYS: error: cannot apply 'unroll i 65': at most 64 iterations are written out
def recurrence(a):
    """float32[13]
    unroll i 4

    unroll i

    unroll i 65
    """
    for i in range(1, 13):
        a[i] *= a[i - 1]
