/* Reads and makes scalar loads, stores and temporaries, and sorts operations by what they may do. */
#ifndef HY_IR_ACCESS_H
#define HY_IR_ACCESS_H

#include "ir/linear.h"

typedef struct HyAccess {
  MlirOperation op;
  MlirValue tensor;
  bool writes;
  int rank;
  const HyLinear *index;
} HyAccess;

typedef HY_LIST(HyAccess) HyAccesses;
typedef HY_LIST(HyAccesses) HyAccessGroups;

/* Scalar accesses of `affine` and `memref`. */
bool hy_is_load(MlirOperation op);
bool hy_is_store(MlirOperation op);
/* False for any other operation, and for a map that is not linear. */
bool hy_access_of(HyArena *arena, MlirOperation op, HyAccess *access);
/* Those in `root`, itself included, in order. */
HyAccesses hy_accesses_in(HyArena *arena, MlirOperation root);
/* Those in `root` to one tensor. */
HyAccesses hy_accesses_to(HyArena *arena, MlirValue tensor, MlirOperation root);
bool hy_is_read_in(HyArena *arena, MlirValue tensor, MlirOperation root);
/* Those in `root`, by tensor, in the order in which the tensors first appear. */
HyAccessGroups hy_accesses_by_tensor(HyArena *arena, MlirOperation root);
bool hy_is_written_in(HyArena *arena, MlirValue tensor, MlirOperation root);
/* The tensor of a scalar, vector or atomic access; null for any other operation. */
MlirValue hy_touched_tensor(MlirOperation op, bool *writes);

bool hy_same_address(const HyAccess *a, const HyAccess *b);
/* True if, at one point in the program, the two cannot name one element. */
bool hy_distinct_address(const HyAccess *a, const HyAccess *b);
bool hy_address_uses(const HyAccess *access, MlirValue value);
bool hy_address_inside(const HyAccess *access, MlirOperation op);

MlirValue hy_load(HyBuilder *b, MlirValue tensor, const HyLinear *index);
MlirOperation hy_store(HyBuilder *b, MlirValue value, MlirValue tensor, const HyLinear *index);
/* Replaces an access by one to another place, as `affine` or as `memref`. */
MlirOperation hy_redirect(HyArena *arena, MlirOperation op, MlirValue tensor, const HyLinear *index, bool affine);

bool hy_is_temporary(MlirValue tensor);
/* An uninitialised `memref.alloca`. */
MlirValue hy_temporary(HyBuilder *b, MlirType element, int rank, const HyLinear *sizes);
/* A size in terms of values that the IR has; an argument's is a `memref.dim` at the head of the function. */
bool hy_find_size(HyArena *arena, MlirValue tensor, int axis, HyLinear *size);
/* All of them, making what is missing. */
HyLinear *hy_sizes(HyBuilder *b, MlirValue tensor);
/* A tensor's bytes, or -1 if they are known only at run time. */
int64_t hy_known_bytes(MlirValue tensor);

/* It touches no memory and holds no region, so it may be merged with its twin or dropped. */
bool hy_is_pure(MlirOperation op);
/* It is pure and cannot trap, so it may also run where it did not. */
bool hy_is_speculatable(MlirOperation op);

#endif
