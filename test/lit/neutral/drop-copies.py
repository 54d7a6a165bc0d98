# RUN: %opt-kernels %to-affine --hybrid-drop-copies | FileCheck %s


# CHECK-LABEL: func @last
# CHECK-NOT:   memref.alloca
# CHECK:       hybrid.output_tensor
# CHECK-NOT:   memref.alloca
def last(at):
    """uint8[N]"""
    counts = allocate((256,), float32)
    for i in range(len(at)):
        counts[at[i]] += 1
    y = output_tensor((256,), float32)
    for j in range(256):
        y[j] = counts[j]
    return y


# CHECK-LABEL: func @changed_later
# CHECK:       memref.alloca() : memref<256xf32>
def changed_later(at, x):
    """uint8[N], float32[1]"""
    counts = allocate((256,), float32)
    y = output_tensor((256,), float32)
    for j in range(256):
        y[j] = counts[j]
    counts[at[0]] += 1
    x[0] = counts[7]
    return y
