// RUN: hybrid-opt %s --verify-roundtrip | hybrid-opt | FileCheck %s
// RUN: hybrid-opt %s --mlir-print-op-generic | hybrid-opt | FileCheck %s
// RUN: hybrid-opt %s --mlir-print-debuginfo | hybrid-opt --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s --check-prefix=PLACE

// CHECK-LABEL: func.func @loops(%arg0: index, %arg1: index)
func.func @loops(%start: index, %stop: index) {
  // CHECK-NEXT: hybrid.for %arg2 = %arg0 to %arg1 {
  // PLACE: hybrid.for %arg2 loc("i") = %arg0 to %arg1 {
  hybrid.for %i loc("i") = %start to %stop step 1 {
    // CHECK-NEXT: hybrid.serial %arg3 = %arg1 to %arg2 step -3 {
    // CHECK-NEXT: } {note = 1 : i64}
    hybrid.serial %j = %stop to %i step -3 {
    } {note = 1}
  }
  // CHECK: hybrid.parallel %arg2 = %arg0 to %arg1 step 9223372036854775807 {
  hybrid.parallel %i = %start to %stop step 9223372036854775807 {
    // CHECK-NEXT: hybrid.vectorize %arg3 = %arg0 to %arg2 {
    hybrid.vectorize %j = %start to %i {
      // CHECK-NEXT: hybrid.reduce %arg4 = %arg3 to %arg2 step -9223372036854775808 {
      hybrid.reduce %k = %j to %i step -9223372036854775808 {
      }
    }
  }
  return
}

// CHECK-LABEL: func.func @tensors
func.func @tensors(%a: memref<?xf32, strided<[-2]>>, %n: index) -> memref<?x64xf32> {
  // CHECK-NEXT: %[[C:.*]] = hybrid.output_tensor "c"(%arg1) {uninitialized} : memref<?x64xf32>
  %c = hybrid.output_tensor "c" (%n) {uninitialized} : memref<?x64xf32>
  // CHECK-NEXT: %[[S:.*]] = hybrid.allocate "s" : memref<f32>
  %s = hybrid.allocate "s" : memref<f32>
  // CHECK-NEXT: %[[X:.*]] = hybrid.load %arg0[%arg1] : memref<?xf32, strided<[-2]>>
  %x = hybrid.load %a[%n] : memref<?xf32, strided<[-2]>>
  // CHECK-NEXT: hybrid.store %[[X]], %[[S]][] : memref<f32>
  hybrid.store %x, %s[] : memref<f32>
  // CHECK-NEXT: hybrid.store %[[X]], %[[C]][%arg1, %arg1] : memref<?x64xf32>
  hybrid.store %x, %c[%n, %n] : memref<?x64xf32>
  return %c : memref<?x64xf32>
}

// CHECK-LABEL: func.func @checks
func.func @checks(%ok: i1, %lanes: vector<4xi1>, %n: index, %k: vector<4xindex>, %x: f32) {
  // CHECK-NEXT: = hybrid.check_index %arg2, %arg2, "axis 0 of 'row'"
  %i = hybrid.check_index %n, %n, "axis 0 of 'row'"
  // CHECK-NEXT: hybrid.check %arg0, "AssertionError", "a \22b\22\0A{{[{][{]c[}][}]}}"{{$}}
  hybrid.check %ok, "AssertionError", "a \"b\"\n{{c}}"
  // CHECK-NEXT: :2 = hybrid.check %arg0, "ValueError", "size {}" (%arg2, %arg4 : index, f32) -> (index, f32) {note}
  %size, %y = hybrid.check %ok, "ValueError", "size {}" (%n, %x : index, f32) -> (index, f32) {note}
  // CHECK-NEXT: = hybrid.check %arg1 : vector<4xi1>, "IndexError", "{} of {}" (%arg3, %arg2 : vector<4xindex>, index) -> vector<4xindex>
  %safe = hybrid.check %lanes : vector<4xi1>, "IndexError", "{} of {}" (%k, %n : vector<4xindex>, index) -> vector<4xindex>
  return
}

// CHECK-LABEL: func.func @scheduled
func.func @scheduled(%a: memref<8x8xf32>, %ends: memref<?xindex>, %k: vector<4xindex>, %mask: vector<4xi1>) {
  // CHECK-NEXT: %[[COUNT:.*]] = hybrid.thread_count
  %count = hybrid.thread_count
  // CHECK-NEXT: hybrid.tasks %[[T:.*]] < %[[COUNT]] {
  hybrid.tasks %t < %count {
    // CHECK-NEXT: %[[V:.*]] = hybrid.vector_load %arg0[%[[T]], %arg2] steps [-1, 0] : memref<8x8xf32>[index, vector<4xindex>] -> vector<4xf32>
    %v = hybrid.vector_load %a[%t, %k] steps [-1, 0] : memref<8x8xf32>[index, vector<4xindex>] -> vector<4xf32>
    // CHECK-NEXT: hybrid.vector_store %[[V]], %arg0[%[[T]], %[[T]]] steps [0, 2] mask %arg3 : vector<4xi1> : vector<4xf32> -> memref<8x8xf32>[index, index]
    hybrid.vector_store %v, %a[%t, %t] steps [0, 2] mask %mask : vector<4xi1> : vector<4xf32> -> memref<8x8xf32>[index, index]
  }
  // CHECK: hybrid.tasks %{{.*}} < %[[COUNT]] dynamic {
  hybrid.tasks %t < %count dynamic {
    affine.for %i = 0 to %t {
      %end = affine.load %ends[%i] : memref<?xindex>
      // CHECK: hybrid.scope {
      hybrid.scope {
        // CHECK-NEXT: affine.for
        affine.for %j = 0 to %end {
        }
      }
    }
  }
  return
}

// CHECK-LABEL: func.func @builtin
func.func @builtin(%x: f16, %y: f16, %expansion: f16) -> f16 {
  // CHECK-NEXT: hybrid.builtin "mod"(%arg0, %arg1) = %arg2 : f16
  %rest = hybrid.builtin "mod"(%x, %y) = %expansion : f16
  return %rest : f16
}
