# RUN: %opt-kernels %to-affine --hybrid-level-temporaries | FileCheck %s


# CHECK-LABEL: func @prefixes
# CHECK:       affine.for
# CHECK:         memref.alloca() : memref<64xf32>
# CHECK:         scf.if
# CHECK:           memref.alloca(%{{.*}}) : memref<?xf32>
def prefixes(x, y):
    """float32[64], float32[64]"""
    for i in range(len(x)):
        t = allocate((i + 1,), x.dtype)
        t[int(x[i])] = 1
        y[i] = t[i]
        if x[i] > 0:
            rare = allocate((i + 1,), x.dtype)
            rare[int(x[i])] = 1
            y[i] += rare[0]
