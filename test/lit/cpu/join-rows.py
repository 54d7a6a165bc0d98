# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-cpu-join-rows | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=joined: < %t


# CHECK-LABEL: func @image_sums
# CHECK:       %[[X:.*]] = memref.collapse_shape %arg0 {{.*}} into memref<64x49xf32>
# CHECK:       affine.for %[[C:.*]] = 0 to 64
# CHECK-NEXT:    affine.for %[[P:.*]] = 0 to 49
# CHECK:           affine.load %[[X]][%[[C]], %[[P]]]
def image_sums(x, y):
    "float32[64,7,7], float32[64]"
    for c in range(64):
        # SAYS: :[[#@LINE+1]]:{{.*}} remark: joined: it runs as one loop with 'j'
        for i in range(7):
            for j in range(7):
                y[c] += x[c, i, j]


# CHECK-LABEL: func @part_of_each_row
# CHECK-NOT:   collapse_shape
def part_of_each_row(x, y):
    "float32[64,10], float32[64,10]"
    for i, j in grid((64, 9)):
        y[i, j] = x[i, j]


# CHECK-LABEL: func @broadcast
# CHECK-NOT:   collapse_shape
def broadcast(x, y):
    "float32[10], float32[64,10]"
    for i, j in grid((64, 10)):
        y[i, j] = x[j]


# CHECK-LABEL: func @also_walked_otherwise
# CHECK-NOT:   collapse_shape
def also_walked_otherwise(x, y):
    "float32[64,10], float32[64,10]"
    for i, j in grid((64, 10)):
        y[i, j] = x[i, j]
    for i in range(1, 64):
        y[i, 0] += y[i - 1, 9]
