# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @pick
# CHECK:      arith.minui
# CHECK:      hybrid.prefetch %arg1[
# SAYS: error: cannot apply 'prefetch d at 4': no load of such an argument moves with the loop
def pick(y, table, at):
    """float32[16], float32[N,16], int32[M]
    prefetch i table 8

    prefetch d at 4
    """
    for i in range(len(at)):
        for d in range(16):
            y[d] += table[at[i], d]
