// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-cpu-pipeline

// expected-error@+1 {{unknown CPU 'pentium9'; the known ones are native, x86-64}}
module attributes {hybrid.cpu = "pentium9"} {
  func.func @k() { return }
}

// -----

// expected-error@+1 {{'hybrid.cpu' must be a string}}
module attributes {hybrid.cpu = 3} {
  func.func @k() { return }
}
