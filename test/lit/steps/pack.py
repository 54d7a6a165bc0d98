# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @transposed
# CHECK:      %[[COPY:.*]] = memref.alloca() : memref<32x16xf32>
# CHECK:      affine.load %arg0
# CHECK-NEXT: arith.extf
# CHECK:      affine.store %{{.*}}, %[[COPY]]
# CHECK:      affine.for %{{.*}} = 0 to 8
# CHECK:        affine.load %[[COPY]]
def transposed(b, c):
    """float16[16,32], float32[8,16]
    vectorize j 8
    pack i b
    """
    for i, j, k in grid((8, 16, 32)):
        c[i, j] += float32(b[j, k])


# SAYS: error: cannot apply 'pack i c': the loop may write what the load reads
# SAYS: error: cannot apply 'pack i b 2': the loop reads 'b' in 1 place
# SAYS: error: cannot apply 'pack i b': the copy could read elements
def refused(b, c, at):
    """float32[16], float32[16], int32[16]
    pack i c

    pack i b 2

    pack i b
    """
    for i, j in grid((8, 16)):
        c[j] += b[at[j]]
