// RUN: hybrid-opt %s --hybrid-cpu-narrow-indices | FileCheck %s

// CHECK-LABEL: func @fits
// CHECK:       memref.alloca() : memref<8xi32>
func.func @fits(%at: index) -> index {
  %places = memref.alloca() : memref<8xindex>
  affine.for %i = 0 to 8 {
    affine.store %i, %places[%i] : memref<8xindex>
  } {hybrid.lanes = 8}
  %place = affine.load %places[%at] : memref<8xindex>
  return %place : index
}

// CHECK-LABEL: func @any_value
// CHECK:       memref.alloca() : memref<8xindex>
func.func @any_value(%at: index, %value: index) -> index {
  %places = memref.alloca() : memref<8xindex>
  affine.for %i = 0 to 8 {
    affine.store %value, %places[%i] : memref<8xindex>
  } {hybrid.lanes = 8}
  %place = affine.load %places[%at] : memref<8xindex>
  return %place : index
}
