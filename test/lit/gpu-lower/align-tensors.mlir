// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-add-entry-points --hybrid-unpack-tensors --hybrid-gpu-align-tensors --canonicalize | FileCheck %s

// Rows of 99 halves are never aligned, so the copy is certain: 5 rows of 104.
// CHECK-LABEL: func @odd.body
// CHECK:       %[[BYTES:.*]] = arith.constant 1040 : i64
// CHECK:       llvm.call @hy_cuda_acquire(%{{.*}}, %[[BYTES]])
// CHECK:       gpu.launch
// CHECK:         hybrid.vector_store {{.*}} vector<8xi16>
// CHECK:       llvm.call @hy_cuda_map_tensor
// CHECK:       gpu.launch
// CHECK:         hybrid.vector_load
// CHECK:       llvm.call @hy_cuda_release
func.func @odd(%a: memref<5x99xi16>) {
  %rows = hybrid.align %a axis 1 written : memref<5x99xi16> -> memref<5x99xi16, strided<[104, 1]>>
  %map = hybrid.tensor_map %rows box [4, 16] steps [2, 1] swizzle 0 : memref<5x99xi16, strided<[104, 1]>>
  return
}

// -----

func.func @other_stride(%a: memref<5x99xi16>) {
  // expected-error @below {{fix only strides that a padded copy has}}
  %rows = hybrid.align %a axis 1 : memref<5x99xi16> -> memref<5x99xi16, strided<[128, 1]>>
  return
}

// -----

func.func @no_unit_stride(%a: memref<8x8xf32>) {
  // expected-error @below {{needs a result with stride 1 along that axis}}
  %rows = hybrid.align %a axis 0 : memref<8x8xf32> -> memref<8x8xf32>
  return
}

// -----

func.func @not_aligned(%a: memref<8x8xf32>) {
  // expected-error @below {{needs the result of a 'hybrid.align'}}
  %map = hybrid.tensor_map %a box [8, 8] steps [1, 1] swizzle 0 : memref<8x8xf32>
  return
}

// -----

func.func @wide_box(%a: memref<64x64xf32>) {
  %rows = hybrid.align %a axis 1 : memref<64x64xf32> -> memref<64x64xf32>
  // expected-error @below {{that hold a row of the box}}
  %map = hybrid.tensor_map %rows box [8, 64] steps [1, 1] swizzle 128 : memref<64x64xf32>
  return
}
