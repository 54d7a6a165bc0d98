/* The raiser walks a function of standard loops on memrefs, and writes one of stage `hybrid` beside it. An old value
 * maps to a new one or, if it is a memref, to an HyMemory: views leave no operation, only arithmetic on indices. */
#ifndef HY_IMPORT_RAISER_H
#define HY_IMPORT_RAISER_H

#include "import/import.h"
#include "ir/builder.h"
#include "support/map.h"

#include <mlir-c/AffineMap.h>

typedef enum HyMemoryKind {
  HY_MEMORY_WHOLE,     /* The tensor `value`. */
  HY_MEMORY_SLICE,     /* Axis a of `base` is at offsets[a] + strides[a] * (the index along axes[a], or 0 for -1). */
  HY_MEMORY_EXPANDED,  /* Its own axis a is a part of axis axes[a] of `base`, or of none for -1. */
  HY_MEMORY_COLLAPSED, /* Axis a of `base` is a part of its own axis axes[a], or of none for -1. */
  HY_MEMORY_FLAT,      /* Element number value + the sum of strides[a] * (the index along a), in the order of `base`. */
  HY_MEMORY_CHOICE,    /* `base` if `value` holds, and otherwise `other`. */
  HY_MEMORY_SPLAT,     /* Every element is `value`. */
} HyMemoryKind;

typedef struct HyMemory {
  HyMemoryKind kind;
  int rank;
  MlirValue *sizes;
  MlirValue value;
  const struct HyMemory *base, *other;
  int *axes;
  MlirValue *offsets, *strides;
  /* These are of a whole. */
  bool is_constant;
  bool is_dense;  /* Its elements lie in order, as the old function believes they do. */
  int64_t offset; /* The one in the old type, which counts from an address that we never see. */
} HyMemory;

typedef struct HyRaiser {
  HyArena *arena;
  HyBuilder b;
  MlirOperation old, function;
  HyMap values, memories; /* By old value. */
  HyMap constants;        /* By attribute. They all stand at the head of the function. */
  HyMap outputs;          /* By old allocation: the old value that returns it. */
  HyMap exact;            /* By new narrow integer: an index that equals it. */
  int depth;
  bool had_tensors;
  bool is_standard;    /* It has no `hybrid` operation, so upstream's meaning holds where ours differs. */
  struct HyGrid *grid; /* Of the launch that is being raised. */
} HyRaiser;

/* Raises one operation. False after an error. */
typedef bool HyRaise(HyRaiser *r, MlirOperation op);

typedef struct HyRule {
  const char *name;
  HyRaise *raise;
} HyRule;

/* Each list ends with a zeroed rule. */
extern const HyRule hy_control_rules[], hy_memory_rules[], hy_number_rules[], hy_parallel_rules[];

/* module.c */
MlirOperation hy_find_symbol(MlirOperation module, const char *name);
const char *hy_symbol_attr(MlirOperation op, const char *name);

/* signature.c: the new function, which stands before the old. Null after an error. */
MlirOperation hy_raise_function(HyArena *arena, MlirOperation old, HyImport *import, bool had_tensors);

/* raise.c */
bool hy_refuse_op(MlirOperation op, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool hy_is_scheduling_operation(MlirOperation op);
/* All but the terminator. */
bool hy_raise_block(HyRaiser *r, MlirBlock block);
/* A region of one block, whose results become those of `op`. */
bool hy_raise_inline(HyRaiser *r, MlirOperation op, MlirBlock block);
/* Moves what makes a new value, and what that uses, in front of `first`, unless it is there. False if it cannot. */
bool hy_hoist_value(MlirValue value, MlirOperation first);
bool hy_raise_nothing(HyRaiser *r, MlirOperation op);
MlirValue hy_raised(const HyRaiser *r, MlirValue old);
MlirValue hy_raised_operand(const HyRaiser *r, MlirOperation op, int position);
MlirValue *hy_raised_operands(const HyRaiser *r, MlirOperation op, int first, int count);
/* Null for a number. */
const HyMemory *hy_memory_of(const HyRaiser *r, MlirValue old);
/* These return true. */
bool hy_bind_value(HyRaiser *r, MlirValue old, MlirValue value);
bool hy_bind_memory(HyRaiser *r, MlirValue old, const HyMemory *memory);
bool hy_bind_alike(HyRaiser *r, MlirValue old, MlirValue old_model);
bool hy_is_buffer(MlirValue value);
/* The signless type that computes on a number. Null if there is none. */
MlirType hy_number_type(MlirType old);

/* indices.c: arithmetic on indices, which folds. */
MlirValue hy_shared_constant(HyRaiser *r, MlirType type, MlirAttribute value);
MlirValue hy_known_index(HyRaiser *r, int64_t value);
MlirValue hy_folded(HyRaiser *r, MlirValue fresh);
MlirValue hy_calculate(HyRaiser *r, const char *name, MlirValue x, MlirValue y);
/* x * scale + shift. */
MlirValue hy_scaled(HyRaiser *r, MlirValue x, MlirValue scale, MlirValue shift);
/* The floor of x / y, and what remains, for a positive y. */
MlirValue hy_floor_divide(HyRaiser *r, MlirValue x, MlirValue y, MlirValue *remainder);
/* What an index is at most, or -1 if it may be negative. */
int64_t hy_index_limit(MlirValue index);
MlirValue hy_cast_to_index(HyRaiser *r, MlirValue integer, bool is_unsigned);
/* A check, unless the comparison is known to hold. The message shows both sides, if it wishes. */
void hy_require(HyRaiser *r, HyIntPredicate predicate, MlirValue x, MlirValue y, const char *message);
/* The inputs are the old operands of `op`, from `first` on. */
MlirValue hy_evaluate_affine(HyRaiser *r, MlirAffineExpr expr, int dimensions, MlirOperation op, int first);
MlirValue *hy_evaluate_map(HyRaiser *r, MlirAffineMap map, MlirOperation op, int first);
MlirValue hy_extreme_index(HyRaiser *r, const char *name, const MlirValue *values, int count);

/* constants.c */
HyRaise hy_raise_global;

/* numbers.c */
HyRaise hy_raise_arithmetic;
/* For an `arith` AtomicRMWKind. */
MlirValue hy_combine_by_kind(HyRaiser *r, int64_t kind, MlirValue old, MlirValue term);
MlirValue hy_identity_of_kind(HyRaiser *r, int64_t kind, MlirType type);

/* control.c */
typedef struct HyLoopRange {
  MlirValue start, stop, step;
} HyLoopRange;
/* Makes a loop for variable number `which` of `model`, moves the builder into it, and gives the variable. */
MlirValue hy_enter_loop(HyRaiser *r, MlirOperation model, int which, HyLoopRange range);
/* A tensor of rank 0 that starts with this value. */
const HyMemory *hy_new_cell(HyRaiser *r, MlirValue start);
/* Binds an old loop variable, of any integer type, to an index. */
void hy_bind_variable(HyRaiser *r, MlirValue old, MlirValue index);
/* The range in three old operands, which need not be indices. */
HyLoopRange hy_range_in(HyRaiser *r, MlirOperation loop, int start, int stop, int step);

/* views.c */
HyMemory *hy_new_memory(HyRaiser *r, HyMemoryKind kind, int rank, const HyMemory *base);
HyMemory *hy_whole(HyRaiser *r, MlirValue tensor);
/* `what` is HY_HYBRID_ALLOCATE or HY_HYBRID_OUTPUT_TENSOR. */
HyMemory *hy_declare(HyRaiser *r, const char *what, const char *name, MlirType element, int rank,
                     const MlirValue *sizes);
/* The whole beneath it. Null for a choice or a splat. */
const HyMemory *hy_root_of(const HyMemory *memory);
/* The number of an element within that whole. */
MlirValue hy_element_number(HyRaiser *r, const HyMemory *memory, const MlirValue *index);
MlirValue hy_read_element(HyRaiser *r, const HyMemory *memory, const MlirValue *index, MlirType type);
/* False after an error, at the builder's location. */
bool hy_write_element(HyRaiser *r, const HyMemory *memory, const MlirValue *index, MlirValue value);
bool hy_copy_memory(HyRaiser *r, const HyMemory *from, const HyMemory *to, MlirType element);
/* Null after an error. */
const HyMemory *hy_choose_memory(HyRaiser *r, MlirValue condition, const HyMemory *first, const HyMemory *second);
/* Declares and sizes it before a new operation, in which it may have been made. False if it cannot. */
bool hy_hoist_memory(const HyMemory *memory, MlirOperation op);

#endif
