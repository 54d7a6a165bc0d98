func.func @square(%host_a: memref<100x100xf32>, %host_c: memref<100x100xf32>) {
  %t0 = gpu.wait async
  %a, %t1 = gpu.alloc async [%t0] () : memref<100x100xf32>
  %c, %t2 = gpu.alloc async [%t1] () : memref<100x100xf32>
  %t3 = gpu.memcpy async [%t2] %a, %host_a : memref<100x100xf32>, memref<100x100xf32>
  gpu.wait [%t3]
  func.call @product(%a, %a, %c) : (memref<100x100xf32>, memref<100x100xf32>, memref<100x100xf32>) -> ()
  %t4 = gpu.wait async
  %t5 = gpu.memcpy async [%t4] %host_c, %c : memref<100x100xf32>, memref<100x100xf32>
  gpu.wait [%t5]
  return
}
