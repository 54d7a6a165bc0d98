# DEFINE: %{cpu} =
# DEFINE: %{lanes} =
# DEFINE: %{check} = %opt-kernels --hybrid-neutral-pipeline --hybrid-set-cpu=cpu=%{cpu} --hybrid-promote \
# DEFINE:   --hybrid-cpu-tile | FileCheck %s -DLANES=%{lanes}

# REDEFINE: %{cpu} = x86-64-v3
# REDEFINE: %{lanes} = 8
# RUN: %{check}
# REDEFINE: %{cpu} = x86-64-v4
# REDEFINE: %{lanes} = 16
# RUN: %{check}
# REDEFINE: %{cpu} = neoverse-v1
# REDEFINE: %{lanes} = 4
# RUN: %{check}


# Cache tiles around a register tile: rows in step with each other, and vectors along the columns.
# CHECK-LABEL: func @product
# CHECK:       affine.for {{.*}} step
# CHECK-DAG:   memref.alloca() : memref<{{[0-9]+x[0-9]+x[0-9]+}}xf32>
# CHECK-DAG:   } {hybrid.copies = {{[0-9]+}} : i64}
# CHECK-DAG:   } {hybrid.copies = {{[0-9]+}} : i64, hybrid.lanes = [[LANES]] : i64}
def product(a, b, c):
    "float32[2048,2048], float32[2048,2048], float32[2048,2048]"
    for i, j, k in grid((2048, 2048, 2048)):
        c[i, j] += a[i, k] * b[k, j]


# CHECK-LABEL: func @recurrence
# CHECK-NOT:   hybrid.lanes
def recurrence(a):
    "float32[4096]"
    for i in range(1, 4096):
        a[i] = a[i - 1] * a[i] + 1


# Each line of `a` is used in one visit, since a stride of 8 KiB leaves none of them in the cache for a second.
# CHECK-LABEL: func @transpose
# CHECK:       } {hybrid.lanes = [[LANES]] : i64}
# CHECK-NEXT:  } {hybrid.copies = 16 : i64}
def transpose(a, b):
    "float32[2048,2048], float32[2048,2048]"
    for i, j in grid((2048, 2048)):
        b[j, i] = a[i, j]
