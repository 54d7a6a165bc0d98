# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @cumulative
# CHECK:      affine.for %{{.*}} = 0 to 4
# CHECK:        affine.for
# CHECK-NOT:      affine.store %{{.*}}, %arg0
# CHECK:      affine.for %{{.*}} = 0 to 4
# CHECK:        arith.addi
# CHECK:      } {hybrid.hint = "serial"}
# CHECK:      affine.for %{{.*}} = 0 to 4
# CHECK:        affine.for
# CHECK:          affine.store %{{.*}}, %arg0
# CHECK:      } {{.*}}hybrid.threads = 1
def cumulative(x):
    """int32[256]
    scan i 64
    parallel i_o
    """
    total = 0
    for i in range(256):
        total += x[i]
        x[i] = total


# SAYS: error: cannot apply 'scan a 8': 'h' is not a sum, an extreme, a bit operation or linear
# SAYS: error: cannot apply 'scan b 8': 'h' is a product of floats, which runs in order
# SAYS: error: cannot apply 'scan c 8': the loop is 'serial'
# SAYS: error: cannot apply 'scan d 8': {{.*}}'x'
# SAYS: error: cannot apply 'scan e 8': a check depends on what it carries
def refused(x):
    """float32[64]
    scan a 8

    scan b 8

    scan c 8

    scan d 8

    scan e 8
    """
    h = x[0]
    for a in range(64):
        h = h * h + x[a]
    for b in range(64):
        h *= x[b]
    for c in serial(64):
        h += x[c]
    for d in range(63):
        h += x[d]
        x[d + 1] = h
    for e in range(64):
        h += x[e]
        assert h > 0
    x[0] = h
