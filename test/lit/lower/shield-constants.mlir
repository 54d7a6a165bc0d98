// RUN: hybrid-opt %s --hybrid-shield-constants --lower-affine | FileCheck %s

// CHECK-LABEL: func @unfolded
// CHECK: math.sqrt
// CHECK: math.exp
func.func @unfolded() -> f32 {
  %0 = arith.constant 0.7 : f32
  %1 = math.sqrt %0 : f32
  %2 = math.exp %1 : f32
  return %2 : f32
}
