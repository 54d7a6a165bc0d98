# RUN: %try-kernels --hybrid-set-gpu %to-affine --hybrid-apply-early-steps --hybrid-apply-schedule | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @reversed_rows
# CHECK: hybrid.check {{.*}} "IndexError", "index {} is out of range for axis 1 of 'x'
# CHECK: memref.alloca() : memref<300xf32>
def reversed_rows(x, n):
    """float32[8,300], int32[8]
    normalise
    cap j
    """
    for b in range(8):
        row = allocate((n[b],), float32)
        for j in range(n[b]):
            row[j] = x[b, j]
        for k in range(n[b]):
            x[b, k] = row[n[b] - 1 - k]


# SAYS: error: cannot apply 'cap j': no temporary of a loaded size is as short as the loop
def longer(x, n):
    """float32[8,300], int32[8]
    normalise
    cap j
    """
    for b in range(8):
        row = allocate((n[b] * n[0],), float32)
        for j in range(n[b]):
            row[j] = x[b, j]
        x[b, 0] = row[n[1]]
