/* Needs: stage `scheduled`. Leaves: nothing that depends on a half type's name, which --hybrid-lower-halves erases.
 * A `hybrid.mma` is NVVM's. A `hybrid.matrix_load` is a vector load marked `hybrid.matrix`, until it has an address.
 *
 *   %a = hybrid.matrix_load %t[%i, %j]    =>    %a = hybrid.vector_load %t[%i, %j] {hybrid.matrix}
 *   %c = hybrid.mma %a, %b, %c                  %c = nvvm.mma.sync %a, %b, %c
 */
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "target/gpu.h"

#include <mlir-c/Dialect/LLVM.h>

enum { A_REGISTERS = 4, B_REGISTERS = 2, SUMS = 4 };

/* NVVM takes a register of float16 as a vector, and one of bfloat16 as an integer. */
static void split_into_registers(HyBuilder *b, MlirValue fragment, MlirValue *registers) {
  MlirType half = hy_element_type(hy_type(fragment));
  int count = hy_lane_count(fragment) / 2;
  MlirValue words = hy_convert(b, HY_LLVM_BITCAST, fragment, hy_vector_type(hy_int_type(b, 32), count));
  for (int i = 0; i < count; i++) {
    registers[i] = hy_get_lane(b, words, i);
    if (mlirTypeIsAF16(half))
      registers[i] = hy_convert(b, HY_LLVM_BITCAST, registers[i], hy_vector_type(half, 2));
  }
}

/* Adds a product of that depth to `sums`. */
static void multiply(HyBuilder *b, int depth, const MlirValue *left, const MlirValue *right, MlirValue *sums) {
  int32_t counts[] = {depth / 4, depth / 8, SUMS};
  const MlirValue *groups[] = {left, right, sums};
  HyValues operands = {0};
  for (int group = 0; group < HY_COUNT(groups); group++)
    for (int i = 0; i < counts[group]; i++)
      HY_PUSH(b->arena, &operands, groups[group][i]);
  MlirType f32 = hy_type(sums[0]), fields[SUMS] = {f32, f32, f32, f32};
  MlirAttribute type = hy_parse_attr(b, hy_is_vector(left[0]) ? "#nvvm.mma_type<f16>" : "#nvvm.mma_type<bf16>");
  HyOpParts parts = {
      .operands = HY_SPAN_OF(HyValueSpan, operands),
      .results = HY_TYPES(mlirLLVMStructTypeLiteralGet(b->context, SUMS, fields, false)),
      .attributes =
          HY_ATTRS({HY_ATTR_SHAPE, hy_parse_attr(b, hy_format(b->arena, "#nvvm.shape<m = 16, n = 8, k = %d>", depth))},
                   {HY_ATTR_LAYOUT_A, hy_parse_attr(b, "#nvvm.mma_layout<row>")},
                   {HY_ATTR_LAYOUT_B, hy_parse_attr(b, "#nvvm.mma_layout<col>")}, {"multiplicandAPtxType", type},
                   {"multiplicandBPtxType", type}, {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 3, counts)})};
  MlirValue result = hy_build_value(b, HY_NVVM_MMA_SYNC, parts);
  for (int i = 0; i < SUMS; i++)
    sums[i] = hy_struct_field(b, result, i);
}

static bool lower_product(HyArena *arena, const HyGpu *gpu, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  if (mlirTypeIsABF16(hy_element_type(hy_type(hy_operand(op, 0)))) && !gpu->bfloat16_tensor_cores) {
    hy_error(b.location, "the tensor cores of %s have no bfloat16", gpu->name);
    return false;
  }
  MlirValue left[A_REGISTERS] = {0}, right[B_REGISTERS] = {0}, sums[SUMS];
  split_into_registers(&b, hy_operand(op, 0), left);
  split_into_registers(&b, hy_operand(op, 1), right);
  for (int i = 0; i < SUMS; i++)
    sums[i] = hy_get_lane(&b, hy_operand(op, 2), i);
  int depth = gpu->capability < 80 ? 8 : 16;
  for (int done = 0; done < 16; done += depth)
    multiply(&b, depth, left + done / 4, right + done / 8, sums);
  hy_replace(op, hy_from_lanes(&b, sums, SUMS));
  return true;
}

static bool mark_load(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  HyValues operands = hy_operand_list(arena, op);
  int rank = hy_rank(operands.items[0]);
  if (!hy_in_shared_memory(operands.items[0]) || rank == 0 || operands.count != 1 + rank) {
    hy_error(b.location, "matrices are loaded from shared memory, with an index for each axis");
    return false;
  }
  int64_t *steps = HY_NEW(arena, int64_t, rank);
  steps[rank - 1] = 1;
  HyOpParts parts = {.operands = HY_SPAN_OF(HyValueSpan, operands),
                     .results = HY_TYPES(hy_type(hy_result(op))),
                     .attributes = HY_ATTRS(
                         {"steps", mlirDenseI64ArrayGet(b.context, rank, steps)},
                         {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(&b, 3, (int32_t[]){1, rank, 0})},
                         {HY_ATTR_MATRIX, hy_string_attr(&b, hy_has_attr(op, HY_ATTR_TRANSPOSED) ? "col" : "row")})};
  hy_replace(op, hy_build_value(&b, HY_HYBRID_VECTOR_LOAD, parts));
  return true;
}

/* --lower-affine drops a loop's attributes, so the wish waits in its body for --hybrid-gpu-lower-threads. */
static void keep_unrolling(HyArena *arena, MlirOperation loop) {
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  HyOpParts parts = {.attributes = HY_ATTRS({"hybrid.unroll", hy_attr(loop, "hybrid.unroll")}), .regions = 1};
  hy_add_block(hy_build(&b, HY_HYBRID_SCOPE, parts), 0, (HyTypeSpan){0});
}

static bool run(HyArena *arena, MlirOperation module) {
  HyGpu gpu;
  if (!hy_gpu_of(module, &gpu))
    return false;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_is(*op, HY_AFFINE_FOR) && hy_has_attr(*op, "hybrid.unroll"))
      keep_unrolling(arena, *op);
    else if (hy_is(*op, HY_HYBRID_MMA) ? !lower_product(arena, &gpu, *op)
                                       : hy_is(*op, HY_HYBRID_MATRIX_LOAD) && !mark_load(arena, *op))
      return false;
  }
  return true;
}

const HyPass hy_gpu_lower_matrices = {.name = "hybrid-gpu-lower-matrices",
                                      .summary = "Turn tensor-core products into NVVM's",
                                      .anchor = HY_BUILTIN_MODULE,
                                      .run = run};
