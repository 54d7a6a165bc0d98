// RUN: hybrid-opt %s --hybrid-gpu-lower-checks | FileCheck %s

// CHECK: gpu.module @kernels attributes {hybrid.guards, hybrid.sites = "IndexError\00{} is bad\00k.py\007\009\00"}
gpu.module @kernels {
  // CHECK-LABEL: func @checking
  // CHECK: llvm.atomicrmw xchg %arg0
  // CHECK: llvm.load volatile
  // CHECK: arith.extsi %arg3 : i32 to i128
  // CHECK: nvvm.memory.barrier <sys>
  // CHECK: llvm.store volatile
  // CHECK: nvvm.exit
  // CHECK: %[[ARRIVED:.*]] = nvvm.barrier #nvvm.reduction<popc>
  // CHECK: arith.cmpi ne, %[[ARRIVED]], %c64_i32
  // CHECK: nvvm.exit
  // CHECK: arith.divsi %arg3, %arg3
  func.func @checking(%flag: !llvm.ptr, %record: !llvm.ptr, %ok: i1, %i: i32) attributes {nvvm.maxntid = array<i32: 64, 1, 1>} {
    %safe = hybrid.check %ok, "IndexError", "{} is bad" (%i : i32) -> i32 loc("k.py":7:9)
    gpu.barrier
    %q = arith.divsi %safe, %safe : i32
    return
  }

  // CHECK-LABEL: func @later
  // CHECK-NEXT: llvm.load %arg0 atomic syncscope("device") monotonic
  // CHECK: nvvm.exit
  // CHECK: gpu.barrier
  func.func @later(%flag: !llvm.ptr, %record: !llvm.ptr) attributes {hybrid.guarded, nvvm.maxntid = array<i32: 64, 1, 1>} {
    gpu.barrier
    return
  }
}
