#map = affine_map<(d0) -> (d0)>
module {
  func.func @project(%arg0: memref<?x12xf32> {hybrid.sizes = ["M", ""]}, %arg1: memref<12x16xf32>, %arg2: memref<?x16xf32> {hybrid.sizes = ["M", ""], hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1024, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1024, 0, 0, 0, 0, 0, 0, 0>} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?x12xf32>
    affine.for %arg3 = 0 to #map(%dim) {
      affine.for %arg4 = 0 to 16 {
        affine.for %arg5 = 0 to 12 {
          %0 = affine.load %arg2[%arg3, %arg4] : memref<?x16xf32>
          %1 = affine.load %arg0[%arg3, %arg5] : memref<?x12xf32>
          %2 = affine.load %arg1[%arg5, %arg4] : memref<12x16xf32>
          %3 = arith.mulf %1, %2 : f32
          %4 = arith.addf %0, %3 : f32
          affine.store %4, %arg2[%arg3, %arg4] : memref<?x16xf32>
        }
      }
    }
    return
  }
}

