// RUN: hybrid-opt %s --hybrid-gpu-lowering-pipeline=arch=sm_90 | hybrid-translate --mlir-to-ptx | FileCheck %s
// RUN: hybrid-opt %s --hybrid-gpu-lowering-pipeline=arch=sm_100 | not hybrid-translate --mlir-to-ptx 2>&1 | FileCheck %s --check-prefix=LATER
// RUN: not hybrid-opt %s --hybrid-gpu-lowering-pipeline=arch=sm_120 2>&1 | FileCheck %s --check-prefix=SMALL

// LATER: sm_100 has no products by warp groups
// SMALL: a block has only 101376 bytes of shared memory on sm_120, and this one needs 147456

// CHECK:       .version 8.0
// CHECK:       .target sm_90a
// CHECK:       .extern .shared .align 1024 .b8 hybrid_dynamic_shared[];
// The copy, for a tensor that turns out to be misaligned.
// CHECK-LABEL: .entry hybrid_k_0(
// CHECK:       st.global.v4.b32
// CHECK-LABEL: .entry hybrid_k_1(
// CHECK:       .param .align 64 .b8 [[MAP:.*]][128]
// CHECK:       .minnctapersm 2
// CHECK-NOT:   .local
// CHECK:       mov.b64 [[PARAMETER:%rd[0-9]+]], [[MAP]];
// CHECK:       cvta.param.u64 [[ADDRESS:%rd[0-9]+]], [[PARAMETER]];
// CHECK:       st.shared.b64 [{{.*}}+131072], [[ADDRESS]]
// CHECK-NOT:   .entry
func.func @k(%a: memref<?x64xbf16>) {
  %one = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %rows = hybrid.align %a axis 1 : memref<?x64xbf16> -> memref<?x64xbf16, strided<[64, 1]>>
  %map = hybrid.tensor_map %rows box [128, 64] steps [1, 1] swizzle 128 : memref<?x64xbf16, strided<[64, 1]>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%thread, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %stage = memref.alloca() {hybrid.offset = 131072} : memref<2048xi64, 3>
    memref.store %map, %stage[%thread] : memref<2048xi64, 3>
    gpu.terminator
  } {hybrid.warp_groups, hybrid.blocks_per_sm = 2}
  return
}
