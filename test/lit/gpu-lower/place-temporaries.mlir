// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-gpu-place-temporaries | FileCheck %s

// CHECK-LABEL: func @sized_by_data
// CHECK: llvm.call @hy_cuda_fetch(%arg0
// CHECK: hybrid.check
// CHECK: llvm.call @hy_cuda_acquire(%arg0
// CHECK: hybrid.check %{{.*}}, "MemoryError"
// CHECK: gpu.launch
// CHECK-NEXT: memref.alloca() : memref<f32>
// CHECK: llvm.call @hy_cuda_release(%arg0)
// CHECK-NEXT: return
func.func @sized_by_data(%call: !llvm.ptr, %size: memref<index>, %one: index) {
  %n = memref.load %size[] : memref<index>
  %t = memref.alloca(%n) : memref<?xf32>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %one, %sy = %one, %sz = %one) {
    %own = memref.alloca() : memref<f32>
    gpu.terminator
  }
  return
}

// -----

func.func @unscheduled(%call: !llvm.ptr, %a: memref<4xf32>, %i: index) {
  // expected-error @+1 {{host code cannot touch this tensor; run --hybrid-gpu-scheduling-pipeline first}}
  %x = memref.load %a[%i] : memref<4xf32>
  return
}
