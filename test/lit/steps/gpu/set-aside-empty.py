# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @padded
# CHECK: scf.if
# CHECK-NEXT: gpu.launch
# CHECK: gpu.terminator
# CHECK: } else {
# CHECK-NEXT: gpu.launch
def padded(x, y):
    """float32[N], float32[M]
    normalise
    launch i
    launches
    set-aside-empty i
    """
    for i in range(len(y)):
        y[i] = x[i] if i < len(x) else 0.0


# SAYS: error: cannot apply 'set-aside-empty i': no padding guard
def add_one(x):
    """float32[64,512]
    normalise
    launch i
    launches
    set-aside-empty i
    """
    for i in range(64):
        for j in range(512):
            x[i, j] += 1.0
