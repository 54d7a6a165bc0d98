// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-gpu-lower-threads | FileCheck %s

// CHECK: llvm.mlir.global internal @k_shared0() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<132 x i8>
// CHECK-LABEL: func @k
// CHECK: llvm.mlir.addressof @k_shared0 : !llvm.ptr<3>
// CHECK: nvvm.barrier0
// CHECK: nvvm.shfl.sync bfly %c-1_i32, %arg0, %arg1, %c31_i32
gpu.module @kernels {
  func.func @k(%x: f32, %distance: i32) {
    %tile = memref.alloca() : memref<33xf32, 3>
    gpu.barrier
    %width = arith.constant 32 : i32
    %y, %valid = gpu.shuffle xor %x, %distance, %width : f32
    return
  }
}

// -----

gpu.module @kernels {
  func.func @k() {
    %fits = memref.alloca() : memref<12288xf32, 3>
    // expected-error @+1 {{a block has only 49152 bytes of shared memory}}
    %more = memref.alloca() : memref<f32, 3>
    return
  }
}
