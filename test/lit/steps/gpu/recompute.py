# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# The total of each row is kept, and each key gathers from the rows that reach it.
# CHECK-LABEL: func @scattered
# CHECK-NOT:   memref.alloca() : memref<40xf32>
# CHECK:       %[[TOTAL:.*]] = memref.alloca() : memref<30xf32>
# CHECK:       affine.for %[[I:.*]] = 0 to 30
# CHECK:         affine.store %{{.*}}, %[[TOTAL]][%[[I]]]
# CHECK:       affine.for %[[J:.*]] = 0 to 40
# CHECK:         affine.for %[[ROW:.*]] = 0 to 30
# CHECK:           affine.load %[[TOTAL]][%[[ROW]]]
# CHECK:         affine.store %{{.*}}[%[[J]]] : memref<40xf32>
def scattered(q, k):
    """float32[30,24], float32[40,24]
    normalise
    recompute _:20 i
    """
    y = output_tensor((40,), "float32")
    for i in range(30):
        s = allocate((40,), "float32")
        total = 0.0
        for j in range(i + 1):
            for d in range(24):
                s[j] += q[i, d] * k[j, d]
            total += s[j] * s[j]
        for j in range(i + 1):
            y[j] += s[j] / total
    return y


# SAYS: error: cannot apply 'recompute i i': 'y' is carried by a loop, and is no sum, maximum or minimum
def decaying(x):
    """float32[30,40]
    normalise
    recompute i i
    """
    y = output_tensor((40,), "float32")
    for i in range(30):
        for j in range(i):
            y[j] = y[j] * x[i, j] + 1.0
    return y


# SAYS: error: cannot apply 'recompute i i': it writes the argument 'x'
def in_place(x):
    """float32[30]
    normalise
    recompute i i
    """
    for i in range(30):
        x[i] *= 2.0
