// RUN: hybrid-opt %s --hybrid-place-temporaries | FileCheck %s --implicit-check-not=memref.alloca

// CHECK-LABEL: func @small
// CHECK: %[[TILE:.*]] = llvm.alloca {{.*}} !llvm.array<384 x i8> {alignment = 64
// CHECK: scf.for
// CHECK-NEXT: llvm.intr.lifetime.start %[[TILE]]
// CHECK: llvm.intr.lifetime.end %[[TILE]]
// CHECK-NEXT: }
func.func @small(%n: index) {
  scf.for %i = %n to %n step %n {
    %tile = memref.alloca() : memref<6x2xvector<8xf32>>
  }
  return
}

// CHECK-LABEL: func @large_or_dynamic
// CHECK: llvm.call @hy_scratch_acquire
// CHECK: hybrid.check {{.*}} "MemoryError"
// CHECK: scf.if
// CHECK: arith.mului_extended
// CHECK: llvm.call @hy_scratch_acquire
// CHECK: llvm.call @hy_scratch_release
// CHECK-NEXT: }
// CHECK-NEXT: llvm.call @hy_scratch_release
// CHECK-NEXT: llvm.call @hy_scratch_close
func.func @large_or_dynamic(%n: index, %flag: i1) {
  %panel = memref.alloca() : memref<256x16xf32>
  scf.if %flag {
    %row = memref.alloca(%n) : memref<?xf32>
  }
  return
}
