# RUN: %opt-kernels %to-affine --hybrid-expose-updates | FileCheck %s


# CHECK-LABEL: func @conditional_expression
def conditional_expression(a, s):
    "float32[64], float32[1]"
    # CHECK:      scf.if %{{.*}} {
    # CHECK-NEXT:   affine.load %arg1
    # CHECK-NEXT:   arith.addf
    # CHECK-NEXT:   affine.store
    # CHECK-NEXT: }
    # CHECK-NEXT: }
    for i in range(64):
        s[0] = s[0] + a[i] if a[i] > 0 else s[0]


# CHECK-LABEL: func @through_a_copy
def through_a_copy(a, s):
    "int32[64], int32[1]"
    # CHECK-NOT:  memref.alloca
    # CHECK:      scf.if
    # CHECK-NEXT:   affine.load %arg1
    for i in range(64):
        t = s[0]
        if a[i] > 0:
            t += a[i]
        s[0] = t


# CHECK-LABEL: func @old_value_is_overwritten
def old_value_is_overwritten(a, s, at):
    "float32[64], float32[8], int32[64]"
    # CHECK: arith.select
    for i in range(64):
        old = s[0]
        x = a[i]
        s[at[i]] = 1.0
        s[0] = old + x if x > 0 else old


# CHECK-LABEL: func @old_value_is_compared
def old_value_is_compared(a, s):
    "float32[64], float32[1]"
    # CHECK: arith.select
    for i in range(64):
        old = s[0]
        x = a[i]
        s[0] = old + x if old < 9 else old
