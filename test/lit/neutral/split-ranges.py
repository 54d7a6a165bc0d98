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
