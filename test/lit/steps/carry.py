# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @running_sum
# CHECK:      %[[LAST:.*]] = memref.alloca() : memref<f32>
# CHECK:      affine.for
# CHECK-NEXT:   affine.load %[[LAST]][]
def running_sum(x, y):
    """float32[64], float32[64]
    carry
    """
    for t in range(1, 64):
        y[t] = y[t - 1] + x[t]


# SAYS: error: cannot apply 'carry': no innermost loop reads the elements that it has just written
def reads_ahead(y):
    """float32[64]
    carry
    """
    for t in range(63):
        y[t] = y[t + 1]
