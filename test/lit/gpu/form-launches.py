# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches | FileCheck %s --implicit-check-not=gpu.launch


# CHECK-LABEL: func @steps
# CHECK:       affine.for %{{.*}} = 0 to 10 {
# CHECK-NEXT:    gpu.launch
# CHECK:         gpu.launch
def steps(a, b):
    "float32[100000], float32[100000]"
    for t in range(10):
        for i in range(1, 100000):
            b[i] = a[i - 1] + a[i]
        for i in range(1, 100000):
            a[i] = b[i - 1] + b[i]


# CHECK-LABEL: func @short_steps
# CHECK:       gpu.launch
# CHECK-NEXT:    affine.for %{{.*}} = 1 to 1000 {
def short_steps(a):
    "float32[1000,100]"
    for t in range(1, 1000):
        for i in range(99):
            a[t, i] = a[t - 1, i] + a[t - 1, i + 1]


# A value that is read from an unchanged tensor is read again.
# CHECK-LABEL: func @read_again
# CHECK:       gpu.launch
# CHECK-NEXT:    affine.load %arg0[0]
def read_again(x, y):
    "float32[100000], float32[100000]"
    first = x[0]
    for i in range(100000):
        y[i] = x[i] - first


# CHECK-LABEL: func @passed_in_memory
# CHECK:       %[[ROOM:.*]] = memref.alloca() : memref<f32>
# CHECK:       gpu.launch
# CHECK:         affine.store %{{.*}}, %[[ROOM]][]
# CHECK:       gpu.launch
# CHECK-NEXT:    affine.load %[[ROOM]][]
def passed_in_memory(x):
    "float32[100000]"
    first = x[0]
    for i in range(100000):
        x[i] -= first


# CHECK-LABEL: func @loaded_condition
# CHECK-NOT:   affine.load
# CHECK:       gpu.launch
# CHECK:         scf.if
# CHECK-NEXT:      affine.for
def loaded_condition(flag, x):
    "int32[1], float32[100000]"
    if flag[0] > 0:
        for i in range(100000):
            x[i] += 1.0


# CHECK-LABEL: func @loaded_size
# CHECK:       gpu.launch
# CHECK:       gpu.terminator
# CHECK:       %[[SIZE:.*]] = affine.load %{{.*}}[] : memref<index>
# CHECK:       memref.alloca(%[[SIZE]])
# CHECK:       gpu.launch
# CHECK:       gpu.launch
def loaded_size(n, y):
    "int64[1], float32[1]"
    t = allocate((n[0],), float32)
    t[n[0] // 2] = 1.0
    y[0] = t[n[0] // 3]
