/* Forward-mode differentiation: from a kernel at stage `hybrid` to its Jacobian-vector product at that stage. */
#ifndef HY_AUTODIFF_JVP_H
#define HY_AUTODIFF_JVP_H

#include "autodiff/vjp.h"

/* An argument that has a tangent holds floats, and has only one. A wanted output of integers is returned as it is. */
typedef struct HyJvpRequest {
  HyCompanions tangents; /* Of arguments. They follow the arguments. */
  HY_LIST(int) wanted;   /* The tensors whose tangents are the new results, numbered as in HyCompanion. */
} HyJvpRequest;

/* The same derivative in the other direction: what was wanted gets a tangent, and what was seeded is wanted. */
HyJvpRequest hy_mirror_request(HyArena *arena, const HyVjpRequest *reverse);

/* Turns the function into NAME_jvp, which writes no argument. After an error, the function is of no further use. */
bool hy_jvp(HyArena *arena, MlirOperation function, const HyJvpRequest *request);

extern const HyPass hy_jvp_pass;

#endif
