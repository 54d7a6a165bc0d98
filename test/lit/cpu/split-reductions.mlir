// RUN: hybrid-opt %s --hybrid-cpu-split-reductions | FileCheck %s

// CHECK-LABEL: func @sum
// CHECK:       %[[PARTS:.*]] = memref.alloca() : memref<16xf32>
// CHECK:       affine.for %{{.*}} = 0 to 1024 step 16
// CHECK:         affine.load %arg0
// CHECK:         affine.store %{{.*}}, %[[PARTS]][
// CHECK:       hybrid.lanes = 8
// CHECK:       affine.load %[[PARTS]][
// CHECK:       arith.addf
func.func @sum(%a: memref<1024xf32>, %start: f32) -> f32 {
  %s = memref.alloca() : memref<f32>
  affine.store %start, %s[] : memref<f32>
  affine.for %i = 0 to 1024 {
    %x = affine.load %a[%i] : memref<1024xf32>
    %old = affine.load %s[] : memref<f32>
    %new = arith.addf %old, %x : f32
    affine.store %new, %s[] : memref<f32>
  } {hybrid.lanes = 8, hybrid.copies = 2}
  %sum = affine.load %s[] : memref<f32>
  return %sum : f32
}

// CHECK-LABEL: func @independent
// CHECK-NOT:   memref.alloca
// CHECK:       hybrid.lanes = 8
func.func @independent(%a: memref<1024xf32>, %x: f32) {
  affine.for %i = 0 to 1024 {
    affine.store %x, %a[%i] : memref<1024xf32>
  } {hybrid.lanes = 8}
  return
}
