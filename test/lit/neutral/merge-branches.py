# RUN: %opt-kernels %to-affine --hybrid-merge-branches | FileCheck %s --implicit-check-not=affine.store


# CHECK-LABEL: func @both_arms
def both_arms(a, y):
    "float32[64], float32[64]"
    # CHECK: %[[MERGED:.*]] = scf.if
    # CHECK: affine.store %[[MERGED]], %arg1
    for i in range(64):
        if a[i] > 0:
            y[i] = exp(a[i])
        else:
            y[i] = a[63 - i]


# CHECK-LABEL: func @other_elements
def other_elements(a, y):
    "float32[64], float32[64]"
    # CHECK: scf.if
    # CHECK:   affine.store
    # CHECK: else
    # CHECK:   affine.store
    for i in range(64):
        if a[i] > 0:
            y[i] = 1
        else:
            y[63 - i] = 2


# CHECK-LABEL: func @running_maximum
def running_maximum(a, top):
    "float32[64], float32[]"
    # CHECK:      %[[X:.*]] = affine.load %arg0
    # CHECK:      scf.if
    # CHECK-NEXT:   affine.store %[[X]], %arg1[]
    for i in range(64):
        x = a[i]
        old = top[()]
        top[()] = x if x > old else old
