# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @image
# CHECK:      memref.collapse_shape %arg0
# CHECK:      affine.for %{{.*}} = 0 to 49
# CHECK-NOT:  affine.for
def image(x):
    """float32[7,7]
    join j
    """
    for i, j in grid((7, 7)):
        x[i, j] *= 2


# SAYS: error: cannot apply 'join j': their rows do not lie end to end
# SAYS: error: cannot apply 'join i': it and the plain loop around it must be a perfect nest
def with_a_margin(x):
    """float32[7,8]
    join j

    join i
    """
    for i, j in grid((7, 7)):
        x[i, j] *= 2
