// RUN: hybrid-opt %s --split-input-file --hybrid-unroll --verify-diagnostics | FileCheck %s

// A pass that runs out of work is undone, and what it had said is dropped.
// CHECK-LABEL: func @starved
// CHECK-SAME:  hybrid.work =
// CHECK:       affine.for %{{.*}} = 0 to 3
// CHECK-NEXT:  affine.store
// CHECK-NEXT:  }
// CHECK-NEXT:  return
module attributes {hybrid.explain, hybrid.work_limit = 1200} {
  // expected-remark @+1 {{plainer: hybrid-unroll would take too long, and is left out}}
  func.func @starved(%a: memref<3xf32>, %x: f32) {
    affine.for %i = 0 to 3 {
      affine.store %x, %a[%i] : memref<3xf32>
    }
    return
  }
}

// -----

// CHECK-LABEL: func @fed
// CHECK-NOT:   {{affine.for|hybrid.work}}
module attributes {hybrid.explain} {
  func.func @fed(%a: memref<3xf32>, %x: f32) {
    // expected-remark @+1 {{unrolled: its 3 iterations are written out}}
    affine.for %i = 0 to 3 {
      affine.store %x, %a[%i] : memref<3xf32>
    }
    return
  }
}
