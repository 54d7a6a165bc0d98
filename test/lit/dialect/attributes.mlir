// RUN: hybrid-opt %s --split-input-file --verify-diagnostics

module attributes {hybrid.math = "exact", other.thing} {
  func.func @known(%x: memref<?xi8> {hybrid.written, hybrid.sizes = ["N"], hybrid.dtype = "uint8"}) {
    return
  }
}

// -----

// expected-error @below {{unknown attribute 'hybrid.maths'; did you mean 'hybrid.math'?}}
module attributes {hybrid.maths = "exact"} {
  func.func private @f()
}

// -----

// expected-error @below {{unknown attribute 'hybrid.writen'; did you mean 'hybrid.written'?}}
func.func private @argument(memref<4xf32> {hybrid.writen})

// -----

// expected-error @below {{unknown attribute 'hybrid.signedness'}}
func.func private @result() -> (memref<4xi8> {hybrid.signedness})

// -----

func.func @named_like_an_operation() {
  // expected-error @below {{unknown attribute 'hybrid.parallel'}}
  affine.for %i = 0 to 4 {
  } {hybrid.parallel}
  return
}
