# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-form-launches --hybrid-gpu-use-atomics \
# RUN:   | FileCheck %s --implicit-check-not=atomic_rmw


# CHECK-LABEL: func @subtracts
# CHECK:       %[[TERM:.*]] = arith.subf %cst, %
# CHECK:       memref.atomic_rmw addf %[[TERM]], %arg2
def subtracts(x, place, y):
    "float32[100000], uint8[100000], float32[256]"
    for i in range(100000):
        y[place[i]] -= x[i]


# CHECK-LABEL: func @greatest
# CHECK:       memref.atomic_rmw maxu
def greatest(x, place, y):
    "uint64[100000], uint8[100000], uint64[256]"
    for i in range(100000):
        y[place[i]] = max(y[place[i]], x[i])


# CHECK-LABEL: func @in_order
def in_order(x, place, y):
    "float32[100000], uint8[100000], float32[256]"
    for i in serial(100000):
        y[place[i]] += x[i]


# CHECK-LABEL: func @also_read
def also_read(x, place, y):
    "float32[100000], uint8[100000], float32[256]"
    for i in range(100000):
        y[place[i]] += x[i] * y[0]
