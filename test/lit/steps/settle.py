# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @running
# CHECK:      %[[KEPT:.*]] = memref.alloca() : memref<64xf32>
# CHECK:      affine.for
# CHECK:        math.tanh
# CHECK:        affine.store %{{.*}}, %[[KEPT]]
# CHECK:        arith.maximumf
# CHECK-NOT:    math.exp
# CHECK:      scf.if
# CHECK:        math.exp
# CHECK:        arith.mulf
# CHECK:      affine.for
# CHECK-NEXT:   affine.load %[[KEPT]]
# CHECK-NEXT:   affine.load
# CHECK-NEXT:   arith.subf
# CHECK-NEXT:   math.exp
# CHECK-NEXT:   arith.addf
# CHECK-NEXT:   affine.store
# CHECK-NEXT: }
def running(x, y):
    """float32[64], float32[2]
    settle j
    """
    top, total = y[0], y[1]
    for j in range(64):
        s = tanh(x[j])
        new = max(top, s)
        total = total * exp(top - new) + exp(s - new)
        top = new
    y[0], y[1] = top, total


# SAYS: error: cannot apply 'settle a': 'total' is not rescaled by exp(old - new) just when 'top' rises
# SAYS: error: cannot apply 'settle b': 'total' is not a sum of terms scaled by exp(x - top)
# SAYS: error: cannot apply 'settle c': 'x' depends on 'top', and is neither a sum of its dtype nor a row of them
# SAYS: error: cannot apply 'settle d': the loop is 'serial'
# SAYS: error: cannot apply 'settle e': it keeps no running maximum
def refused(x, y):
    """float32[64], float32[2]
    settle a

    settle b

    settle c

    settle d

    settle e
    """
    top, total = y[0], y[1]
    for a in range(64):
        top = max(top, x[a])
        total += exp(x[a] - top)
    for b in range(64):
        new = max(top, x[b])
        total = total * exp(top - new) + 1.0
        top = new
    for c in range(64):
        top = max(top, x[c])
        x[c] = exp(x[c] - top)
    for d in serial(64):
        new = max(top, x[d])
        total = total * exp(top - new) + exp(x[d] - new)
        top = new
    for e in range(64):
        x[e] += 1.0
    y[0], y[1] = top, total
