module attributes {hybrid.gpu = "sm_80"} {
  llvm.mlir.global private constant @hybrid.sites("RuntimeError\00a part of the kernel failed\00tally.gpu.mlir\0017\005\00") {addr_space = 0 : i32}
  llvm.func @hy_call_fail(!llvm.ptr, !llvm.ptr, !llvm.ptr)
  llvm.func @hy_cuda_launch(!llvm.ptr, i64, i64, i64, !llvm.ptr, i64)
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
    %3 = llvm.alloca %2 x !llvm.array<112 x i8> {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %4 = llvm.mlir.constant(255 : index) : i64
    %5 = llvm.mlir.constant(864 : index) : i64
    %6 = llvm.add %arg2, %4 : i64
    %7 = llvm.mlir.constant(8 : index) : i64
    %8 = llvm.ashr %6, %7 : i64
    %9 = llvm.intr.smin(%8, %5) : (i64, i64) -> i64
    %10 = llvm.mlir.constant(0 : i64) : i64
    %11 = llvm.mlir.constant(-2147483648 : i64) : i64
    %12 = llvm.and %arg2, %11 : i64
    %13 = llvm.and %arg2, %11 : i64
    %14 = llvm.or %12, %13 : i64
    %15 = llvm.and %arg4, %11 : i64
    %16 = llvm.or %14, %15 : i64
    %17 = llvm.icmp "eq" %16, %10 : i64
    %18 = llvm.select %17, %10, %2 : i1, i64
    llvm.intr.lifetime.start %3 : !llvm.ptr
    llvm.store %arg2, %3 {alignment = 1 : i64} : i64, !llvm.ptr
    %19 = llvm.mlir.constant(16 : i64) : i64
    %20 = llvm.getelementptr %3[%19] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %arg1, %20 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %21 = llvm.mlir.constant(32 : i64) : i64
    %22 = llvm.getelementptr %3[%21] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %arg2, %22 {alignment = 1 : i64} : i64, !llvm.ptr
    %23 = llvm.mlir.constant(48 : i64) : i64
    %24 = llvm.getelementptr %3[%23] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %arg3, %24 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %25 = llvm.mlir.constant(64 : i64) : i64
    %26 = llvm.getelementptr %3[%25] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %arg4, %26 {alignment = 1 : i64} : i64, !llvm.ptr
    %27 = llvm.mlir.constant(80 : i64) : i64
    %28 = llvm.getelementptr %3[%27] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %arg5, %28 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %29 = llvm.mlir.constant(256 : i64) : i64
    %30 = llvm.mlir.constant(6 : i64) : i64
    llvm.call @hy_cuda_launch(%arg0, %18, %9, %29, %3, %30) : (!llvm.ptr, i64, i64, i64, !llvm.ptr, i64) -> ()
    llvm.intr.lifetime.end %3 : !llvm.ptr
    %31 = llvm.mlir.constant(8 : i64) : i64
    %32 = llvm.getelementptr %arg0[%31] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %33 = llvm.load %32 {alignment = 1 : i64} : !llvm.ptr -> i64
    %34 = llvm.icmp "eq" %33, %10 : i64
    llvm.cond_br %34 weights([1048576, 1]), ^bb1, ^bb2
  ^bb1:  // pred: ^bb0
    llvm.return
  ^bb2:  // pred: ^bb0
    %35 = llvm.mlir.constant(0 : i64) : i64
    llvm.br ^bb3(%35 : i64)
  ^bb3(%36: i64):  // pred: ^bb2
    %37 = llvm.mlir.addressof @hybrid.sites : !llvm.ptr
    %38 = llvm.getelementptr %37[%36] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.call @hy_call_fail(%arg0, %38, %1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    llvm.return
  }
  gpu.module @hybrid.kernels attributes {hybrid.sites = "IndexError\00index {} is out of range for axis 0 of 'totals', whose size is {}\00tally.gpu.mlir\0034\0019\00IndexError\00index {} is out of range for axis 0 of 'totals', whose size is {}\00tally.gpu.mlir\0034\0019\00"} {
    llvm.mlir.global internal @hybrid_tally_0_shared0() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<20 x i8>
    llvm.func @hybrid_tally_0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: !llvm.ptr {llvm.noalias}, %arg4: i64, %arg5: !llvm.ptr {llvm.noalias}, %arg6: i64, %arg7: !llvm.ptr) attributes {hybrid.aligned, nvvm.kernel, nvvm.maxntid = array<i32: 256, 1, 1>} {
      %0 = llvm.mlir.constant(2147483647 : i64) : i64
      %1 = llvm.and %arg2, %0 : i64
      %2 = llvm.mlir.constant(0 : i32) : i32
      %3 = llvm.mlir.constant(256 : index) : i64
      %4 = llvm.mlir.constant(5 : index) : i64
      %5 = nvvm.read.ptx.sreg.ctaid.x range <i32, 0, 2147483647> : i32
      %6 = llvm.zext %5 : i32 to i64
      %7 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 256> : i32
      %8 = llvm.zext %7 : i32 to i64
      %9 = llvm.mlir.addressof @hybrid_tally_0_shared0 : !llvm.ptr<3>
      %10 = llvm.addrspacecast %9 : !llvm.ptr<3> to !llvm.ptr
      llvm.br ^bb1(%8 : i64)
    ^bb1(%11: i64):  // 2 preds: ^bb0, ^bb2
      %12 = llvm.icmp "slt" %11, %4 : i64
      llvm.cond_br %12, ^bb2, ^bb3
    ^bb2:  // pred: ^bb1
      %13 = llvm.getelementptr %10[%11] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      llvm.store %2, %13 {alignment = 4 : i64} : i32, !llvm.ptr
      %14 = llvm.add %11, %3 : i64
      llvm.br ^bb1(%14 : i64)
    ^bb3:  // pred: ^bb1
      %15 = llvm.mlir.constant(1 : i32) : i32
      %16 = nvvm.barrier #nvvm.reduction<popc> %15 -> i32
      %17 = llvm.mlir.constant(256 : i32) : i32
      %18 = llvm.icmp "ne" %16, %17 : i32
      %19 = llvm.mlir.constant(false) : i1
      %20 = llvm.intr.expect %18, %19 : i1
      llvm.cond_br %20, ^bb4, ^bb5
    ^bb4:  // pred: ^bb3
      nvvm.exit
      llvm.br ^bb5
    ^bb5:  // 2 preds: ^bb3, ^bb4
      %21 = llvm.mlir.constant(255 : index) : i64
      %22 = llvm.add %1, %21 : i64
      %23 = llvm.mlir.constant(0 : index) : i64
      %24 = llvm.mlir.constant(-1 : index) : i64
      %25 = llvm.icmp "slt" %22, %23 : i64
      %26 = llvm.sub %24, %22 : i64
      %27 = llvm.select %25, %26, %22 : i1, i64
      %28 = llvm.sdiv %27, %3 : i64
      %29 = llvm.sub %24, %28 : i64
      %30 = llvm.select %25, %29, %28 : i1, i64
      %31 = llvm.mlir.constant(864 : index) : i64
      llvm.br ^bb6(%6 : i64)
    ^bb6(%32: i64):  // 2 preds: ^bb5, ^bb17
      %33 = llvm.icmp "slt" %32, %30 : i64
      llvm.cond_br %33, ^bb7, ^bb18
    ^bb7:  // pred: ^bb6
      %34 = llvm.mul %32, %3 : i64
      %35 = llvm.add %8, %34 : i64
      %36 = llvm.icmp "slt" %35, %1 : i64
      llvm.cond_br %36, ^bb8, ^bb17
    ^bb8:  // pred: ^bb7
      %37 = llvm.mul %32, %3 overflow<nsw> : i64
      %38 = llvm.add %8, %37 : i64
      %39 = llvm.getelementptr %arg3[%38] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %40 = llvm.load %39 {alignment = 4 : i64} : !llvm.ptr -> i32
      %41 = llvm.icmp "sgt" %40, %2 : i32
      llvm.cond_br %41, ^bb9, ^bb16
    ^bb9:  // pred: ^bb8
      %42 = llvm.getelementptr %arg5[%38] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      %43 = llvm.load %42 {alignment = 8 : i64} : !llvm.ptr -> i64
      %44 = llvm.icmp "ult" %43, %4 : i64
      %45 = llvm.mlir.constant(true) : i1
      %46 = llvm.xor %44, %45 : i1
      %47 = llvm.intr.expect %46, %19 : i1
      llvm.cond_br %47, ^bb10, ^bb15
    ^bb10:  // pred: ^bb9
      %48 = llvm.atomicrmw xchg %arg0, %15 syncscope("device") monotonic {alignment = 4 : i64} : !llvm.ptr, i32
      %49 = llvm.icmp "eq" %48, %2 : i32
      llvm.cond_br %49, ^bb11, ^bb14
    ^bb11:  // pred: ^bb10
      %50 = llvm.mlir.constant(256 : i64) : i64
      %51 = llvm.getelementptr %arg1[%50] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %52 = llvm.load volatile %51 {alignment = 8 : i64} : !llvm.ptr -> i64
      %53 = llvm.mlir.constant(0 : i64) : i64
      %54 = llvm.icmp "eq" %52, %53 : i64
      llvm.cond_br %54, ^bb12, ^bb13
    ^bb12:  // pred: ^bb11
      %55 = llvm.sext %43 : i64 to i128
      llvm.store %55, %arg1 {alignment = 16 : i64} : i128, !llvm.ptr
      %56 = llvm.mlir.constant(5 : i128) : i128
      %57 = llvm.mlir.constant(16 : i64) : i64
      %58 = llvm.getelementptr %arg1[%57] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      llvm.store %56, %58 {alignment = 16 : i64} : i128, !llvm.ptr
      nvvm.memory.barrier <sys>
      %59 = llvm.mlir.constant(1 : i64) : i64
      llvm.store volatile %59, %51 {alignment = 8 : i64} : i64, !llvm.ptr
      llvm.br ^bb13
    ^bb13:  // 2 preds: ^bb11, ^bb12
      llvm.br ^bb14
    ^bb14:  // 2 preds: ^bb10, ^bb13
      nvvm.exit
      llvm.br ^bb15
    ^bb15:  // 2 preds: ^bb9, ^bb14
      %60 = llvm.ashr %40, %15 : i32
      %61 = llvm.getelementptr %10[%43] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %62 = llvm.addrspacecast %61 : !llvm.ptr to !llvm.ptr<3>
      llvm.inline_asm has_side_effects "red.shared.add.u32 [$0], $1;", "l,r,~{memory}" %62, %60 : (!llvm.ptr<3>, i32) -> ()
      llvm.br ^bb16
    ^bb16:  // 2 preds: ^bb8, ^bb15
      llvm.br ^bb17
    ^bb17:  // 2 preds: ^bb7, ^bb16
      %63 = llvm.add %32, %31 : i64
      llvm.br ^bb6(%63 : i64)
    ^bb18:  // pred: ^bb6
      %64 = nvvm.barrier #nvvm.reduction<popc> %15 -> i32
      %65 = llvm.icmp "ne" %64, %17 : i32
      %66 = llvm.intr.expect %65, %19 : i1
      llvm.cond_br %66, ^bb19, ^bb20
    ^bb19:  // pred: ^bb18
      nvvm.exit
      llvm.br ^bb20
    ^bb20:  // 2 preds: ^bb18, ^bb19
      llvm.br ^bb21(%8 : i64)
    ^bb21(%67: i64):  // 2 preds: ^bb20, ^bb24
      %68 = llvm.icmp "slt" %67, %4 : i64
      llvm.cond_br %68, ^bb22, ^bb25
    ^bb22:  // pred: ^bb21
      %69 = llvm.getelementptr %10[%67] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %70 = llvm.load %69 {alignment = 4 : i64} : !llvm.ptr -> i32
      %71 = llvm.icmp "ne" %70, %2 : i32
      llvm.cond_br %71, ^bb23, ^bb24
    ^bb23:  // pred: ^bb22
      %72 = llvm.getelementptr %arg7[%67] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %73 = llvm.addrspacecast %72 : !llvm.ptr to !llvm.ptr<1>
      llvm.inline_asm has_side_effects "red.global.add.u32 [$0], $1;", "l,r,~{memory}" %73, %70 : (!llvm.ptr<1>, i32) -> ()
      llvm.br ^bb24
    ^bb24:  // 2 preds: ^bb22, ^bb23
      %74 = llvm.add %67, %3 : i64
      llvm.br ^bb21(%74 : i64)
    ^bb25:  // pred: ^bb21
      llvm.return
    }
    llvm.mlir.global internal @hybrid_tally_0_general_shared0() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<20 x i8>
    llvm.func @hybrid_tally_0_general(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: !llvm.ptr {llvm.noalias}, %arg4: i64, %arg5: !llvm.ptr {llvm.noalias}, %arg6: i64, %arg7: !llvm.ptr) attributes {nvvm.kernel, nvvm.maxntid = array<i32: 256, 1, 1>} {
      %0 = llvm.mlir.constant(0 : i32) : i32
      %1 = llvm.mlir.constant(256 : index) : i64
      %2 = llvm.mlir.constant(5 : index) : i64
      %3 = nvvm.read.ptx.sreg.ctaid.x range <i32, 0, 2147483647> : i32
      %4 = llvm.zext %3 : i32 to i64
      %5 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 256> : i32
      %6 = llvm.zext %5 : i32 to i64
      %7 = llvm.mlir.addressof @hybrid_tally_0_general_shared0 : !llvm.ptr<3>
      %8 = llvm.addrspacecast %7 : !llvm.ptr<3> to !llvm.ptr
      llvm.br ^bb1(%6 : i64)
    ^bb1(%9: i64):  // 2 preds: ^bb0, ^bb2
      %10 = llvm.icmp "slt" %9, %2 : i64
      llvm.cond_br %10, ^bb2, ^bb3
    ^bb2:  // pred: ^bb1
      %11 = llvm.getelementptr %8[%9] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      llvm.store %0, %11 {alignment = 4 : i64} : i32, !llvm.ptr
      %12 = llvm.add %9, %1 : i64
      llvm.br ^bb1(%12 : i64)
    ^bb3:  // pred: ^bb1
      %13 = llvm.mlir.constant(1 : i32) : i32
      %14 = nvvm.barrier #nvvm.reduction<popc> %13 -> i32
      %15 = llvm.mlir.constant(256 : i32) : i32
      %16 = llvm.icmp "ne" %14, %15 : i32
      %17 = llvm.mlir.constant(false) : i1
      %18 = llvm.intr.expect %16, %17 : i1
      llvm.cond_br %18, ^bb4, ^bb5
    ^bb4:  // pred: ^bb3
      nvvm.exit
      llvm.br ^bb5
    ^bb5:  // 2 preds: ^bb3, ^bb4
      %19 = llvm.mlir.constant(255 : index) : i64
      %20 = llvm.add %arg2, %19 : i64
      %21 = llvm.mlir.constant(0 : index) : i64
      %22 = llvm.mlir.constant(-1 : index) : i64
      %23 = llvm.icmp "slt" %20, %21 : i64
      %24 = llvm.sub %22, %20 : i64
      %25 = llvm.select %23, %24, %20 : i1, i64
      %26 = llvm.sdiv %25, %1 : i64
      %27 = llvm.sub %22, %26 : i64
      %28 = llvm.select %23, %27, %26 : i1, i64
      %29 = llvm.mlir.constant(864 : index) : i64
      llvm.br ^bb6(%4 : i64)
    ^bb6(%30: i64):  // 2 preds: ^bb5, ^bb17
      %31 = llvm.icmp "slt" %30, %28 : i64
      llvm.cond_br %31, ^bb7, ^bb18
    ^bb7:  // pred: ^bb6
      %32 = llvm.mul %30, %1 : i64
      %33 = llvm.add %6, %32 : i64
      %34 = llvm.icmp "slt" %33, %arg2 : i64
      llvm.cond_br %34, ^bb8, ^bb17
    ^bb8:  // pred: ^bb7
      %35 = llvm.mul %30, %1 overflow<nsw> : i64
      %36 = llvm.add %6, %35 : i64
      %37 = llvm.getelementptr %arg3[%36] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %38 = llvm.load %37 {alignment = 4 : i64} : !llvm.ptr -> i32
      %39 = llvm.icmp "sgt" %38, %0 : i32
      llvm.cond_br %39, ^bb9, ^bb16
    ^bb9:  // pred: ^bb8
      %40 = llvm.getelementptr %arg5[%36] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      %41 = llvm.load %40 {alignment = 8 : i64} : !llvm.ptr -> i64
      %42 = llvm.icmp "ult" %41, %2 : i64
      %43 = llvm.mlir.constant(true) : i1
      %44 = llvm.xor %42, %43 : i1
      %45 = llvm.intr.expect %44, %17 : i1
      llvm.cond_br %45, ^bb10, ^bb15
    ^bb10:  // pred: ^bb9
      %46 = llvm.atomicrmw xchg %arg0, %13 syncscope("device") monotonic {alignment = 4 : i64} : !llvm.ptr, i32
      %47 = llvm.icmp "eq" %46, %0 : i32
      llvm.cond_br %47, ^bb11, ^bb14
    ^bb11:  // pred: ^bb10
      %48 = llvm.mlir.constant(256 : i64) : i64
      %49 = llvm.getelementptr %arg1[%48] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %50 = llvm.load volatile %49 {alignment = 8 : i64} : !llvm.ptr -> i64
      %51 = llvm.mlir.constant(0 : i64) : i64
      %52 = llvm.icmp "eq" %50, %51 : i64
      llvm.cond_br %52, ^bb12, ^bb13
    ^bb12:  // pred: ^bb11
      %53 = llvm.sext %41 : i64 to i128
      llvm.store %53, %arg1 {alignment = 16 : i64} : i128, !llvm.ptr
      %54 = llvm.mlir.constant(5 : i128) : i128
      %55 = llvm.mlir.constant(16 : i64) : i64
      %56 = llvm.getelementptr %arg1[%55] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      llvm.store %54, %56 {alignment = 16 : i64} : i128, !llvm.ptr
      nvvm.memory.barrier <sys>
      %57 = llvm.mlir.constant(99 : i64) : i64
      llvm.store volatile %57, %49 {alignment = 8 : i64} : i64, !llvm.ptr
      llvm.br ^bb13
    ^bb13:  // 2 preds: ^bb11, ^bb12
      llvm.br ^bb14
    ^bb14:  // 2 preds: ^bb10, ^bb13
      nvvm.exit
      llvm.br ^bb15
    ^bb15:  // 2 preds: ^bb9, ^bb14
      %58 = llvm.ashr %38, %13 : i32
      %59 = llvm.getelementptr %8[%41] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %60 = llvm.addrspacecast %59 : !llvm.ptr to !llvm.ptr<3>
      llvm.inline_asm has_side_effects "red.shared.add.u32 [$0], $1;", "l,r,~{memory}" %60, %58 : (!llvm.ptr<3>, i32) -> ()
      llvm.br ^bb16
    ^bb16:  // 2 preds: ^bb8, ^bb15
      llvm.br ^bb17
    ^bb17:  // 2 preds: ^bb7, ^bb16
      %61 = llvm.add %30, %29 : i64
      llvm.br ^bb6(%61 : i64)
    ^bb18:  // pred: ^bb6
      %62 = nvvm.barrier #nvvm.reduction<popc> %13 -> i32
      %63 = llvm.icmp "ne" %62, %15 : i32
      %64 = llvm.intr.expect %63, %17 : i1
      llvm.cond_br %64, ^bb19, ^bb20
    ^bb19:  // pred: ^bb18
      nvvm.exit
      llvm.br ^bb20
    ^bb20:  // 2 preds: ^bb18, ^bb19
      llvm.br ^bb21(%6 : i64)
    ^bb21(%65: i64):  // 2 preds: ^bb20, ^bb24
      %66 = llvm.icmp "slt" %65, %2 : i64
      llvm.cond_br %66, ^bb22, ^bb25
    ^bb22:  // pred: ^bb21
      %67 = llvm.getelementptr %8[%65] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %68 = llvm.load %67 {alignment = 4 : i64} : !llvm.ptr -> i32
      %69 = llvm.icmp "ne" %68, %0 : i32
      llvm.cond_br %69, ^bb23, ^bb24
    ^bb23:  // pred: ^bb22
      %70 = llvm.getelementptr %arg7[%65] : (!llvm.ptr, i64) -> !llvm.ptr, i32
      %71 = llvm.addrspacecast %70 : !llvm.ptr to !llvm.ptr<1>
      llvm.inline_asm has_side_effects "red.global.add.u32 [$0], $1;", "l,r,~{memory}" %71, %68 : (!llvm.ptr<1>, i32) -> ()
      llvm.br ^bb24
    ^bb24:  // 2 preds: ^bb22, ^bb23
      %72 = llvm.add %65, %1 : i64
      llvm.br ^bb21(%72 : i64)
    ^bb25:  // pred: ^bb21
      llvm.return
    }
  }
}

