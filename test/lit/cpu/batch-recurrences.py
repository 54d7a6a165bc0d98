# RUN: %opt-kernels %to-affine --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-cpu-batch-recurrences | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=batched: < %t


# CHECK-LABEL: func @recurrent_layer
def recurrent_layer(w, h):
    "float32[128,128], float32[256,50,128]"
    # CHECK:      affine.for %[[STRIP:.*]] = 0 to 256 step
    # CHECK-NEXT:   affine.for %{{.*}} = 1 to 50
    # CHECK:          affine.for %{{.*}} = {{.*}}(%[[STRIP]]) to
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: batched: strips of {{[0-9]+}} run together through loop 't'
    for b in range(256):
        for t in range(1, 50):
            for j, k in grid((128, 128)):
                h[b, t, j] += h[b, t - 1, k] * w[k, j]


# CHECK-LABEL: func @sequences_are_chained
# CHECK-NOT:   step
def sequences_are_chained(w, h):
    "float32[128,128], float32[256,50,128]"
    for b in range(1, 256):
        for t in range(1, 50):
            for j, k in grid((128, 128)):
                h[b, t, j] += (h[b, t - 1, k] + h[b - 1, 49, k]) * w[k, j]
