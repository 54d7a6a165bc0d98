# RUN: %try-kernels --hybrid-neutral-pipeline --hybrid-cpu-scheduling-pipeline=cpu=x86-64-v3 | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# The planner completes a schedule, unless it has ended.
# CHECK-LABEL: func @double
# CHECK:       arith.mulf {{.*}} vector<8xf32>
# CHECK-LABEL: func @double
# CHECK-NOT:   vector<
# CHECK:       arith.mulf {{.*}} f32
# CHECK-NOT:   vector<
def double(a):
    """float32[1024]
    simplify

    end
    """
    for i in range(1024):
        a[i] *= 2


# Normalisation fuses these loops, so only a step before it finds the second.
# CHECK-LABEL: func @twice
# CHECK:       affine.for %{{.*}} = 0 to 1024 {
# CHECK:       affine.for %{{.*}} = 0 to 1024 step 32
# SAYS: error: cannot apply 'split j 32 jo ji': there is no loop 'j'; the loops are i
# SAYS: error: cannot apply 'normalise': the loops are normalised once
def twice(a):
    """float32[1024]
    split j 32 jo ji
    normalise
    end

    normalise
    split j 32 jo ji

    normalise
    normalise
    """
    for i in range(1024):
        a[i] *= 2
    for j in range(1024):
        a[j] += 1
