# RUN: %try-kernels %to-affine --hybrid-drop-fills --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @passes
# CHECK-NOT:  memref<4096xf32>
# CHECK:      affine.for %{{.*}} = 0 to 4096 step 64
# CHECK:        memref.alloca() : memref<64xf32>
# CHECK:        affine.for
# CHECK:          arith.maximumf
# CHECK:        scf.if
# CHECK:          math.exp
# CHECK:        affine.for
# CHECK:          math.exp
def passes(x, y):
    """float32[4096, 2], float32[2]
    online j k 64
    """
    score = allocate((4096,), "float32")
    top, total = y[0], y[1]
    for j in range(4096):
        score[j] = x[j, 0] * x[j, 1]
        top = max(top, score[j])
    for k in range(4096):
        total += exp(score[k] - top)
    y[0] = top + log(total)


# SAYS: error: cannot apply 'online a j 8': the second loop must come after the first
# SAYS: error: cannot apply 'online j a 8': an exponent is not the score
# SAYS: error: cannot apply 'online j b 8': the loops must have the same bounds
# SAYS: error: cannot apply 'online j c 8': 'total' is not a sum of terms scaled by exp(x - top)
# SAYS: error: cannot apply 'online a c 8': the first loop finds no maximum
def refused(x, y):
    """float32[64], float32[2]
    online a j 8

    online j a 8

    online j b 8

    online j c 8

    online a c 8
    """
    top, total = y[0], y[1]
    for j in range(64):
        top = max(top, x[j])
    for a in range(64):
        total += exp(x[63 - a] - top)
    for b in range(32):
        total += exp(x[b] - top)
    for c in range(64):
        total += x[c] - top
    y[0] = total
