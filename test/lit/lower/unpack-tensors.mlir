// RUN: hybrid-opt %s --hybrid-unpack-tensors | FileCheck %s

// Only what the type leaves open is passed: a contiguous tensor's strides follow from its sizes.
// CHECK-LABEL: func @callee(%arg0: !llvm.ptr {llvm.noalias}, %arg1: i64, %arg2: f32, %arg3: !llvm.ptr {llvm.noalias}, %arg4: i64)
func.func @callee(%a: memref<4x?xf32>, %x: f32, %b: memref<4x8xf32, strided<[?, -1]>>) {
  return
}

// CHECK-LABEL: func @caller
// CHECK: call @callee(%arg3, %arg4, %arg0, %arg1, %arg2)
func.func @caller(%x: f32, %b: memref<4x8xf32, strided<[?, -1]>>, %a: memref<4x?xf32>) {
  call @callee(%a, %x, %b) : (memref<4x?xf32>, f32, memref<4x8xf32, strided<[?, -1]>>) -> ()
  return
}
