// With a[i, j] = i + j, the square of a has c[i, j] = 100 i j + 4950 (i + j) + 328350.
// This prints c[99, 97:] - 2200000.
func.func private @printMemrefF32(memref<*xf32>)

func.func @main() {
  %a = memref.alloc() : memref<100x100xf32>
  %c = memref.alloc() : memref<100x100xf32>
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 100 {
      %sum = arith.addi %i, %j : index
      %whole = arith.index_cast %sum : index to i32
      %x = arith.sitofp %whole : i32 to f32
      affine.store %x, %a[%i, %j] : memref<100x100xf32>
    }
  }
  func.call @square(%a, %c) : (memref<100x100xf32>, memref<100x100xf32>) -> ()
  %shown = memref.alloc() : memref<3xf32>
  %base = arith.constant 2200000.0 : f32
  affine.for %j = 0 to 3 {
    %x = affine.load %c[99, %j + 97] : memref<100x100xf32>
    %rest = arith.subf %x, %base : f32
    affine.store %rest, %shown[%j] : memref<3xf32>
  }
  %any = memref.cast %shown : memref<3xf32> to memref<*xf32>
  func.call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  return
}
