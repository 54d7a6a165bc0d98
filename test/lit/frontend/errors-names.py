# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4]' 2>&1 | FileCheck %s --implicit-check-not=error:
import numpy as np

SCALE = 2.0
TABLE = np.load("table.npy")
SIZES = [1]
SIZES.append(2)


def names(a):
    total = 0.0
    # CHECK: :[[#@LINE+1]]:12: error: unknown name 'totl'; did you mean 'total'?
    a[0] = totl
    # CHECK: :[[#@LINE+1]]:12: error: unknown name 'SCLAE'; did you mean 'SCALE'?
    a[0] = SCLAE
    # CHECK: :[[#@LINE+1]]:12: error: unknown function 'sqr'; did you mean 'sqrt'?
    a[0] = sqr(a[0])
    # CHECK: :[[#@LINE+1]]:12: error: 'TABLE' is computed by host code, which is not run, but a tensor or a tuple to index is needed here
    a[0] = TABLE[0]
    # CHECK: :[[#@LINE+1]]:16: error: 'SIZES' is computed by host code, which is not run, but a tuple or a tensor with an axis is needed here
    a[0] = len(SIZES)
    # CHECK: :[[#@LINE+1]]:12: error: 'a' is a tensor of rank 1, which has no attribute 'shap' in a kernel; did you mean 'shape'?
    a[0] = a.shap[0]
    # CHECK: :[[#@LINE+1]]:12: error: 'exp' is read before it is assigned; assigning it anywhere in a function hides the built-in of that name
    a[0] = exp(a[0])
    exp = 1.0
    found = None
    for j in range(4):
        # CHECK: :[[#@LINE+1]]:9: error: 'found' is None from before the loop, and a loop can change only a number to a number, or an array to an array; start it from a number or an array, and keep a flag
        found = j if found is None else found
