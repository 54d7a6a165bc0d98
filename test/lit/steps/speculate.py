# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @safe_load
# CHECK:      affine.load %arg1
# CHECK-NEXT: scf.if
def safe_load(a, b, s):
    """float32[8], float32[8], float32[1]
    speculate k
    """
    for k in range(8):
        if a[k] != 0:
            s[0] += b[k]


# SAYS: error: cannot apply 'speculate k': no branch in it loads an element that is sure to exist
def guarded_load(b, s):
    """float32[8], float32[1]
    speculate k
    """
    for k in range(8):
        if k > 0:
            s[0] += b[k - 1]
