/* Turns a program into its gradient, its tangent, or its form for a batch. */
#ifndef HY_API_GRADIENT_H
#define HY_API_GRADIENT_H

#include "api/program.h"
#include "autodiff/jvp.h"

/* A kernel that is derived from another, for whatever arguments it gets. */
typedef struct HyDerivation {
  const struct HyDerivation *earlier; /* NULL if that other is the function in the source. */
  HyDerivedChoice choice;
  int first, count; /* The parameters that it adds. */
  const char **names;
  const char *name;
} HyDerivation;

/* The arguments as the function in the source sees them: without the axes of any batch. `derivation` may be NULL. */
HyArguments hy_item_arguments(HyArena *arena, const HyDerivation *derivation, HyArguments arguments);

/* Takes the steps up to and including `derivation`. The arguments are those of all its parameters. Forks are blocked.
 */
hybrid_status hy_derive(hybrid_program *program, const HyDerivation *derivation, HyArguments arguments);

/* The steps. Each replaces the program's function, and updates all of
 * its prototype but the new parameters. */

/* A complex number is differentiated as its two parts. */
static inline bool hy_has_gradient(HyDtype dtype) {
  return hy_dtype_is_float(hy_dtype_of_parts(dtype));
}

MlirOperation hy_program_function(const hybrid_program *program);
/* From the position of a parameter to that of the function's argument, which joins those that are varied. */
hybrid_status hy_vary_parameter(HyArena *arena, const HyPrototype *prototype, int position, HyVjpRequest *request);
hybrid_status hy_take_gradient(HyArena *arena, hybrid_program *program, const HyVjpRequest *request);
hybrid_status hy_take_tangent(HyArena *arena, hybrid_program *program, const HyJvpRequest *request);
hybrid_status hy_take_batch(HyArena *arena, hybrid_program *program, HyCompanions mapped);
void hy_take_whole_results(hybrid_program *program);

#endif
