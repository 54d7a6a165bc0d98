#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> ((d0 + 255) floordiv 256)>
module attributes {hybrid.gpu = "sm_80"} {
  func.func @tally(%arg0: memref<?xi32> {hybrid.sizes = ["N"]}, %arg1: memref<?xi64> {hybrid.sizes = ["N"]}, %arg2: memref<5xi32> {hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1048576, 0, 0, 0, 0, 0, 0, 0, 1048576, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>} {
    %c5 = arith.constant 5 : index
    %c2_i32 = arith.constant 2 : i32
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?xi32>
    %c1 = arith.constant 1 : index
    %c255 = arith.constant 255 : index
    %c256 = arith.constant 256 : index
    %c864 = arith.constant 864 : index
    %0 = arith.addi %dim, %c255 : index
    %1 = arith.floordivsi %0, %c256 : index
    %2 = arith.minsi %1, %c864 : index
    gpu.launch blocks(%arg3, %arg4, %arg5) in (%arg9 = %2, %arg10 = %c1, %arg11 = %c1) threads(%arg6, %arg7, %arg8) in (%arg12 = %c256, %arg13 = %c1, %arg14 = %c1) {
      %alloca = memref.alloca() : memref<5xi32, 3>
      affine.for %arg15 = #map(%arg6) to 5 step 256 {
        affine.store %c0_i32, %alloca[%arg15] : memref<5xi32, 3>
      }
      gpu.barrier
      affine.for %arg15 = #map(%arg3) to #map1(%dim) step 864 {
        %3 = arith.muli %arg15, %c256 : index
        %4 = arith.addi %arg6, %3 : index
        %5 = arith.cmpi slt, %4, %dim : index
        scf.if %5 {
          %6 = affine.load %arg0[%arg6 + %arg15 * 256] : memref<?xi32>
          %7 = arith.cmpi sgt, %6, %c0_i32 : i32
          scf.if %7 {
            %8 = affine.load %arg1[%arg6 + %arg15 * 256] : memref<?xi64>
            %9 = arith.index_cast %8 : i64 to index
            %10 = arith.cmpi ult, %9, %c5 : index
            %11 = hybrid.check %10, "IndexError", "index {} is out of range for axis 0 of 'totals', whose size is {}" (%9, %c5 : index, index) -> index
            %12 = arith.floordivsi %6, %c2_i32 : i32
            %13 = arith.addi %c0_i32, %12 : i32
            %14 = memref.atomic_rmw addi %13, %alloca[%11] : (i32, memref<5xi32, 3>) -> i32
          }
        }
      }
      gpu.barrier
      affine.for %arg15 = #map(%arg6) to 5 step 256 {
        %3 = affine.load %alloca[%arg15] : memref<5xi32, 3>
        %4 = arith.cmpi ne, %3, %c0_i32 : i32
        scf.if %4 {
          %5 = memref.atomic_rmw addi %3, %arg2[%arg15] : (i32, memref<5xi32>) -> i32
        }
      }
      gpu.terminator
    }
    return
  }
}

