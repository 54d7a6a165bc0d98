// RUN: hybrid-opt %s --hybrid-place-polls | FileCheck %s

// CHECK-LABEL: func @short
// CHECK-NOT: memref.alloca
// CHECK-NOT: scf.
func.func @short(%x: memref<1000x1000xf32>, %v: f32) {
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      affine.store %v, %x[%i, %j] : memref<1000x1000xf32>
    }
  }
  return
}

// A light body stays as it is, and the poll lies between chunks.
// CHECK-LABEL: func @light
// CHECK: %[[FUEL:.*]] = memref.alloca() : memref<i64>
// CHECK: scf.while
// CHECK: affine.for
// CHECK-NEXT: affine.store
// CHECK-NEXT: }
// CHECK: scf.condition
// CHECK: memref.load %[[FUEL]]
// CHECK: scf.if
// CHECK-NEXT: llvm.call @hy_call_poll
// CHECK: hybrid.check
func.func @light(%x: memref<?xf32>, %n: index, %v: f32) {
  affine.for %i = 0 to %n {
    affine.store %v, %x[%i] : memref<?xf32>
  }
  return
}

// A tile and a remainder are short, though their ends are unknown. The loop around them polls.
// CHECK-LABEL: func @tiles
// CHECK-NOT: scf.while
// CHECK: affine.for {{.*}} step 700
// CHECK: affine.for
// CHECK-NEXT: affine.store
// CHECK-NEXT: }
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store
// CHECK-NEXT: }
// CHECK: llvm.call @hy_call_poll
// CHECK-NOT: llvm.call
func.func @tiles(%x: memref<?xf32>, %n: index, %v: f32) {
  affine.for %i = 0 to %n step 700 {
    affine.for %j = affine_map<(i) -> (i)>(%i) to min affine_map<(i)[n] -> (i + 700, n)>(%i)[%n] {
      affine.store %v, %x[%j] : memref<?xf32>
    }
    affine.for %j = affine_map<()[n] -> (n floordiv 16 * 16)>()[%n] to affine_map<()[n] -> (n floordiv 8 * 8)>()[%n] {
      affine.store %v, %x[%j] : memref<?xf32>
    }
  }
  return
}

// A task has fuel of its own, and a loop with no count polls between its iterations.
// CHECK-LABEL: func @uncounted
// CHECK-NEXT: hybrid.tasks
// CHECK: memref.alloca() : memref<i64>
// CHECK: scf.while
// CHECK: scf.condition
// CHECK: llvm.call @hy_call_poll
func.func @uncounted(%x: memref<?xi1>, %n: index) {
  hybrid.tasks %t < %n {
    scf.while : () -> () {
      %more = memref.load %x[%t] : memref<?xi1>
      scf.condition(%more)
    } do {
      scf.yield
    }
  }
  return
}

// Sums that are kept in registers are put away for the call, and only then.
// CHECK-LABEL: func @carried_vector
// CHECK: %[[ROOM:.*]] = llvm.alloca
// CHECK: affine.for
// CHECK-NOT: volatile
// CHECK: scf.condition
// CHECK: llvm.store volatile %{{.*}}, %[[ROOM]]
// CHECK-NEXT: llvm.call @hy_call_poll
// CHECK: llvm.load volatile %[[ROOM]]
// CHECK-NOT: volatile
func.func @carried_vector(%n: index, %v: vector<16xf32>) {
  %sum = memref.alloca() : memref<vector<16xf32>>
  affine.for %i = 0 to %n {
    %old = affine.load %sum[] : memref<vector<16xf32>>
    %new = arith.addf %old, %v : vector<16xf32>
    affine.store %new, %sum[] : memref<vector<16xf32>>
  }
  return
}
