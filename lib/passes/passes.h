/* The passes that come before lowering. Each is defined in a file of its own. */
#ifndef HY_PASSES_PASSES_H
#define HY_PASSES_PASSES_H

#include "passes/pass.h"

extern const HyPass hy_convert_to_affine;
extern const HyPass hy_prove_checks;

#endif
