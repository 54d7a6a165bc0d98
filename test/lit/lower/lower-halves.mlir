// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-lower-halves | FileCheck %s --implicit-check-not=bf16
// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v2 --hybrid-lower-halves | FileCheck %s --check-prefix=OLD --implicit-check-not=f16

// CHECK-LABEL: func @brain(%arg0: memref<i16>)
// CHECK: arith.constant 16320 : i16
// CHECK: arith.addf {{.*}} : f32
// CHECK: %[[SUM:.*]] = arith.trunci {{.*}} : i32 to i16
// CHECK: memref.store %[[SUM]]
func.func @brain(%a: memref<bf16>) {
  %c = arith.constant 1.5 : bf16
  %x = memref.load %a[] : memref<bf16>
  %y = arith.addf %x, %c : bf16
  memref.store %y, %a[] : memref<bf16>
  return
}

// CHECK-LABEL: func @ieee(%arg0: vector<8xi16>) -> vector<8xi16>
// CHECK: arith.extf {{.*}} : vector<8xf16> to vector<8xf32>
// CHECK: math.sqrt {{.*}} : vector<8xf32>
// CHECK: arith.truncf {{.*}} : vector<8xf32> to vector<8xf16>
// OLD: math.sqrt {{.*}} : vector<8xf32>
func.func @ieee(%x: vector<8xf16>) -> vector<8xf16> {
  %y = math.sqrt %x : vector<8xf16>
  return %y : vector<8xf16>
}
