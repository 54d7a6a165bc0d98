# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @rows
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK:        affine.for %{{.*}} = 1 to 16
# CHECK:          affine.store
# CHECK-NEXT:   }
# CHECK-NEXT: hybrid.copies = 4
# SAYS: error: cannot apply 'jam i 65': there can be at most 64 copies
# SAYS: error: cannot apply 'jam j 2': the write to 'a' {{.*}} in another iteration may touch the same element
def rows(a):
    """float32[8,16]
    jam i 4

    jam i 65

    jam j 2
    """
    for i in range(8):
        for j in range(1, 16):
            a[i, j] *= a[i, j - 1]
