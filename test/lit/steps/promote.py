# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @total
# CHECK:      %[[S:.*]] = memref.alloca() : memref<f32>
# CHECK:      affine.for
# CHECK:        affine.store %{{.*}}, %[[S]][]
def total(a, y):
    """float32[16], float32[4]
    promote
    """
    for k in range(16):
        y[2] += a[k]


# SAYS: error: cannot apply 'promote': no loop keeps writing one element that it alone touches
def also_read_as_another(y):
    """float32[16]
    promote
    """
    for k in range(16):
        y[2] += y[k]
