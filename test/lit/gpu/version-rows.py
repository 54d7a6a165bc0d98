# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-version-rows \
# RUN:   | FileCheck %s --implicit-check-not=gpu.launch


# CHECK-LABEL: func @open_rows
# CHECK:       gpu.launch
# CHECK:         to min affine_map<(d0) -> (d0, 64)>
# CHECK:       {hybrid.team = 8 : i64}
# CHECK:       gpu.launch
# CHECK:         to min affine_map<(d0) -> (d0, 2048)>
# CHECK:       {hybrid.team = 128 : i64}
# CHECK:       gpu.launch
def open_rows(x, y):
    "float32[M,N], float32[M]"
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            y[i] += x[i, j]


# CHECK-LABEL: func @known_rows
# CHECK:       gpu.launch
def known_rows(x, y):
    "float32[M,500], float32[M]"
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            y[i] += x[i, j]
