// Stock mlir-opt gets our dialect and passes from the plugin, and hybrid-opt loads a user's.

// UNSUPPORTED: sanitized
// RUN: sh -c 'plugin=$(hybrid config --mlir-plugin); mlir-opt %s --load-dialect-plugin=$plugin \
// RUN:   --load-pass-plugin=$plugin --pass-pipeline="builtin.module(hybrid-cpu-pipeline{cpu=x86-64-v3})"' > %t.stock
// RUN: hybrid-opt %s --hybrid-cpu-pipeline=cpu=x86-64-v3 | diff - %t.stock

// RUN: cc -shared -fPIC %S/Inputs/plugin.c %llvm/lib/libMLIRCAPIConversion.a -L%llvm/lib -lMLIR -Wl,-rpath,%llvm/lib -o %t.so
// RUN: hybrid-opt %s --load-pass-plugin=%t.so \
// RUN:   --pass-pipeline='builtin.module(hybrid-neutral-pipeline,convert-math-to-funcs)' | FileCheck %s

// CHECK: affine.for
// CHECK: call @__mlir_math_ipowi_i32
func.func @powers(%x: memref<64xi32> {hybrid.written}, %y: tensor<64xi32>) {
  %start = arith.constant 0 : index
  %stop = arith.constant 64 : index
  hybrid.for %i = %start to %stop {
    %base = hybrid.load %x[%i] : memref<64xi32>
    %exponent = tensor.extract %y[%i] : tensor<64xi32>
    %power = math.ipowi %base, %exponent : i32
    hybrid.store %power, %x[%i] : memref<64xi32>
  }
  return
}
