// RUN: hybrid-opt --hybrid-gpu-widen-accesses %s | FileCheck %s --implicit-check-not=hybrid.vector_

// CHECK-LABEL: func @aligned
// CHECK:       hybrid.vector_load %arg0{{.*}} -> vector<2xf64>
// CHECK:       hybrid.vector_store {{.*}} : vector<2xf64>
func.func @aligned(%x: memref<64xf64>) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  gpu.launch blocks(%b, %by, %bz) in (%nb = %one, %nby = %one, %nbz = %one)
             threads(%t, %ty, %tz) in (%nt = %threads, %nty = %one, %ntz = %one) {
    %u = affine.load %x[%t * 2] : memref<64xf64>
    %uu = arith.mulf %u, %u : f64
    affine.store %uu, %x[%t * 2] : memref<64xf64>
    %v = affine.load %x[%t * 2 + 1] : memref<64xf64>
    %vv = arith.mulf %v, %v : f64
    affine.store %vv, %x[%t * 2 + 1] : memref<64xf64>
    gpu.terminator
  }
  return
}

// The loads start at an odd element, and the stores' rows have an odd length.
// CHECK-LABEL: func @not_aligned
func.func @not_aligned(%x: memref<66xf64>, %y: memref<32x3xf64>) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  gpu.launch blocks(%b, %by, %bz) in (%nb = %one, %nby = %one, %nbz = %one)
             threads(%t, %ty, %tz) in (%nt = %threads, %nty = %one, %ntz = %one) {
    %u = affine.load %x[%t * 2 + 1] : memref<66xf64>
    %v = affine.load %x[%t * 2 + 2] : memref<66xf64>
    affine.store %u, %y[%t, 0] : memref<32x3xf64>
    affine.store %v, %y[%t, 1] : memref<32x3xf64>
    gpu.terminator
  }
  return
}

// CHECK-LABEL: func @in_the_way
func.func @in_the_way(%x: memref<32x2xf64>, %y: memref<32x2xf64>, %k: index) {
  %one = arith.constant 1 : index
  %threads = arith.constant 32 : index
  gpu.launch blocks(%b, %by, %bz) in (%nb = %one, %nby = %one, %nbz = %one)
             threads(%t, %ty, %tz) in (%nt = %threads, %nty = %one, %ntz = %one) {
    %u = affine.load %x[%t, 0] : memref<32x2xf64>
    affine.store %u, %x[%t, %k] : memref<32x2xf64>
    %v = affine.load %x[%t, 1] : memref<32x2xf64>
    affine.store %u, %y[%t, 0] : memref<32x2xf64>
    gpu.barrier
    affine.store %v, %y[%t, 1] : memref<32x2xf64>
    gpu.terminator
  }
  return
}
