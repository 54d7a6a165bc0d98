// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-lower-math | FileCheck %s --check-prefixes=FMA,AVX2
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v4 --hybrid-lower-math | FileCheck %s --check-prefixes=FMA,AVX512
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=aarch64 --hybrid-lower-math | FileCheck %s --check-prefixes=FMA,NEON
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v2 --hybrid-lower-math | FileCheck %s --check-prefix=SSE

// FMA-LABEL: func @exponential
// FMA-NOT: {{llvm.call|scf.if|math.exp}}
// FMA: return
// SSE-COUNT-4: llvm.call @_ZGVbN4v_expf
func.func @exponential(%x: vector<16xf32>) -> vector<16xf32> {
  %0 = math.exp %x : vector<16xf32>
  return %0 : vector<16xf32>
}

// FMA-LABEL: func @sine
// FMA: math.fma
// FMA: %[[LARGE:.*]] = llvm.intr.expect
// FMA: scf.if %[[LARGE]]
// AVX2: llvm.call @_ZGVdN8v_sinf
// AVX512: llvm.call @_ZGVeN16v_sinf
// NEON-NEXT: llvm.call @sinf
func.func @sine(%x: f32) -> f32 {
  %0 = math.sin %x : f32
  return %0 : f32
}

// FMA-LABEL: func @library
// AVX2-COUNT-2: llvm.call @_ZGVdN4vv_pow
// AVX512: llvm.call @_ZGVeN8vv_pow
// NEON-COUNT-8: llvm.call @pow
func.func @library(%x: vector<8xf64>) -> vector<8xf64> {
  %0 = math.powf %x, %x : vector<8xf64>
  return %0 : vector<8xf64>
}

// FMA-LABEL: func @reciprocal_root
// AVX2-COUNT-2: llvm.x86.avx.rsqrt.ps.256
// AVX512: llvm.x86.avx512.rsqrt14.ps.512
// NEON-NEXT: math.sqrt
func.func @reciprocal_root(%x: vector<16xf32>) -> vector<16xf32> {
  %0 = math.rsqrt %x : vector<16xf32>
  return %0 : vector<16xf32>
}
