// RUN: hybrid-opt --hybrid-gpu-narrow-divisions %s | FileCheck %s

// CHECK-LABEL: func @divides
// CHECK:       arith.divui %{{.*}} : i32
// CHECK:       arith.remui %{{.*}} : index
func.func @divides(%x: memref<?x?xf32>, %v: f32, %n: index) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %three = arith.constant 3 : index
  gpu.launch blocks(%b, %by, %bz) in (%nb = %one, %nby = %one, %nbz = %one)
             threads(%t, %ty, %tz) in (%nt = %threads, %nty = %one, %ntz = %one) {
    %i = arith.divui %t, %three : index
    %j = arith.remui %t, %n : index
    memref.store %v, %x[%i, %j] : memref<?x?xf32>
    gpu.terminator
  }
  return
}
