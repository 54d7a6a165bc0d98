# RUN: %opt-kernels --convert-hybrid-to-affine | FileCheck %s --implicit-check-not=hybrid.load --implicit-check-not=hybrid.for
# RUN: FileCheck %s --check-prefix=SAYS < %t


# CHECK-LABEL: func @hints_and_fills
def hints_and_fills(a):
    "float32[64]"
    # CHECK:      %[[Y:.*]] = hybrid.output_tensor "y"{{.*}}{uninitialized}
    # CHECK-NEXT: affine.for %[[Z:.*]] = 0 to 64
    # CHECK-NEXT:   affine.store %{{.*}}, %[[Y]][%[[Z]]]
    # CHECK-NEXT: } {hybrid.fill}
    y = output_tensor(a.shape)
    # SAYS: :[[#@LINE+4]]:{{.*}} remark: loop: parallel
    # CHECK: affine.for %[[I:.*]] = 0 to 64
    # CHECK:   hybrid.check_index {{.*}}"axis 0 of 'a'"
    # CHECK: } {hybrid.hint = "parallel"}
    for i in parallel(64):
        y[i] = a[i + 1]
    return y


# CHECK-LABEL: func @counts_down
def counts_down(a):
    "float32[64]"
    # CHECK:     affine.for %{{.*}} = 0 to 21 {
    # CHECK-NOT: hybrid.hint
    for i in range(63, 0, -3):
        a[i] = 1


# CHECK-LABEL: func @bounds_from_data
def bounds_from_data(a, ends):
    "float32[64], int64[8]"
    # CHECK: affine.for
    # CHECK:   hybrid.scope
    # CHECK:     affine.for
    for i in range(8):
        for j in range(min(ends[i], 64)):
            a[j] += 1
