/* Reverse-mode differentiation: from a kernel at stage `hybrid` to its vector-Jacobian product at that stage. */
#ifndef HY_AUTODIFF_VJP_H
#define HY_AUTODIFF_VJP_H

#include "ir/pass.h"

/* A new argument, which goes with a tensor that the kernel leaves behind. */
typedef struct HyCompanion {
  int tensor;    /* The position of a result, or the complement of that of an argument. */
  MlirType type; /* Of that tensor's rank and element. If it is null, the tensor's shape, C-contiguous. */
  int cut_to;    /* For a cotangent of only a corner of a result: the later result that holds its shape. Otherwise 0. */
} HyCompanion;

typedef HY_LIST(HyCompanion) HyCompanions;

/* What is wanted or seeded must be a tensor of floats, and nothing may be wanted twice. */
typedef struct HyVjpRequest {
  HY_LIST(int) wanted; /* The arguments whose gradients are the new results. */
  HyCompanions seeds;  /* Cotangents, which follow the arguments. */
  HyCompanions saved;  /* Final values, which follow the cotangents and need not be computed again. */
} HyVjpRequest;

/* Every float tensor among the arguments is wanted, and every one among the results is seeded. */
HyVjpRequest hy_whole_request(HyArena *arena, MlirOperation function);
/* The name of a new argument, counted from the first seed. */
const char *hy_companion_name(HyArena *arena, const HyVjpRequest *request, int position);

/* Replaces the function by NAME_vjp, which writes no argument, and returns that. After an error it returns null, and
 * the function is of no further use. */
MlirOperation hy_vjp(HyArena *arena, MlirOperation function, const HyVjpRequest *request);

extern const HyPass hy_vjp_pass;

#endif
