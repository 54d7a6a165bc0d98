# RUN: %opt-kernels --convert-hybrid-to-affine --hybrid-prove-checks | FileCheck %s --implicit-check-not=hybrid.check
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not='remark: check' < %t


# CHECK-LABEL: func @proved
def proved(a, b):
    "float32[N], float32[N]"
    for i in range(len(a)):
        if i > 0:
            b[i] = a[i - 1]
        assert i // 2 < len(b)


# CHECK-LABEL: func @hoisted
def hoisted(a, b):
    "float32[M], float32[N]"
    # CHECK:      hybrid.check {{.*}}"IndexError", "index {} is out of range for axis 0 of 'b', whose size is {}"
    # CHECK-NEXT: affine.for
    for i in range(len(a)):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: check: the index for axis 0 of 'b' is checked once, before loop 'i'
        a[i] = b[i]


# CHECK-LABEL: func @from_data
def from_data(a, at):
    "int32[64], int64[64]"
    # CHECK: affine.for
    for i in range(64):
        # SAYS: :[[#@LINE+3]]:{{.*}} remark: check: the index for axis 0 of 'a' is checked where it is used
        # CHECK: %[[SAFE:.*]] = hybrid.check {{.*}}"IndexError"
        # CHECK: memref.load %arg0[%[[SAFE]]]
        x = a[at[i]]
        # SAYS: :[[#@LINE+2]]:{{.*}} remark: check: ZeroDivisionError is checked for at run time
        # CHECK: hybrid.check {{.*}}"ZeroDivisionError"
        a[i] = 100 // x


# Whether this faults depends on the data, so the check cannot leave the branch.
# CHECK-LABEL: func @guarded_by_data
def guarded_by_data(a, b):
    "float32[M], float32[N]"
    # CHECK: affine.for
    # CHECK:   scf.if
    # CHECK:     hybrid.check
    for i in range(len(a)):
        if a[i] > 0:
            # SAYS: :[[#@LINE+1]]:{{.*}} remark: check: the index for axis 0 of 'b' is checked where it is used
            a[i] = b[i]
