# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @bytes
# CHECK:      affine.for %{{.*}} = 0 to 4
# CHECK:        hybrid.word {{.*}} : (i8, i8, i8, i8) -> i32
# CHECK:        arith.xori
# CHECK-COUNT-2: hybrid.dot "u8s8"
# CHECK:      affine.for %{{.*}} = 16 to 19
# SAYS: error: cannot apply 'dot k u8u8': it adds no product whose factors are known to fit that kind
# SAYS: error: cannot apply 'dot k f32': the kind must be
def bytes(y, a, b):
    """int32[1], int8[19], int8[19]
    dot k u8s8

    dot k u8u8

    dot k f32
    """
    for k in range(19):
        y[0] += int32(a[k]) * int32(b[k])


# SAYS: error: cannot apply 'dot k bf16': it must hold nothing but sums
def products_kept(y, a):
    """float32[8], bfloat16[8]
    dot k bf16
    """
    for k in range(8):
        y[k] = float32(a[k]) * float32(a[k])


# CHECK-LABEL: func @window
# CHECK:      %[[COPY:.*]] = memref.alloca() : memref<4x9xi32>
# CHECK:      affine.load %[[COPY]][%{{.*}}, %{{.*}} + %{{.*}}]
# SAYS: error: cannot apply 'words i x': no word in the loop is made of its elements alone
def window(y, x, w):
    """float32[7], bfloat16[8,9], bfloat16[3,8]
    dot c bf16
    words i x

    words i x
    """
    for i, p, c in grid((7, 3, 8)):
        y[i] += float32(x[c, i + p]) * float32(w[p, c])
