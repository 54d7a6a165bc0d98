// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-batch | FileCheck %s

// Sizes and outputs stay outside the loop, and each item has its own temporary.
// CHECK-LABEL: func.func @last_batched(%arg0: memref<?x?xf32>, %arg1: index) -> memref<?x?xf32>
// CHECK: %[[COUNT:.*]] = memref.dim %arg0, %c0
// CHECK: memref.dim %arg0, %c1
// CHECK: %[[Y:.*]] = hybrid.output_tensor "y"{{ *}}(%[[COUNT]], %{{.*}})
// CHECK: hybrid.for %[[ITEM:.*]] = %{{.*}} to %[[COUNT]]
// CHECK:   hybrid.allocate "t" : memref<f32>
// CHECK:   hybrid.load %arg0[%[[ITEM]], %arg1]
// CHECK:   hybrid.store %{{.*}}, %[[Y]][%[[ITEM]], %arg1]
func.func @last(%x: memref<?xf32>, %at: index) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %t = hybrid.allocate "t" : memref<f32>
  %y = hybrid.output_tensor "y" (%n) : memref<?xf32>
  %v = hybrid.load %x[%at] : memref<?xf32>
  hybrid.store %v, %t[] : memref<f32>
  hybrid.store %v, %y[%at] : memref<?xf32>
  return %y : memref<?xf32>
}

// -----

// expected-error @below {{cannot add an axis for a batch: this tensor has the highest rank already}}
func.func @full(%x: memref<1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// expected-error @below {{cannot add an axis for a batch: the kernel takes no tensor}}
func.func @none(%n: index) {
  return
}
