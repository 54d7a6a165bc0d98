// RUN: hybrid-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @+1 {{needs a step other than 0}}
  hybrid.for %i = %n to %n step 0 {
  }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{needs a body with one 'index' argument}}
  "hybrid.reduce"(%n, %n) <{step = 1}> ({
  ^body(%i: i32):
  }) : (index, index) -> ()
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{needs a body with one 'index' argument}}
  "hybrid.tasks"(%n) ({
  ^body:
  }) : (index) -> ()
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{expected 'to'}}
  hybrid.for %i = %n, %n {
  }
  return
}

// -----

func.func @f(%n: index) {
  hybrid.tasks %t < %n {
    // expected-error @+1 {{cannot be inside another 'hybrid.tasks'}}
    hybrid.tasks %u < %n {
    }
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a contiguous type, with no layout}}
  %t = hybrid.allocate "t" : memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{needs one size for each '?' in its type: 2, not 1}}
  %t = hybrid.allocate "t" (%n) : memref<?x?xf32>
  return
}

// -----

func.func @f(%n: index) {
  hybrid.for %i = %n to %n {
    // expected-error @+1 {{must stand directly in a function}}
    %c = hybrid.output_tensor "c" : memref<4xf32>
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{must be returned}}
  %c = hybrid.output_tensor "c" : memref<4xf32>
  return
}

// -----

func.func @f(%a: memref<4x4xf32>, %i: index) {
  // expected-error @+1 {{needs one index for each axis: 2, not 1}}
  %x = hybrid.load %a[%i] : memref<4x4xf32>
  return
}

// -----

func.func @f(%a: memref<f32>, %i: index, %x: f32) {
  // expected-error @+1 {{needs one index for each axis: 0, not 1}}
  hybrid.store %x, %a[%i] : memref<f32>
  return
}

// -----

func.func @f(%a: memref<f32>, %x: f64) {
  // expected-error @+1 {{failed to verify that value is an element}}
  "hybrid.store"(%x, %a) : (f64, memref<f32>) -> ()
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: index) {
  // expected-error @+1 {{needs a one-dimensional vector of the tensor's elements}}
  %v = hybrid.vector_load %a[%i] steps [1] : memref<8xf32>[index] -> vector<4xf64>
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: index) {
  // expected-error @+1 {{needs a one-dimensional vector of the tensor's elements}}
  %v = hybrid.vector_load %a[%i] steps [1] : memref<8xf32>[index] -> vector<2x2xf32>
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: index, %m: vector<8xi1>) {
  // expected-error @+1 {{needs a mask with as many lanes as the value}}
  %v = hybrid.vector_load %a[%i] steps [1] mask %m : vector<8xi1> : memref<8xf32>[index] -> vector<4xf32>
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: i32) {
  // expected-error @+1 {{needs each index to be an 'index', or a vector with one for each lane}}
  %v = hybrid.vector_load %a[%i] steps [1] : memref<8xf32>[i32] -> vector<4xf32>
  return
}

// -----

func.func @f(%a: memref<8xf32>, %k: vector<2xindex>, %v: vector<4xf32>) {
  // expected-error @+1 {{needs each index to be an 'index', or a vector with one for each lane}}
  hybrid.vector_store %v, %a[%k] steps [0] : vector<4xf32> -> memref<8xf32>[vector<2xindex>]
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: index) {
  // expected-error @+1 {{needs one index for each axis: 1, not 2}}
  %v = hybrid.vector_load %a[%i, %i] steps [1] : memref<8xf32>[index, index] -> vector<4xf32>
  return
}

// -----

func.func @f(%a: memref<8xf32>, %i: index, %v: vector<4xf32>) {
  // expected-error @+1 {{needs one step for each axis: 1, not 2}}
  hybrid.vector_store %v, %a[%i] steps [0, 1] : vector<4xf32> -> memref<8xf32>[index]
  return
}

// -----

func.func @f(%ok: i8) {
  // expected-error @+1 {{operand #0 must be 1-bit signless integer or}}
  hybrid.check %ok : i8, "ValueError", "no"
  return
}

// -----

func.func @f(%ok: i1) {
  // expected-error @+1 {{needs the name of an exception class}}
  hybrid.check %ok, "too small", "AssertionError"
  return
}

// -----

func.func @f(%ok: i1) {
  // expected-error @+1 {{has a lone brace in its message}}
  hybrid.check %ok, "ValueError", "a {b}"
  return
}

// -----

func.func @f(%ok: i1, %n: index) {
  // expected-error @+1 {{needs a value for each '{}' in its message}}
  hybrid.check %ok, "ValueError", "{} of {}" (%n : index)
  return
}

// -----

func.func @f(%ok: i1, %x: f32) {
  // expected-error @+1 {{can show only integers in its message}}
  hybrid.check %ok, "ValueError", "{}" (%x : f32)
  return
}

// -----

func.func @f(%ok: i1, %k: vector<4xindex>) {
  // expected-error @+1 {{can show a vector only if it has as many lanes as the condition}}
  hybrid.check %ok, "IndexError", "{}" (%k : vector<4xindex>)
  return
}

// -----

func.func @f(%ok: i1, %n: index) {
  // expected-error @+1 {{needs results with the types of its first values}}
  %m = hybrid.check %ok, "ValueError", "no" (%n : index) -> i32
  return
}

// -----

func.func @f(%ok: i1) {
  // expected-error @+1 {{needs results with the types of its first values}}
  %m = hybrid.check %ok, "ValueError", "no" -> i32
  return
}
