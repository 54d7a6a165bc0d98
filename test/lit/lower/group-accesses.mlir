// RUN: hybrid-opt %s --split-input-file --hybrid-group-accesses | FileCheck %s

// CHECK-LABEL: func @columns
// CHECK-COUNT-8: hybrid.vector_load {{.*}} steps [0, 1] {{.*}} -> vector<2xf64>
// CHECK-NOT: hybrid.vector_load
// CHECK: vector.shuffle {{.*}} [0, 8, 2, 10, 4, 12, 6, 14]
// CHECK: vector.shuffle {{.*}} [1, 9, 3, 11, 5, 13, 7, 15]
func.func @columns(%a: memref<?x?xf64>, %i: index, %j: index) -> (vector<8xf64>, vector<8xf64>) {
  %next = affine.apply affine_map<()[j] -> (j + 1)>()[%j]
  %y = hybrid.vector_load %a[%i, %next] steps [1, 0] : memref<?x?xf64>[index, index] -> vector<8xf64>
  %x = hybrid.vector_load %a[%i, %j] steps [1, 0] : memref<?x?xf64>[index, index] -> vector<8xf64>
  return %x, %y : vector<8xf64>, vector<8xf64>
}

// -----

// CHECK-LABEL: func @interleaved
// CHECK: %[[LOW:.*]] = vector.shuffle %arg2, %arg3 [0, 4, 1, 5]
// CHECK: hybrid.vector_store %[[LOW]], {{.*}} steps [0, 1]
// CHECK: %[[HIGH:.*]] = vector.shuffle %arg2, %arg3 [2, 6, 3, 7]
// CHECK: hybrid.vector_store %[[HIGH]], {{.*}} steps [0, 1]
// CHECK-NEXT: return
func.func @interleaved(%a: memref<?x2xf32>, %i: index, %x: vector<4xf32>, %y: vector<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  hybrid.vector_store %x, %a[%i, %c0] steps [1, 0] : vector<4xf32> -> memref<?x2xf32>[index, index]
  hybrid.vector_store %y, %a[%i, %c1] steps [1, 0] : vector<4xf32> -> memref<?x2xf32>[index, index]
  return
}

// -----

// A load moves above neither a store that it may see nor a check that it may need.
// CHECK-LABEL: func @barriers
// CHECK-COUNT-3: hybrid.vector_load {{.*}} steps [1, 0]
func.func @barriers(%a: memref<?x8xf32>, %i: index, %x: f32, %ok: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %0 = hybrid.vector_load %a[%i, %c0] steps [1, 0] : memref<?x8xf32>[index, index] -> vector<8xf32>
  memref.store %x, %a[%i, %c1] : memref<?x8xf32>
  %1 = hybrid.vector_load %a[%i, %c1] steps [1, 0] : memref<?x8xf32>[index, index] -> vector<8xf32>
  hybrid.check %ok, "IndexError", "out of range"
  %2 = hybrid.vector_load %a[%i, %c2] steps [1, 0] : memref<?x8xf32>[index, index] -> vector<8xf32>
  return
}

// -----

// As many columns as lanes take one store for each row.
// CHECK-LABEL: func @whole_rows
// CHECK-COUNT-4: hybrid.vector_store {{.*}} steps [0, 1] : vector<4xf64>
// CHECK-NEXT: return
func.func @whole_rows(%a: memref<?x64xf64>, %i: index, %w: vector<4xf64>, %x: vector<4xf64>, %y: vector<4xf64>,
                      %z: vector<4xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  hybrid.vector_store %w, %a[%i, %c0] steps [1, 0] : vector<4xf64> -> memref<?x64xf64>[index, index]
  hybrid.vector_store %x, %a[%i, %c1] steps [1, 0] : vector<4xf64> -> memref<?x64xf64>[index, index]
  hybrid.vector_store %y, %a[%i, %c2] steps [1, 0] : vector<4xf64> -> memref<?x64xf64>[index, index]
  hybrid.vector_store %z, %a[%i, %c3] steps [1, 0] : vector<4xf64> -> memref<?x64xf64>[index, index]
  return
}
