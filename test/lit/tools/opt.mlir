// RUN: hybrid-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll{unroll-factor=2}),lower-affine)' | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: scf.for
// UPSTREAM-COUNT-2: memref.store

// RUN: hybrid-opt %s --cse --canonicalize --mlir-print-ir-after-all 2>&1 | FileCheck %s --check-prefix=DUMPS
// DUMPS: IR Dump After CSE
// DUMPS: IR Dump After Canonicalizer

// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=neoverse-v1 | FileCheck %s --check-prefix=CPU
// CPU: module attributes {hybrid.cpu = "neoverse-v1"}

// RUN: not hybrid-opt %s --hybrid-cpu-pipeline=cpu=pentium9 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown CPU 'pentium9'; the known ones are native, x86-64,

// RUN: echo 'module attributes {hybrid.cpu = 3} {}' | not hybrid-opt --hybrid-set-cpu 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: 'hybrid.cpu' must be a string

func.func @fill(%y: memref<64xf32> {hybrid.written}, %x: f32) {
  affine.for %i = 0 to 64 {
    affine.store %x, %y[%i] : memref<64xf32>
  }
  return
}
