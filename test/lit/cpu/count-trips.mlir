// RUN: hybrid-opt %s --hybrid-cpu-count-trips | FileCheck %s --implicit-check-not=hybrid.trips

// CHECK-LABEL: func @known_size
// CHECK:       hybrid.trips = array<i64: 32, 4>
func.func @known_size(%a: memref<100xf32>, %x: f32) {
  affine.for %tile = 0 to 100 step 32 {
    affine.for %i = affine_map<(t) -> (t)>(%tile) to min affine_map<(t) -> (t + 32, 100)>(%tile) {
      affine.store %x, %a[%i] : memref<100xf32>
    } {hybrid.lanes = 8}
  }
  return
}

// CHECK-LABEL: func @open_size
func.func @open_size(%a: memref<?xf32>, %n: index, %x: f32) {
  affine.for %tile = 0 to %n step 32 {
    affine.for %i = affine_map<(t) -> (t)>(%tile) to min affine_map<(t)[n] -> (t + 32, n)>(%tile)[%n] {
      affine.store %x, %a[%i] : memref<?xf32>
    } {hybrid.lanes = 8}
  }
  return
}
