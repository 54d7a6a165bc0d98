# RUN: %opt-kernels --hybrid-vjp | FileCheck %s
# The result is a kernel: it parses again, and can be differentiated and compiled.
# RUN: %opt-kernels --hybrid-vjp | hybrid-opt --split-input-file --hybrid-vjp --hybrid-neutral-pipeline \
# RUN:   | FileCheck %s --check-prefix=TWICE
# TWICE: func.func @product_vjp_vjp


# Each contraction has a nest of its own, and nothing of the forward loops is left.
# CHECK-LABEL: func.func @product_vjp(
# CHECK-SAME:    {hybrid.sizes = ["M", "N"]}) -> (memref<?x?xf32>, memref<?x?xf32>)
# CHECK:     %[[DA:.*]] = hybrid.output_tensor "da"
# CHECK:     %[[DB:.*]] = hybrid.output_tensor "db"
# CHECK-NOT: hybrid.allocate
# CHECK-COUNT-3: hybrid.for
# CHECK:     hybrid.store {{.*}} %[[DB]]
# CHECK-COUNT-3: hybrid.for
# CHECK:     hybrid.store {{.*}} %[[DA]]
# CHECK-NOT: hybrid.for
# CHECK:     return %[[DA]], %[[DB]]
def product(a, b):
    "float32[M,K], float32[K,N]"
    c = output_tensor((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


# The tape has one state for each step, and none for the loop that carries nothing. The steps then run backwards.
# CHECK-LABEL: func.func @scan_vjp(
# CHECK:     hybrid.for
# CHECK:       hybrid.allocate "tape_s" : memref<100xf32>
# CHECK-NOT:   "tape_
# CHECK:       hybrid.serial
# CHECK:       hybrid.for %[[T:.*]] = %c0 to %c100
# CHECK:         arith.muli %[[T]], %c-1
def scan(x):
    "float32[8,100]"
    y = output_tensor(x.shape, x.dtype)
    for i in range(8):
        s = 0.0
        for t in serial(100):
            s = sin(s) * x[i, t] + 1.0
            y[i, t] = s
    return y


# A state for each step would be 10,000 times the input.
# CHECK-LABEL: func.func @checkpoints_vjp(
# CHECK: hybrid.allocate "tape_x" : memref<100x50xf32>
# CHECK: hybrid.allocate "tape_x" : memref<101x50xf32>
def checkpoints(x):
    "float32[50]"
    for _ in range(10000):
        for i in range(50):
            x[i] = sin(x[i])
    return x


# A maximum needs only the iteration that won.
# CHECK-LABEL: func.func @largest_vjp(
# CHECK-NOT: "tape_
# CHECK:     hybrid.for
# CHECK-NOT: hybrid.for
# CHECK:     return
def largest(x):
    "float32[100]"
    y = output_tensor((), x.dtype)
    for i in range(100):
        y[()] = max(y[()], x[i])
    return y


# The gradient of a stencil gathers: each iteration adds to one element.
# CHECK-LABEL: func.func @stencil_vjp(
# CHECK:         %[[DX:.*]] = hybrid.output_tensor "dx"
# CHECK:         hybrid.for %[[I:.*]] = %c0 to %c100
# CHECK-COUNT-2:   hybrid.store {{.*}} %[[DX]][%[[I]]]
def stencil(x):
    "float32[100]"
    y = output_tensor(x.shape, x.dtype)
    for i in range(1, 99):
        y[i] = x[i + 1] - x[i - 1]
    return y


# Integers and numbers have no gradients and no cotangents, and no argument is written any more.
# CHECK-LABEL: func.func @kinds_vjp(
# CHECK-SAME: %arg0: memref<4xf16>, %arg1: memref<4xi8> {hybrid.dtype = "uint8"}, %arg2: f64, %arg3: memref<4xf16>) -> memref<4xf16>
def kinds(x, n, scale):
    "float16[4], uint8[4], float"
    for i in range(4):
        x[i] *= scale
        n[i] += 1
    return n, x
