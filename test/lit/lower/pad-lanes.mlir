// RUN: hybrid-opt %s --hybrid-pad-lanes | FileCheck %s

// CHECK: memref.alloca() : memref<vector<8xf32>>
// CHECK: arith.constant dense<2.000000e+00> : vector<8xf32>
// CHECK: %[[X:.*]] = hybrid.vector_load {{.*}} -> vector<5xf32>
// CHECK: vector.shuffle %[[X]], %[[X]] [0, 1, 2, 3, 4, 4, 4, 4]
// CHECK: %[[Y:.*]] = arith.divf {{.*}} : vector<8xf32>
// CHECK: %[[REAL:.*]] = vector.shuffle %[[Y]], %[[Y]] [0, 1, 2, 3, 4]
// CHECK: hybrid.vector_store %[[REAL]], {{.*}} : vector<5xf32>
func.func @tail(%a: memref<?xf32>, %i: index) {
  %kept = memref.alloca() : memref<vector<5xf32>>
  %two = arith.constant dense<2.0> : vector<5xf32>
  %x = hybrid.vector_load %a[%i] steps [1] : memref<?xf32>[index] -> vector<5xf32>
  %y = arith.divf %two, %x : vector<5xf32>
  memref.store %y, %kept[] : memref<vector<5xf32>>
  hybrid.vector_store %y, %a[%i] steps [1] : vector<5xf32> -> memref<?xf32>[index]
  return
}
