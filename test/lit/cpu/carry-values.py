# RUN: %opt-kernels %to-affine --hybrid-cpu-carry-values | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=carried: < %t


# CHECK-LABEL: func @second_order
# CHECK-COUNT-2: affine.load %arg1[
# CHECK:         affine.for %{{.*}} = 2 to 100
# CHECK-NOT:     load %arg1[
# CHECK:         return
def second_order(x, y):
    "float32[16,100], float32[16,100]"
    for i in range(16):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: carried: what it last wrote to 'y' is kept in registers
        for t in range(2, 100):
            y[i, t] = x[i, t] + y[i, t - 1] * y[i, t - 2]


# CHECK-LABEL: func @guarded_start
# CHECK:       affine.for %{{.*}} = 1 to 100
# CHECK-NOT:   {{scf.if|load %arg1\[}}
# CHECK:       return
def guarded_start(x, y):
    "float32[100], float32[100]"
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: carried:
    for t in range(100):
        y[t] = x[t]
        if t > 0:
            y[t] += y[t - 1]


# CHECK-LABEL: func @not_always_written
# CHECK-NOT:   memref.alloca
def not_always_written(x, y):
    "float32[100], float32[100]"
    for t in range(1, 100):
        if x[t] > 0:
            y[t] = y[t - 1]


# CHECK-LABEL: func @written_twice
# CHECK-NOT:   memref.alloca
def written_twice(x, y):
    "float32[100], float32[100]"
    for t in range(1, 100):
        y[t] = y[t - 1] + x[t]
        y[50] = 0.0
