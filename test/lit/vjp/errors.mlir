// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-vjp

func.func @no_rule(%x: memref<f32> {hybrid.written}) -> memref<f32> {
  %old = hybrid.load %x[] : memref<f32>
  // expected-error @below {{cannot differentiate 'math.sincos'}}
  %new, %other = math.sincos %old : f32
  hybrid.store %new, %x[] : memref<f32>
  return %x : memref<f32>
}

// -----

func.func @through_bits(%x: memref<f32> {hybrid.written}) -> memref<f32> {
  %old = hybrid.load %x[] : memref<f32>
  // expected-error @below {{cannot differentiate 'arith.bitcast'}}
  %bits = arith.bitcast %old : f32 to i32
  %new = arith.bitcast %bits : i32 to f32
  hybrid.store %new, %x[] : memref<f32>
  return %x : memref<f32>
}

// -----

// No gradient passes through a number parameter, so no rule is needed.
func.func @off_the_path(%x: memref<f32> {hybrid.written}, %scale: f32) -> memref<f32> {
  %old = hybrid.load %x[] : memref<f32>
  %root, %other = math.sincos %scale : f32
  %new = arith.mulf %old, %root : f32
  hybrid.store %new, %x[] : memref<f32>
  return %x : memref<f32>
}

// -----

func.func @too_late(%x: memref<f32>) {
  // expected-error @below {{this operation cannot appear in a kernel at stage 'hybrid'}}
  %old = affine.load %x[] : memref<f32>
  return
}

// -----

// expected-error @below {{a kernel is a function of one block}}
func.func private @declared(memref<f32>)

// -----

func.func @wrong_count(%x: memref<f32> {hybrid.written}) -> memref<f32> {
  %old = hybrid.load %x[] : memref<f32>
  // expected-error @below {{cannot differentiate 'hybrid.builtin'}}
  %new = hybrid.builtin "mod"(%old) = %old : f32
  hybrid.store %new, %x[] : memref<f32>
  return %x : memref<f32>
}
