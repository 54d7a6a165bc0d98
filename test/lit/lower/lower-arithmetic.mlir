// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-lower-arithmetic | FileCheck %s --check-prefixes=CHECK,X86
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=aarch64 --hybrid-lower-arithmetic | FileCheck %s --check-prefixes=CHECK,ARM

// CHECK-LABEL: func @flags
// CHECK-NEXT: arith.mulf %arg0, %arg0 : f32
// CHECK-NEXT: arith.addf {{.*}} fastmath<reassoc>
// CHECK-NEXT: arith.divf %{{[0-9]+}}, %arg0 : f32
func.func @flags(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.addf %0, %x fastmath<reassoc> : f32
  %2 = arith.divf %1, %x : f32
  return %2 : f32
}

// CHECK-LABEL: func @saturate
// CHECK-DAG: arith.constant dense<127>
// CHECK-DAG: arith.constant dense<-128>
// CHECK: arith.cmpf ord
// CHECK: arith.trunci
func.func @saturate(%x: vector<8xf32>) -> vector<8xi8> {
  %0 = arith.fptosi %x : vector<8xf32> to vector<8xi8>
  return %0 : vector<8xi8>
}

// CHECK-LABEL: func @running_maximum
// X86-DAG: arith.cmpf ogt, %arg1, %arg0
// X86-DAG: arith.cmpf uno, %arg1, %arg1
// ARM: arith.maximumf
func.func @running_maximum(%top: vector<8xf32>, %x: vector<8xf32>) -> vector<8xf32> {
  %0 = arith.maximumf %top, %x fastmath<nsz> : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @floor_division
// CHECK: arith.shrsi %arg0, %c3
func.func @floor_division(%x: index) -> index {
  %c8 = arith.constant 8 : index
  %0 = arith.floordivsi %x, %c8 : index
  return %0 : index
}
