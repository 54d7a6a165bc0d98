#include "schedule/tiles/instructions.h"

#include "lower/common/emit.h"
#include "schedule/tiles/formats.h"
#include "support/text.h"

enum { WORD_BITS = 32, HALF_BITS = 16 };

MlirOperation hy_ptx(HyBuilder *b, const char *text, HyValueSpan operands, HyTypeSpan results, int tied) {
  HyAttrSpan attributes = HY_ATTRS({HY_ATTR_TEXT, hy_string_attr(b, text)}, {HY_ATTR_TIED, hy_i64_attr(b, tied)});
  return hy_build(b, HY_HYBRID_PTX, (HyOpParts){operands, results, attributes});
}

void hy_ptx_statement(HyBuilder *b, const char *text, HyValueSpan operands) {
  hy_ptx(b, text, operands, (HyTypeSpan){0}, 0);
}

static MlirValue pure_ptx(HyBuilder *b, const char *text, HyValueSpan operands, MlirType type) {
  MlirOperation op = hy_ptx(b, text, operands, HY_TYPES(type), 0);
  hy_set_flag(op, HY_ATTR_PURE);
  return hy_result(op);
}

const char *hy_ptx_list(HyArena *arena, int first, int count) {
  HyText text = {.arena = arena};
  for (int i = 0; i < count; i++)
    hy_append(&text, "%s$%d", i ? ", " : "{", first + i);
  hy_append(&text, "}");
  return text.data;
}

MlirValue hy_i32(HyBuilder *b, int64_t value) {
  return hy_int(b, hy_int_type(b, WORD_BITS), value);
}

MlirValue hy_as_i32(HyBuilder *b, HyLinear index) {
  if (!index.count)
    return hy_i32(b, (int32_t)index.constant);
  return hy_convert(b, HY_ARITH_INDEX_CAST, hy_linear_value(b, index), hy_int_type(b, WORD_BITS));
}

MlirValue hy_with_int(HyBuilder *b, const char *name, MlirValue word, int64_t constant) {
  return hy_binary(b, name, word, hy_int(b, hy_type(word), constant));
}

static void add_place(HyBuilder *b, HyValues *operands, MlirValue tensor, const HyLinear *index) {
  HY_PUSH(b->arena, operands, tensor);
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    HY_PUSH(b->arena, operands, hy_linear_value(b, index[axis]));
}

MlirValue hy_address(HyBuilder *b, MlirValue tensor, const HyLinear *index) {
  HyValues operands = {0};
  add_place(b, &operands, tensor, index);
  MlirType type = hy_int_type(b, mlirMemRefTypeGetMemorySpace(hy_type(tensor)).ptr ? WORD_BITS : 2 * WORD_BITS);
  return hy_build_value(b, HY_HYBRID_ADDRESS, (HyOpParts){HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(type)});
}

/* A load if there is no value. */
static MlirOperation move_lanes(HyBuilder *b, MlirValue value, MlirValue tensor, const HyLinear *index, int axis,
                                int lanes) {
  int rank = hy_rank(tensor), is_load = !value.ptr;
  HyValues operands = {0};
  if (value.ptr)
    HY_PUSH(b->arena, &operands, value);
  add_place(b, &operands, tensor, index);
  int64_t *steps = HY_NEW(b->arena, int64_t, rank);
  steps[axis] = 1;
  const int32_t segments[] = {1, 1, rank, 0};
  MlirType type = hy_vector_type(hy_element_type(hy_type(tensor)), lanes);
  HyOpParts parts = {HY_SPAN_OF(HyValueSpan, operands),
                     {&type, is_load},
                     HY_ATTRS({HY_ATTR_STEPS, mlirDenseI64ArrayGet(b->context, rank, steps)},
                              {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 4 - is_load, segments + is_load)},
                              {HY_ATTR_ALIGNED, mlirUnitAttrGet(b->context)})};
  return hy_build(b, is_load ? HY_HYBRID_VECTOR_LOAD : HY_HYBRID_VECTOR_STORE, parts);
}

MlirValue hy_load_lanes(HyBuilder *b, MlirValue tensor, const HyLinear *index, int axis, int lanes) {
  return hy_result(move_lanes(b, HY_NO_VALUE, tensor, index, axis, lanes));
}

void hy_store_lanes(HyBuilder *b, HyValueSpan values, MlirValue tensor, const HyLinear *index, int axis) {
  move_lanes(b, hy_from_lanes(b, values.items, values.count), tensor, index, axis, values.count);
}

MlirValue hy_from_other_lane(HyBuilder *b, MlirValue value, int bits) {
  MlirType type = hy_type(value);
  if (hy_bits(type) == WORD_BITS) {
    const char *text = hy_format(b->arena, "shfl.sync.bfly.b32 $0, $1, %d, 31, 0xffffffff;", bits);
    return hy_result(hy_ptx(b, text, HY_VALUES(value), HY_TYPES(type), 0));
  }
  MlirValue whole = hy_zero(b, type);
  for (int shift = 0; shift <= WORD_BITS; shift += WORD_BITS) {
    MlirValue part =
        hy_convert(b, HY_ARITH_INDEX_CAST, hy_with_int(b, HY_ARITH_SHRUI, value, shift), hy_int_type(b, WORD_BITS));
    part = hy_convert(b, HY_ARITH_INDEX_CASTUI, hy_from_other_lane(b, part, bits), type);
    whole = hy_binary(b, HY_ARITH_ORI, whole, hy_with_int(b, HY_ARITH_SHLI, part, shift));
  }
  return whole;
}

MlirValue hy_from_lane(HyBuilder *b, MlirValue value, HyLinear lane) {
  return hy_result(hy_ptx(b, "shfl.sync.idx.b32 $0, $1, $2, 31, 0xffffffff;", HY_VALUES(value, hy_as_i32(b, lane)),
                          HY_TYPES(hy_type(value)), 0));
}

MlirValue hy_unshared(HyBuilder *b, MlirValue value) {
  return hy_result(hy_ptx(b, "mov.b32 $0, $1;", HY_VALUES(value), HY_TYPES(hy_type(value)), 0));
}

HyLinear hy_agreed_by_warp(HyBuilder *b, HyLinear index) {
  MlirValue own = hy_as_i32(b, index);
  MlirOperation first =
      hy_ptx(b, "shfl.sync.idx.b32 $0, $1, 0, 31, 0xffffffff;", HY_VALUES(own), HY_TYPES(hy_type(own)), 0);
  return hy_linear_atom(b->arena, hy_convert(b, HY_ARITH_INDEX_CASTUI, hy_result(first), hy_index_type(b)));
}

MlirValue hy_is_elected(HyBuilder *b) {
  return hy_result(hy_ptx(b, "elect.sync _|$0, 0xffffffff;", (HyValueSpan){0}, HY_TYPES(hy_int_type(b, 1)), 0));
}

MlirValue hy_in_any_thread(HyBuilder *b, MlirValue condition) {
  MlirOperation count =
      hy_ptx(b, "bar.red.popc.u32 $0, 0, $1;", HY_VALUES(condition), HY_TYPES(hy_int_type(b, WORD_BITS)), 0);
  return hy_cmpi(b, HY_NE, hy_result(count), hy_i32(b, 0));
}

MlirValue hy_quick_exp2(HyBuilder *b, MlirValue x) {
  return pure_ptx(b, "ex2.approx.ftz.f32 $0, $1;", HY_VALUES(x), hy_type(x));
}

MlirValue hy_narrowest(MlirValue value, HyMatrixKind kind, int pieces) {
  MlirType narrow = hy_matrix_type(mlirTypeGetContext(hy_type(value)), kind);
  MlirOperation op = hy_definer(value);
  bool widens = hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_EXTUI);
  if (pieces > 1 || !widens || !mlirTypeEqual(hy_type(hy_operand(op, 0)), narrow))
    return value;
  op = hy_definer(hy_operand(op, 0));
  if (hy_is(op, HY_ARITH_TRUNCF) && mlirTypeIsAF32(hy_type(hy_operand(op, 0))) &&
      !hy_int_attr(op, HY_ATTR_ROUNDINGMODE, 0))
    return hy_operand(op, 0);
  return hy_operand(hy_definer(value), 0);
}

static MlirValue pack(HyBuilder *b, const HyGpu *gpu, HyMatrixKind kind, const MlirValue *values) {
  HyMatrixFormat format = hy_matrix_format(kind);
  MlirType narrow = hy_matrix_type(b->context, kind), word = hy_int_type(b, WORD_BITS);
  if (format.bytes == 2 && gpu->capability >= 80 && mlirTypeIsAF32(hy_type(values[0])) &&
      mlirTypeIsAF32(hy_type(values[1])))
    return pure_ptx(b, hy_format(b->arena, "cvt.rn.%sx2.f32 $0, $2, $1;", format.name), HY_VALUES(values[0], values[1]),
                    word);
  MlirValue packed = HY_NO_VALUE;
  for (int i = 0; i < 4 / format.bytes; i++) {
    MlirValue own = values[i];
    if (!mlirTypeEqual(hy_type(own), narrow))
      own = hy_convert(b, hy_is_float(narrow) ? HY_ARITH_TRUNCF : HY_ARITH_TRUNCI, own, narrow);
    own = hy_as_integer(b, own);
    own = format.bytes == 4 ? own : hy_convert(b, HY_ARITH_EXTUI, own, word);
    packed =
        i ? hy_binary(b, HY_ARITH_ORI, packed, hy_with_int(b, HY_ARITH_SHLI, own, (int64_t)i * 8 * format.bytes)) : own;
  }
  return packed;
}

static MlirValue unpack(HyBuilder *b, HyMatrixKind kind, MlirValue packed, int position) {
  MlirType f32 = mlirF32TypeGet(b->context);
  if (kind == HY_MATRIX_BF16)
    return hy_reinterpret(b,
                          position ? hy_with_int(b, HY_ARITH_ANDI, packed, -(1 << HALF_BITS))
                                   : hy_with_int(b, HY_ARITH_SHLI, packed, HALF_BITS),
                          f32);
  MlirValue bits =
      hy_resize_integer(b, hy_with_int(b, HY_ARITH_SHRUI, packed, (int64_t)position * HALF_BITS), HALF_BITS);
  return hy_convert(b, HY_ARITH_EXTF, hy_reinterpret(b, bits, hy_matrix_type(b->context, kind)), f32);
}

void hy_pack_pieces(HyBuilder *b, const HyGpu *gpu, HyMatrixKind kind, const MlirValue *values, int pieces,
                    MlirValue *registers) {
  registers[0] = pack(b, gpu, kind, values);
  MlirValue rests[2];
  for (int piece = 1; piece < pieces; piece++) {
    for (int i = 0; i < 2; i++)
      rests[i] =
          hy_binary(b, HY_ARITH_SUBF, piece == 1 ? values[i] : rests[i], unpack(b, kind, registers[piece - 1], i));
    registers[piece] = pack(b, gpu, kind, rests);
  }
}
