// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-cpu-vectorize | FileCheck %s --implicit-check-not=hybrid.lanes

// CHECK-LABEL: func @known_rest
// CHECK:       affine.for %{{.*}} = 0 to 96 step 8
// CHECK:         hybrid.vector_load %arg0{{.*}} steps [2] {{.*}} vector<8xf32>
// CHECK:         math.exp {{.*}} : vector<8xf32>
// CHECK:       math.exp {{.*}} : vector<5xf32>
// CHECK-NOT:   mask
func.func @known_rest(%a: memref<202xf32>, %y: memref<101xf32>) {
  affine.for %i = 0 to 101 {
    %x = affine.load %a[2 * %i] : memref<202xf32>
    %e = math.exp %x : f32
    affine.store %e, %y[%i] : memref<101xf32>
  } {hybrid.lanes = 8}
  return
}

// CHECK-LABEL: func @open_rest
// CHECK:       affine.for {{.*}} step 16
// CHECK-NOT:     mask
// CHECK:       scf.if
// CHECK:         hybrid.vector_store {{.*}} mask
func.func @open_rest(%y: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %y, %c0 : memref<?xf32>
  affine.for %i = 0 to %n {
    affine.store %x, %y[%i] : memref<?xf32>
  } {hybrid.lanes = 16}
  return
}

// CHECK-LABEL: func @branch
// CHECK:       %[[POSITIVE:.*]] = arith.cmpf ogt, {{.*}} : vector<4xf32>
// CHECK:       hybrid.vector_store {{.*}} mask %[[POSITIVE]]
func.func @branch(%a: memref<64xf32>, %y: memref<64xf32>, %limit: f32) {
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xf32>
    %positive = arith.cmpf ogt, %x, %limit : f32
    scf.if %positive {
      affine.store %x, %y[%i] : memref<64xf32>
    }
  } {hybrid.lanes = 4}
  return
}

// CHECK-LABEL: func @lanes_would_loop_apart
// CHECK-NOT:   vector
func.func @lanes_would_loop_apart(%y: memref<64x64xf32>, %x: f32) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      affine.store %x, %y[%j, %i] : memref<64x64xf32>
    }
  } {hybrid.lanes = 8}
  return
}
