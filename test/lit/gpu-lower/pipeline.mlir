// RUN: hybrid-opt %s --hybrid-gpu-lowering-pipeline=arch=sm_86 -o %t
// RUN: FileCheck %s --check-prefix=NVVM < %t
// RUN: hybrid-translate --mlir-to-ptx %t | FileCheck %s
// RUN: hybrid-translate --mlir-to-llvmir %t | FileCheck %s --check-prefix=HOST
// RUN: not hybrid-translate --mlir-to-ptx %s 2>&1 | FileCheck %s --check-prefix=EARLY

// NVVM: llvm.func @hybrid_k_0({{.*}}nvvm.kernel
// NVVM: llvm.br {{.*}}loop_annotation
// HOST: call void @hy_cuda_launch
// EARLY: error: the module has no GPU code; run --hybrid-gpu-pipeline first

// CHECK: .target sm_86
// CHECK: .visible .entry hybrid_k_0(
// CHECK: .maxntid 32, 1, 1
// CHECK: div.rn.f32
// CHECK: sqrt.rn.f32
// CHECK: rsqrt.approx.f32
// CHECK: fma.rn.f32
// CHECK: rsqrt.approx.ftz.f32
// CHECK: cvt.rn.bf16.f32
func.func @k(%a: memref<32xf32>, %out: memref<32x?xbf16>, %n: index) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %small = arith.constant 1.0e-5 : f32
  gpu.launch blocks(%b, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %x = memref.load %a[%t] : memref<32xf32>
    %0 = arith.divf %small, %x : f32
    %1 = math.sqrt %0 : f32
    %2 = math.rsqrt %1 : f32
    %3 = arith.mulf %2, %2 fastmath<contract> : f32
    %4 = arith.addf %3, %small fastmath<contract> : f32
    %5 = math.rsqrt %4 : f32
    %6 = arith.truncf %5 : f32 to bf16
    affine.for %i = 0 to %n {
      memref.store %6, %out[%t, %i] : memref<32x?xbf16>
    } {hybrid.unroll = 2}
    gpu.terminator
  }
  return
}
