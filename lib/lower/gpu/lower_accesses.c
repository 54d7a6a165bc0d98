/* Needs: every tensor of a kernel a view. Leaves: its loads, stores and atomic updates as LLVM's, each with the
 * alignment that is certain. The back end splits a vector that lacks its own.
 *
 *   hybrid.vector_load %x[%i] : vector<4xf32>    =>    llvm.load %x + %i {alignment = 16} : !llvm.ptr<1>
 */
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "target/gpu.h"

#include <mlir-c/Dialect/LLVM.h>

#include <string.h>

/* The largest power of two that divides both. */
static int common_alignment(int alignment, int64_t bytes) {
  int64_t both = alignment | bytes;
  return (int)(both & -both);
}

static int vector_alignment(MlirOperation op, int element_bytes) {
  MlirValue tensor = hy_accessed_tensor(op);
  if (hy_has_attr(op, HY_ATTR_ALIGNED))
    return common_alignment(HY_WIDEST_GPU_ACCESS, hy_contiguous_bytes(op));
  bool is_argument = mlirValueIsABlockArgument(hy_operand(hy_definer(tensor), 0));
  if (is_argument && !hy_has_attr(hy_definer(tensor), HY_ATTR_ALIGNED) &&
      !hy_has_attr(hy_enclosing(op, HY_FUNC_FUNC), HY_ATTR_ALIGNED))
    return element_bytes;
  int alignment = common_alignment(HY_WIDEST_GPU_ACCESS, hy_contiguous_bytes(op));
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    int64_t stride = 0;
    if (!hy_steps_along(op, axis) && hy_static_size(tensor, axis) != 1 && hy_static_stride(tensor, axis, &stride))
      alignment = common_alignment(alignment, stride % HY_WIDEST_GPU_ACCESS * element_bytes);
  }
  return alignment;
}

static MlirValue load_matrices(HyBuilder *b, MlirOperation op, MlirValue address) {
  enum { MATRICES = 4 };
  MlirType word = hy_int_type(b, 32), fields[MATRICES] = {word, word, word, word};
  const char *layout = hy_format(b->arena, "#nvvm.mma_layout<%s>", hy_text_attr(op, HY_ATTR_MATRIX));
  HyOpParts parts = {.operands = HY_VALUES(hy_in_space(b, address, HY_SHARED_SPACE)),
                     .results = HY_TYPES(mlirLLVMStructTypeLiteralGet(b->context, MATRICES, fields, false)),
                     .attributes =
                         HY_ATTRS({HY_ATTR_NUM, hy_i32_attr(b, MATRICES)}, {HY_ATTR_LAYOUT, hy_parse_attr(b, layout)},
                                  {HY_ATTR_SHAPE, hy_parse_attr(b, "#nvvm.ld_st_matrix_shape<m = 8, n = 8>")},
                                  {HY_ATTR_ELT_TYPE, hy_parse_attr(b, "#nvvm.ld_st_matrix_elt_type<b16>")})};
  MlirValue loaded = hy_build_value(b, HY_NVVM_LDMATRIX, parts), words[MATRICES];
  for (int i = 0; i < MATRICES; i++)
    words[i] = hy_struct_field(b, loaded, i);
  return hy_convert(b, HY_LLVM_BITCAST, hy_from_lanes(b, words, MATRICES), hy_type(hy_result(op)));
}

/* Atomic updates */

/* In the order of arith's kinds. Where PTX has an exact instruction, its name without the width. */
static const struct {
  const char *op, *instruction;
} updates[] = {
    {HY_ARITH_ADDF, "add.f"},  {HY_ARITH_ADDI, "add.u"}, {HY_ARITH_ANDI, "and.b"},  {NULL, NULL},
    {HY_ARITH_MAXIMUMF, NULL}, {HY_ARITH_MAXNUMF, NULL}, {HY_ARITH_MAXSI, "max.s"}, {HY_ARITH_MAXUI, "max.u"},
    {HY_ARITH_MINIMUMF, NULL}, {HY_ARITH_MINNUMF, NULL}, {HY_ARITH_MINSI, "min.s"}, {HY_ARITH_MINUI, "min.u"},
    {HY_ARITH_MULF, NULL},     {HY_ARITH_MULI, NULL},    {HY_ARITH_ORI, "or.b"},    {HY_ARITH_XORI, "xor.b"},
};

/* LLVM has only `atom`, which waits for the old value in a kernel that can report a fault. `red` never does. */
static void update_by_instruction(HyBuilder *b, const char *instruction, MlirValue address, MlirValue value,
                                  bool is_shared) {
  int bits = hy_bits(hy_type(value));
  const char *text = hy_format(b->arena, "red.%s.%s%d [$0], $1;", is_shared ? "shared" : "global", instruction, bits);
  HyOpParts parts = {
      .operands =
          HY_VALUES(hy_in_space(b, address, is_shared ? HY_SHARED_SPACE : HY_GLOBAL_SPACE), hy_as_integer(b, value)),
      .attributes = HY_ATTRS({HY_ATTR_ASM_STRING, hy_string_attr(b, text)},
                             {HY_ATTR_CONSTRAINTS, hy_string_attr(b, bits == 32 ? "l,r,~{memory}" : "l,l,~{memory}")},
                             {HY_ATTR_HAS_SIDE_EFFECTS, mlirUnitAttrGet(b->context)})};
  hy_build(b, HY_LLVM_INLINE_ASM, parts);
}

static MlirValue with_int(HyBuilder *b, const char *name, MlirValue x, int64_t constant) {
  return hy_binary(b, name, x, hy_int(b, hy_type(x), constant));
}

/* Halves as integers in their own order, in which a NaN beats every number. */
static MlirValue rank_of_half(HyBuilder *b, MlirValue bits, int64_t infinity, bool seeks_greatest) {
  int sign_bit = hy_bits(hy_type(bits)) - 1, most = (1 << sign_bit) - 1;
  MlirValue sign = with_int(b, HY_ARITH_ANDI, with_int(b, HY_ARITH_SHRSI, bits, sign_bit), most);
  MlirValue rank = hy_binary(b, HY_ARITH_XORI, bits, seeks_greatest ? sign : with_int(b, HY_ARITH_XORI, sign, -1));
  MlirValue is_nan = hy_cmpi(b, HY_SGT, with_int(b, HY_ARITH_ANDI, bits, most), hy_int(b, hy_type(bits), infinity));
  return hy_select(b, is_nan, hy_int(b, hy_type(bits), most), rank);
}

static MlirValue combine(HyBuilder *b, MlirOperation op, MlirValue old, MlirValue value) {
  const char *name = updates[hy_int_attr(op, HY_ATTR_KIND, 0)].op;
  int64_t infinity = hy_int_attr(op, HY_ATTR_INFINITY, 0);
  if (!infinity)
    return hy_binary(b, name, old, value);
  bool seeks_greatest = strcmp(name, HY_ARITH_MAXSI) == 0;
  MlirValue rank = rank_of_half(b, value, infinity, seeks_greatest);
  return hy_select(b, hy_cmpi(b, HY_SGT, rank, rank_of_half(b, old, infinity, seeks_greatest)), value, old);
}

static MlirValue combine_bools(HyBuilder *b, MlirOperation op, MlirValue old, MlirValue value) {
  MlirType type = hy_type(hy_result(op));
  old = hy_from_storage(b, old, type);
  return hy_to_storage(b, combine(b, op, old, hy_from_storage(b, value, type)));
}

/* The word that is to replace `old`. A narrow element lies `shift` bits into it. */
static MlirValue updated(HyBuilder *b, MlirOperation op, MlirValue old, MlirValue value, MlirValue shift) {
  if (!shift.ptr)
    return hy_as_integer(b, combine(b, op, hy_reinterpret(b, old, hy_type(value)), value));
  MlirValue element = hy_convert(b, HY_ARITH_TRUNCI, hy_binary(b, HY_ARITH_SHRUI, old, shift), hy_type(value));
  MlirValue result =
      hy_bits(hy_type(hy_result(op))) == 1 ? combine_bools(b, op, element, value) : combine(b, op, element, value);
  MlirValue change = hy_convert(b, HY_ARITH_EXTUI, hy_binary(b, HY_ARITH_XORI, element, result), hy_type(old));
  return hy_binary(b, HY_ARITH_XORI, old, hy_binary(b, HY_ARITH_SHLI, change, shift));
}

/* Moves the address back to the start of its word, and gives the bits that it has passed. */
static MlirValue find_word(HyBuilder *b, MlirValue *address) {
  MlirValue bytes = with_int(b, HY_ARITH_ANDI, hy_convert(b, HY_LLVM_PTRTOINT, *address, hy_int_type(b, 64)), 3);
  *address = hy_advance(b, *address, hy_int_type(b, 8), hy_binary(b, HY_ARITH_SUBI, hy_i64(b, 0), bytes));
  return with_int(b, HY_ARITH_MULI, hy_convert(b, HY_ARITH_TRUNCI, bytes, hy_int_type(b, 32)), 8);
}

/* Most updates of a maximum change nothing, and those end after one read. */
static void update_by_exchange(HyBuilder *b, MlirOperation op, MlirValue address, MlirValue value) {
  MlirValue shift = hy_bits(hy_type(value)) < 32 ? find_word(b, &address) : HY_NO_VALUE;
  MlirType bits = hy_int_type(b, shift.ptr ? 32 : hy_bits(hy_type(value)));
  HyOpParts parts = {.operands = HY_VALUES(hy_atomic_read(b, address, bits)), .results = HY_TYPES(bits), .regions = 2};
  MlirOperation loop = hy_build(b, HY_SCF_WHILE, parts);
  HyBuilder attempt = hy_at_start(b->arena, hy_add_block(loop, 0, HY_TYPES(bits)));
  MlirValue old = mlirBlockGetArgument(attempt.block, 0);
  MlirValue wanted = updated(&attempt, op, old, value, shift);
  MlirOperation branch = hy_if(&attempt, hy_cmpi(&attempt, HY_NE, wanted, old), HY_TYPES(bits), true);
  HyBuilder changed = hy_at_end(b->arena, hy_block(branch, 0)), same = hy_at_end(b->arena, hy_block(branch, 1));
  hy_yield(&changed, HY_VALUES(hy_struct_field(&changed, hy_atomic_exchange(&changed, address, old, wanted), 0)));
  hy_yield(&same, HY_VALUES(old));
  MlirValue found = hy_result(branch);
  hy_build(&attempt, HY_SCF_CONDITION, (HyOpParts){.operands = HY_VALUES(hy_cmpi(&attempt, HY_NE, found, old), found)});
  HyBuilder again = hy_at_start(b->arena, hy_add_block(loop, 1, HY_TYPES(bits)));
  hy_yield(&again, HY_VALUES(mlirBlockGetArgument(again.block, 0)));
}

static bool lower_update(HyBuilder *b, MlirOperation op, MlirValue address) {
  MlirValue value = hy_operand(op, 0);
  int64_t kind = hy_int_attr(op, HY_ATTR_KIND, 0);
  const char *instruction = updates[kind].instruction;
  int bits = hy_bits(hy_type(value));
  bool is_shared = hy_in_shared_memory(hy_accessed_tensor(op));
  if (!updates[kind].op || hy_is_used(hy_result(op)) || bits > 64 || hy_is_vector(value)) {
    hy_error(b->location, "an atomic update must be arithmetic on up to 64 bits, and its result must not be used");
    return false;
  }
  value = hy_to_storage(b, value);
  if (!instruction || bits < 32) {
    update_by_exchange(b, op, address, value);
  } else if (mlirTypeIsAF32(hy_type(value)) && !is_shared) {
    /* The instruction flushes subnormals. A term this large absorbs one, and cannot leave one. */
    MlirValue tiny = hy_cmpf(b, HY_OLT, hy_unary(b, HY_MATH_ABSF, value), hy_float(b, hy_type(value), 0x1p-100));
    MlirOperation branch = hy_if(b, tiny, (HyTypeSpan){0}, true);
    HyBuilder exactly = hy_at_end(b->arena, hy_block(branch, 0)), quickly = hy_at_end(b->arena, hy_block(branch, 1));
    update_by_exchange(&exactly, op, address, value);
    update_by_instruction(&quickly, instruction, address, value, false);
  } else {
    update_by_instruction(b, instruction, address, value, is_shared);
  }
  hy_erase(op);
  return true;
}

static bool lower_access(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  MlirValue tensor = hy_accessed_tensor(op);
  bool is_load = hy_same(tensor, hy_operand(op, 0)), is_vector = hy_has_attr(op, HY_ATTR_STEPS);
  if (is_vector && hy_contiguous_bytes(op) == 0) {
    hy_error(b.location, "on a GPU, a vector access has no mask and steps by 1 along an axis of stride 1");
    return false;
  }
  MlirValue address = hy_element_address(&b, tensor, hy_operand_list(arena, op).items + (is_load ? 1 : 2));
  if (!address.ptr)
    return false;
  if (hy_is(op, HY_MEMREF_ATOMIC_RMW))
    return lower_update(&b, op, address);
  MlirType element = mlirShapedTypeGetElementType(hy_type(tensor));
  int alignment =
      common_alignment(HY_WIDEST_GPU_ACCESS, (int64_t)hy_bytes(hy_element_type(element)) * hy_lanes(element));
  if (is_vector)
    alignment = vector_alignment(op, alignment);
  if (!is_load) {
    hy_write_aligned(&b, hy_to_storage(&b, hy_operand(op, 0)), address, alignment);
    hy_erase(op);
  } else if (hy_has_attr(op, HY_ATTR_MATRIX)) {
    hy_replace(op, load_matrices(&b, op, address));
  } else {
    MlirType type = hy_type(hy_result(op));
    MlirValue stored = hy_read(&b, address, hy_storage_type(&b, type));
    hy_align(hy_definer(stored), alignment);
    hy_replace(op, hy_from_storage(&b, stored, type));
  }
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    bool is_access = hy_is(*op, HY_MEMREF_LOAD) || hy_is(*op, HY_MEMREF_STORE) || hy_is(*op, HY_MEMREF_ATOMIC_RMW) ||
                     hy_name_starts(*op, "hybrid.vector_");
    if (is_access && hy_is_device_code(*op) && !lower_access(arena, *op))
      return false;
  }
  return true;
}

const HyPass hy_gpu_lower_accesses = {.name = "hybrid-gpu-lower-accesses",
                                      .summary =
                                          "Turn a kernel's accesses and atomic updates into aligned ones of LLVM's",
                                      .anchor = HY_BUILTIN_MODULE,
                                      .run = run};
