# RUN: %opt-kernels %to-affine --hybrid-join-rounds | FileCheck %s
import numpy as np


# CHECK-LABEL: func @halve
# CHECK-NOT:   affine.for
# CHECK:       scf.while
# CHECK:         arith.mulf
# CHECK:         scf.condition
# CHECK-NOT:   affine.for
def halve(x):
    """float32[1]"""
    while x[0] > 1:
        x[0] *= 0.5


# CHECK-LABEL: func @counted
# CHECK-NOT:   scf.while
# CHECK:       hybrid.endless
def counted(x, random_seed):
    """float64[1], int"""
    while x[0] > 0.5:
        x[0] = np.random.random()
