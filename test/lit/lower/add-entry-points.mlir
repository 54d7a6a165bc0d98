// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-add-entry-points | FileCheck %s

// CHECK-LABEL: func @hybrid_shapes(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
// CHECK: arith.addi
// CHECK-NOT: memref.{{load|store}}
// CHECK: hybrid.check {{.*}} "ValueError"
// CHECK: hybrid.check {{.*}} "MemoryError"
// CHECK: llvm.store
// CHECK-LABEL: func @hybrid_run(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
// CHECK: call @grow.body
// CHECK-LABEL: func @grow.body(%arg0: !llvm.ptr, %arg1: memref<?xf32>, %arg2: index, %arg3: memref<?xf32>)
// CHECK-NOT: hybrid.output_tensor
// CHECK: memref.store {{.*}}, %arg3
// CHECK-NEXT: return{{$}}
func.func @grow(%a: memref<?xf32>, %more: index) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %x = memref.load %a[%c0] : memref<?xf32>
  %n = memref.dim %a, %c0 : memref<?xf32>
  %size = arith.addi %n, %more : index
  %out = hybrid.output_tensor "out" (%size) {uninitialized} : memref<?xf32>
  memref.store %x, %out[%c0] : memref<?xf32>
  return %out : memref<?xf32>
}

// -----

func.func @size_from_data(%a: memref<index>) -> memref<?xf32> {
  %size = memref.load %a[] : memref<index>
  // expected-error @below {{the shape of an output must follow from the arguments' shapes and numbers alone}}
  %out = hybrid.output_tensor "out" (%size) {uninitialized} : memref<?xf32>
  return %out : memref<?xf32>
}

// -----

func.func @returns_a_number() -> f32 {
  // expected-error @below {{returns only arguments and outputs}}
  %x = arith.constant 1.0 : f32
  return %x : f32
}

// -----

// expected-error @below {{a module must hold at least one function}}
module {
}
