# RUN: %opt-kernels %to-affine --hybrid-split-ranges | FileCheck %s --implicit-check-not=scf.if
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=split: < %t


# CHECK-LABEL: func @triangle
def triangle(a):
    "float32[512,512]"
    # CHECK: affine.for %[[I:.*]] = 0 to 512
    for i in range(512):
        # CHECK-NEXT: affine.for %{{.*}} = 0 to {{.*}}d0 + 1{{.*}}(%[[I]])
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: split: it is split where a condition changes
        for j in range(512):
            if j <= i:
                a[i, j] *= 2


# CHECK-LABEL: func @condition_on_data
def condition_on_data(a):
    "float32[512]"
    # CHECK: affine.for %{{.*}} = 0 to 512
    # CHECK:   scf.if
    for j in range(512):
        if a[j] < j:
            a[j] *= 2


# CHECK-LABEL: func @pivot
# CHECK:       affine.for %[[K:.*]] = 0 to 512
# CHECK-NEXT:    affine.for %{{.*}} = 0 to {{.*}}(%[[K]])
# CHECK:         affine.for %{{.*}} = {{.*}}d0 + 1{{.*}}(%[[K]]) to 512
def pivot(a, b):
    "float32[512], float32[512,512]"
    for k in range(512):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: split: the one iteration that changes what the others read runs apart
        for j in range(512):
            a[j] -= a[k] * b[k, j]


# CHECK-LABEL: func @pivot_and_chain
# CHECK:       affine.for %{{.*}} = 1 to 512
# CHECK-NOT:   affine.for
def pivot_and_chain(a):
    "float32[512]"
    for j in range(1, 512):
        a[j] = a[j - 1] * a[100]
