# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @chain
# CHECK: } {{{.*}}hybrid.ahead
# SAYS: error: cannot apply 'ahead t': it must come after the step that maps the loop's launch
def chain(x):
    """float32[64,100]
    normalise
    launch i
    launches
    threads i 32 1
    ahead t

    normalise
    ahead t
    """
    for i in range(64):
        for t in range(1, 100):
            x[i, t] = tanh(x[i, t - 1])
