# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-tile-transposes | FileCheck %s


# Only the load that runs across the stores is copied.
# CHECK-LABEL: func @symmetrise
# CHECK:       step 64
# CHECK-NEXT:    step 64
# CHECK-NEXT:      %[[TILE:.*]] = memref.alloca() : memref<64x65xf32>
# CHECK:           affine.load %arg0
# CHECK-NEXT:      affine.store %{{.*}}, %[[TILE]]
# CHECK:           affine.load %arg0
# CHECK-NEXT:      affine.load %[[TILE]]
# CHECK:       {hybrid.team = 256 : i64}
def symmetrise(x, y):
    "float32[1000,1000], float32[1000,1000]"
    for i in range(1000):
        for j in range(1000):
            y[i, j] = x[i, j] + x[j, i]


# CHECK-LABEL: func @same_order
# CHECK-NOT:   memref.alloca
def same_order(x, y):
    "float32[1000,1000], float32[1000,1000]"
    for i in range(1000):
        for j in range(1000):
            y[j, i] = x[j, i]
