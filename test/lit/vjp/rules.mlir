// RUN: hybrid-opt %s --hybrid-vjp | FileCheck %s
// RUN: hybrid-opt %s --convert-hybrid-to-affine | FileCheck %s --check-prefix=FORWARD

// The function's rule counts, and the expansion needs none.
// CHECK-LABEL: func.func @named_vjp(
// CHECK:     %[[G:.*]] = hybrid.load %arg2[]
// CHECK-NOT: math.cbrt
// CHECK:     hybrid.store %[[G]]
// FORWARD-LABEL: func.func @named(
// FORWARD:      %[[ROOT:.*]] = math.cbrt
// FORWARD-NEXT: affine.store %[[ROOT]]
func.func @named(%x: memref<f32>, %y: f32) -> memref<f32> {
  %out = hybrid.output_tensor "out" : memref<f32>
  %old = hybrid.load %x[] : memref<f32>
  %expansion = math.cbrt %old : f32
  %new = hybrid.builtin "mod"(%old, %y) = %expansion : f32
  hybrid.store %new, %out[] : memref<f32>
  return %out : memref<f32>
}

// CHECK-LABEL: func.func @fused_vjp(
// CHECK: %[[G:.*]] = hybrid.load %arg2[]
// CHECK: %[[PART:.*]] = arith.mulf %[[G]], %arg1
// CHECK: arith.addf %[[PART]], %[[G]]
func.func @fused(%x: memref<f32>, %y: f32) -> memref<f32> {
  %out = hybrid.output_tensor "out" : memref<f32>
  %old = hybrid.load %x[] : memref<f32>
  %new = math.fma %y, %old, %old : f32
  hybrid.store %new, %out[] : memref<f32>
  return %out : memref<f32>
}
