#map = affine_map<(d0) -> (d0)>
module {
  func.func @tally(%arg0: memref<?xi32> {hybrid.sizes = ["N"]}, %arg1: memref<?xi64> {hybrid.sizes = ["N"]}, %arg2: memref<5xi32> {hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1048576, 0, 0, 0, 0, 0, 0, 0, 1048576, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>} {
    %c5 = arith.constant 5 : index
    %c2_i32 = arith.constant 2 : i32
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?xi32>
    affine.for %arg3 = 0 to #map(%dim) {
      %0 = affine.load %arg0[%arg3] : memref<?xi32>
      %1 = arith.cmpi sgt, %0, %c0_i32 : i32
      scf.if %1 {
        %2 = affine.load %arg1[%arg3] : memref<?xi64>
        %3 = arith.index_cast %2 : i64 to index
        %4 = arith.cmpi ult, %3, %c5 : index
        %5 = hybrid.check %4, "IndexError", "index {} is out of range for axis 0 of 'totals', whose size is {}" (%3, %c5 : index, index) -> index
        %6 = memref.load %arg2[%5] : memref<5xi32>
        %7 = arith.floordivsi %0, %c2_i32 : i32
        %8 = arith.addi %6, %7 : i32
        memref.store %8, %arg2[%5] : memref<5xi32>
      }
    }
    return
  }
}

