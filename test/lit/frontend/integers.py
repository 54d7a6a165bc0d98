# RUN: hybrid-translate --import-hybrid %s --signature 'int32[64], uint8[64], bfloat16[64], int64' | FileCheck %s


# CHECK-LABEL: func.func @integers(
# CHECK-SAME:    %arg1: memref<64xi8> {hybrid.dtype = "uint8", hybrid.written}
def integers(n, u, h, wide):
    # CHECK: hybrid.for %[[I:.*]] = %c0 to %c64 {
    for i in range(len(n) * 2 // 2):
        # Weak integers stay indices, and a constant divisor needs no check.
        # CHECK-NEXT: %[[Q:.*]] = arith.floordivsi %[[I]], %c3 : index
        # CHECK-NEXT: %[[WHOLE:.*]] = arith.muli %[[Q]], %c3 : index
        # CHECK-NEXT: %[[R:.*]] = arith.subi %[[I]], %[[WHOLE]] : index
        # CHECK-NEXT: %[[X:.*]] = hybrid.load %arg0[%[[R]]]
        # CHECK-NEXT: %[[SHIFTED:.*]] = arith.shrsi %[[X]], %c2_i32
        # CHECK-NEXT: %[[HALF:.*]] = arith.floordivsi %[[I]], %c2 : index
        # CHECK-NEXT: hybrid.store %[[SHIFTED]], %arg0[%[[HALF]]]
        n[i >> 1] = n[i % 3] >> 2
        # CHECK:      %[[DIVISOR:.*]] = hybrid.check %{{.*}}, "ZeroDivisionError"
        # CHECK-NEXT: arith.divui %{{.*}}, %[[DIVISOR]] : i8
        u[i] //= u[0]
        # CHECK:      %[[EXACT:.*]] = arith.sitofp %{{.*}} : i64 to f64
        # CHECK-NEXT: arith.truncf %[[EXACT]] : f64 to bf16
        h[i] = bfloat16(wide)
        # CHECK: hybrid.check %{{.*}}, "AssertionError", "not in {{[{][{]}}0}}"
        assert n[i] != 0, "not in {0}"
