# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @producer
# CHECK:      affine.for %[[I:.*]] = 0 to 18
# CHECK:        affine.store %{{.*}}, %arg1[%[[I]]]
# CHECK:        %[[STARTED:.*]] = arith.cmpi sge, %[[I]], %c2
# CHECK:        scf.if %[[STARTED]]
# CHECK:          affine.store %{{.*}}, %arg2[%[[I]] - 2]
# SAYS: error: cannot apply 'fuse i j': the write to 'b' at {{.*}} and the read
# SAYS-SAME: at a distance of -2 in 'j'; try 'shift j 2' first
# SAYS: error: cannot apply 'fuse j i': the second loop must come after the first
def producer(a, b, y):
    """float32[18], float32[18], float32[16]
    shift j 2
    fuse i j

    fuse i j

    fuse j i
    """
    for i in range(18):
        b[i] = 2 * a[i]
    for j in range(16):
        y[j] = b[j + 1] + b[j + 2]


# CHECK-LABEL: func @in_order
# CHECK:      affine.for %[[I:.*]] = 0 to 16
# CHECK:        affine.store %{{.*}}, %arg0[%[[I]]]
# CHECK:        affine.store %{{.*}}, %arg1[0]
# CHECK-NEXT: hybrid.hint = "serial"
# SAYS: error: cannot apply 'fuse i j': 'i' runs side by side already
# SAYS: error: cannot apply 'fuse i jo': the loops do not step through the same numbers
def in_order(a, y):
    """float32[16], float32[1]
    fuse i j

    vectorize i 4
    fuse i j

    split j 4 jo ji
    fuse i jo
    """
    for i in range(16):
        a[i] *= 2
    for j in serial(16):
        y[0] += a[j]


# SAYS: error: cannot apply 'fuse i j': a statement between the loops cannot move above the first
def needs_the_end(a):
    """float32[16]
    fuse i j
    """
    for i in range(16):
        a[i] *= 2
    last = a[15]
    for j in range(16):
        a[j] -= last
