// RUN: hybrid-opt %s --split-input-file --verify-diagnostics --hybrid-gpu-lower-matrices | FileCheck %s

// CHECK-LABEL: func @one_instruction
// CHECK: hybrid.vector_load %arg0[%arg1, %arg1] steps [0, 1] {hybrid.matrix = "col"}
// CHECK: nvvm.mma.sync
// CHECK-SAME: multiplicandAPtxType = #nvvm.mma_type<bf16>
// CHECK-SAME: #nvvm.shape<m = 16, n = 8, k = 16>
// CHECK-NOT: nvvm.mma.sync
func.func @one_instruction(%tile: memref<16x16xbf16, 3>, %i: index, %b: vector<4xbf16>, %c: vector<4xf32>) {
  %a = hybrid.matrix_load %tile[%i, %i] transposed : memref<16x16xbf16, 3> -> vector<8xbf16>
  %d = hybrid.mma %a, %b, %c : vector<8xbf16>, vector<4xbf16>, vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func @two_on_turing
// CHECK-COUNT-2: #nvvm.shape<m = 16, n = 8, k = 8>
module attributes {hybrid.gpu = "sm_75"} {
  func.func @two_on_turing(%a: vector<8xf16>, %b: vector<4xf16>, %c: vector<4xf32>) {
    %d = hybrid.mma %a, %b, %c : vector<8xf16>, vector<4xf16>, vector<4xf32>
    return
  }
}

// -----

module attributes {hybrid.gpu = "sm_75"} {
  func.func @bfloat16(%a: vector<8xbf16>, %b: vector<4xbf16>, %c: vector<4xf32>) {
    // expected-error @+1 {{the tensor cores of sm_75 have no bfloat16}}
    %d = hybrid.mma %a, %b, %c : vector<8xbf16>, vector<4xbf16>, vector<4xf32>
    return
  }
}

// -----

// expected-error @+1 {{unknown GPU architecture 'sm_61'; the known ones are sm_75, sm_80}}
module attributes {hybrid.gpu = "sm_61"} {
}
