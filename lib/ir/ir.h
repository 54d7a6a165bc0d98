/* Short readers and editors for operations, values and types. */
#ifndef HY_IR_IR_H
#define HY_IR_IR_H

#include "ir/names.h"
#include "support/assert.h"
#include "support/list.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/IR.h>

#include <stdbool.h>
#include <stdint.h>

enum { HY_MAX_RANK = 8 };

typedef HY_LIST(MlirValue) HyValues;
typedef HY_LIST(MlirOperation) HyOps;

#define HY_NO_OP ((MlirOperation){NULL})
#define HY_NO_VALUE ((MlirValue){NULL})

/* Visits a block's operations in order. The body may erase or move the current one, but not the next. */
#define HY_EACH_OP(op, block)                                                                                          \
  for (MlirOperation(op) = mlirBlockGetFirstOperation(block), op##_next = hy_next(op); (op).ptr;                       \
       (op) = op##_next, op##_next = hy_next(op))

static inline MlirStringRef hy_ref(const char *text) {
  return mlirStringRefCreateFromCString(text);
}

static inline bool hy_same(MlirValue a, MlirValue b) {
  return a.ptr == b.ptr;
}

/* Operations. hy_is, hy_name_starts and hy_next accept a null operation. */
bool hy_is(MlirOperation op, const char *name);
bool hy_name_starts(MlirOperation op, const char *prefix);
MlirOperation hy_next(MlirOperation op);
MlirOperation hy_parent(MlirOperation op);
MlirValue hy_operand(MlirOperation op, int position);
int hy_operand_count(MlirOperation op);
MlirValue hy_result(MlirOperation op);
int hy_result_count(MlirOperation op);
int hy_region_count(MlirOperation op);
/* The first block of a region; null if the region is empty, as a missing `else` is. */
MlirBlock hy_block(MlirOperation op, int region);
MlirBlock hy_body(MlirOperation op);
/* True if `inner` is `outer` or lies anywhere inside it. */
bool hy_contains(MlirOperation outer, MlirOperation inner);
/* The nearest enclosing operation with that name, `op` included; null if there is none. */
MlirOperation hy_enclosing(MlirOperation op, const char *name);
/* Everything inside `root` with that name (any name, if NULL), parents before children. */
HyOps hy_collect(HyArena *arena, MlirOperation root, const char *name);
/* For operations with one result: true if they differ at most in which values their operands are. */
bool hy_same_form(MlirOperation a, MlirOperation b);
void hy_erase(MlirOperation op);
/* Sends the uses of the only result to `value`, then erases. */
void hy_replace(MlirOperation op, MlirValue value);

/* Attributes, inherent or not. */
MlirAttribute hy_attr(MlirOperation op, const char *name);
bool hy_has_attr(MlirOperation op, const char *name);
int64_t hy_int_attr(MlirOperation op, const char *name, int64_t otherwise);
/* NUL-terminated and owned by the context; NULL if absent. */
const char *hy_text_attr(MlirOperation op, const char *name);
/* True if the attribute, when printed, has this text in it. The C API can only print those of other dialects. */
bool hy_attr_says(MlirOperation op, const char *name, const char *text);
void hy_set_attr(MlirOperation op, const char *name, MlirAttribute value);
void hy_set_int_attr(MlirOperation op, const char *name, int64_t value);
void hy_set_text_attr(MlirOperation op, const char *name, const char *text);
void hy_set_flag(MlirOperation op, const char *name);
void hy_remove_attr(MlirOperation op, const char *name);
/* That of a function's argument or result: `list` is "arg_attrs" or "res_attrs". Null if absent. */
MlirAttribute hy_signature_attr(MlirOperation function, const char *list, int position, const char *name);

/* Values. */
MlirType hy_type(MlirValue value);
/* Null for a block argument. */
MlirOperation hy_definer(MlirValue value);
/* The operation that defines the value, or that owns the block whose argument it is. */
MlirOperation hy_owner(MlirValue value);
/* True for a value made inside `op`, its block arguments included and its results not. */
bool hy_defined_in(MlirValue value, MlirOperation op);
bool hy_is_used(MlirValue value);
/* One entry for each use. */
HyOps hy_users(HyArena *arena, MlirValue value);
/* True for a scalar integer or index constant; sign-extended, except that `true` is 1. */
bool hy_constant_int(MlirValue value, int64_t *constant);

/* Types. The element type of a scalar is itself, and it has one lane. */
MlirType hy_element_type(MlirType type);
int hy_lanes(MlirType type);
/* A vector of `element`, even of one lane. */
MlirType hy_vector_type(MlirType element, int lanes);
/* `element` if `model` is a scalar, else a vector of it with as many lanes. */
MlirType hy_shaped_like(MlirType element, MlirType model);
bool hy_is_float(MlirType type);
/* The width of one element: 1 for a bool, 64 for an index. */
int hy_bits(MlirType type);
/* The memory that one element takes. */
int hy_bytes(MlirType type);
int hy_rank(MlirValue tensor);
/* The size along an axis, or -1 if it is known only at run time. */
int64_t hy_static_size(MlirValue tensor, int axis);
/* True if the stride along an axis, in elements, is known. */
bool hy_static_stride(MlirValue tensor, int axis, int64_t *stride);

#endif
