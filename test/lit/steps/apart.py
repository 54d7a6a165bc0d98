# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @segments
# CHECK:      affine.for %{{.*}} = 0 to 7
# CHECK:      scf.if
# CHECK:        affine.for %{{.*}} = 0 to 8
# CHECK:        } {hybrid.apart = array<i64: 0>, hybrid.copies = 2
# CHECK:      } else {
# CHECK:        affine.for %{{.*}} = 0 to 8
# SAYS: error: cannot apply 'jam b 2': the write to 'y'
# SAYS: error: cannot apply 'jam b_ordered 2': the write to 'y'
# SAYS: error: cannot apply 'apart t': its iterations write no ranges that need a test
def segments(y, start):
    """float32[N], int32[9]
    apart b
    jam b 2

    jam b 2

    apart b
    jam b_ordered 2

    apart t
    """
    for b in range(8):
        for t in range(start[b], start[b + 1]):
            y[t] = b


# SAYS: error: cannot apply 'apart b': the write to 'z'
def also_a_recurrence(y, z, start):
    """float32[N], float32[9], int32[9]
    apart b
    """
    for b in range(8):
        z[b + 1] = z[b] * z[b]
        for t in range(start[b], start[b + 1]):
            y[t] = z[b]
