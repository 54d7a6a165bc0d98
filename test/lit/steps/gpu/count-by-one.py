# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @strided
# CHECK: affine.for %{{.*}} = 0 to 25 {
# CHECK-NEXT: affine.for {{.*}}d0 * 4
# SAYS: error: cannot apply 'count-by-one i': it counts by one already
def strided(x):
    """float32[100]
    normalise
    split i 4 io ii
    count-by-one io

    normalise
    count-by-one i
    """
    for i in range(100):
        x[i] += 1.0
