# RUN: %opt-kernels %to-affine --hybrid-guess-sizes | FileCheck %s --implicit-check-not=array


# Each argument has eight places, one for each axis that it could have. The weights are taken to be a small window.
# CHECK-LABEL: func @blur
# CHECK-SAME:  array<i64: {{[0-9][0-9]+}}, {{[0-9][0-9]+}}, 0, 0, 0, 0, 0, 0, {{[2-9]}}, {{[2-9]}}, 0,
def blur(a, w, y):
    "float32[?,?], float32[?,?], float32[?,?]"
    for i, j in grid(y.shape):
        for p, q in grid(w.shape):
            y[i, j] += a[i + p, j + q] * w[p, q]


# CHECK-LABEL: func @points
# CHECK-SAME:  array<i64: {{[0-9]+}}, 3, 0,
def points(a):
    "float32[?,?]"
    for i in range(len(a)):
        a[i, 2] = a[i, 0] * a[i, 1]


# CHECK-LABEL: func @known
def known(a):
    "float32[100]"
    for i in range(100):
        a[i] = 0
