# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-split-reductions | FileCheck %s


# CHECK-LABEL: func @whole
# CHECK:       %[[PARTS:.*]] = memref.alloca() : memref<[[N:[0-9]+]]xf32>
# CHECK:       affine.for %[[C:.*]] = 0 to [[N]] {
# CHECK:         affine.for %{{.*}} = {{.*}}(%[[C]]) to min
# CHECK:         affine.store %{{.*}}, %[[PARTS]][%[[C]]]
# CHECK:       affine.for %[[C:.*]] = 0 to [[N]] {
# CHECK-NEXT:    affine.load %[[PARTS]][%[[C]]]
def whole(x, y):
    "float32[10000019], float32[1]"
    for i in range(x.shape[0]):
        y[0] += x[i]


# The chunk is the outer axis, so that neighbouring columns stay neighbours. The place is kept with the value.
# CHECK-LABEL: func @column_argmax
# CHECK-DAG:   memref.alloca() : memref<[[N:[0-9]+]]x256xf32>
# CHECK-DAG:   memref.alloca() : memref<[[N]]x256xindex>
def column_argmax(x, y):
    "float32[100000,256], int64[256]"
    for j in range(256):
        top = x[0, j]
        place = 0
        for i in range(100000):
            if x[i, j] > top:
                top = x[i, j]
                place = i
        y[j] = place


# CHECK-LABEL: func @enough_rows
# CHECK-NOT:   memref.alloca
def enough_rows(x, y):
    "float32[4096,100000], float32[4096]"
    for i in range(4096):
        for j in range(100000):
            y[i] += x[i, j]


# CHECK-LABEL: func @in_order
# CHECK-NOT:   memref.alloca
def in_order(x, y):
    "float32[10000019], float32[1]"
    for i in serial(x.shape[0]):
        y[0] += x[i]
