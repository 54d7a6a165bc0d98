// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-outline-tasks | FileCheck %s

// CHECK-LABEL: func @k
// CHECK: omp.parallel num_threads
// CHECK-NEXT: omp.wsloop nowait schedule(auto
// CHECK: call @k.task0(%arg0, %arg1, %{{.*}})
// CHECK: hybrid.check {{.*}} "a part of the kernel failed"
// CHECK: omp.wsloop nowait schedule(dynamic
// CHECK-LABEL: func @k.task0(%arg0: !llvm.ptr, %arg1: memref<?xf32>, %arg2: index)
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT: memref.store %[[ONE]], %arg1[%arg2]
func.func @k(%call: !llvm.ptr, %a: memref<?xf32>) {
  %one = arith.constant 1.0 : f32
  %threads = hybrid.thread_count
  hybrid.tasks %t < %threads {
    memref.store %one, %a[%t] : memref<?xf32>
  }
  hybrid.tasks %t < %threads {
  } {dynamic}
  return
}

// -----

func.func @too_early() {
  // expected-error @below {{run --hybrid-add-entry-points first}}
  %threads = hybrid.thread_count
  return
}
