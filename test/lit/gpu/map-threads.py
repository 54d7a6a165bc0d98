# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-use-atomics \
# RUN:   --hybrid-gpu-map-threads | FileCheck %s --implicit-check-not=gpu.barrier


# CHECK-LABEL: func @four_each
# CHECK:         gpu.launch {{.*}} in (%{{.*}} = %c4096, {{.*}} in (%{{.*}} = %c256,
# CHECK-COUNT-4:   affine.store
# CHECK-NEXT:      gpu.terminator
def four_each(x):
    "float32[2048,2048]"
    for i in range(2048):
        for j in range(2048):
            x[i, j] += 1.0


# CHECK-LABEL: func @more_than_a_grid
# CHECK:       gpu.launch {{.*}} in (%{{.*}} = %c2147483647,
# CHECK-NEXT:    affine.for {{.*}} step 2147483647
def more_than_a_grid(x):
    "float32[10000000000000]"
    for i in range(x.shape[0]):
        x[i] += 1.0


# CHECK-LABEL: func @short_rows
# CHECK-COUNT-5: gpu.shuffle
def short_rows(x, y):
    "float32[100000,512], float32[100000]"
    for i in range(100000):
        y[i] = 0.0
        for j in range(512):
            y[i] += x[i, j]


# Every member reads `y[j]` before the first one writes it.
# CHECK-LABEL: func @columns
# CHECK-NOT:   gpu.shuffle
# CHECK:       memref.alloca() : memref<16x32xf32, 3>
# CHECK:       gpu.barrier {hybrid.exchange}
# CHECK:       gpu.barrier
# CHECK:       affine.store %{{.*}}, %arg1
def columns(x, y):
    "float32[500,2048], float32[2048]"
    for j in range(2048):
        for i in range(500):
            y[j] += x[i, j]


# Each member reads what others wrote.
# CHECK-LABEL: func @reversed_row
# CHECK:       memref.alloca() : memref<2x1024xf32, 3>
# CHECK:       gpu.barrier
def reversed_row(x):
    "float32[5000,1024]"
    for i in range(5000):
        row = allocate((1024,), float32)
        for j in range(1024):
            row[j] = exp(x[i, j])
        for j in range(1024):
            x[i, j] = row[1023 - j]


# CHECK-LABEL: func @thread_for_each_lane
# CHECK:       gpu.launch {{.*}} in (%{{.*}} = %c256, {{.*}} in (%{{.*}} = %c256,
# CHECK:         affine.for %{{.*}} = 1 to 100 {
def thread_for_each_lane(x):
    "float32[100,65536]"
    for t in range(1, 100):
        for j in range(65536):
            x[t, j] += x[t - 1, j]


# CHECK-LABEL: func @histogram
# CHECK:       %[[COPY:.*]] = memref.alloca() : memref<256xi32, 3>
# CHECK:       gpu.barrier
# CHECK:       memref.atomic_rmw addi %{{.*}}, %[[COPY]]
# CHECK:       gpu.barrier
# CHECK:       memref.atomic_rmw addi %{{.*}}, %arg1
def histogram(x, count):
    "uint8[10000000], int32[256]"
    for i in range(x.shape[0]):
        count[x[i]] += 1


# CHECK-LABEL: func @no_parallelism
# CHECK:       gpu.launch {{.*}} in (%{{.*}} = %c1, {{.*}} threads(%[[THREAD:[a-z0-9]+]], {{.*}} in (%{{.*}} = %c32,
# CHECK-NEXT:    %[[FIRST:.*]] = arith.cmpi slt, %[[THREAD]], %c1
# CHECK-NEXT:    scf.if %[[FIRST]]
def no_parallelism(x):
    "float32[1000]"
    for i in range(1, 1000):
        x[i] *= x[i - 1]


# Only one `i` writes each element, so the others must not write back a copy of it.
# CHECK-LABEL: func @written_by_one
# CHECK-NOT:   memref.alloca
def written_by_one(x, y):
    "float32[100], float32[400]"
    for i in range(200):
        for j in range(400):
            for k in serial(100):
                if j == 2 * i:
                    y[j] = y[j] * x[k] + 1.0
