#map = affine_map<(d0) -> (d0)>
module attributes {hybrid.cpu = "x86-64"} {
  func.func @tally(%arg0: memref<?xi32> {hybrid.sizes = ["N"]}, %arg1: memref<?xi64> {hybrid.sizes = ["N"]}, %arg2: memref<5xi32> {hybrid.written}) attributes {hybrid.guessed_sizes = array<i64: 1048576, 0, 0, 0, 0, 0, 0, 0, 1048576, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?xi32>
    %c0_i32 = arith.constant 0 : i32
    %c2_i32 = arith.constant 2 : i32
    %c5 = arith.constant 5 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 1223.3386666666668 : f64
    %cst_0 = arith.constant 9.5367431640625E-7 : f64
    %c7 = arith.constant 7 : index
    %0 = hybrid.thread_count
    %1 = arith.index_cast %dim : index to i64
    %2 = arith.sitofp %1 : i64 to f64
    %3 = arith.mulf %2, %cst_0 : f64
    %4 = arith.mulf %cst, %3 : f64
    %5 = arith.fptosi %4 : f64 to i32
    %6 = arith.index_cast %5 : i32 to index
    %7 = arith.maxsi %6, %c1 : index
    %8 = arith.minsi %0, %7 : index
    %9 = arith.maxsi %dim, %c1 : index
    %10 = arith.minsi %8, %9 : index
    %11 = arith.muli %10, %c7 : index
    %alloca = memref.alloca(%11) : memref<?x5xi32>
    hybrid.tasks %arg3 < %10 {
      %18 = arith.divui %dim, %10 : index
      %19 = arith.muli %arg3, %18 : index
      %20 = arith.remui %dim, %10 : index
      %21 = arith.minsi %arg3, %20 : index
      %22 = arith.addi %19, %21 : index
      %23 = arith.minui %22, %dim : index
      %24 = arith.minsi %23, %dim : index
      %25 = arith.addi %arg3, %c1 : index
      %26 = arith.muli %25, %18 : index
      %27 = arith.minsi %25, %20 : index
      %28 = arith.addi %26, %27 : index
      %29 = arith.minui %28, %dim : index
      %30 = arith.minsi %29, %dim : index
      %31 = vector.broadcast %c0_i32 : i32 to vector<4xi32>
      %32 = arith.muli %arg3, %c7 : index
      hybrid.vector_store %31, %alloca[%32, %c0] steps [0, 1] : vector<4xi32> -> memref<?x5xi32>[index, index]
      affine.store %c0_i32, %alloca[%arg3 * 7, 4] : memref<?x5xi32>
      affine.for %arg4 = #map(%24) to #map(%30) {
        %33 = affine.load %arg0[%arg4] : memref<?xi32>
        %34 = arith.cmpi sgt, %33, %c0_i32 : i32
        scf.if %34 {
          %35 = affine.load %arg1[%arg4] : memref<?xi64>
          %36 = arith.index_cast %35 : i64 to index
          %37 = arith.cmpi ult, %36, %c5 : index
          %38 = hybrid.check %37, "IndexError", "index {} is out of range for axis 0 of 'totals', whose size is {}" (%36, %c5 : index, index) -> index
          %c7_1 = arith.constant 7 : index
          %39 = arith.muli %arg3, %c7_1 : index
          %40 = memref.load %alloca[%39, %38] : memref<?x5xi32>
          %41 = arith.floordivsi %33, %c2_i32 : i32
          %42 = arith.addi %40, %41 : i32
          %c7_2 = arith.constant 7 : index
          %43 = arith.muli %arg3, %c7_2 : index
          memref.store %42, %alloca[%43, %38] : memref<?x5xi32>
        }
      }
    }
    affine.for %arg3 = 1 to #map(%10) {
      %18 = hybrid.vector_load %alloca[%c0, %c0] steps [0, 1] : memref<?x5xi32>[index, index] -> vector<4xi32>
      %19 = arith.muli %arg3, %c7 : index
      %20 = hybrid.vector_load %alloca[%19, %c0] steps [0, 1] : memref<?x5xi32>[index, index] -> vector<4xi32>
      %21 = arith.addi %18, %20 : vector<4xi32>
      hybrid.vector_store %21, %alloca[%c0, %c0] steps [0, 1] : vector<4xi32> -> memref<?x5xi32>[index, index]
      %22 = affine.load %alloca[0, 4] : memref<?x5xi32>
      %23 = affine.load %alloca[%arg3 * 7, 4] : memref<?x5xi32>
      %24 = arith.addi %22, %23 : i32
      affine.store %24, %alloca[0, 4] : memref<?x5xi32>
    }
    %12 = hybrid.vector_load %alloca[%c0, %c0] steps [0, 1] : memref<?x5xi32>[index, index] -> vector<4xi32>
    %13 = hybrid.vector_load %arg2[%c0] steps [1] : memref<5xi32>[index] -> vector<4xi32>
    %14 = arith.addi %13, %12 : vector<4xi32>
    hybrid.vector_store %14, %arg2[%c0] steps [1] : vector<4xi32> -> memref<5xi32>[index]
    %15 = affine.load %alloca[0, 4] : memref<?x5xi32>
    %16 = affine.load %arg2[4] : memref<5xi32>
    %17 = arith.addi %16, %15 : i32
    affine.store %17, %arg2[4] : memref<5xi32>
    return
  }
}

