#ifndef HYBRID_OPS_TD
#define HYBRID_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Hybrid_Dialect : Dialect {
  let name = "hybrid";
  let cppNamespace = "::mlir::hybrid";
  let summary = "Tensor operators written as plain loops";
  let description = [{
    A kernel is a `func.func` over memrefs and scalars. The source operations (loops, tensor declarations, checked
    accesses) say what the user wrote. The scheduling operations (`scope`, `tasks`, `thread_count`, `vector_load`,
    `vector_store`) appear only after `--convert-hybrid-to-affine`. Arithmetic is `arith` and `math`, and branches are
    `scf.if`.
  }];
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

class Hybrid_Op<string mnemonic, list<Trait> traits = []> : Op<Hybrid_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

class Hybrid_LoopOp<string mnemonic, string what>
    : Hybrid_Op<mnemonic, [RecursiveMemoryEffects, SingleBlock, NoTerminator]> {
  let summary = what;
  let description = [{
    Runs its body for each value of Python's `range(start, stop, step)`, in order. The step is a constant other than 0,
    and is not printed when it is 1. The body has one `index` argument and no terminator.

    ```mlir
    hybrid.}] # mnemonic # [{ %i = %c0 to %n step 2 {
      hybrid.store %x, %y[%i] : memref<?xf32>
    }
    ```
  }];
  let arguments = (ins Index:$start, Index:$stop, I64Attr:$step);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Hybrid_ForOp : Hybrid_LoopOp<"for", "A loop with no hint">;
def Hybrid_SerialOp : Hybrid_LoopOp<"serial", "A loop whose iterations stay in order, reductions included">;
def Hybrid_ParallelOp : Hybrid_LoopOp<"parallel", "A loop that its author believes can run on threads">;
def Hybrid_VectorizeOp : Hybrid_LoopOp<"vectorize", "A loop that its author believes can run in vector lanes">;
def Hybrid_ReduceOp : Hybrid_LoopOp<"reduce", "A loop that its author believes carries only reductions">;

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

class Hybrid_TensorOp<string mnemonic> : Hybrid_Op<mnemonic> {
  let arguments = (ins StrAttr:$name, Variadic<Index>:$sizes);
  let results = (outs Res<AnyMemRef, "", [MemAlloc<DefaultResource>]>:$tensor);
  let assemblyFormat = "$name (`(` $sizes^ `)`)? attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

def Hybrid_OutputOp : Hybrid_TensorOp<"output_tensor"> {
  let summary = "A tensor of zeros that the kernel returns";
  let description = [{
    Stands directly in the function, which must return it. There is one operand for each `?` in the type, and none may
    depend on tensor data. After `--convert-hybrid-to-affine` it carries `uninitialized`: loops do the zero-filling.

    ```mlir
    %c = hybrid.output_tensor "c" (%n) : memref<?x64xf32>
    ```
  }];
}

def Hybrid_AllocateOp : Hybrid_TensorOp<"allocate"> {
  let summary = "A temporary tensor of zeros";
  let description = [{
    Lives until the end of its block, so one in a loop is fresh in each iteration. A scalar that is assigned more than
    once is an `allocate` of rank 0.

    ```mlir
    %s = hybrid.allocate "s" : memref<f32>
    ```
  }];
}

def Hybrid_LoadOp : Hybrid_Op<"load", [
    TypesMatchWith<"result is an element", "tensor", "value", "::llvm::cast<MemRefType>($_self).getElementType()">]> {
  let summary = "Reads an element, or raises IndexError";
  let description = [{
    Each index must satisfy `0 <= index < size`. A fault in a value that nothing uses may be dropped.
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$tensor, Variadic<Index>:$indices);
  let results = (outs AnyType:$value);
  let assemblyFormat = "$tensor `[` $indices `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

def Hybrid_StoreOp : Hybrid_Op<"store", [
    TypesMatchWith<"value is an element", "tensor", "value", "::llvm::cast<MemRefType>($_self).getElementType()">]> {
  let summary = "Writes an element, or raises IndexError";
  let description = [{
    Each index must satisfy `0 <= index < size`.
  }];
  let arguments = (ins AnyType:$value, Arg<AnyMemRef, "", [MemWrite]>:$tensor, Variadic<Index>:$indices);
  let assemblyFormat = "$value `,` $tensor `[` $indices `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Built-in functions
//===----------------------------------------------------------------------===//

def Hybrid_BuiltinOp : Hybrid_Op<"builtin", [Pure, SameOperandsAndResultType]> {
  let summary = "Names the function that other operations have computed";
  let description = [{
    Gives `expansion` back, and says that it is `function` of `arguments`. A gradient follows that function's rule and
    ignores the operations behind `expansion`. `--convert-hybrid-to-affine` removes it. The functions with a rule are
    `sigmoid`, `sign` and `sqrt` of one argument, and `hypot`, `logaddexp`, `logaddexp2`, `power` and Python's
    `mod` and `floordiv` of two. `nextafter` passes the gradient on to its one argument, and `frozen` passes none.

    ```mlir
    %s = hybrid.builtin "sigmoid"(%x) = %quotient : f32
    ```
  }];
  let arguments = (ins StrAttr:$function, Variadic<AnyFloat>:$arguments, AnyFloat:$expansion);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = "$function `(` $arguments `)` `=` $expansion attr-dict `:` type($result)";
}

def Hybrid_TableOp : Hybrid_Op<"table", [Pure]> {
  let summary = "Reads an integer from constant data";
  let description = [{
    `bytes` holds little-endian integers of the result's width, and `index` counts them. An index out of range gives the
    last. A vector of indices gives a vector.

    ```mlir
    %bits = hybrid.table %i in "\01\00\02\00" : index -> i16
    ```
  }];
  let arguments = (ins AnyType:$index, StrAttr:$bytes);
  let results = (outs AnyType:$value);
  let assemblyFormat = "$index `in` $bytes attr-dict `:` type($index) `->` type($value)";
  let hasVerifier = 1;
}

class Hybrid_SpecialOp<string mnemonic, string what> : Hybrid_Op<mnemonic, [Pure, SameOperandsAndResultType]> {
  let summary = what;
  let description = [{
    The `math` dialect lacks it. It takes an `f64` or a vector of them, and is computed by the C library or by libdevice.
  }];
  let arguments = (ins AnyTypeOf<[F64, FixedVectorOfRankAndType<[1], [F64]>]>:$x);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$x attr-dict `:` type($result)";
}

def Hybrid_GammaOp : Hybrid_SpecialOp<"gamma", "The gamma function">;
def Hybrid_LgammaOp : Hybrid_SpecialOp<"lgamma", "The logarithm of the gamma function's magnitude">;

def Hybrid_PrintOp : Hybrid_Op<"print"> {
  let summary = "Writes a piece of what Python's `print` does";
  let description = [{
    | `role` | `text` | `value` |
    | --- | --- | --- |
    | `"text"` | What to write | |
    | A dtype | Empty, or a format as in an f-string | A number of that dtype, widened. A complex one takes two operations. |
    | `"axis"` | | The size of an array's next axis. The elements that NumPy shows follow the last. |
    | `"array"` | | None. The same elements follow again, and are written as NumPy lays them out. |
    | `"flush"` | | |

    ```mlir
    hybrid.print "text" "x = "
    hybrid.print "float64" ".3f" %x : f64
    ```
  }];
  let arguments = (ins StrAttr:$role, StrAttr:$text, Optional<AnyTypeOf<[I64, F64]>>:$value);
  let assemblyFormat = "$role $text ($value^ `:` type($value))? attr-dict";
}

def Hybrid_RecordOp : Hybrid_Op<"record"> {
  let summary = "Fills one position of the kernel's output, and gives the next";
  let description = [{
    `--hybrid-order-prints` makes these of `hybrid.print`. `head` and `bits` are the two words of a record, as in
    `lib/runtime/print.h`. To fill a position again changes nothing, so passes may treat it as arithmetic that must not
    be speculated. It gives -1 once the output has failed.

    ```mlir
    %next = hybrid.record %position, 7, %bits
    ```
  }];
  let arguments = (ins I64:$position, I64Attr:$head, I64:$bits);
  let results = (outs I64:$next);
  let assemblyFormat = "$position `,` $head `,` $bits attr-dict";
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

def Hybrid_CheckIndexOp : Hybrid_Op<"check_index", [NoMemoryEffect]> {
  let summary = "Passes an index on, or raises IndexError";
  let description = [{
    Gives `index` back if `0 <= index < size`. `what` ends the message "index 9 is out of range for ...".
    `--hybrid-prove-checks` removes it, hoists it, or turns it into a `hybrid.check`.

    ```mlir
    %k = hybrid.check_index %j, %n, "axis 0 of 'row'"
    ```
  }];
  let arguments = (ins Index:$index, Index:$size, StrAttr:$what);
  let results = (outs Index:$result);
  let assemblyFormat = "$index `,` $size `,` $what attr-dict";
}

def Hybrid_CheckOp : Hybrid_Op<"check"> {
  let summary = "Ends the kernel with an error unless a condition holds";
  let description = [{
    `error` is the name of a Python exception class. Each `{}` in `message` stands for the next of `values`, which are
    printed as signed integers; `{{` and `}}` are braces. The first `guarded` values come back as results, so that an
    operation that is safe only after the check depends on it. With a vector condition every lane must hold, any value
    may be a vector, and the message shows a lane that failed.

    ```mlir
    %d = hybrid.check %nonzero, "ZeroDivisionError", "integer division by zero" (%y : i32) -> i32
    hybrid.check %ok, "AssertionError", "too small"
    hybrid.check %inside : vector<8xi1>, "IndexError", "index {} is out of range" (%k : vector<8xindex>)
    ```
  }];
  let arguments = (ins AnyTypeOf<[I1, FixedVectorOfRankAndType<[1], [I1]>]>:$condition, StrAttr:$error, StrAttr:$message,
                       Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$guarded);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Scheduling
//===----------------------------------------------------------------------===//

def Hybrid_ScopeOp : Hybrid_Op<"scope", [AffineScope, RecursiveMemoryEffects, SingleBlock, NoTerminator]> {
  let summary = "Makes every value above it an affine symbol";
  let description = [{
    Runs its body once. It lets an `affine.for` take a bound that was loaded from a tensor.
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$region attr-dict";
}

def Hybrid_ThreadCountOp : Hybrid_Op<"thread_count", [Pure]> {
  let summary = "How many threads this call may use";
  let description = [{
    At least 1, and the same throughout one call of the kernel.
  }];
  let results = (outs Index:$count);
  let assemblyFormat = "attr-dict";
}

def Hybrid_TasksOp : Hybrid_Op<"tasks", [AffineScope, RecursiveMemoryEffects, SingleBlock, NoTerminator]> {
  let summary = "Runs independent tasks on threads and waits for them";
  let description = [{
    Runs its body once for each `0 <= task < count`, in any order and on any threads. Tasks are dealt round-robin, or,
    with the `dynamic` attribute, to whichever thread is free. A single task runs on the caller's thread. They do not
    nest.

    ```mlir
    hybrid.tasks %t < %count dynamic {
    }
    ```
  }];
  let arguments = (ins Index:$count, UnitAttr:$dynamic);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Hybrid_VectorLoadOp : Hybrid_Op<"vector_load", [AttrSizedOperandSegments]> {
  let summary = "Reads one element for each lane";
  let description = [{
    Along axis `d`, lane `l` reads at `indices[d] + l * steps[d]`, where an index that is a vector gives each lane its
    own. So one operation covers contiguous, reversed, strided and gathered reads, whatever the tensor's layout. A lane
    that the mask turns off touches no memory and holds zero.

    ```mlir
    %v = hybrid.vector_load %a[%i, %j] steps [0, 1] : memref<64x64xf32>[index, index] -> vector<8xf32>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$tensor, Variadic<AnyType>:$indices,
                       Optional<VectorOfNonZeroRankOf<[I1]>>:$mask, DenseI64ArrayAttr:$steps);
  let results = (outs AnyVectorOfNonZeroRank:$value);
  let assemblyFormat = [{
    $tensor `[` $indices `]` `steps` $steps (`mask` $mask^ `:` type($mask))? attr-dict
    `:` type($tensor) `` `[` type($indices) `]` `->` type($value)
  }];
  let hasVerifier = 1;
}

def Hybrid_VectorStoreOp : Hybrid_Op<"vector_store", [AttrSizedOperandSegments]> {
  let summary = "Writes one element for each lane";
  let description = [{
    Addresses are those of `hybrid.vector_load`. Where lanes share an address, the last one wins.
  }];
  let arguments = (ins AnyVectorOfNonZeroRank:$value, Arg<AnyMemRef, "", [MemWrite]>:$tensor, Variadic<AnyType>:$indices,
                       Optional<VectorOfNonZeroRankOf<[I1]>>:$mask, DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $value `,` $tensor `[` $indices `]` `steps` $steps (`mask` $mask^ `:` type($mask))? attr-dict
    `:` type($value) `->` type($tensor) `` `[` type($indices) `]`
  }];
  let hasVerifier = 1;
}

def Hybrid_PrefetchOp : Hybrid_Op<"prefetch"> {
  let summary = "Asks a CPU's caches for an element";
  let description = [{
    It has no other effect, and the element need not exist.

    ```mlir
    hybrid.prefetch %x[%i, %j] : memref<?x?xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$tensor, Variadic<Index>:$indices);
  let assemblyFormat = "$tensor `[` $indices `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// A CPU's dot products
//===----------------------------------------------------------------------===//

def Hybrid_WordOp : Hybrid_Op<"word", [Pure, Elementwise, SameTypeOperands]> {
  let summary = "Packs two or four narrow values into 32 bits";
  let description = [{
    The first part takes the lowest bits. An integer is truncated to its share of the word. A float, of which there are
    two, is rounded to `bf16`, and may become zero if it is subnormal. Vectors give a word for each lane.

    ```mlir
    %w = hybrid.word %x, %y : (bf16, bf16) -> i32
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$parts);
  let results = (outs AnyTypeOf<[I32, FixedVectorOfRankAndType<[1], [I32]>]>:$word);
  let assemblyFormat = "$parts attr-dict `:` functional-type($parts, $word)";
  let hasVerifier = 1;
}

def Hybrid_DotOp : Hybrid_Op<"dot", [Pure, Elementwise, SameTypeOperands]> {
  let summary = "Multiplies the parts of two words pairwise, and adds up the products";
  let description = [{
    The kind says what the parts are: `s8s8`, `u8u8`, `u8s8` or `s16`, whose sum wraps in an `i32`, or `bf16`, whose sum
    is an `f32` with the [liberties of the default mode](language.md#what-the-compiler-may-change). An addition that is
    its only user becomes part of the instruction, which the CPU must have.

    ```mlir
    %term = hybrid.dot "bf16" %v, %w : (i32, i32) -> f32
    ```
  }];
  let arguments = (ins AnyTypeOf<[I32, FixedVectorOfRankAndType<[1], [I32]>]>:$x, AnyType:$y, StrAttr:$kind);
  let results = (outs AnyType:$sum);
  let assemblyFormat = "$kind $x `,` $y attr-dict `:` functional-type(operands, $sum)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Tensors for wide copies
//===----------------------------------------------------------------------===//

def Hybrid_AlignOp : Hybrid_Op<"align", [AllShapesMatch<["tensor", "aligned"]>,
                                         AllElementTypesMatch<["tensor", "aligned"]>]> {
  let summary = "A tensor whose rows start at multiples of 16 bytes";
  let description = [{
    Stands in host code. In the result, `axis` has stride 1, and the address and the other strides are positive
    multiples of 16 bytes. If that holds for `tensor` at run time, and the strides that the result's type fixes are
    its own, the result is the same memory. Otherwise it is a copy until the end of the block, with `axis` innermost
    and padded with unspecified values; a stride that the type fixes must be that copy's.

    A `written` copy goes back to `tensor` after the result's last user, and nothing may use `tensor` before that.
    Without the flag, nothing may write either until then.

    ```mlir
    %rows = hybrid.align %a axis 1 : memref<64x99xf16> -> memref<64x99xf16, strided<[104, 1]>>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead, MemWrite]>:$tensor, I64Attr:$axis, UnitAttr:$written);
  let results = (outs AnyStridedMemRef:$aligned);
  let assemblyFormat = "$tensor `axis` $axis (`written` $written^)? attr-dict `:` type($tensor) `->` type($aligned)";
  let hasVerifier = 1;
}

def Hybrid_TensorMapOp : Hybrid_Op<"tensor_map", [NoMemoryEffect]> {
  let summary = "Describes a tensor to the engine for bulk copies";
  let description = [{
    Stands in host code, and takes the result of a `hybrid.align` of rank 5 or less. Only launches use the result, which
    is there the generic address of the description, for PTX's `cp.async.bulk.tensor`. That instruction's coordinates
    are the aligned axis, and then the others from the last to the first.

    A copy covers `box` elements along each axis, and moves every `steps`-th of them. Beyond the tensor it reads zeros
    and writes nothing. `swizzle` is 0, or the 32, 64 or 128 bytes within which the chunks of a row are permuted in shared
    memory. No copy may use the map of an empty tensor, and a size of 2³¹ or more is a RuntimeError.

    ```mlir
    %map = hybrid.tensor_map %rows box [128, 64] steps [1, 1] swizzle 128 : memref<512x512xf16>
    ```
  }];
  let arguments = (ins AnyMemRef:$tensor, DenseI64ArrayAttr:$box, DenseI64ArrayAttr:$steps, I64Attr:$swizzle);
  let results = (outs I64:$address);
  let assemblyFormat = "$tensor `box` $box `steps` $steps `swizzle` $swizzle attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Tensor cores
//===----------------------------------------------------------------------===//

def Hybrid_MatrixLoadOp : Hybrid_Op<"matrix_load"> {
  let summary = "A warp reads four 8 x 8 matrices from shared memory";
  let description = [{
    PTX's `ldmatrix.x4`, which all 32 threads of a warp run together. Thread `8 * m + r` names the first element of row
    `r` of matrix `m`: 8 consecutive elements, aligned to 16 bytes. In thread `t`, element `2 * m + e` of the result is
    row `t / 4`, column `2 * (t % 4) + e` of matrix `m`, or of its transpose.

    ```mlir
    %a = hybrid.matrix_load %tile[%row, %column] transposed : memref<64x40xf16, 3> -> vector<8xf16>
    ```
  }];
  let arguments = (ins Arg<MemRefOf<[F16, BF16]>, "", [MemRead]>:$tensor, Variadic<Index>:$indices, UnitAttr:$transposed);
  let results = (outs VectorOfLengthAndType<[8], [F16, BF16]>:$value);
  let assemblyFormat = "$tensor `[` $indices `]` (`transposed` $transposed^)? attr-dict `:` type($tensor) `->` type($value)";
}

def Hybrid_MmaOp : Hybrid_Op<"mma", [AllTypesMatch<["c", "d"]>, AllElementTypesMatch<["a", "b"]>]> {
  let summary = "A warp computes a 16 x 16 by 16 x 8 matrix product, and adds it";
  let description = [{
    PTX's `mma.m16n8k16.row.col`, which all 32 threads of a warp run together: `D = A * B + C`. With `g = t / 4` and
    `p = 2 * (t % 4)`, thread `t` holds these as element `i`:

    | Matrix | Row | Column |
    | --- | --- | --- |
    | A | `g + 8 * (i / 2 % 2)` | `p + i % 2 + 8 * (i / 4)` |
    | B | `p + i % 2 + 8 * (i / 2)` | `g` |
    | C, D | `g + 8 * (i / 2)` | `p + i % 2` |

    ```mlir
    %d = hybrid.mma %a, %b, %c : vector<8xf16>, vector<4xf16>, vector<4xf32>
    ```
  }];
  let arguments = (ins VectorOfLengthAndType<[8], [F16, BF16]>:$a, VectorOfLengthAndType<[4], [F16, BF16]>:$b,
                       VectorOfLengthAndType<[4], [F32]>:$c);
  let results = (outs VectorOfLengthAndType<[4], [F32]>:$d);
  let assemblyFormat = "$a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `,` type($c)";
}

def Hybrid_PtxOp : Hybrid_Op<"ptx"> {
  let summary = "Instructions of PTX that no other operation stands for";
  let description = [{
    Stands in a launch. In `text`, `$0` and on are the results and then the operands. The first `tied` operands give as
    many results their values beforehand. Unless it is `pure`, it may touch any memory, and the threads that reach it
    together run it together.

    ```mlir
    %y = hybrid.ptx "ex2.approx.ftz.f32 $0, $1;" (%x) {pure} : (f32) -> f32
    ```
  }];
  let arguments = (ins StrAttr:$text, Variadic<AnyTypeOf<[I1, I32, I64, F32]>>:$inputs,
                       DefaultValuedAttr<I64Attr, "0">:$tied, UnitAttr:$pure);
  let results = (outs Variadic<AnyTypeOf<[I1, I32, I64, F32]>>:$outputs);
  let assemblyFormat = "$text `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
  let hasVerifier = 1;
}

def Hybrid_AddressOp : Hybrid_Op<"address", [Pure]> {
  let summary = "The address of an element, for a `hybrid.ptx`";
  let description = [{
    Stands in a launch. The address is within shared or global memory, as the tensor is. The indices may be out of range.

    ```mlir
    %from = hybrid.address %a[%i, %k] : memref<64x64xf16> -> i64
    ```
  }];
  let arguments = (ins AnyMemRef:$tensor, Variadic<Index>:$indices);
  let results = (outs AnyTypeOf<[I32, I64]>:$address);
  let assemblyFormat = "$tensor `[` $indices `]` attr-dict `:` type($tensor) `->` type($address)";
  let hasVerifier = 1;
}

#endif
