#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> (((d0 + 3) floordiv 4 + 3) floordiv 4)>
module attributes {hybrid.gpu = "sm_80"} {
  func.func @project(%arg0: memref<?x12xf32> {hybrid.sizes = ["M", ""]}, %arg1: memref<12x16xf32>, %arg2: memref<?x16xf32> {hybrid.sizes = ["M", ""], hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1024, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1024, 0, 0, 0, 0, 0, 0, 0>} {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?x12xf32>
    %dim_0 = memref.dim %arg2, %c0 : memref<?x16xf32>
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c2147483647 = arith.constant 2147483647 : index
    %c32 = arith.constant 32 : index
    %c16 = arith.constant 16 : index
    %c8 = arith.constant 8 : index
    %c-1 = arith.constant -1 : index
    %c2 = arith.constant 2 : index
    %c11 = arith.constant 11 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %c7 = arith.constant 7 : index
    %0 = arith.addi %dim, %c3 : index
    %1 = arith.floordivsi %0, %c4 : index
    %2 = arith.addi %1, %c3 : index
    %3 = arith.floordivsi %2, %c4 : index
    %4 = arith.minsi %3, %c2147483647 : index
    %5 = arith.addi %1, %c-1 : index
    %6 = arith.maxsi %5, %c0 : index
    %7 = arith.addi %dim, %c-1 : index
    gpu.launch blocks(%arg3, %arg4, %arg5) in (%arg9 = %4, %arg10 = %c1, %arg11 = %c1) threads(%arg6, %arg7, %arg8) in (%arg12 = %c32, %arg13 = %c1, %arg14 = %c1) {
      %alloca = memref.alloca() : memref<2x8x20xf32, 3>
      %alloca_1 = memref.alloca() : memref<2x8x36xf32, 3>
      affine.for %arg15 = #map(%arg3) to #map1(%dim) step 2147483647 {
        %8 = arith.remui %arg15, %3 : index
        %9 = arith.cmpi slt, %c0, %dim : index
        %10 = arith.muli %8, %c16 : index
        %11 = arith.cmpi slt, %10, %dim : index
        %12 = arith.andi %9, %11 : i1
        scf.if %12 {
          %13 = arith.index_castui %arg6 : index to i32
          %14 = arith.index_castui %c8 : index to i32
          %15 = arith.divui %13, %14 : i32
          %16 = arith.index_castui %15 : i32 to index
          %17 = arith.remui %13, %14 : i32
          %18 = arith.index_castui %17 : i32 to index
          %19 = arith.muli %8, %c4 : index
          %20 = arith.addi %19, %16 : index
          %21 = arith.cmpi slt, %20, %1 : index
          %22 = arith.minsi %20, %6 : index
          %23 = arith.muli %22, %c4 : index
          %24 = arith.cmpi slt, %23, %dim : index
          %25 = arith.minsi %23, %7 : index
          %26 = arith.andi %21, %24 : i1
          %27 = arith.addi %23, %c1 : index
          %28 = arith.cmpi slt, %27, %dim : index
          %29 = arith.minsi %27, %7 : index
          %30 = arith.andi %21, %28 : i1
          %31 = arith.addi %23, %c2 : index
          %32 = arith.cmpi slt, %31, %dim : index
          %33 = arith.minsi %31, %7 : index
          %34 = arith.andi %21, %32 : i1
          %35 = arith.addi %23, %c3 : index
          %36 = arith.cmpi slt, %35, %dim : index
          %37 = arith.minsi %35, %7 : index
          %38 = arith.andi %21, %36 : i1
          %39 = arith.cmpi slt, %18, %c4 : index
          %40 = arith.minsi %18, %c3 : index
          %41 = arith.cmpi ult, %25, %dim_0 : index
          %alloca_2 = memref.alloca() : memref<f32>
          scf.if %41 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %94 = memref.load %arg2[%25, %93] : memref<?x16xf32>
            affine.store %94, %alloca_2[] : memref<f32>
          }
          %alloca_3 = memref.alloca() : memref<f32>
          scf.if %41 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c1_30 = arith.constant 1 : index
            %94 = arith.addi %93, %c1_30 : index
            %95 = memref.load %arg2[%25, %94] : memref<?x16xf32>
            affine.store %95, %alloca_3[] : memref<f32>
          }
          %alloca_4 = memref.alloca() : memref<f32>
          scf.if %41 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c2_30 = arith.constant 2 : index
            %94 = arith.addi %93, %c2_30 : index
            %95 = memref.load %arg2[%25, %94] : memref<?x16xf32>
            affine.store %95, %alloca_4[] : memref<f32>
          }
          %alloca_5 = memref.alloca() : memref<f32>
          scf.if %41 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c3_30 = arith.constant 3 : index
            %94 = arith.addi %93, %c3_30 : index
            %95 = memref.load %arg2[%25, %94] : memref<?x16xf32>
            affine.store %95, %alloca_5[] : memref<f32>
          }
          %42 = arith.cmpi ult, %29, %dim_0 : index
          %alloca_6 = memref.alloca() : memref<f32>
          scf.if %42 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %94 = memref.load %arg2[%29, %93] : memref<?x16xf32>
            affine.store %94, %alloca_6[] : memref<f32>
          }
          %alloca_7 = memref.alloca() : memref<f32>
          scf.if %42 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c1_30 = arith.constant 1 : index
            %94 = arith.addi %93, %c1_30 : index
            %95 = memref.load %arg2[%29, %94] : memref<?x16xf32>
            affine.store %95, %alloca_7[] : memref<f32>
          }
          %alloca_8 = memref.alloca() : memref<f32>
          scf.if %42 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c2_30 = arith.constant 2 : index
            %94 = arith.addi %93, %c2_30 : index
            %95 = memref.load %arg2[%29, %94] : memref<?x16xf32>
            affine.store %95, %alloca_8[] : memref<f32>
          }
          %alloca_9 = memref.alloca() : memref<f32>
          scf.if %42 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c3_30 = arith.constant 3 : index
            %94 = arith.addi %93, %c3_30 : index
            %95 = memref.load %arg2[%29, %94] : memref<?x16xf32>
            affine.store %95, %alloca_9[] : memref<f32>
          }
          %43 = arith.cmpi ult, %33, %dim_0 : index
          %alloca_10 = memref.alloca() : memref<f32>
          scf.if %43 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %94 = memref.load %arg2[%33, %93] : memref<?x16xf32>
            affine.store %94, %alloca_10[] : memref<f32>
          }
          %alloca_11 = memref.alloca() : memref<f32>
          scf.if %43 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c1_30 = arith.constant 1 : index
            %94 = arith.addi %93, %c1_30 : index
            %95 = memref.load %arg2[%33, %94] : memref<?x16xf32>
            affine.store %95, %alloca_11[] : memref<f32>
          }
          %alloca_12 = memref.alloca() : memref<f32>
          scf.if %43 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c2_30 = arith.constant 2 : index
            %94 = arith.addi %93, %c2_30 : index
            %95 = memref.load %arg2[%33, %94] : memref<?x16xf32>
            affine.store %95, %alloca_12[] : memref<f32>
          }
          %alloca_13 = memref.alloca() : memref<f32>
          scf.if %43 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c3_30 = arith.constant 3 : index
            %94 = arith.addi %93, %c3_30 : index
            %95 = memref.load %arg2[%33, %94] : memref<?x16xf32>
            affine.store %95, %alloca_13[] : memref<f32>
          }
          %44 = arith.cmpi ult, %37, %dim_0 : index
          %alloca_14 = memref.alloca() : memref<f32>
          scf.if %44 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %94 = memref.load %arg2[%37, %93] : memref<?x16xf32>
            affine.store %94, %alloca_14[] : memref<f32>
          }
          %alloca_15 = memref.alloca() : memref<f32>
          scf.if %44 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c1_30 = arith.constant 1 : index
            %94 = arith.addi %93, %c1_30 : index
            %95 = memref.load %arg2[%37, %94] : memref<?x16xf32>
            affine.store %95, %alloca_15[] : memref<f32>
          }
          %alloca_16 = memref.alloca() : memref<f32>
          scf.if %44 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c2_30 = arith.constant 2 : index
            %94 = arith.addi %93, %c2_30 : index
            %95 = memref.load %arg2[%37, %94] : memref<?x16xf32>
            affine.store %95, %alloca_16[] : memref<f32>
          }
          %alloca_17 = memref.alloca() : memref<f32>
          scf.if %44 {
            %c4_29 = arith.constant 4 : index
            %93 = arith.muli %40, %c4_29 : index
            %c3_30 = arith.constant 3 : index
            %94 = arith.addi %93, %c3_30 : index
            %95 = memref.load %arg2[%37, %94] : memref<?x16xf32>
            affine.store %95, %alloca_17[] : memref<f32>
          }
          %45 = arith.index_castui %c2 : index to i32
          %46 = arith.remui %13, %45 : i32
          %47 = arith.index_castui %46 : i32 to index
          %48 = arith.divui %13, %45 : i32
          %49 = arith.index_castui %48 : i32 to index
          %50 = arith.index_castui %49 : index to i32
          %51 = arith.index_castui %c4 : index to i32
          %52 = arith.divui %50, %51 : i32
          %53 = arith.index_castui %52 : i32 to index
          %54 = arith.remui %50, %51 : i32
          %55 = arith.index_castui %54 : i32 to index
          %56 = arith.addi %19, %53 : index
          %57 = arith.minsi %56, %6 : index
          %58 = arith.muli %57, %c4 : index
          %59 = arith.addi %55, %58 : index
          %60 = arith.minsi %59, %7 : index
          %61 = arith.muli %47, %c4 : index
          %62 = hybrid.vector_load %arg0[%60, %61] steps [0, 1] : memref<?x12xf32>[index, index] -> vector<4xf32>
          %63 = vector.extract %62[0] : f32 from vector<4xf32>
          %64 = vector.extract %62[1] : f32 from vector<4xf32>
          %65 = vector.extract %62[2] : f32 from vector<4xf32>
          %66 = vector.extract %62[3] : f32 from vector<4xf32>
          %67 = arith.muli %40, %c4 : index
          %68 = hybrid.vector_load %arg1[%16, %67] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
          %69 = vector.extract %68[0] : f32 from vector<4xf32>
          %70 = vector.extract %68[1] : f32 from vector<4xf32>
          %71 = vector.extract %68[2] : f32 from vector<4xf32>
          %72 = vector.extract %68[3] : f32 from vector<4xf32>
          %73 = arith.addi %16, %c4 : index
          %74 = hybrid.vector_load %arg1[%73, %67] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
          %75 = vector.extract %74[0] : f32 from vector<4xf32>
          %76 = vector.extract %74[1] : f32 from vector<4xf32>
          %77 = vector.extract %74[2] : f32 from vector<4xf32>
          %78 = vector.extract %74[3] : f32 from vector<4xf32>
          %c0_18 = arith.constant 0 : index
          %c4_19 = arith.constant 4 : index
          %79 = arith.muli %47, %c4_19 : index
          memref.store %63, %alloca[%c0_18, %79, %49] : memref<2x8x20xf32, 3>
          %c0_20 = arith.constant 0 : index
          %c4_21 = arith.constant 4 : index
          %80 = arith.muli %47, %c4_21 : index
          %c1_22 = arith.constant 1 : index
          %81 = arith.addi %80, %c1_22 : index
          memref.store %64, %alloca[%c0_20, %81, %49] : memref<2x8x20xf32, 3>
          %c0_23 = arith.constant 0 : index
          %c4_24 = arith.constant 4 : index
          %82 = arith.muli %47, %c4_24 : index
          %c2_25 = arith.constant 2 : index
          %83 = arith.addi %82, %c2_25 : index
          memref.store %65, %alloca[%c0_23, %83, %49] : memref<2x8x20xf32, 3>
          %c0_26 = arith.constant 0 : index
          %c4_27 = arith.constant 4 : index
          %84 = arith.muli %47, %c4_27 : index
          %c3_28 = arith.constant 3 : index
          %85 = arith.addi %84, %c3_28 : index
          memref.store %66, %alloca[%c0_26, %85, %49] : memref<2x8x20xf32, 3>
          %86 = arith.muli %18, %c4 : index
          %87 = vector.from_elements %69, %70, %71, %72 : vector<4xf32>
          hybrid.vector_store %87, %alloca_1[%c0, %16, %86] steps [0, 0, 1] : vector<4xf32> -> memref<2x8x36xf32, 3>[index, index, index]
          %88 = vector.from_elements %75, %76, %77, %78 : vector<4xf32>
          hybrid.vector_store %88, %alloca_1[%c0, %73, %86] steps [0, 0, 1] : vector<4xf32> -> memref<2x8x36xf32, 3>[index, index, index]
          gpu.barrier
          affine.for %arg16 = 0 to 1 {
            %93 = hybrid.vector_load %arg0[%60, %c8] steps [0, 1] : memref<?x12xf32>[index, index] -> vector<4xf32>
            %94 = vector.extract %93[0] : f32 from vector<4xf32>
            %95 = vector.extract %93[1] : f32 from vector<4xf32>
            %96 = vector.extract %93[2] : f32 from vector<4xf32>
            %97 = vector.extract %93[3] : f32 from vector<4xf32>
            %98 = arith.muli %arg16, %c8 : index
            %99 = arith.addi %98, %16 : index
            %100 = arith.addi %99, %c8 : index
            %101 = hybrid.vector_load %arg1[%100, %67] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
            %102 = vector.extract %101[0] : f32 from vector<4xf32>
            %103 = vector.extract %101[1] : f32 from vector<4xf32>
            %104 = vector.extract %101[2] : f32 from vector<4xf32>
            %105 = vector.extract %101[3] : f32 from vector<4xf32>
            %106 = hybrid.vector_load %arg1[%c11, %67] steps [0, 1] : memref<12x16xf32>[index, index] -> vector<4xf32>
            %107 = vector.extract %106[0] : f32 from vector<4xf32>
            %108 = vector.extract %106[1] : f32 from vector<4xf32>
            %109 = vector.extract %106[2] : f32 from vector<4xf32>
            %110 = vector.extract %106[3] : f32 from vector<4xf32>
            %111 = arith.muli %16, %c4 : index
            %112 = hybrid.vector_load %alloca[%arg16, %c0, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %113 = vector.extract %112[0] : f32 from vector<4xf32>
            %114 = vector.extract %112[1] : f32 from vector<4xf32>
            %115 = vector.extract %112[2] : f32 from vector<4xf32>
            %116 = vector.extract %112[3] : f32 from vector<4xf32>
            %117 = hybrid.vector_load %alloca_1[%arg16, %c0, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %118 = vector.extract %117[0] : f32 from vector<4xf32>
            %119 = vector.extract %117[1] : f32 from vector<4xf32>
            %120 = vector.extract %117[2] : f32 from vector<4xf32>
            %121 = vector.extract %117[3] : f32 from vector<4xf32>
            %122 = affine.load %alloca_2[] : memref<f32>
            %123 = arith.mulf %113, %118 : f32
            %124 = arith.addf %122, %123 : f32
            %125 = affine.load %alloca_3[] : memref<f32>
            %126 = arith.mulf %113, %119 : f32
            %127 = arith.addf %125, %126 : f32
            %128 = affine.load %alloca_4[] : memref<f32>
            %129 = arith.mulf %113, %120 : f32
            %130 = arith.addf %128, %129 : f32
            %131 = affine.load %alloca_5[] : memref<f32>
            %132 = arith.mulf %113, %121 : f32
            %133 = arith.addf %131, %132 : f32
            %134 = affine.load %alloca_6[] : memref<f32>
            %135 = arith.mulf %114, %118 : f32
            %136 = arith.addf %134, %135 : f32
            %137 = affine.load %alloca_7[] : memref<f32>
            %138 = arith.mulf %114, %119 : f32
            %139 = arith.addf %137, %138 : f32
            %140 = affine.load %alloca_8[] : memref<f32>
            %141 = arith.mulf %114, %120 : f32
            %142 = arith.addf %140, %141 : f32
            %143 = affine.load %alloca_9[] : memref<f32>
            %144 = arith.mulf %114, %121 : f32
            %145 = arith.addf %143, %144 : f32
            %146 = affine.load %alloca_10[] : memref<f32>
            %147 = arith.mulf %115, %118 : f32
            %148 = arith.addf %146, %147 : f32
            %149 = affine.load %alloca_11[] : memref<f32>
            %150 = arith.mulf %115, %119 : f32
            %151 = arith.addf %149, %150 : f32
            %152 = affine.load %alloca_12[] : memref<f32>
            %153 = arith.mulf %115, %120 : f32
            %154 = arith.addf %152, %153 : f32
            %155 = affine.load %alloca_13[] : memref<f32>
            %156 = arith.mulf %115, %121 : f32
            %157 = arith.addf %155, %156 : f32
            %158 = affine.load %alloca_14[] : memref<f32>
            %159 = arith.mulf %116, %118 : f32
            %160 = arith.addf %158, %159 : f32
            %161 = affine.load %alloca_15[] : memref<f32>
            %162 = arith.mulf %116, %119 : f32
            %163 = arith.addf %161, %162 : f32
            %164 = affine.load %alloca_16[] : memref<f32>
            %165 = arith.mulf %116, %120 : f32
            %166 = arith.addf %164, %165 : f32
            %167 = affine.load %alloca_17[] : memref<f32>
            %168 = arith.mulf %116, %121 : f32
            %169 = arith.addf %167, %168 : f32
            %170 = hybrid.vector_load %alloca[%arg16, %c1, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %171 = vector.extract %170[0] : f32 from vector<4xf32>
            %172 = vector.extract %170[1] : f32 from vector<4xf32>
            %173 = vector.extract %170[2] : f32 from vector<4xf32>
            %174 = vector.extract %170[3] : f32 from vector<4xf32>
            %175 = hybrid.vector_load %alloca_1[%arg16, %c1, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %176 = vector.extract %175[0] : f32 from vector<4xf32>
            %177 = vector.extract %175[1] : f32 from vector<4xf32>
            %178 = vector.extract %175[2] : f32 from vector<4xf32>
            %179 = vector.extract %175[3] : f32 from vector<4xf32>
            %180 = arith.mulf %171, %176 : f32
            %181 = arith.addf %124, %180 : f32
            %182 = arith.mulf %171, %177 : f32
            %183 = arith.addf %127, %182 : f32
            %184 = arith.mulf %171, %178 : f32
            %185 = arith.addf %130, %184 : f32
            %186 = arith.mulf %171, %179 : f32
            %187 = arith.addf %133, %186 : f32
            %188 = arith.mulf %172, %176 : f32
            %189 = arith.addf %136, %188 : f32
            %190 = arith.mulf %172, %177 : f32
            %191 = arith.addf %139, %190 : f32
            %192 = arith.mulf %172, %178 : f32
            %193 = arith.addf %142, %192 : f32
            %194 = arith.mulf %172, %179 : f32
            %195 = arith.addf %145, %194 : f32
            %196 = arith.mulf %173, %176 : f32
            %197 = arith.addf %148, %196 : f32
            %198 = arith.mulf %173, %177 : f32
            %199 = arith.addf %151, %198 : f32
            %200 = arith.mulf %173, %178 : f32
            %201 = arith.addf %154, %200 : f32
            %202 = arith.mulf %173, %179 : f32
            %203 = arith.addf %157, %202 : f32
            %204 = arith.mulf %174, %176 : f32
            %205 = arith.addf %160, %204 : f32
            %206 = arith.mulf %174, %177 : f32
            %207 = arith.addf %163, %206 : f32
            %208 = arith.mulf %174, %178 : f32
            %209 = arith.addf %166, %208 : f32
            %210 = arith.mulf %174, %179 : f32
            %211 = arith.addf %169, %210 : f32
            %212 = hybrid.vector_load %alloca[%arg16, %c2, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %213 = vector.extract %212[0] : f32 from vector<4xf32>
            %214 = vector.extract %212[1] : f32 from vector<4xf32>
            %215 = vector.extract %212[2] : f32 from vector<4xf32>
            %216 = vector.extract %212[3] : f32 from vector<4xf32>
            %217 = hybrid.vector_load %alloca_1[%arg16, %c2, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %218 = vector.extract %217[0] : f32 from vector<4xf32>
            %219 = vector.extract %217[1] : f32 from vector<4xf32>
            %220 = vector.extract %217[2] : f32 from vector<4xf32>
            %221 = vector.extract %217[3] : f32 from vector<4xf32>
            %222 = arith.mulf %213, %218 : f32
            %223 = arith.addf %181, %222 : f32
            %224 = arith.mulf %213, %219 : f32
            %225 = arith.addf %183, %224 : f32
            %226 = arith.mulf %213, %220 : f32
            %227 = arith.addf %185, %226 : f32
            %228 = arith.mulf %213, %221 : f32
            %229 = arith.addf %187, %228 : f32
            %230 = arith.mulf %214, %218 : f32
            %231 = arith.addf %189, %230 : f32
            %232 = arith.mulf %214, %219 : f32
            %233 = arith.addf %191, %232 : f32
            %234 = arith.mulf %214, %220 : f32
            %235 = arith.addf %193, %234 : f32
            %236 = arith.mulf %214, %221 : f32
            %237 = arith.addf %195, %236 : f32
            %238 = arith.mulf %215, %218 : f32
            %239 = arith.addf %197, %238 : f32
            %240 = arith.mulf %215, %219 : f32
            %241 = arith.addf %199, %240 : f32
            %242 = arith.mulf %215, %220 : f32
            %243 = arith.addf %201, %242 : f32
            %244 = arith.mulf %215, %221 : f32
            %245 = arith.addf %203, %244 : f32
            %246 = arith.mulf %216, %218 : f32
            %247 = arith.addf %205, %246 : f32
            %248 = arith.mulf %216, %219 : f32
            %249 = arith.addf %207, %248 : f32
            %250 = arith.mulf %216, %220 : f32
            %251 = arith.addf %209, %250 : f32
            %252 = arith.mulf %216, %221 : f32
            %253 = arith.addf %211, %252 : f32
            %254 = hybrid.vector_load %alloca[%arg16, %c3, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %255 = vector.extract %254[0] : f32 from vector<4xf32>
            %256 = vector.extract %254[1] : f32 from vector<4xf32>
            %257 = vector.extract %254[2] : f32 from vector<4xf32>
            %258 = vector.extract %254[3] : f32 from vector<4xf32>
            %259 = hybrid.vector_load %alloca_1[%arg16, %c3, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %260 = vector.extract %259[0] : f32 from vector<4xf32>
            %261 = vector.extract %259[1] : f32 from vector<4xf32>
            %262 = vector.extract %259[2] : f32 from vector<4xf32>
            %263 = vector.extract %259[3] : f32 from vector<4xf32>
            %264 = arith.mulf %255, %260 : f32
            %265 = arith.addf %223, %264 : f32
            %266 = arith.mulf %255, %261 : f32
            %267 = arith.addf %225, %266 : f32
            %268 = arith.mulf %255, %262 : f32
            %269 = arith.addf %227, %268 : f32
            %270 = arith.mulf %255, %263 : f32
            %271 = arith.addf %229, %270 : f32
            %272 = arith.mulf %256, %260 : f32
            %273 = arith.addf %231, %272 : f32
            %274 = arith.mulf %256, %261 : f32
            %275 = arith.addf %233, %274 : f32
            %276 = arith.mulf %256, %262 : f32
            %277 = arith.addf %235, %276 : f32
            %278 = arith.mulf %256, %263 : f32
            %279 = arith.addf %237, %278 : f32
            %280 = arith.mulf %257, %260 : f32
            %281 = arith.addf %239, %280 : f32
            %282 = arith.mulf %257, %261 : f32
            %283 = arith.addf %241, %282 : f32
            %284 = arith.mulf %257, %262 : f32
            %285 = arith.addf %243, %284 : f32
            %286 = arith.mulf %257, %263 : f32
            %287 = arith.addf %245, %286 : f32
            %288 = arith.mulf %258, %260 : f32
            %289 = arith.addf %247, %288 : f32
            %290 = arith.mulf %258, %261 : f32
            %291 = arith.addf %249, %290 : f32
            %292 = arith.mulf %258, %262 : f32
            %293 = arith.addf %251, %292 : f32
            %294 = arith.mulf %258, %263 : f32
            %295 = arith.addf %253, %294 : f32
            %296 = hybrid.vector_load %alloca[%arg16, %c4, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %297 = vector.extract %296[0] : f32 from vector<4xf32>
            %298 = vector.extract %296[1] : f32 from vector<4xf32>
            %299 = vector.extract %296[2] : f32 from vector<4xf32>
            %300 = vector.extract %296[3] : f32 from vector<4xf32>
            %301 = hybrid.vector_load %alloca_1[%arg16, %c4, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %302 = vector.extract %301[0] : f32 from vector<4xf32>
            %303 = vector.extract %301[1] : f32 from vector<4xf32>
            %304 = vector.extract %301[2] : f32 from vector<4xf32>
            %305 = vector.extract %301[3] : f32 from vector<4xf32>
            %306 = arith.mulf %297, %302 : f32
            %307 = arith.addf %265, %306 : f32
            %308 = arith.mulf %297, %303 : f32
            %309 = arith.addf %267, %308 : f32
            %310 = arith.mulf %297, %304 : f32
            %311 = arith.addf %269, %310 : f32
            %312 = arith.mulf %297, %305 : f32
            %313 = arith.addf %271, %312 : f32
            %314 = arith.mulf %298, %302 : f32
            %315 = arith.addf %273, %314 : f32
            %316 = arith.mulf %298, %303 : f32
            %317 = arith.addf %275, %316 : f32
            %318 = arith.mulf %298, %304 : f32
            %319 = arith.addf %277, %318 : f32
            %320 = arith.mulf %298, %305 : f32
            %321 = arith.addf %279, %320 : f32
            %322 = arith.mulf %299, %302 : f32
            %323 = arith.addf %281, %322 : f32
            %324 = arith.mulf %299, %303 : f32
            %325 = arith.addf %283, %324 : f32
            %326 = arith.mulf %299, %304 : f32
            %327 = arith.addf %285, %326 : f32
            %328 = arith.mulf %299, %305 : f32
            %329 = arith.addf %287, %328 : f32
            %330 = arith.mulf %300, %302 : f32
            %331 = arith.addf %289, %330 : f32
            %332 = arith.mulf %300, %303 : f32
            %333 = arith.addf %291, %332 : f32
            %334 = arith.mulf %300, %304 : f32
            %335 = arith.addf %293, %334 : f32
            %336 = arith.mulf %300, %305 : f32
            %337 = arith.addf %295, %336 : f32
            %338 = hybrid.vector_load %alloca[%arg16, %c5, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %339 = vector.extract %338[0] : f32 from vector<4xf32>
            %340 = vector.extract %338[1] : f32 from vector<4xf32>
            %341 = vector.extract %338[2] : f32 from vector<4xf32>
            %342 = vector.extract %338[3] : f32 from vector<4xf32>
            %343 = hybrid.vector_load %alloca_1[%arg16, %c5, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %344 = vector.extract %343[0] : f32 from vector<4xf32>
            %345 = vector.extract %343[1] : f32 from vector<4xf32>
            %346 = vector.extract %343[2] : f32 from vector<4xf32>
            %347 = vector.extract %343[3] : f32 from vector<4xf32>
            %348 = arith.mulf %339, %344 : f32
            %349 = arith.addf %307, %348 : f32
            %350 = arith.mulf %339, %345 : f32
            %351 = arith.addf %309, %350 : f32
            %352 = arith.mulf %339, %346 : f32
            %353 = arith.addf %311, %352 : f32
            %354 = arith.mulf %339, %347 : f32
            %355 = arith.addf %313, %354 : f32
            %356 = arith.mulf %340, %344 : f32
            %357 = arith.addf %315, %356 : f32
            %358 = arith.mulf %340, %345 : f32
            %359 = arith.addf %317, %358 : f32
            %360 = arith.mulf %340, %346 : f32
            %361 = arith.addf %319, %360 : f32
            %362 = arith.mulf %340, %347 : f32
            %363 = arith.addf %321, %362 : f32
            %364 = arith.mulf %341, %344 : f32
            %365 = arith.addf %323, %364 : f32
            %366 = arith.mulf %341, %345 : f32
            %367 = arith.addf %325, %366 : f32
            %368 = arith.mulf %341, %346 : f32
            %369 = arith.addf %327, %368 : f32
            %370 = arith.mulf %341, %347 : f32
            %371 = arith.addf %329, %370 : f32
            %372 = arith.mulf %342, %344 : f32
            %373 = arith.addf %331, %372 : f32
            %374 = arith.mulf %342, %345 : f32
            %375 = arith.addf %333, %374 : f32
            %376 = arith.mulf %342, %346 : f32
            %377 = arith.addf %335, %376 : f32
            %378 = arith.mulf %342, %347 : f32
            %379 = arith.addf %337, %378 : f32
            %380 = hybrid.vector_load %alloca[%arg16, %c6, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %381 = vector.extract %380[0] : f32 from vector<4xf32>
            %382 = vector.extract %380[1] : f32 from vector<4xf32>
            %383 = vector.extract %380[2] : f32 from vector<4xf32>
            %384 = vector.extract %380[3] : f32 from vector<4xf32>
            %385 = hybrid.vector_load %alloca_1[%arg16, %c6, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %386 = vector.extract %385[0] : f32 from vector<4xf32>
            %387 = vector.extract %385[1] : f32 from vector<4xf32>
            %388 = vector.extract %385[2] : f32 from vector<4xf32>
            %389 = vector.extract %385[3] : f32 from vector<4xf32>
            %390 = arith.mulf %381, %386 : f32
            %391 = arith.addf %349, %390 : f32
            %392 = arith.mulf %381, %387 : f32
            %393 = arith.addf %351, %392 : f32
            %394 = arith.mulf %381, %388 : f32
            %395 = arith.addf %353, %394 : f32
            %396 = arith.mulf %381, %389 : f32
            %397 = arith.addf %355, %396 : f32
            %398 = arith.mulf %382, %386 : f32
            %399 = arith.addf %357, %398 : f32
            %400 = arith.mulf %382, %387 : f32
            %401 = arith.addf %359, %400 : f32
            %402 = arith.mulf %382, %388 : f32
            %403 = arith.addf %361, %402 : f32
            %404 = arith.mulf %382, %389 : f32
            %405 = arith.addf %363, %404 : f32
            %406 = arith.mulf %383, %386 : f32
            %407 = arith.addf %365, %406 : f32
            %408 = arith.mulf %383, %387 : f32
            %409 = arith.addf %367, %408 : f32
            %410 = arith.mulf %383, %388 : f32
            %411 = arith.addf %369, %410 : f32
            %412 = arith.mulf %383, %389 : f32
            %413 = arith.addf %371, %412 : f32
            %414 = arith.mulf %384, %386 : f32
            %415 = arith.addf %373, %414 : f32
            %416 = arith.mulf %384, %387 : f32
            %417 = arith.addf %375, %416 : f32
            %418 = arith.mulf %384, %388 : f32
            %419 = arith.addf %377, %418 : f32
            %420 = arith.mulf %384, %389 : f32
            %421 = arith.addf %379, %420 : f32
            %422 = hybrid.vector_load %alloca[%arg16, %c7, %111] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %423 = vector.extract %422[0] : f32 from vector<4xf32>
            %424 = vector.extract %422[1] : f32 from vector<4xf32>
            %425 = vector.extract %422[2] : f32 from vector<4xf32>
            %426 = vector.extract %422[3] : f32 from vector<4xf32>
            %427 = hybrid.vector_load %alloca_1[%arg16, %c7, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %428 = vector.extract %427[0] : f32 from vector<4xf32>
            %429 = vector.extract %427[1] : f32 from vector<4xf32>
            %430 = vector.extract %427[2] : f32 from vector<4xf32>
            %431 = vector.extract %427[3] : f32 from vector<4xf32>
            %432 = arith.mulf %423, %428 : f32
            %433 = arith.addf %391, %432 : f32
            affine.store %433, %alloca_2[] : memref<f32>
            %434 = arith.mulf %423, %429 : f32
            %435 = arith.addf %393, %434 : f32
            affine.store %435, %alloca_3[] : memref<f32>
            %436 = arith.mulf %423, %430 : f32
            %437 = arith.addf %395, %436 : f32
            affine.store %437, %alloca_4[] : memref<f32>
            %438 = arith.mulf %423, %431 : f32
            %439 = arith.addf %397, %438 : f32
            affine.store %439, %alloca_5[] : memref<f32>
            %440 = arith.mulf %424, %428 : f32
            %441 = arith.addf %399, %440 : f32
            affine.store %441, %alloca_6[] : memref<f32>
            %442 = arith.mulf %424, %429 : f32
            %443 = arith.addf %401, %442 : f32
            affine.store %443, %alloca_7[] : memref<f32>
            %444 = arith.mulf %424, %430 : f32
            %445 = arith.addf %403, %444 : f32
            affine.store %445, %alloca_8[] : memref<f32>
            %446 = arith.mulf %424, %431 : f32
            %447 = arith.addf %405, %446 : f32
            affine.store %447, %alloca_9[] : memref<f32>
            %448 = arith.mulf %425, %428 : f32
            %449 = arith.addf %407, %448 : f32
            affine.store %449, %alloca_10[] : memref<f32>
            %450 = arith.mulf %425, %429 : f32
            %451 = arith.addf %409, %450 : f32
            affine.store %451, %alloca_11[] : memref<f32>
            %452 = arith.mulf %425, %430 : f32
            %453 = arith.addf %411, %452 : f32
            affine.store %453, %alloca_12[] : memref<f32>
            %454 = arith.mulf %425, %431 : f32
            %455 = arith.addf %413, %454 : f32
            affine.store %455, %alloca_13[] : memref<f32>
            %456 = arith.mulf %426, %428 : f32
            %457 = arith.addf %415, %456 : f32
            affine.store %457, %alloca_14[] : memref<f32>
            %458 = arith.mulf %426, %429 : f32
            %459 = arith.addf %417, %458 : f32
            affine.store %459, %alloca_15[] : memref<f32>
            %460 = arith.mulf %426, %430 : f32
            %461 = arith.addf %419, %460 : f32
            affine.store %461, %alloca_16[] : memref<f32>
            %462 = arith.mulf %426, %431 : f32
            %463 = arith.addf %421, %462 : f32
            affine.store %463, %alloca_17[] : memref<f32>
            %464 = arith.muli %arg16, %c-1 : index
            %465 = arith.addi %464, %c1 : index
            %c-1_29 = arith.constant -1 : index
            %466 = arith.muli %arg16, %c-1_29 : index
            %c1_30 = arith.constant 1 : index
            %467 = arith.addi %466, %c1_30 : index
            %c4_31 = arith.constant 4 : index
            %468 = arith.muli %47, %c4_31 : index
            memref.store %94, %alloca[%467, %468, %49] : memref<2x8x20xf32, 3>
            %c-1_32 = arith.constant -1 : index
            %469 = arith.muli %arg16, %c-1_32 : index
            %c1_33 = arith.constant 1 : index
            %470 = arith.addi %469, %c1_33 : index
            %c4_34 = arith.constant 4 : index
            %471 = arith.muli %47, %c4_34 : index
            %c1_35 = arith.constant 1 : index
            %472 = arith.addi %471, %c1_35 : index
            memref.store %95, %alloca[%470, %472, %49] : memref<2x8x20xf32, 3>
            %c-1_36 = arith.constant -1 : index
            %473 = arith.muli %arg16, %c-1_36 : index
            %c1_37 = arith.constant 1 : index
            %474 = arith.addi %473, %c1_37 : index
            %c4_38 = arith.constant 4 : index
            %475 = arith.muli %47, %c4_38 : index
            %c2_39 = arith.constant 2 : index
            %476 = arith.addi %475, %c2_39 : index
            memref.store %96, %alloca[%474, %476, %49] : memref<2x8x20xf32, 3>
            %c-1_40 = arith.constant -1 : index
            %477 = arith.muli %arg16, %c-1_40 : index
            %c1_41 = arith.constant 1 : index
            %478 = arith.addi %477, %c1_41 : index
            %c4_42 = arith.constant 4 : index
            %479 = arith.muli %47, %c4_42 : index
            %c3_43 = arith.constant 3 : index
            %480 = arith.addi %479, %c3_43 : index
            memref.store %97, %alloca[%478, %480, %49] : memref<2x8x20xf32, 3>
            %481 = vector.from_elements %102, %103, %104, %105 : vector<4xf32>
            hybrid.vector_store %481, %alloca_1[%465, %16, %86] steps [0, 0, 1] : vector<4xf32> -> memref<2x8x36xf32, 3>[index, index, index]
            %482 = vector.from_elements %107, %108, %109, %110 : vector<4xf32>
            hybrid.vector_store %482, %alloca_1[%465, %73, %86] steps [0, 0, 1] : vector<4xf32> -> memref<2x8x36xf32, 3>[index, index, index]
            gpu.barrier
          }
          affine.for %arg16 = 0 to 4 {
            %93 = arith.muli %16, %c4 : index
            %94 = hybrid.vector_load %alloca[%c1, %arg16, %93] steps [0, 0, 1] : memref<2x8x20xf32, 3>[index, index, index] -> vector<4xf32>
            %95 = vector.extract %94[0] : f32 from vector<4xf32>
            %96 = vector.extract %94[1] : f32 from vector<4xf32>
            %97 = vector.extract %94[2] : f32 from vector<4xf32>
            %98 = vector.extract %94[3] : f32 from vector<4xf32>
            %99 = hybrid.vector_load %alloca_1[%c1, %arg16, %86] steps [0, 0, 1] : memref<2x8x36xf32, 3>[index, index, index] -> vector<4xf32>
            %100 = vector.extract %99[0] : f32 from vector<4xf32>
            %101 = vector.extract %99[1] : f32 from vector<4xf32>
            %102 = vector.extract %99[2] : f32 from vector<4xf32>
            %103 = vector.extract %99[3] : f32 from vector<4xf32>
            %104 = affine.load %alloca_2[] : memref<f32>
            %105 = arith.mulf %95, %100 : f32
            %106 = arith.addf %104, %105 : f32
            affine.store %106, %alloca_2[] : memref<f32>
            %107 = affine.load %alloca_3[] : memref<f32>
            %108 = arith.mulf %95, %101 : f32
            %109 = arith.addf %107, %108 : f32
            affine.store %109, %alloca_3[] : memref<f32>
            %110 = affine.load %alloca_4[] : memref<f32>
            %111 = arith.mulf %95, %102 : f32
            %112 = arith.addf %110, %111 : f32
            affine.store %112, %alloca_4[] : memref<f32>
            %113 = affine.load %alloca_5[] : memref<f32>
            %114 = arith.mulf %95, %103 : f32
            %115 = arith.addf %113, %114 : f32
            affine.store %115, %alloca_5[] : memref<f32>
            %116 = affine.load %alloca_6[] : memref<f32>
            %117 = arith.mulf %96, %100 : f32
            %118 = arith.addf %116, %117 : f32
            affine.store %118, %alloca_6[] : memref<f32>
            %119 = affine.load %alloca_7[] : memref<f32>
            %120 = arith.mulf %96, %101 : f32
            %121 = arith.addf %119, %120 : f32
            affine.store %121, %alloca_7[] : memref<f32>
            %122 = affine.load %alloca_8[] : memref<f32>
            %123 = arith.mulf %96, %102 : f32
            %124 = arith.addf %122, %123 : f32
            affine.store %124, %alloca_8[] : memref<f32>
            %125 = affine.load %alloca_9[] : memref<f32>
            %126 = arith.mulf %96, %103 : f32
            %127 = arith.addf %125, %126 : f32
            affine.store %127, %alloca_9[] : memref<f32>
            %128 = affine.load %alloca_10[] : memref<f32>
            %129 = arith.mulf %97, %100 : f32
            %130 = arith.addf %128, %129 : f32
            affine.store %130, %alloca_10[] : memref<f32>
            %131 = affine.load %alloca_11[] : memref<f32>
            %132 = arith.mulf %97, %101 : f32
            %133 = arith.addf %131, %132 : f32
            affine.store %133, %alloca_11[] : memref<f32>
            %134 = affine.load %alloca_12[] : memref<f32>
            %135 = arith.mulf %97, %102 : f32
            %136 = arith.addf %134, %135 : f32
            affine.store %136, %alloca_12[] : memref<f32>
            %137 = affine.load %alloca_13[] : memref<f32>
            %138 = arith.mulf %97, %103 : f32
            %139 = arith.addf %137, %138 : f32
            affine.store %139, %alloca_13[] : memref<f32>
            %140 = affine.load %alloca_14[] : memref<f32>
            %141 = arith.mulf %98, %100 : f32
            %142 = arith.addf %140, %141 : f32
            affine.store %142, %alloca_14[] : memref<f32>
            %143 = affine.load %alloca_15[] : memref<f32>
            %144 = arith.mulf %98, %101 : f32
            %145 = arith.addf %143, %144 : f32
            affine.store %145, %alloca_15[] : memref<f32>
            %146 = affine.load %alloca_16[] : memref<f32>
            %147 = arith.mulf %98, %102 : f32
            %148 = arith.addf %146, %147 : f32
            affine.store %148, %alloca_16[] : memref<f32>
            %149 = affine.load %alloca_17[] : memref<f32>
            %150 = arith.mulf %98, %103 : f32
            %151 = arith.addf %149, %150 : f32
            affine.store %151, %alloca_17[] : memref<f32>
          }
          gpu.barrier
          %89 = arith.andi %26, %39 : i1
          scf.if %89 {
            scf.if %41 {
              %93 = affine.load %alloca_2[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              memref.store %93, %arg2[%25, %94] : memref<?x16xf32>
            }
            scf.if %41 {
              %93 = affine.load %alloca_3[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c1_30 = arith.constant 1 : index
              %95 = arith.addi %94, %c1_30 : index
              memref.store %93, %arg2[%25, %95] : memref<?x16xf32>
            }
            scf.if %41 {
              %93 = affine.load %alloca_4[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c2_30 = arith.constant 2 : index
              %95 = arith.addi %94, %c2_30 : index
              memref.store %93, %arg2[%25, %95] : memref<?x16xf32>
            }
            scf.if %41 {
              %93 = affine.load %alloca_5[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c3_30 = arith.constant 3 : index
              %95 = arith.addi %94, %c3_30 : index
              memref.store %93, %arg2[%25, %95] : memref<?x16xf32>
            }
          }
          %90 = arith.andi %30, %39 : i1
          scf.if %90 {
            scf.if %42 {
              %93 = affine.load %alloca_6[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              memref.store %93, %arg2[%29, %94] : memref<?x16xf32>
            }
            scf.if %42 {
              %93 = affine.load %alloca_7[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c1_30 = arith.constant 1 : index
              %95 = arith.addi %94, %c1_30 : index
              memref.store %93, %arg2[%29, %95] : memref<?x16xf32>
            }
            scf.if %42 {
              %93 = affine.load %alloca_8[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c2_30 = arith.constant 2 : index
              %95 = arith.addi %94, %c2_30 : index
              memref.store %93, %arg2[%29, %95] : memref<?x16xf32>
            }
            scf.if %42 {
              %93 = affine.load %alloca_9[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c3_30 = arith.constant 3 : index
              %95 = arith.addi %94, %c3_30 : index
              memref.store %93, %arg2[%29, %95] : memref<?x16xf32>
            }
          }
          %91 = arith.andi %34, %39 : i1
          scf.if %91 {
            scf.if %43 {
              %93 = affine.load %alloca_10[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              memref.store %93, %arg2[%33, %94] : memref<?x16xf32>
            }
            scf.if %43 {
              %93 = affine.load %alloca_11[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c1_30 = arith.constant 1 : index
              %95 = arith.addi %94, %c1_30 : index
              memref.store %93, %arg2[%33, %95] : memref<?x16xf32>
            }
            scf.if %43 {
              %93 = affine.load %alloca_12[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c2_30 = arith.constant 2 : index
              %95 = arith.addi %94, %c2_30 : index
              memref.store %93, %arg2[%33, %95] : memref<?x16xf32>
            }
            scf.if %43 {
              %93 = affine.load %alloca_13[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c3_30 = arith.constant 3 : index
              %95 = arith.addi %94, %c3_30 : index
              memref.store %93, %arg2[%33, %95] : memref<?x16xf32>
            }
          }
          %92 = arith.andi %38, %39 : i1
          scf.if %92 {
            scf.if %44 {
              %93 = affine.load %alloca_14[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              memref.store %93, %arg2[%37, %94] : memref<?x16xf32>
            }
            scf.if %44 {
              %93 = affine.load %alloca_15[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c1_30 = arith.constant 1 : index
              %95 = arith.addi %94, %c1_30 : index
              memref.store %93, %arg2[%37, %95] : memref<?x16xf32>
            }
            scf.if %44 {
              %93 = affine.load %alloca_16[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c2_30 = arith.constant 2 : index
              %95 = arith.addi %94, %c2_30 : index
              memref.store %93, %arg2[%37, %95] : memref<?x16xf32>
            }
            scf.if %44 {
              %93 = affine.load %alloca_17[] : memref<f32>
              %c4_29 = arith.constant 4 : index
              %94 = arith.muli %40, %c4_29 : index
              %c3_30 = arith.constant 3 : index
              %95 = arith.addi %94, %c3_30 : index
              memref.store %93, %arg2[%37, %95] : memref<?x16xf32>
            }
          }
        }
      }
      gpu.terminator
    } {hybrid.blocks_per_sm = 1 : i64}
    return
  }
}

