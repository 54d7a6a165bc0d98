# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @records
# CHECK:      affine.for %{{.*}} = 0 to 64 step 16
# CHECK:        affine.for %{{.*}} = 0 to 16
# CHECK:          affine.for
# CHECK:            arith.cmpf ogt
# CHECK-NOT:        store {{.*}}%arg1
# CHECK:            arith.ori
# CHECK:          math.ctpop
# CHECK:          affine.for
# CHECK:            store {{.*}}%arg1
def records(x, top):
    """float32[64], float32[2]
    skim j 16
    """
    for j in range(len(x)):
        if x[j] > top[0]:
            top[1] = top[0]
            top[0] = x[j]


# SAYS: error: cannot apply 'skim j 16': no test of neighbouring elements can show that an iteration does nothing
def busy(x, top):
    """float32[64], float32[2]
    skim j 16
    """
    for j in range(len(x)):
        top[1] += top[0]
        if x[j] > top[0]:
            top[0] = x[j]
