/* The `hybrid.stress` module attribute, with which tests reach every transformation on small kernels. */
#ifndef HY_REWRITE_STRESS_H
#define HY_REWRITE_STRESS_H

#include "ir/ir.h"

/* 0 without the attribute. Otherwise a number that depends on the seed and on where `op` stands in the source. */
uint64_t hy_stress(MlirOperation op);

/* The next of a sequence of choices from 0 to `count - 1`, for a state that hy_stress gave. */
int hy_stress_choice(uint64_t *state, int count);

#endif
