# RUN: %opt-kernels %to-affine --hybrid-cpu-hoist-guards | FileCheck %s --implicit-check-not=scf.if


# CHECK-LABEL: func @padding
def padding(a, y, flag):
    "float32[100], float32[100], bool"
    # CHECK: scf.if %arg2
    # CHECK:   affine.for %{{.*}} = 2 to 100
    for i in range(100):
        if flag and i - 2 >= 0:
            y[i] = a[i - 2]


# CHECK-LABEL: func @more_than_the_branch
def more_than_the_branch(a, y):
    "float32[100], float32[100]"
    # CHECK: affine.for %{{.*}} = 0 to 100
    # CHECK:   scf.if
    for i in range(100):
        a[i] += 1
        if i - 2 >= 0:
            y[i] = a[i - 2]
