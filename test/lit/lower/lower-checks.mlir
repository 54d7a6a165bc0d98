// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-lower-checks | FileCheck %s

// CHECK: llvm.mlir.global private constant @hybrid.sites("ZeroDivisionError\00{} is zero\00k.py\007\009\00")
// CHECK-LABEL: func @divide
// CHECK: cf.cond_br %arg1 weights([1048576, 1]), ^[[PASSED:.*]], ^[[FAILED:.*]]
// CHECK: ^[[PASSED]]:
// CHECK-NEXT: arith.divsi %arg2, %arg2
// CHECK: ^[[FAILED]]:
// CHECK-NEXT: arith.extsi %arg2 : i32 to i128
// CHECK: llvm.call @hy_call_fail(%arg0
// CHECK-NEXT: llvm.call @hy_scratch_close
// CHECK-NEXT: return
llvm.func @hy_scratch_close(!llvm.ptr)
func.func @divide(%call: !llvm.ptr, %ok: i1, %x: i32, %scratch: !llvm.ptr) {
  %y = hybrid.check %ok, "ZeroDivisionError", "{} is zero" (%x : i32) -> i32 loc("k.py":7:9)
  %z = arith.divsi %x, %y : i32
  llvm.call @hy_scratch_close(%scratch) : (!llvm.ptr) -> ()
  return
}

// -----

func.func @too_early(%call: !llvm.ptr, %ok: i1) {
  scf.if %ok {
    // expected-error @below {{run --convert-scf-to-cf first}}
    hybrid.check %ok, "AssertionError", "no"
  }
  return
}
