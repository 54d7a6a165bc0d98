// RUN: hybrid-opt %s --hybrid-cpu-jam | FileCheck %s --implicit-check-not=affine.load --implicit-check-not=hybrid.copies

// Four rows share one inner loop and one load of %x. Two rows are left over.
// CHECK-LABEL:   func @rows
// CHECK:         affine.for %{{.*}} = 0 to 8 step 4
// CHECK-NEXT:      affine.for
// CHECK-NEXT:        %[[X:.*]] = affine.load %arg0
// CHECK-COUNT-4:     affine.store %[[X]]
// CHECK:         affine.for
// CHECK-NEXT:      %[[X:.*]] = affine.load %arg0
// CHECK-NEXT:      affine.store %[[X]], %arg1[8,
// CHECK-NEXT:      affine.store %[[X]], %arg1[9,
func.func @rows(%x: memref<64xf32>, %y: memref<10x64xf32>) {
  affine.for %i = 0 to 10 {
    affine.for %k = 0 to 64 {
      %value = affine.load %x[%k] : memref<64xf32>
      affine.store %value, %y[%i, %k] : memref<10x64xf32>
    }
  } {hybrid.copies = 4}
  return
}

// CHECK-LABEL: func @unmarked
// CHECK-NEXT:  affine.for %{{.*}} = 0 to 10 {
// CHECK-NEXT:    affine.store
// CHECK-NEXT:  }
func.func @unmarked(%y: memref<10xf32>, %x: f32) {
  affine.for %i = 0 to 10 {
    affine.store %x, %y[%i] : memref<10xf32>
  }
  return
}
