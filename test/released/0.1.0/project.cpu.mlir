#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> (d0 * 64)>
#map2 = affine_map<(d0) -> ((d0 floordiv 2) * 2)>
module attributes {hybrid.cpu = "x86-64"} {
  func.func @project(%arg0: memref<?x12xf32> {hybrid.sizes = ["M", ""]}, %arg1: memref<12x16xf32>, %arg2: memref<?x16xf32> {hybrid.sizes = ["M", ""], hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1024, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1024, 0, 0, 0, 0, 0, 0, 0>} {
    %c12 = arith.constant 12 : index
    %c8 = arith.constant 8 : index
    %c4 = arith.constant 4 : index
    %cst = arith.constant 6.250000e-02 : f64
    %cst_0 = arith.constant 26.965333333333334 : f64
    %c64 = arith.constant 64 : index
    %c63 = arith.constant 63 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg2, %c0 : memref<?x16xf32>
    %dim_1 = memref.dim %arg0, %c0 : memref<?x12xf32>
    %0 = arith.addi %dim_1, %c63 : index
    %1 = arith.floordivsi %0, %c64 : index
    %2 = arith.muli %c1, %1 : index
    %3 = hybrid.thread_count
    %4 = arith.index_cast %1 : index to i64
    %5 = arith.sitofp %4 : i64 to f64
    %6 = arith.mulf %5, %cst : f64
    %7 = arith.mulf %cst_0, %6 : f64
    %8 = arith.fptosi %7 : f64 to i32
    %9 = arith.index_cast %8 : i32 to index
    %10 = arith.maxsi %9, %c1 : index
    %11 = arith.minsi %3, %10 : index
    %12 = arith.maxsi %2, %c1 : index
    %13 = arith.minsi %11, %12 : index
    hybrid.tasks %arg3 < %13 {
      %14 = arith.divui %2, %13 : index
      %15 = arith.muli %arg3, %14 : index
      %16 = arith.remui %2, %13 : index
      %17 = arith.minsi %arg3, %16 : index
      %18 = arith.addi %15, %17 : index
      %19 = arith.minui %18, %2 : index
      %20 = arith.minsi %19, %2 : index
      %21 = arith.addi %arg3, %c1 : index
      %22 = arith.muli %21, %14 : index
      %23 = arith.minsi %21, %16 : index
      %24 = arith.addi %22, %23 : index
      %25 = arith.minui %24, %2 : index
      %26 = arith.minsi %25, %2 : index
      affine.for %arg4 = #map(%20) to #map(%26) {
        %27 = arith.muli %arg4, %c64 : index
        %28 = arith.addi %27, %c64 : index
        %29 = arith.minsi %28, %dim_1 : index
        hybrid.scope {
          affine.for %arg5 = #map1(%arg4) to #map2(%29) step 2 {
            %30 = arith.addi %arg5, %c1 : index
            %31 = arith.cmpi ult, %arg5, %dim : index
            %alloca = memref.alloca() : memref<vector<4xf32>>
            %alloca_2 = memref.alloca() : memref<vector<4xf32>>
            %alloca_3 = memref.alloca() : memref<vector<4xf32>>
            %alloca_4 = memref.alloca() : memref<vector<4xf32>>
            scf.if %31 {
              %33 = hybrid.vector_load %arg2[%arg5, %c0] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %33, %alloca[] : memref<vector<4xf32>>
              %34 = hybrid.vector_load %arg2[%arg5, %c4] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %34, %alloca_2[] : memref<vector<4xf32>>
              %35 = hybrid.vector_load %arg2[%arg5, %c8] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %35, %alloca_3[] : memref<vector<4xf32>>
              %36 = hybrid.vector_load %arg2[%arg5, %c12] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %36, %alloca_4[] : memref<vector<4xf32>>
            }
            %32 = arith.cmpi ult, %30, %dim : index
            %alloca_5 = memref.alloca() : memref<vector<4xf32>>
            %alloca_6 = memref.alloca() : memref<vector<4xf32>>
            %alloca_7 = memref.alloca() : memref<vector<4xf32>>
            %alloca_8 = memref.alloca() : memref<vector<4xf32>>
            scf.if %32 {
              %33 = hybrid.vector_load %arg2[%30, %c0] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %33, %alloca_5[] : memref<vector<4xf32>>
              %34 = hybrid.vector_load %arg2[%30, %c4] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %34, %alloca_6[] : memref<vector<4xf32>>
              %35 = hybrid.vector_load %arg2[%30, %c8] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %35, %alloca_7[] : memref<vector<4xf32>>
              %36 = hybrid.vector_load %arg2[%30, %c12] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %36, %alloca_8[] : memref<vector<4xf32>>
            }
            affine.for %arg6 = 0 to 12 {
              %33 = affine.load %alloca[] : memref<vector<4xf32>>
              %34 = affine.load %arg0[%arg5, %arg6] : memref<?x12xf32>
              %35 = hybrid.vector_load %arg1[%arg6, %c0] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %36 = vector.broadcast %34 : f32 to vector<4xf32>
              %37 = arith.mulf %36, %35 : vector<4xf32>
              %38 = arith.addf %33, %37 : vector<4xf32>
              affine.store %38, %alloca[] : memref<vector<4xf32>>
              %39 = affine.load %alloca_2[] : memref<vector<4xf32>>
              %40 = hybrid.vector_load %arg1[%arg6, %c4] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %41 = arith.mulf %36, %40 : vector<4xf32>
              %42 = arith.addf %39, %41 : vector<4xf32>
              affine.store %42, %alloca_2[] : memref<vector<4xf32>>
              %43 = affine.load %alloca_3[] : memref<vector<4xf32>>
              %44 = hybrid.vector_load %arg1[%arg6, %c8] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %45 = arith.mulf %36, %44 : vector<4xf32>
              %46 = arith.addf %43, %45 : vector<4xf32>
              affine.store %46, %alloca_3[] : memref<vector<4xf32>>
              %47 = affine.load %alloca_4[] : memref<vector<4xf32>>
              %48 = hybrid.vector_load %arg1[%arg6, %c12] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %49 = arith.mulf %36, %48 : vector<4xf32>
              %50 = arith.addf %47, %49 : vector<4xf32>
              affine.store %50, %alloca_4[] : memref<vector<4xf32>>
              %51 = affine.load %alloca_5[] : memref<vector<4xf32>>
              %52 = affine.load %arg0[%arg5 + 1, %arg6] : memref<?x12xf32>
              %53 = vector.broadcast %52 : f32 to vector<4xf32>
              %54 = arith.mulf %53, %35 : vector<4xf32>
              %55 = arith.addf %51, %54 : vector<4xf32>
              affine.store %55, %alloca_5[] : memref<vector<4xf32>>
              %56 = affine.load %alloca_6[] : memref<vector<4xf32>>
              %57 = arith.mulf %53, %40 : vector<4xf32>
              %58 = arith.addf %56, %57 : vector<4xf32>
              affine.store %58, %alloca_6[] : memref<vector<4xf32>>
              %59 = affine.load %alloca_7[] : memref<vector<4xf32>>
              %60 = arith.mulf %53, %44 : vector<4xf32>
              %61 = arith.addf %59, %60 : vector<4xf32>
              affine.store %61, %alloca_7[] : memref<vector<4xf32>>
              %62 = affine.load %alloca_8[] : memref<vector<4xf32>>
              %63 = arith.mulf %53, %48 : vector<4xf32>
              %64 = arith.addf %62, %63 : vector<4xf32>
              affine.store %64, %alloca_8[] : memref<vector<4xf32>>
            }
            scf.if %31 {
              %33 = affine.load %alloca[] : memref<vector<4xf32>>
              hybrid.vector_store %33, %arg2[%arg5, %c0] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %34 = affine.load %alloca_2[] : memref<vector<4xf32>>
              hybrid.vector_store %34, %arg2[%arg5, %c4] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %35 = affine.load %alloca_3[] : memref<vector<4xf32>>
              hybrid.vector_store %35, %arg2[%arg5, %c8] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %36 = affine.load %alloca_4[] : memref<vector<4xf32>>
              hybrid.vector_store %36, %arg2[%arg5, %c12] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
            }
            scf.if %32 {
              %33 = affine.load %alloca_5[] : memref<vector<4xf32>>
              hybrid.vector_store %33, %arg2[%30, %c0] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %34 = affine.load %alloca_6[] : memref<vector<4xf32>>
              hybrid.vector_store %34, %arg2[%30, %c4] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %35 = affine.load %alloca_7[] : memref<vector<4xf32>>
              hybrid.vector_store %35, %arg2[%30, %c8] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %36 = affine.load %alloca_8[] : memref<vector<4xf32>>
              hybrid.vector_store %36, %arg2[%30, %c12] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
            }
          }
        }
        hybrid.scope {
          affine.for %arg5 = #map2(%29) to #map(%29) {
            %30 = arith.cmpi ult, %arg5, %dim : index
            %alloca = memref.alloca() : memref<vector<4xf32>>
            %alloca_2 = memref.alloca() : memref<vector<4xf32>>
            %alloca_3 = memref.alloca() : memref<vector<4xf32>>
            %alloca_4 = memref.alloca() : memref<vector<4xf32>>
            scf.if %30 {
              %31 = hybrid.vector_load %arg2[%arg5, %c0] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %31, %alloca[] : memref<vector<4xf32>>
              %32 = hybrid.vector_load %arg2[%arg5, %c4] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %32, %alloca_2[] : memref<vector<4xf32>>
              %33 = hybrid.vector_load %arg2[%arg5, %c8] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %33, %alloca_3[] : memref<vector<4xf32>>
              %34 = hybrid.vector_load %arg2[%arg5, %c12] steps [0, 1] : memref<?x16xf32>[index, index] -> vector<4xf32>
              affine.store %34, %alloca_4[] : memref<vector<4xf32>>
            }
            affine.for %arg6 = 0 to 12 {
              %31 = affine.load %alloca[] : memref<vector<4xf32>>
              %32 = affine.load %arg0[%arg5, %arg6] : memref<?x12xf32>
              %33 = hybrid.vector_load %arg1[%arg6, %c0] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %34 = vector.broadcast %32 : f32 to vector<4xf32>
              %35 = arith.mulf %34, %33 : vector<4xf32>
              %36 = arith.addf %31, %35 : vector<4xf32>
              affine.store %36, %alloca[] : memref<vector<4xf32>>
              %37 = affine.load %alloca_2[] : memref<vector<4xf32>>
              %38 = hybrid.vector_load %arg1[%arg6, %c4] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %39 = arith.mulf %34, %38 : vector<4xf32>
              %40 = arith.addf %37, %39 : vector<4xf32>
              affine.store %40, %alloca_2[] : memref<vector<4xf32>>
              %41 = affine.load %alloca_3[] : memref<vector<4xf32>>
              %42 = hybrid.vector_load %arg1[%arg6, %c8] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %43 = arith.mulf %34, %42 : vector<4xf32>
              %44 = arith.addf %41, %43 : vector<4xf32>
              affine.store %44, %alloca_3[] : memref<vector<4xf32>>
              %45 = affine.load %alloca_4[] : memref<vector<4xf32>>
              %46 = hybrid.vector_load %arg1[%arg6, %c12] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
              %47 = arith.mulf %34, %46 : vector<4xf32>
              %48 = arith.addf %45, %47 : vector<4xf32>
              affine.store %48, %alloca_4[] : memref<vector<4xf32>>
            }
            scf.if %30 {
              %31 = affine.load %alloca[] : memref<vector<4xf32>>
              hybrid.vector_store %31, %arg2[%arg5, %c0] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %32 = affine.load %alloca_2[] : memref<vector<4xf32>>
              hybrid.vector_store %32, %arg2[%arg5, %c4] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %33 = affine.load %alloca_3[] : memref<vector<4xf32>>
              hybrid.vector_store %33, %arg2[%arg5, %c8] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
              %34 = affine.load %alloca_4[] : memref<vector<4xf32>>
              hybrid.vector_store %34, %arg2[%arg5, %c12] steps [0, 1] : vector<4xf32> -> memref<?x16xf32>[index, index]
            }
          }
        }
      }
    }
    return
  }
}

