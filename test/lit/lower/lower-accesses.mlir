// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-unpack-tensors --hybrid-lower-accesses \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AVX2 --implicit-check-not=memref --implicit-check-not=nuw
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v4 --hybrid-unpack-tensors --hybrid-lower-accesses \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: not hybrid-opt %s --hybrid-lower-accesses 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: this tensor has no address

// CHECK-LABEL: func @flag
// CHECK: %[[BYTE:.*]] = llvm.load {{.*}} {alignment = 1 : i64} : !llvm.ptr -> i8
// CHECK: arith.cmpi ne, %[[BYTE]]
func.func @flag(%a: memref<?xi1, strided<[-2]>>, %i: index) -> i1 {
  %x = memref.load %a[%i] : memref<?xi1, strided<[-2]>>
  return %x : i1
}

// The second load starts at element 3, not 4, so that it ends on the last lane.
// CHECK-LABEL: func @every_other
// CHECK: llvm.load {{.*}} -> vector<4xf32>
// CHECK: arith.constant 3 : i64
// CHECK: llvm.load {{.*}} -> vector<4xf32>
// CHECK: vector.shuffle
func.func @every_other(%a: memref<?xf32>, %i: index) -> vector<4xf32> {
  %x = hybrid.vector_load %a[%i] steps [2] : memref<?xf32>[index] -> vector<4xf32>
  return %x : vector<4xf32>
}

// CHECK-LABEL: func @column
// CHECK-COUNT-4: llvm.load {{.*}} -> f32
// CHECK: vector.from_elements
func.func @column(%a: memref<?x?xf32>, %i: index) -> vector<4xf32> {
  %x = hybrid.vector_load %a[%i, %i] steps [1, 0] : memref<?x?xf32>[index, index] -> vector<4xf32>
  return %x : vector<4xf32>
}

// CHECK-LABEL: func @masked_bytes
// AVX2: scf.if
// AVX2-NEXT: llvm.load
// AVX2: llvm.select
// AVX2: llvm.intr.masked.gather
// AVX512-NOT: scf.if
// AVX512: llvm.intr.masked.load
func.func @masked_bytes(%a: memref<?xi8>, %i: index, %mask: vector<32xi1>) -> vector<32xi8> {
  %x = hybrid.vector_load %a[%i] steps [1] mask %mask : vector<32xi1> : memref<?xi8>[index] -> vector<32xi8>
  return %x : vector<32xi8>
}

// CHECK-LABEL: func @masked_every_other
// CHECK-COUNT-2: llvm.intr.masked.load
// AVX2: llvm.intr.masked.scatter
// AVX512-COUNT-2: llvm.intr.masked.store
func.func @masked_every_other(%a: memref<?xf32>, %i: index, %j: index, %mask: vector<8xi1>) {
  %x = hybrid.vector_load %a[%i] steps [2] mask %mask : vector<8xi1> : memref<?xf32>[index] -> vector<8xf32>
  hybrid.vector_store %x, %a[%j] steps [-2] mask %mask : vector<8xi1> : vector<8xf32> -> memref<?xf32>[index]
  return
}
