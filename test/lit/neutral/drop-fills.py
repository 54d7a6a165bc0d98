# RUN: %opt-kernels --convert-hybrid-to-affine --hybrid-prove-checks --hybrid-drop-fills \
# RUN:   | FileCheck %s --implicit-check-not=affine.store --implicit-check-not=hybrid.fill
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=unfilled < %t


# CHECK-LABEL: func @overwritten
def overwritten(a):
    "float32[N]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: unfilled: what is written of 'y' is not zeroed first
    y = output_tensor(a.shape)
    # CHECK: %[[X:.*]] = affine.load
    # CHECK: affine.store %[[X]]
    for i in range(len(a)):
        y[i] = a[i]
    return y


# CHECK-LABEL: func @read_first
def read_first(a):
    "float32[64]"
    # CHECK: affine.store %cst
    y = output_tensor(a.shape)
    # CHECK: arith.addf
    # CHECK: affine.store
    for i in range(64):
        y[i] += a[i]
    return y


# CHECK-LABEL: func @every_other
def every_other(a):
    "float32[64]"
    # CHECK:      affine.for %{{.*}} = 0 to 64
    # CHECK-NEXT:   affine.store %cst
    y = output_tensor(a.shape)
    # CHECK: affine.store
    for i in range(0, 64, 2):
        y[i] = a[i]
    return y


# CHECK-LABEL: func @interior
def interior(a):
    "float32[64]"
    # SAYS: :[[#@LINE+5]]:{{.*}} remark: unfilled
    # CHECK:      affine.for %{{.*}} = 0 to 2
    # CHECK-NEXT:   affine.store %cst
    # CHECK:      affine.for %{{.*}} = 62 to 64
    # CHECK-NEXT:   affine.store %cst
    y = output_tensor(a.shape)
    # CHECK: affine.for %{{.*}} = 2 to 62
    # CHECK:   affine.store
    for i in range(2, 62):
        y[i] = a[i]
    return y
