// RUN: hybrid-opt %s --cse --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @unused
// CHECK-NEXT: hybrid.check %arg2
// CHECK-NEXT: return
func.func @unused(%a: memref<?xf32>, %n: index, %ok: i1) {
  %t = hybrid.allocate "t" (%n) : memref<?xf32>
  hybrid.for %i = %n to %n {
    %x = hybrid.load %a[%i] : memref<?xf32>
  }
  %m = hybrid.check %ok, "AssertionError", "kept" (%n : index) -> index
  return
}

// CHECK-LABEL: func.func @distinct
// CHECK-COUNT-2: hybrid.output_tensor "t"
// CHECK-NEXT: hybrid.load
// CHECK-NEXT: hybrid.store
// CHECK-NEXT: hybrid.load
func.func @distinct(%y: f32) -> (memref<f32>, memref<f32>, f32, f32) {
  %first = hybrid.output_tensor "t" : memref<f32>
  %second = hybrid.output_tensor "t" : memref<f32>
  %before = hybrid.load %first[] : memref<f32>
  hybrid.store %y, %first[] : memref<f32>
  %after = hybrid.load %first[] : memref<f32>
  return %first, %second, %before, %after : memref<f32>, memref<f32>, f32, f32
}
