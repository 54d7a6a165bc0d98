// RUN: hybrid-opt %s --hybrid-unpack-tensors --hybrid-gpu-lower-accesses | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: func @aligned
  // CHECK: llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
  // CHECK: llvm.store %{{.*}} {alignment = 8 : i64} : vector<4xf32>
  func.func @aligned(%a: memref<8x8xf32>, %rows_of_six: memref<8x6xf32>, %i: index) attributes {hybrid.aligned} {
    %v = hybrid.vector_load %a[%i, %i] steps [0, 1] : memref<8x8xf32>[index, index] -> vector<4xf32>
    hybrid.vector_store %v, %rows_of_six[%i, %i] steps [0, 1] : vector<4xf32> -> memref<8x6xf32>[index, index]
    return
  }

  // CHECK-LABEL: func @unaligned
  // CHECK: llvm.load %{{.*}} {alignment = 4 : i64} : !llvm.ptr -> vector<4xf32>
  func.func @unaligned(%a: memref<8xf32>, %i: index) {
    %v = hybrid.vector_load %a[%i] steps [1] : memref<8xf32>[index] -> vector<4xf32>
    return
  }

  // A tiny term avoids the instruction, which flushes subnormals in global memory alone.
  // CHECK-LABEL: func @atomic
  // CHECK: arith.cmpf olt
  // CHECK: llvm.cmpxchg
  // CHECK: } else {
  // CHECK: "red.global.add.f32 [$0], $1;"
  // CHECK-NOT: llvm.cmpxchg
  // CHECK: "red.shared.add.f32 [$0], $1;"
  func.func @atomic(%global: memref<f32>, %shared: memref<f32, 3>, %x: f32) {
    %0 = memref.atomic_rmw addf %x, %global[] : (f32, memref<f32>) -> f32
    %1 = memref.atomic_rmw addf %x, %shared[] : (f32, memref<f32, 3>) -> f32
    return
  }
}
