# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-map-threads \
# RUN:   --hybrid-gpu-keep-in-registers --hybrid-gpu-widen-accesses \
# RUN:   | FileCheck %s --implicit-check-not=hybrid.vector_ --implicit-check-not=%arg1[


# The last of a member's four chunks is under a guard, and is kept all the same.
# CHECK-LABEL:   func @read_once_and_written_once
# CHECK-COUNT-4: hybrid.vector_load %arg0
# CHECK:         gpu.barrier
# CHECK-COUNT-4: hybrid.vector_store %{{.*}}, %arg1[
def read_once_and_written_once(x, y):
    "float32[5000,2000], float32[5000,2000]"
    for i in range(5000):
        total = 0.0
        for j in range(2000):
            y[i, j] = exp(x[i, j])
            total += y[i, j]
        for j in range(2000):
            y[i, j] = y[i, j] / total + x[i, j]
