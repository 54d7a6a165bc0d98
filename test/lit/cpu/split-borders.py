# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-cpu-tile \
# RUN:   --hybrid-cpu-split-borders | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=split: < %t


# The interior starts at a whole vector, and has no clamp.
# CHECK-LABEL: func @clamped
def clamped(a, y):
    "float32[1024], float32[1024]"
    # CHECK:      affine.for %{{.*}} = 0 to 8
    # CHECK:        arith.maxsi
    # CHECK:      affine.for %[[I:.*]] = 8 to 1024
    # CHECK-NEXT:   affine.load %arg0[%[[I]] - 1]
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: split: its border iterations run apart from the interior
    for i in range(1024):
        y[i] = a[max(i - 1, 0)]


# CHECK-LABEL: func @condition_on_data
def condition_on_data(a, y):
    "float32[1024], float32[1024]"
    # CHECK: affine.for %{{.*}} = 0 to 1024
    for i in range(1024):
        if a[i] > 0:
            y[i] = a[i]
