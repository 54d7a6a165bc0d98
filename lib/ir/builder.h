/* Makes operations at an insertion point. */
#ifndef HY_IR_BUILDER_H
#define HY_IR_BUILDER_H

#include "ir/ir.h"

typedef struct HyBuilder {
  HyArena *arena;
  MlirContext context;
  MlirBlock block;
  MlirOperation before; /* Null means the end of the block. */
  MlirLocation location;
} HyBuilder;

/* Each takes its location from the operation named, or from the block's owner. */
HyBuilder hy_before(HyArena *arena, MlirOperation op);
HyBuilder hy_after(HyArena *arena, MlirOperation op);
HyBuilder hy_at_start(HyArena *arena, MlirBlock block);
/* Before the terminator, if the block has one. */
HyBuilder hy_at_end(HyArena *arena, MlirBlock block);

typedef struct HyValueSpan {
  const MlirValue *items;
  int count;
} HyValueSpan;

typedef struct HyTypeSpan {
  const MlirType *items;
  int count;
} HyTypeSpan;

typedef struct HyAttr {
  const char *name;
  MlirAttribute value;
} HyAttr;

typedef struct HyAttrSpan {
  const HyAttr *items;
  int count;
} HyAttrSpan;

#define HY_SPAN(Type, ...) {(Type[]){__VA_ARGS__}, (int)(sizeof((Type[]){__VA_ARGS__}) / sizeof(Type))}
#define HY_VALUES(...) ((HyValueSpan)HY_SPAN(MlirValue, __VA_ARGS__))
#define HY_TYPES(...) ((HyTypeSpan)HY_SPAN(MlirType, __VA_ARGS__))
#define HY_ATTRS(...) ((HyAttrSpan)HY_SPAN(HyAttr, __VA_ARGS__))

typedef struct HyOpParts {
  HyValueSpan operands;
  HyTypeSpan results;
  HyAttrSpan attributes;
  int regions; /* They start with no block: see hy_add_block. */
} HyOpParts;

MlirOperation hy_build(HyBuilder *b, const char *name, HyOpParts parts);
/* The only result of hy_build. */
MlirValue hy_build_value(HyBuilder *b, const char *name, HyOpParts parts);
/* Inserts an operation that stands in no block, or moves one that does. */
void hy_insert(HyBuilder *b, MlirOperation op);
MlirBlock hy_add_block(MlirOperation op, int region, HyTypeSpan arguments);

MlirType hy_index_type(HyBuilder *b);
MlirType hy_int_type(HyBuilder *b, int bits);
MlirAttribute hy_i64_attr(HyBuilder *b, int64_t value);
MlirAttribute hy_string_attr(HyBuilder *b, const char *text);
/* A value for `operandSegmentSizes`. */
MlirAttribute hy_segments_attr(HyBuilder *b, int count, const int32_t *sizes);

/* Constants. A vector type gives a splat. */
MlirValue hy_index(HyBuilder *b, int64_t value);
MlirValue hy_int(HyBuilder *b, MlirType type, int64_t value);
MlirValue hy_float(HyBuilder *b, MlirType type, double value);
MlirValue hy_bool(HyBuilder *b, bool value);
MlirValue hy_zero(HyBuilder *b, MlirType type);
/* A vector of 0, step, 2 * step, and so on. */
MlirValue hy_lane_numbers(HyBuilder *b, MlirType type, int64_t step);

/* The numbers are those of arith's predicates. */
typedef enum HyIntPredicate {
  HY_EQ,
  HY_NE,
  HY_SLT,
  HY_SLE,
  HY_SGT,
  HY_SGE,
  HY_ULT,
  HY_ULE,
  HY_UGT,
  HY_UGE
} HyIntPredicate;
typedef enum HyFloatPredicate {
  HY_OEQ = 1,
  HY_OGT,
  HY_OGE,
  HY_OLT,
  HY_OLE,
  HY_ONE,
  HY_ORD,
  HY_UEQ,
  HY_UNE = 13,
  HY_UNO
} HyFloatPredicate;

/* Element-wise operations, on scalars or vectors. The first two give their first operand's type. */
MlirValue hy_unary(HyBuilder *b, const char *name, MlirValue x);
MlirValue hy_binary(HyBuilder *b, const char *name, MlirValue x, MlirValue y);
MlirValue hy_convert(HyBuilder *b, const char *name, MlirValue x, MlirType to);
MlirValue hy_cmpi(HyBuilder *b, HyIntPredicate predicate, MlirValue x, MlirValue y);
MlirValue hy_cmpf(HyBuilder *b, HyFloatPredicate predicate, MlirValue x, MlirValue y);
MlirValue hy_select(HyBuilder *b, MlirValue condition, MlirValue x, MlirValue y);
MlirValue hy_not(HyBuilder *b, MlirValue x);
MlirValue hy_broadcast(HyBuilder *b, MlirValue scalar, int lanes);

/* The size along an axis: a constant, an operand of the tensor's declaration, or a `memref.dim`. */
MlirValue hy_size(HyBuilder *b, MlirValue tensor, int axis);

/* An `scf.if`. Without results its blocks come with their terminators; with results the caller adds hy_yield. */
MlirOperation hy_if(HyBuilder *b, MlirValue condition, HyTypeSpan results, bool with_else);
void hy_yield(HyBuilder *b, HyValueSpan values);

/* A `hybrid.check` that gives back the first `guarded` values. */
MlirOperation hy_check(HyBuilder *b, MlirValue condition, const char *error, const char *message, HyValueSpan values,
                       int guarded);

#endif
