# RUN: python3 %s | hybrid-opt --hybrid-split-functions | FileCheck %s

# CHECK-LABEL: func @long
# CHECK-NEXT: arith.constant 1 : i64
# CHECK-NEXT: llvm.alloca
# CHECK-NEXT: %[[CELL:.*]] = memref.alloca() : memref<f32>
# CHECK-NEXT: call @long.part0(%arg0, %arg1, %[[CELL]])
# CHECK: hybrid.check
# CHECK-NEXT: %[[X:.*]] = memref.load %[[CELL]][]
# CHECK: call @long.part1(%arg0, %[[X]],
# CHECK-LABEL: func @long.part0
# CHECK-COUNT-999: arith.negf
# CHECK-NEXT: memref.store
# CHECK-LABEL: func @short
# CHECK-NOT: call

for name, length in [("long", 3500), ("short", 2000)]:
    print(f"func.func @{name}(%call: !llvm.ptr, %x0: f32) attributes {{llvm.linkage = #llvm.linkage<internal>}} {{")
    print("%one = arith.constant 1 : i64\n%room = llvm.alloca %one x f32 : (i64) -> !llvm.ptr")
    for n in range(length):
        print(f"%x{n + 1} = arith.negf %x{n} : f32")
    print(f"llvm.store %x{length}, %room : f32, !llvm.ptr\nreturn }}")
