// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-lower-arithmetic | FileCheck %s

// CHECK-LABEL: func @any_multiply_may_fuse
// CHECK-NEXT: arith.mulf {{.*}} fastmath<contract>
// CHECK-NEXT: arith.addf {{.*}} fastmath<reassoc,contract>
module attributes {hybrid.math = "fast"} {
  func.func @any_multiply_may_fuse(%x: f32) -> f32 {
    %0 = arith.mulf %x, %x : f32
    %1 = arith.addf %0, %x fastmath<reassoc> : f32
    return %1 : f32
  }
}

// -----

// expected-error @below {{'hybrid.math' must be "exact", "default" or "fast"}}
module attributes {hybrid.math = "quick"} {
}
