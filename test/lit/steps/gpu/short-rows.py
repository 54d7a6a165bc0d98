# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @open_rows
# CHECK: scf.if
# CHECK: to min affine_map<(d0) -> (d0, 100)>
# CHECK: } else {
# CHECK-NEXT: gpu.launch
# SAYS: error: cannot apply 'short-rows i 100': it must lie inside
def open_rows(x, y):
    """float32[M,N], float32[M]
    normalise
    launch i
    launches
    short-rows j 100

    normalise
    launch i
    launches
    short-rows i 100
    """
    for i in range(len(x)):
        for j in range(x.shape[1]):
            y[i] += x[i, j]


# SAYS: error: cannot apply 'short-rows j 100': it must have one end
def row_sums(x, y):
    """float32[64,512], float32[64]
    normalise
    launch i
    launches
    short-rows j 100
    """
    for i in range(64):
        for j in range(512):
            y[i] += x[i, j]
