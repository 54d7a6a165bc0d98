# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-set-aside-empty \
# RUN:   | FileCheck %s --implicit-check-not=gpu.launch


# CHECK-LABEL: func @padded
# CHECK:       scf.if
# CHECK-NEXT:    gpu.launch
# CHECK:         gpu.terminator
# CHECK:       } else {
# CHECK-NEXT:    gpu.launch
def padded(x, y):
    "float32[N], float32[M]"
    for i in range(y.shape[0]):
        y[i] = x[i] if i < x.shape[0] else 0.0


# CHECK-LABEL: func @known_size
# CHECK:       gpu.launch
def known_size(x, y):
    "float32[1000], float32[M]"
    for i in range(y.shape[0]):
        y[i] = x[i] if i < x.shape[0] else 0.0
