/* Turns a program into its gradient. */
#ifndef HY_API_GRADIENT_H
#define HY_API_GRADIENT_H

#include "api/program.h"
#include "autodiff/vjp.h"

/* A kernel that is the gradient of another, for whatever arguments it gets. */
typedef struct HyDerivation {
  const struct HyDerivation *earlier; /* NULL if that other is the function in the source. */
  HyVjpRequest request;               /* Its positions count parameters, and its types are null. */
  int result_count;                   /* Of the other kernel; -1 for any. */
  int first, count;                   /* The parameters that it adds. */
  const char **names;
  const char *name;
} HyDerivation;

/* Takes the steps up to and including `derivation`. The arguments are those of all its parameters. Forks are blocked.
 */
hybrid_status hy_derive(hybrid_program *program, const HyDerivation *derivation, HyArguments arguments);

#endif
