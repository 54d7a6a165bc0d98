/* What the lowering passes build with: pointers, calls, functions and lanes. */
#ifndef HY_LOWER_COMMON_EMIT_H
#define HY_LOWER_COMMON_EMIT_H

#include "ir/builder.h"
#include "target/cpu.h"

typedef HY_LIST(MlirType) HyTypeList;

#define HY_SPAN_OF(Span, list) ((Span){(list).items, (list).count})

bool hy_cpu_is_x86(const HyCpu *cpu);

/* For the attributes of other dialects, which the C API has no constructors for. */
MlirAttribute hy_parse_attr(HyBuilder *b, const char *text);
MlirAttribute hy_i32_attr(HyBuilder *b, int32_t value);
HyValues hy_operand_list(HyArena *arena, MlirOperation op);
/* The results of the operation and the arguments of its blocks. */
HyValues hy_values_made_by(HyArena *arena, MlirOperation op);
/* The same memref with another element type. */
MlirType hy_with_element(MlirType memref, MlirType element);
/* Erases the operations inside `root` that have no effect and whose results nothing uses. */
void hy_erase_unused(HyArena *arena, MlirOperation root);

/* Memory. No access assumes alignment, and no address promises to be in bounds: a masked one may not be. */
MlirType hy_pointer_type(HyBuilder *b);
MlirValue hy_i64(HyBuilder *b, int64_t value);
/* `pointer` plus `count` elements. `count` is an i64, or a vector of them, which gives a vector of pointers. */
MlirValue hy_advance(HyBuilder *b, MlirValue pointer, MlirType element, MlirValue count);
MlirValue hy_field(HyBuilder *b, MlirValue pointer, size_t byte_offset);
MlirValue hy_read(HyBuilder *b, MlirValue pointer, MlirType type);
void hy_write(HyBuilder *b, MlirValue value, MlirValue pointer);
/* The exception: it promises that alignment, in bytes. */
MlirOperation hy_write_aligned(HyBuilder *b, MlirValue value, MlirValue pointer, int alignment);
bool hy_is_pointer(MlirValue value);
/* Space in the frame of the function that `b` is in. */
MlirValue hy_stack_space(HyBuilder *b, int64_t bytes, int alignment);
/* Likewise, from a builder at the start of what is or will be a function. */
MlirValue hy_stack_space_here(HyBuilder *b, int64_t bytes, int alignment);

/* Functions. The builder may stand anywhere in the module, except for hy_add_function, which uses its place. */
MlirOperation hy_enclosing_here(HyBuilder *b, const char *name);
MlirOperation hy_add_function(HyBuilder *b, const char *name, HyTypeSpan arguments, bool exported);
/* Makes a function's type match its arguments and what it returns. */
void hy_update_function_type(HyArena *arena, MlirOperation function);
void hy_call_function(HyBuilder *b, const char *name, HyValueSpan arguments);
/* Calls a function outside the module, declaring it with `attributes` on first use. `result` may be a null type. */
MlirValue hy_call_outside(HyBuilder *b, const char *name, HyValueSpan arguments, MlirType result,
                          HyAttrSpan attributes);
MlirValue hy_call_intrinsic(HyBuilder *b, const char *name, HyValueSpan arguments, MlirType result);
/* The HyCall that the function around `op` was given. Null, with an error reported, if it has none. */
MlirValue hy_call_state(MlirOperation op);

/* Lanes. `picks` count through the lanes of `x` and then those of `y`. */
bool hy_is_vector(MlirValue value);
int hy_lane_count(MlirValue value);
int hy_round_up_to_power_of_two(int number);
MlirValue hy_shuffle_lanes(HyBuilder *b, MlirValue x, MlirValue y, const int64_t *picks, int count);
/* `count` lanes from `first` on. The last lane of `x` repeats if it has too few. */
MlirValue hy_slice_lanes(HyBuilder *b, MlirValue x, int first, int count);
MlirValue hy_join_lanes(HyBuilder *b, const MlirValue *vectors, int count);
/* Lane l is lane picks[l] of the vectors laid end to end. They have one type, with `lanes` lanes. */
MlirValue hy_pick_lanes(HyBuilder *b, const MlirValue *vectors, const int64_t *picks, int lanes);
MlirValue hy_get_lane(HyBuilder *b, MlirValue vector, int lane);
MlirValue hy_from_lanes(HyBuilder *b, const MlirValue *scalars, int count);
/* These accept a scalar too. */
MlirValue hy_all_lanes(HyBuilder *b, MlirValue mask);
MlirValue hy_any_lane(HyBuilder *b, MlirValue mask);
/* An integer with a bit for each lane, the first lowest. */
MlirValue hy_mask_bits(HyBuilder *b, MlirValue mask);
/* True for a float constant that is the same in every lane. */
bool hy_uniform_float(MlirValue value, double *constant);

/* An `scf.if` with one result, which is `usual` unless `rare` holds. The caller yields it in the builder's block. */
MlirValue hy_unless_rare(HyBuilder *b, MlirValue rare, MlirValue usual, HyBuilder *rarely);

/* Views as the same bits. */
MlirValue hy_as_integer(HyBuilder *b, MlirValue x);
MlirValue hy_reinterpret(HyBuilder *b, MlirValue x, MlirType type);
/* An integer or index, sign-extended or truncated. A bool gives 0 or 1. */
MlirValue hy_resize_integer(HyBuilder *b, MlirValue x, int bits);

#endif
