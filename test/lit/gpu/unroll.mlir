// RUN: hybrid-opt --hybrid-gpu-unroll %s | FileCheck %s

// CHECK-LABEL: func @streams
// CHECK:          affine.for %{{.*}} = 0 to 3 {
// CHECK-COUNT-32:   affine.load %arg0
// CHECK:          affine.for %{{.*}} = 96 to 100 {
// CHECK:          affine.for %{{.*}} = 0 to 100 {
// CHECK-NEXT:       affine.load
// CHECK-NEXT:       affine.store
// CHECK-NEXT:     }{{$}}
func.func @streams(%x: memref<100x32xf32>, %y: memref<100x32xf32>) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  gpu.launch blocks(%b, %by, %bz) in (%nb = %one, %nby = %one, %nbz = %one)
             threads(%t, %ty, %tz) in (%nt = %threads, %nty = %one, %ntz = %one) {
    affine.for %i = 0 to 100 {
      %v = affine.load %x[%i, %t] : memref<100x32xf32>
      affine.store %v, %y[%i, %t] : memref<100x32xf32>
    }
    affine.for %i = 0 to 100 {
      %v = affine.load %y[%i, %t] : memref<100x32xf32>
      affine.store %v, %x[%i, %t] : memref<100x32xf32>
    } {hybrid.unroll = 1}
    gpu.terminator
  }
  return
}
