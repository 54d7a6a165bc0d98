// Each public function of a module gets entry points of its own, and a private one is inlined.

// RUN: hybrid-opt %s --hybrid-cpu-pipeline | hybrid-translate --mlir-to-llvmir | FileCheck %s --implicit-check-not=@doubled
// RUN: hybrid-opt %s --hybrid-gpu-pipeline | hybrid-translate --mlir-to-llvmir | FileCheck %s --check-prefixes=CHECK,GPU

// GPU: @hybrid_cuda_code = {{.*}}.entry hybrid_once_0{{.*}}.entry hybrid_twice_
// CHECK: define void @hybrid_run_once(
// CHECK: define void @hybrid_run_twice(
func.func private @doubled(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func @once(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = call @doubled(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = call @once(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %z = call @doubled(%y) : (tensor<?xf32>) -> tensor<?xf32>
  return %z : tensor<?xf32>
}
