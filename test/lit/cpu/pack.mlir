// RUN: hybrid-opt %s --hybrid-set-cpu=cpu=x86-64-v3 --hybrid-cpu-pack | FileCheck %s --implicit-check-not=hybrid.pack

// The copy is transposed, so that the vector loop runs along it, and is already converted.
// CHECK-LABEL: func @transposed
// CHECK:       %[[COPY:.*]] = memref.alloca() : memref<{{.*}}xf32>
// CHECK:         affine.load %arg0
// CHECK-NEXT:    arith.extf
// CHECK-NEXT:    affine.store %{{.*}}, %[[COPY]]
// CHECK:       affine.for %{{.*}} = 0 to 100
// CHECK-NOT:     arith.extf
// CHECK:         affine.load %[[COPY]]
// CHECK-NOT:     arith.extf
func.func @transposed(%b: memref<16x64xf16>, %c: memref<100x16xf32>) {
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 16 {
      affine.for %k = 0 to 64 {
        %half = affine.load %b[%j, %k] {hybrid.pack = 3} : memref<16x64xf16>
        %x = arith.extf %half : f16 to f32
        %old = affine.load %c[%i, %j] : memref<100x16xf32>
        %new = arith.addf %old, %x : f32
        affine.store %new, %c[%i, %j] : memref<100x16xf32>
      }
    } {hybrid.lanes = 8}
  }
  return
}

// A copy would miss the updates.
// CHECK-LABEL: func @written_meanwhile
// CHECK-NOT:   memref.alloca
func.func @written_meanwhile(%a: memref<64x64xf32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %x = affine.load %a[%j, 0] {hybrid.pack = 2} : memref<64x64xf32>
      affine.store %x, %a[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
