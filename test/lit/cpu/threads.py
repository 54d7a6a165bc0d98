# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-promote --hybrid-cpu-threads \
# RUN:   | FileCheck %s --implicit-check-not=hybrid.tasks --implicit-check-not=atomic
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=parallel: < %t


# CHECK-LABEL: func @short_outer_loop
def short_outer_loop(a):
    "float32[3,2048,2048]"
    # CHECK: hybrid.tasks
    # SAYS-DAG: :[[#@LINE+2]]:{{.*}} remark: parallel: {{.*}}collapsed
    # SAYS-DAG: :[[#@LINE+2]]:{{.*}} remark: parallel: {{.*}}collapsed
    for c in range(3):
        for i in range(2048):
            for j in range(1, 2048):
                a[c, i, j] += a[c, i, j - 1]


# Each task has its own sum, and a loop adds those up in order.
# CHECK-LABEL: func @total
def total(a, s):
    "float32[4000000], float32[1]"
    # CHECK: hybrid.tasks
    # CHECK:   affine.load %arg0
    # CHECK: affine.for
    # CHECK:   arith.addf
    # CHECK: affine.store %{{.*}}, %arg1[0]
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: parallel:
    for i in range(4000000):
        s[0] += a[i]


# CHECK-LABEL: func @too_little_work
def too_little_work(a):
    "float32[100]"
    for i in parallel(100):
        a[i] *= 2


# CHECK-LABEL: func @recurrence
def recurrence(a):
    "float32[4000000]"
    for i in range(1, 4000000):
        a[i] = a[i - 1] * a[i] + 1
