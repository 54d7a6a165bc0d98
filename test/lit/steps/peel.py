# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @padded
# CHECK:      affine.for %{{.*}} = 2 to 64 {
# CHECK-NOT:    scf.if
def padded(x, y):
    """float32[64], float32[64]
    peel j
    """
    for j in range(64):
        y[j] = 0
        if j >= 2:
            y[j] = x[j - 2]


# SAYS: error: cannot apply 'peel j': no condition in it changes at one place near each end
def on_data(x):
    """float32[64]
    peel j
    """
    for j in range(64):
        if x[j] < 0:
            x[j] = 0
