# RUN: %opt-kernels --hybrid-jvp | FileCheck %s
# RUN: %opt-kernels --hybrid-jvp --hybrid-batch | hybrid-opt --split-input-file --hybrid-vjp --hybrid-neutral-pipeline \
# RUN:   | FileCheck %s --check-prefix=AGAIN
# AGAIN: func.func @scan_jvp_batched_vjp


# One loop runs forwards. The state has a shadow, and the kernel's own result is gone.
# CHECK-LABEL: func.func @scan_jvp(
# CHECK-SAME:    {hybrid.sizes = ["N"]}, %{{.*}}: memref<?xf32> {hybrid.sizes = ["N"]}) -> memref<?xf32>
# CHECK:     %[[DY:.*]] = hybrid.output_tensor "dy"
# CHECK-DAG: hybrid.allocate "state"
# CHECK-DAG: hybrid.allocate "dstate"
# CHECK-NOT: hybrid.allocate
# CHECK:     hybrid.for
# CHECK:     hybrid.store {{.*}} %[[DY]]
# CHECK-NOT: hybrid.for
# CHECK:     return %[[DY]]
def scan(x):
    "float32[N]"
    y = output_tensor(x.shape, x.dtype)
    state = 1.0
    for t in range(len(x)):
        state = tanh(state * x[t])
        y[t] = state
    return y
