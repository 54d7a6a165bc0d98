# RUN: %opt-kernels %to-affine --hybrid-widen-half-sums | FileCheck %s --implicit-check-not=f32
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=widened < %t


# CHECK-LABEL: func @total
def total(a, s):
    "float16[64], float16[1]"
    # CHECK:      %[[WIDE:.*]] = memref.alloca() : memref<f32>
    # CHECK:      arith.extf {{.*}} to f32
    # CHECK-NEXT: affine.store {{.*}}f32
    # CHECK-NEXT: affine.for
    # CHECK-NEXT:   affine.load %[[WIDE]][] : memref<f32>
    # CHECK:        arith.extf {{.*}} to f32
    # CHECK-NEXT:   arith.addf {{.*}} : f32
    # CHECK-NEXT:   affine.store {{.*}}f32
    # CHECK-NEXT: }
    # CHECK-NEXT: affine.load %[[WIDE]][] : memref<f32>
    # CHECK-NEXT: arith.truncf {{.*}} : f32 to f16
    # SAYS: :[[#@LINE+1]]:{{.*}} remark: widened: 's' is accumulated in float32
    for i in range(64):
        s[0] += a[i]


# CHECK-LABEL: func @rounded_at_each_step
def rounded_at_each_step(a, s):
    "bfloat16[64], bfloat16[2]"
    # CHECK: arith.addf {{.*}} : bf16
    for i in serial(64):
        s[0] += a[i]
    # CHECK: arith.addf {{.*}} : bf16
    for i in range(64):
        s[1] += a[i]
        a[i] = s[1]
