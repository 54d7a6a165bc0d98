// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-unpack-tensors --hybrid-gpu-outline | FileCheck %s

// The host picks a function by the high bits of the open size, and the low bits of the address and the stride.
// CHECK-LABEL: func @wide
// CHECK: arith.constant -2147483648
// CHECK: llvm.ptrtoint
// CHECK: arith.constant 15
// CHECK: arith.constant 3 : i64
// CHECK: %[[KERNEL:.*]] = arith.select
// CHECK: llvm.call @hy_cuda_launch(%arg0, %[[KERNEL]],
// CHECK: gpu.module @hybrid.kernels
// CHECK: func @hybrid_wide_0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr {llvm.noalias}
// CHECK-SAME: {hybrid.aligned, nvvm.maxntid = array<i32: 64, 1, 1>, nvvm.minctasm = 2 : i32}
// CHECK: arith.andi %arg3, %c2147483647_i64
// CHECK: nvvm.read.ptx.sreg.tid.x range <i32, 0, 64>
// CHECK: func @hybrid_wide_0_general
// CHECK-NOT: hybrid.aligned
func.func @wide(%call: !llvm.ptr, %a: memref<64x?xf32>, %n: index) {
  %one = arith.constant 1 : index
  %threads = arith.constant 64 : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %threads, %sy = %one, %sz = %one) {
    %v = hybrid.vector_load %a[%x, %y] steps [0, 1] : memref<64x?xf32>[index, index] -> vector<4xf32>
    gpu.terminator
  } {hybrid.blocks_per_sm = 2}
  return
}

// -----

// What threads exchange across a barrier is not `noalias`. Only a launch that can follow a check is guarded.
// CHECK: func @hybrid_checked_0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i8, %arg3: !llvm.ptr {llvm.noalias}, %arg4: !llvm.ptr)
// CHECK-NOT: hybrid.guarded
// CHECK: func @hybrid_checked_1({{.*}}hybrid.guarded
func.func @checked(%call: !llvm.ptr, %from: memref<f32>, %to: memref<f32>, %ok: i1) {
  %one = arith.constant 1 : index
  gpu.launch blocks(%b, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %one, %sy = %one, %sz = %one) {
    hybrid.check %ok, "AssertionError", "no"
    %v = memref.load %from[] : memref<f32>
    memref.store %v, %to[] : memref<f32>
    gpu.barrier
    gpu.terminator
  }
  gpu.launch blocks(%b, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %one, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}

// -----

func.func @open_block(%call: !llvm.ptr, %n: index) {
  %one = arith.constant 1 : index
  // expected-error @+1 {{a launch must be one-dimensional, with a constant block of 1 to 1024 threads}}
  gpu.launch blocks(%b, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %n, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}
