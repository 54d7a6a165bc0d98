# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-move-temporaries | FileCheck %s


# CHECK-LABEL: func @fits_a_block
# CHECK:       gpu.launch
# CHECK:         memref.alloca() : memref<4096xf32>
def fits_a_block(x, place):
    "float32[1000,4096], uint8[4096]"
    for i in range(1000):
        row = allocate((4096,), float32)
        for j in range(4096):
            row[j] = exp(x[i, j])
        for j in range(4096):
            x[i, j] = row[place[j]]


# CHECK-LABEL: func @too_long
# CHECK:       memref.alloca() : memref<1000x40000xf32>
# CHECK-NEXT:  gpu.launch
def too_long(x, place):
    "float32[1000,40000], uint8[40000]"
    for i in range(1000):
        row = allocate((40000,), float32)
        for j in range(40000):
            row[j] = exp(x[i, j])
        for j in range(40000):
            x[i, j] = row[place[j]]


# Each thread has one, of the greatest size, and neighbouring threads have neighbouring elements.
# CHECK-LABEL: func @grows
# CHECK:       memref.alloca() : memref<900x900xf32>
# CHECK-NEXT:  gpu.launch
def grows(x, y):
    "float32[900], float32[900]"
    for i in range(900):
        t = allocate((i + 1,), float32)
        t[0] = x[i]
        for j in range(i):
            t[j + 1] = t[j] * t[j // 2]
        y[i] = t[i]
