# RUN: %opt-kernels %to-affine --hybrid-check-hints | FileCheck %s --implicit-check-not=hybrid.hint
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=warning: --implicit-check-not=reason: < %t


# CHECK-LABEL: func @right
def right(a, sums):
    "float32[32,64], float32[32]"
    for i in parallel(32):
        for j in vectorize(64):
            a[i, j] *= 2
        for j in reduce(64):
            sums[i] += a[i, j]


# CHECK-LABEL: func @recurrence
def recurrence(a):
    "float32[64]"
    # SAYS: :[[#@LINE+3]]:{{.*}} remark: reason: the write to 'a' at [[#@LINE+4]]:9 and the read of 'a' at [[#@LINE+4]]:16
    # SAYS: :[[#@LINE+2]]:{{.*}} warning: loop 'i' cannot be 'parallel', and runs as 'range': the write to 'a'
    # SAYS-SAME: in another iteration may touch the same element
    for i in parallel(1, 64):
        a[i] = a[i - 1] * 2


# CHECK-LABEL: func @scatter
def scatter(a, at):
    "float32[64], int64[64]"
    # SAYS: :[[#@LINE+2]]:{{.*}} remark: reason: the write to 'a'
    # SAYS: :[[#@LINE+1]]:{{.*}} warning: loop 'i' cannot be 'vectorize'
    for i in vectorize(64):
        a[at[i]] = i


# CHECK-LABEL: func @not_a_reduction
def not_a_reduction(a, s):
    "float32[64], float32[1]"
    # SAYS: :[[#@LINE+2]]:{{.*}} remark: reason:
    # SAYS: :[[#@LINE+1]]:{{.*}} warning: loop 'i' cannot be 'reduce'
    for i in reduce(64):
        s[0] = s[0] * 0.5 + a[i]


# CHECK-LABEL: func @in_order
def in_order(a, s):
    "float32[64], float32[1]"
    # CHECK: hybrid.hint = "serial"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: reason: it is serial
    for i in serial(64):
        s[0] += a[i]
