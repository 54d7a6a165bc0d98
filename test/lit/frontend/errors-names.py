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
    # CHECK: :[[#@LINE+1]]:12: error: 'np.cosh' is not available in a kernel; did you mean 'cos'?
    a[0] = np.cosh(a[0])
    # CHECK: :[[#@LINE+1]]:12: error: 'TABLE' is computed by host code, which is not run, but a tensor or a tuple to index is needed here
    a[0] = TABLE[0]
    # CHECK: :[[#@LINE+1]]:16: error: 'SIZES' is computed by host code, which is not run, but a tuple or a tensor with an axis is needed here
    a[0] = len(SIZES)
    # CHECK: :[[#@LINE+1]]:12: error: a tensor has the attributes 'shape' and 'dtype', but not 'shap'; did you mean 'shape'?
    a[0] = a.shap[0]
    # CHECK: :[[#@LINE+1]]:12: error: a tensor has the attributes 'shape' and 'dtype', but not 'ndim'; write len(a.shape)
    a[0] = a.ndim
    # CHECK: :[[#@LINE+1]]:12: error: 'total' is a float, which has no attribute 'real'
    a[0] = total.real
    # CHECK: :[[#@LINE+1]]:12: error: 'exp' is read before it is assigned; assigning it anywhere in a function hides the built-in of that name
    a[0] = exp(a[0])
    exp = 1.0
    for i in range(4):
        last = a[i]
        # CHECK: :[[#@LINE+1]]:9: error: cannot assign to 'i', the variable of the loop on line {{[0-9]+}}
        i = 0
        # CHECK: :[[#@LINE+1]]:13: error: cannot assign to 'i', the variable of the loop on line {{[0-9]+}}
        for i in range(2):
            pass
    # CHECK: :[[#@LINE+1]]:12: error: 'last' lives only in the loop on line {{[0-9]+}}; to use it here, assign it before that loop
    a[0] = last
    # CHECK: :[[#@LINE+1]]:12: error: 'i' is the variable of the loop on line {{[0-9]+}}, and cannot be read outside it
    a[0] = i
    if a[0] > 0:
        sometimes = 1.0
        part = a[:2]
    else:
        part = a[2:]
    # CHECK: :[[#@LINE+1]]:12: error: 'sometimes' is not assigned on every path to here; give it a value before line {{[0-9]+}}
    a[0] = sometimes
    # CHECK: :[[#@LINE+1]]:12: error: what 'part' is here depends on a run-time condition, which only numbers may
    a[0] = part[0]
    # CHECK: :[[#@LINE+1]]:5: error: cannot assign to 'a', which names a tensor; assign its elements, or use a new name
    a = 1.0
    found = None
    for j in range(4):
        # CHECK: :[[#@LINE+1]]:9: error: 'found' is None from before the loop, and a loop can change only numbers; use a new name
        found = j
    for j in range(4):
        # CHECK: :[[#@LINE+1]]:13: error: this loop would overwrite 'total' from line {{[0-9]+}}; give its variable another name
        for total in range(2):
            pass
