module attributes {hybrid.cpu = "x86-64"} {
  llvm.mlir.global private constant @hybrid.sites("RuntimeError\00a part of the kernel failed\00tally.cpu.mlir\0026\005\00MemoryError\00there is no memory for a temporary tensor of at least {} bytes\00tally.cpu.mlir\0025\0015\00IndexError\00index {} is out of range for axis 0 of 'totals', whose size is {}\00tally.cpu.mlir\0051\0017\00") {addr_space = 0 : i32}
  llvm.func @hy_call_fail(!llvm.ptr, !llvm.ptr, !llvm.ptr)
  llvm.func @hy_scratch_close(!llvm.ptr)
  llvm.func @hy_scratch_release(!llvm.ptr)
  llvm.func @hy_scratch_acquire(!llvm.ptr, i64) -> (!llvm.ptr {llvm.align = 64 : i64, llvm.noalias})
  llvm.func @hybrid_shapes(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
    llvm.return
  }
  llvm.func @hybrid_run(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
    %0 = llvm.load %arg1 {alignment = 1 : i64} : !llvm.ptr -> !llvm.ptr
    %1 = llvm.mlir.constant(8 : i64) : i64
    %2 = llvm.getelementptr %arg1[%1] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %3 = llvm.load %2 {alignment = 1 : i64} : !llvm.ptr -> i64
    %4 = llvm.mlir.constant(144 : i64) : i64
    %5 = llvm.getelementptr %arg1[%4] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %6 = llvm.load %5 {alignment = 1 : i64} : !llvm.ptr -> !llvm.ptr
    %7 = llvm.mlir.constant(152 : i64) : i64
    %8 = llvm.getelementptr %arg1[%7] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %9 = llvm.load %8 {alignment = 1 : i64} : !llvm.ptr -> i64
    %10 = llvm.mlir.constant(288 : i64) : i64
    %11 = llvm.getelementptr %arg1[%10] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %12 = llvm.load %11 {alignment = 1 : i64} : !llvm.ptr -> !llvm.ptr
    llvm.call @tally.body(%arg0, %0, %3, %6, %9, %12) : (!llvm.ptr, !llvm.ptr, i64, !llvm.ptr, i64, !llvm.ptr) -> ()
    llvm.return
  }
  llvm.func internal @tally.body(%arg0: !llvm.ptr, %arg1: !llvm.ptr {llvm.noalias}, %arg2: i64, %arg3: !llvm.ptr {llvm.noalias}, %arg4: i64, %arg5: !llvm.ptr {llvm.noalias}) {
    %0 = llvm.mlir.constant(1 : i64) : i64
    %1 = llvm.alloca %0 x !llvm.array<256 x i8> {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %2 = llvm.mlir.constant(1 : i64) : i64
    %3 = llvm.alloca %2 x !llvm.array<16 x i8> {alignment = 8 : i64} : (i64) -> !llvm.ptr
    %4 = llvm.mlir.constant(0 : i128) : i128
    llvm.store %4, %3 {alignment = 1 : i64} : i128, !llvm.ptr
    %5 = llvm.mlir.constant(1 : index) : i64
    %6 = llvm.mlir.constant(1223.3386666666668 : f64) : f64
    %7 = llvm.mlir.constant(9.5367431640625E-7 : f64) : f64
    %8 = llvm.mlir.constant(7 : index) : i64
    %9 = llvm.load %arg0 {alignment = 1 : i64} : !llvm.ptr -> i64
    %10 = llvm.sitofp %arg2 : i64 to f64
    %11 = llvm.fmul %10, %7 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %12 = llvm.fmul %11, %6 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %13 = llvm.fptosi %12 : f64 to i32
    %14 = llvm.mlir.constant(0x41E0000000000000 : f64) : f64
    %15 = llvm.fcmp "oge" %12, %14 : f64
    %16 = llvm.mlir.constant(2147483647 : i32) : i32
    %17 = llvm.select %15, %16, %13 : i1, i32
    %18 = llvm.mlir.constant(0xC1E0000000000000 : f64) : f64
    %19 = llvm.fcmp "olt" %12, %18 : f64
    %20 = llvm.mlir.constant(-2147483648 : i32) : i32
    %21 = llvm.select %19, %20, %17 : i1, i32
    %22 = llvm.fcmp "ord" %12, %12 : f64
    %23 = llvm.mlir.constant(0 : i32) : i32
    %24 = llvm.select %22, %21, %23 : i1, i32
    %25 = llvm.sext %24 : i32 to i64
    %26 = llvm.intr.smax(%25, %5) : (i64, i64) -> i64
    %27 = llvm.intr.smin(%9, %26) : (i64, i64) -> i64
    %28 = llvm.intr.smax(%arg2, %5) : (i64, i64) -> i64
    %29 = llvm.intr.smin(%27, %28) : (i64, i64) -> i64
    %30 = llvm.mul %29, %8 : i64
    %31 = llvm.mlir.constant(0 : i64) : i64
    %32 = llvm.intr.smax(%30, %31) : (i64, i64) -> i64
    %33 = llvm.mlir.constant(20 : i64) : i64
    %34 = llvm.zext %32 : i64 to i128
    %35 = llvm.zext %33 : i64 to i128
    %36 = llvm.mul %34, %35 : i128
    %37 = llvm.trunc %36 : i128 to i64
    %38 = llvm.mlir.constant(64 : i128) : i128
    %39 = llvm.lshr %36, %38 : i128
    %40 = llvm.trunc %39 : i128 to i64
    %41 = llvm.icmp "eq" %40, %31 : i64
    %42 = llvm.mlir.constant(-1 : i64) : i64
    %43 = llvm.select %41, %37, %42 : i1, i64
    %44 = llvm.call @hy_scratch_acquire(%3, %43) : (!llvm.ptr, i64) -> !llvm.ptr
    %45 = llvm.ptrtoint %44 : !llvm.ptr to i64
    %46 = llvm.icmp "ne" %45, %31 : i64
    %47 = llvm.zext %43 : i64 to i128
    llvm.cond_br %46 weights([1048576, 1]), ^bb1, ^bb7
  ^bb1:  // pred: ^bb0
    %48 = llvm.mlir.constant(5 : i64) : i64
    %49 = llvm.icmp "sgt" %29, %2 : i64
    %50 = llvm.load %arg0 {alignment = 1 : i64} : !llvm.ptr -> i64
    %51 = llvm.select %49, %50, %2 : i1, i64
    %52 = llvm.trunc %51 : i64 to i32
    omp.parallel num_threads(%52 : i32) {
      omp.wsloop nowait schedule(auto) {
        omp.loop_nest (%arg6) : i64 = (%31) to (%29) step (%2) {
          llvm.call @tally.body.task0(%arg0, %arg2, %29, %44, %32, %arg1, %arg2, %arg3, %arg4, %arg6) : (!llvm.ptr, i64, i64, !llvm.ptr, i64, !llvm.ptr, i64, !llvm.ptr, i64, i64) -> ()
          omp.yield
        }
      }
      omp.terminator
    }
    %53 = llvm.mlir.constant(8 : i64) : i64
    %54 = llvm.getelementptr %arg0[%53] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %55 = llvm.load %54 {alignment = 1 : i64} : !llvm.ptr -> i64
    %56 = llvm.icmp "eq" %55, %31 : i64
    llvm.cond_br %56 weights([1048576, 1]), ^bb2, ^bb6
  ^bb2:  // pred: ^bb1
    llvm.br ^bb3(%5 : i64)
  ^bb3(%57: i64):  // 2 preds: ^bb2, ^bb4
    %58 = llvm.icmp "slt" %57, %29 : i64
    llvm.cond_br %58, ^bb4, ^bb5
  ^bb4:  // pred: ^bb3
    %59 = llvm.load %44 {alignment = 1 : i64} : !llvm.ptr -> vector<4xi32>
    %60 = llvm.mul %57, %8 : i64
    %61 = llvm.mul %60, %48 : i64
    %62 = llvm.getelementptr %44[%61] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %63 = llvm.load %62 {alignment = 1 : i64} : !llvm.ptr -> vector<4xi32>
    %64 = llvm.add %59, %63 : vector<4xi32>
    llvm.store %64, %44 {alignment = 1 : i64} : vector<4xi32>, !llvm.ptr
    %65 = llvm.mlir.constant(4 : i64) : i64
    %66 = llvm.getelementptr %44[%65] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %67 = llvm.load %66 {alignment = 1 : i64} : !llvm.ptr -> i32
    %68 = llvm.mul %57, %8 overflow<nsw> : i64
    %69 = llvm.mul %68, %48 : i64
    %70 = llvm.getelementptr %44[%69] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %71 = llvm.getelementptr %70[%65] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %72 = llvm.load %71 {alignment = 1 : i64} : !llvm.ptr -> i32
    %73 = llvm.add %67, %72 : i32
    llvm.store %73, %66 {alignment = 1 : i64} : i32, !llvm.ptr
    %74 = llvm.add %57, %5 : i64
    llvm.br ^bb3(%74 : i64)
  ^bb5:  // pred: ^bb3
    %75 = llvm.load %44 {alignment = 1 : i64} : !llvm.ptr -> vector<4xi32>
    %76 = llvm.load %arg5 {alignment = 1 : i64} : !llvm.ptr -> vector<4xi32>
    %77 = llvm.add %76, %75 : vector<4xi32>
    llvm.store %77, %arg5 {alignment = 1 : i64} : vector<4xi32>, !llvm.ptr
    %78 = llvm.mlir.constant(4 : i64) : i64
    %79 = llvm.getelementptr %44[%78] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %80 = llvm.load %79 {alignment = 1 : i64} : !llvm.ptr -> i32
    %81 = llvm.getelementptr %arg5[%78] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %82 = llvm.load %81 {alignment = 1 : i64} : !llvm.ptr -> i32
    %83 = llvm.add %82, %80 : i32
    llvm.store %83, %81 {alignment = 1 : i64} : i32, !llvm.ptr
    llvm.call @hy_scratch_release(%3) : (!llvm.ptr) -> ()
    llvm.call @hy_scratch_close(%3) : (!llvm.ptr) -> ()
    llvm.return
  ^bb6:  // pred: ^bb1
    %84 = llvm.mlir.constant(0 : i64) : i64
    llvm.br ^bb8(%84 : i64)
  ^bb7:  // pred: ^bb0
    llvm.store %47, %1 {alignment = 1 : i64} : i128, !llvm.ptr
    %85 = llvm.mlir.constant(61 : i64) : i64
    llvm.br ^bb8(%85 : i64)
  ^bb8(%86: i64):  // 2 preds: ^bb6, ^bb7
    %87 = llvm.mlir.addressof @hybrid.sites : !llvm.ptr
    %88 = llvm.getelementptr %87[%86] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.call @hy_call_fail(%arg0, %88, %1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    llvm.call @hy_scratch_close(%3) : (!llvm.ptr) -> ()
    llvm.return
  }
  llvm.func internal @tally.body.task0(%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr {llvm.noalias}, %arg4: i64, %arg5: !llvm.ptr {llvm.noalias}, %arg6: i64, %arg7: !llvm.ptr {llvm.noalias}, %arg8: i64, %arg9: i64) {
    %0 = llvm.mlir.constant(1 : i64) : i64
    %1 = llvm.alloca %0 x !llvm.array<256 x i8> {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %2 = llvm.mlir.constant(5 : i64) : i64
    %3 = llvm.mlir.constant(1 : index) : i64
    %4 = llvm.mlir.constant(0 : i32) : i32
    %5 = llvm.mlir.constant(7 : index) : i64
    %6 = llvm.mlir.constant(5 : index) : i64
    %7 = llvm.udiv %arg1, %arg2 : i64
    %8 = llvm.mul %arg9, %7 : i64
    %9 = llvm.urem %arg1, %arg2 : i64
    %10 = llvm.intr.smin(%arg9, %9) : (i64, i64) -> i64
    %11 = llvm.add %8, %10 : i64
    %12 = llvm.intr.umin(%11, %arg1) : (i64, i64) -> i64
    %13 = llvm.intr.smin(%12, %arg1) : (i64, i64) -> i64
    %14 = llvm.add %arg9, %3 : i64
    %15 = llvm.mul %14, %7 : i64
    %16 = llvm.intr.smin(%14, %9) : (i64, i64) -> i64
    %17 = llvm.add %15, %16 : i64
    %18 = llvm.intr.umin(%17, %arg1) : (i64, i64) -> i64
    %19 = llvm.intr.smin(%18, %arg1) : (i64, i64) -> i64
    %20 = llvm.mlir.constant(dense<0> : vector<4xi32>) : vector<4xi32>
    %21 = llvm.mul %arg9, %5 : i64
    %22 = llvm.mul %21, %2 : i64
    %23 = llvm.getelementptr %arg3[%22] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.store %20, %23 {alignment = 1 : i64} : vector<4xi32>, !llvm.ptr
    %24 = llvm.mul %arg9, %5 overflow<nsw> : i64
    %25 = llvm.mul %24, %2 : i64
    %26 = llvm.getelementptr %arg3[%25] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %27 = llvm.mlir.constant(4 : i64) : i64
    %28 = llvm.getelementptr %26[%27] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.store %4, %28 {alignment = 1 : i64} : i32, !llvm.ptr
    llvm.br ^bb1(%13 : i64)
  ^bb1(%29: i64):  // 2 preds: ^bb0, ^bb5
    %30 = llvm.icmp "slt" %29, %19 : i64
    llvm.cond_br %30, ^bb2, ^bb6
  ^bb2:  // pred: ^bb1
    %31 = llvm.getelementptr %arg5[%29] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %32 = llvm.load %31 {alignment = 1 : i64} : !llvm.ptr -> i32
    %33 = llvm.icmp "sgt" %32, %4 : i32
    llvm.cond_br %33, ^bb3, ^bb5
  ^bb3:  // pred: ^bb2
    %34 = llvm.getelementptr %arg7[%29] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %35 = llvm.load %34 {alignment = 1 : i64} : !llvm.ptr -> i64
    %36 = llvm.icmp "ult" %35, %6 : i64
    llvm.cond_br %36 weights([1048576, 1]), ^bb4, ^bb7
  ^bb4:  // pred: ^bb3
    %37 = llvm.add %22, %35 : i64
    %38 = llvm.getelementptr %arg3[%37] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %39 = llvm.load %38 {alignment = 1 : i64} : !llvm.ptr -> i32
    %40 = llvm.mlir.constant(1 : i32) : i32
    %41 = llvm.ashr %32, %40 : i32
    %42 = llvm.add %39, %41 : i32
    llvm.store %42, %38 {alignment = 1 : i64} : i32, !llvm.ptr
    llvm.br ^bb5
  ^bb5:  // 2 preds: ^bb2, ^bb4
    %43 = llvm.add %29, %3 : i64
    llvm.br ^bb1(%43 : i64)
  ^bb6:  // pred: ^bb1
    llvm.return
  ^bb7:  // pred: ^bb3
    %44 = llvm.sext %35 : i64 to i128
    llvm.store %44, %1 {alignment = 1 : i64} : i128, !llvm.ptr
    %45 = llvm.mlir.constant(5 : i128) : i128
    %46 = llvm.mlir.constant(16 : i64) : i64
    %47 = llvm.getelementptr %1[%46] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %45, %47 {alignment = 1 : i64} : i128, !llvm.ptr
    %48 = llvm.mlir.constant(157 : i64) : i64
    llvm.br ^bb8(%48 : i64)
  ^bb8(%49: i64):  // pred: ^bb7
    %50 = llvm.mlir.addressof @hybrid.sites : !llvm.ptr
    %51 = llvm.getelementptr %50[%49] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.call @hy_call_fail(%arg0, %51, %1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    llvm.return
  }
}

