/* Needs: powers of two of lanes, and no half types. Leaves: no `hybrid.word` or `hybrid.dot`. Where the CPU has no
 * instruction for that kind or that width, the parts are multiplied one by one.
 *
 *   %t = hybrid.dot "bf16" %x, %y    =>    %s = llvm.x86.avx512bf16.dpbf16ps.512(%old, %x, %y)
 *   %s = arith.addf %old, %t
 */
#include "ir/diagnostics.h"
#include "ir/words.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "target/dots.h"

static MlirValue with_int(HyBuilder *b, const char *name, MlirValue x, int64_t constant) {
  return hy_binary(b, name, x, hy_int(b, hy_type(x), constant));
}

static MlirValue recast(HyBuilder *b, MlirValue x, MlirType element) {
  int lanes = hy_lane_count(x) * hy_bits(hy_type(x)) / hy_bits(element);
  return hy_convert(b, HY_LLVM_BITCAST, x, hy_vector_type(element, lanes));
}

/* The instruction puts its second operand's lanes first. */
static MlirValue round_and_pack(HyBuilder *b, const char *rounder, MlirValue low, MlirValue high) {
  int lanes = hy_lane_count(low);
  MlirType type = hy_vector_type(mlirBF16TypeGet(b->context), 2 * lanes);
  MlirValue both = recast(b, hy_call_intrinsic(b, rounder, HY_VALUES(high, low), type), hy_int_type(b, 16));
  int64_t *picks = HY_NEW(b->arena, int64_t, 2 * lanes);
  for (int lane = 0; lane < 2 * lanes; lane++)
    picks[lane] = (lane % 2 * lanes) + (lane / 2);
  return recast(b, hy_shuffle_lanes(b, both, both, picks, 2 * lanes), hy_int_type(b, HY_WORD_BITS));
}

static MlirValue pack_parts(HyBuilder *b, MlirOperation op) {
  int bits = HY_WORD_BITS / hy_operand_count(op);
  MlirValue word = HY_NO_VALUE;
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue part = hy_resize_integer(b, hy_resize_integer(b, hy_operand(op, i), 64), bits);
    part = with_int(b, HY_ARITH_SHLI, hy_convert(b, HY_ARITH_EXTUI, part, hy_type(hy_result(op))), (int64_t)i * bits);
    word = i ? hy_binary(b, HY_ARITH_ORI, word, part) : part;
  }
  return word;
}

static MlirValue take_part(HyBuilder *b, MlirValue word, HyPart part, int position, int bits) {
  MlirValue on_top = with_int(b, HY_ARITH_SHLI, word, HY_WORD_BITS - ((position + 1) * bits));
  if (part == HY_BFLOAT16_PART)
    return hy_reinterpret(b, with_int(b, HY_ARITH_ANDI, on_top, -(1 << bits)), mlirF32TypeGet(b->context));
  return with_int(b, part == HY_UINT8_PART ? HY_ARITH_SHRUI : HY_ARITH_SHRSI, on_top, HY_WORD_BITS - bits);
}

static MlirValue multiply_parts(HyBuilder *b, const HyDotKind *kind, MlirOperation op) {
  bool is_float = hy_is_float(hy_type(hy_result(op)));
  MlirValue sum = HY_NO_VALUE;
  for (int i = 0; i < kind->count; i++) {
    MlirValue x = take_part(b, hy_operand(op, 0), kind->parts[0], i, HY_WORD_BITS / kind->count);
    MlirValue y = take_part(b, hy_operand(op, 1), kind->parts[1], i, HY_WORD_BITS / kind->count);
    MlirValue product = hy_binary(b, is_float ? HY_ARITH_MULF : HY_ARITH_MULI, x, y);
    sum = i ? hy_binary(b, is_float ? HY_ARITH_ADDF : HY_ARITH_ADDI, sum, product) : product;
  }
  return sum;
}

/* A vector that is wider than the instruction goes through it in pieces. */
static MlirValue call_instruction(HyBuilder *b, const HyCpu *cpu, const HyDot *dot, MlirOperation op, MlirValue sum) {
  const HyDotKind *kind = hy_dot_kind(dot->kind);
  MlirType part =
      kind->parts[0] == HY_BFLOAT16_PART ? mlirBF16TypeGet(b->context) : hy_int_type(b, HY_WORD_BITS / kind->count);
  int all = hy_lane_count(sum), widest = hy_dot_bits(cpu, dot) / HY_WORD_BITS;
  int lanes = all < widest ? all : widest;
  const char *name = dot->intrinsics[__builtin_ctz((unsigned)lanes / HY_FEWEST_DOT_LANES)];
  MlirValue *pieces = HY_NEW(b->arena, MlirValue, all / lanes);
  for (int i = 0; i < all / lanes; i++) {
    MlirValue operands[3] = {hy_slice_lanes(b, sum, i * lanes, lanes)};
    for (int side = 0; side < 2; side++)
      operands[1 + side] = recast(b, hy_slice_lanes(b, hy_operand(op, side), i * lanes, lanes), part);
    HyValueSpan arguments = {operands + !dot->accumulates, 2 + dot->accumulates};
    pieces[i] = hy_call_intrinsic(b, name, arguments, hy_type(operands[0]));
    if (!dot->accumulates)
      pieces[i] = hy_binary(b, HY_ARITH_ADDI, operands[0], pieces[i]);
  }
  return hy_join_lanes(b, pieces, all / lanes);
}

static void lower_dot(HyArena *arena, const HyCpu *cpu, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  const char *kind = hy_text_attr(op, HY_ATTR_KIND);
  const HyDot *dot = hy_find_dot(cpu, kind);
  MlirValue term = hy_result(op);
  if (!dot || hy_lane_count(term) < HY_FEWEST_DOT_LANES) {
    hy_replace(op, multiply_parts(&b, hy_dot_kind(kind), op));
    return;
  }
  HyOps users = hy_users(arena, term);
  MlirOperation add = users.count == 1 ? users.items[0] : HY_NO_OP;
  if (!hy_is(add, HY_ARITH_ADDF) && !hy_is(add, HY_ARITH_ADDI)) {
    hy_replace(op, call_instruction(&b, cpu, dot, op, hy_zero(&b, hy_type(term))));
    return;
  }
  b = hy_before(arena, add);
  hy_replace(add, call_instruction(&b, cpu, dot, op, hy_operand(add, hy_same(hy_operand(add, 0), term))));
  hy_erase(op);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyCpu cpu;
  if (!hy_cpu_of(module, &cpu))
    return false;
  HyOps dots = hy_collect(arena, module, HY_HYBRID_DOT);
  HY_EACH (dot, dots)
    lower_dot(arena, &cpu, *dot);
  HyOps words = hy_collect(arena, module, HY_HYBRID_WORD);
  HY_EACH (word, words) {
    HyBuilder b = hy_before(arena, *word);
    MlirValue low = hy_operand(*word, 0);
    const char *rounder = hy_rounder_for(&cpu, hy_lane_count(low));
    if (hy_is_float(hy_type(low)) && !rounder) {
      hy_error(b.location, "the word's parts are not rounded; run --hybrid-read-words first");
      return false;
    }
    hy_replace(*word, hy_is_float(hy_type(low)) ? round_and_pack(&b, rounder, low, hy_operand(*word, 1))
                                                : pack_parts(&b, *word));
  }
  return true;
}

const HyPass hy_lower_dots = {.name = "hybrid-lower-dots",
                              .summary = "Turn words and their dot products into the CPU's instructions",
                              .anchor = HY_BUILTIN_MODULE,
                              .run = run};
