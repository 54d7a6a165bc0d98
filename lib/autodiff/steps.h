/* The steps of differentiation. They work on affine loops with no `hybrid.scope`, in which any index may stand in an
 * affine operation. In the gradient, unlike anywhere else, a `memref.alloca` starts as zeros. */
#ifndef HY_AUTODIFF_STEPS_H
#define HY_AUTODIFF_STEPS_H

#include "ir/access.h"
#include "ir/loop.h"

/* tensors.c */

/* The builder's place in the source, with a name made of `prefix` and that of a tensor. */
MlirLocation hy_named_after(HyBuilder *b, const char *prefix, MlirValue tensor);
MlirType hy_contiguous_like(HyArena *arena, MlirValue model, MlirType element);
/* A temporary with the sizes of a declared tensor, whose operands it shares. */
MlirValue hy_temporary_like(HyBuilder *b, const char *prefix, MlirValue model, MlirType element);
MlirValue hy_output(HyBuilder *b, const char *name, MlirType element, int rank, const HyLinear *sizes);
/* Half-precision gradients are computed and summed in float32. Any other type is its own. */
MlirType hy_working_type(MlirType type);
MlirValue hy_as_float(HyBuilder *b, MlirValue x, MlirType type);
void hy_add_to(HyBuilder *b, MlirValue x, MlirValue tensor, const HyLinear *index);
/* Copies or adds a box of floats from the origin; a copy may be of any type. */
void hy_transfer(HyBuilder b, MlirValue from, MlirValue to, const HyLinear *sizes, bool adds);
void hy_retarget(const HyAccess *access, MlirValue tensor);
/* The loads and stores of `x += e` among the accesses, as a set of operations. */
HyMap hy_accumulations(HyArena *arena, HyAccesses accesses);
double hy_typical_elements(HyArena *arena, MlirValue tensor);
double hy_typical_argument_bytes(HyArena *arena, MlirOperation function);

/* order.c: may another access to the tensor, where either writes, touch the same element earlier or later? Only one
 * run of `root` counts, if that is not null, and only one lifetime of the tensor. */

bool hy_any_before(HyAccesses others, const HyAccess *access, MlirOperation root);
bool hy_any_after(HyAccesses others, const HyAccess *access, MlirOperation root);
HyAccesses hy_only_stores(HyArena *arena, HyAccesses accesses);

/* prepare.c */

/* Brings a kernel to affine loops with settled checks, in which no argument is written and no `if` has results. It then
 * returns just the given tensors, which are numbered as in HyCompanion. */
void hy_prepare(HyArena *arena, MlirOperation function, const int *returned, int count);

/* stabilisers.c */

/* A built-in function that is its argument, and has no slope. It never leaves these steps. */
#define HY_HELD "held"

/* Puts it around each value that an exponential subtracts, and on which no result depends. */
void hy_hold_stabilisers(HyArena *arena, MlirOperation function);

/* winners.c */

/* A minimum or maximum over loops. Only the iteration that supplied it passes a gradient on. */
typedef struct HyWinner {
  MlirOperation start;  /* Stands before the loops. */
  MlirOperation update; /* The store of the extremum, or the `if` that keeps the best value. */
  MlirValue candidate;  /* What the former compares with the value so far. */
  HyOps stores;         /* Of the floats that the winner leaves behind. */
  HyOps loops;
  HyValues iteration; /* The loops' variables when the winner came. The first is INT64_MAX if none did. */
} HyWinner;

typedef HY_LIST(HyWinner) HyWinners;

/* The attribute of a minimum or maximum that is a step of a reduction. In a tie its first operand takes the whole
 * gradient, as a winner does. */
#define HY_FIRST_WINS "hybrid.first_wins"

/* Adds the code that finds each winner, which simplifying the function would drop, and sets HY_FIRST_WINS. */
HyWinners hy_track_winners(HyArena *arena, MlirOperation function);

/* What follows edits the gradient. */

/* The attribute of a loop whose iterations may have to run backwards, and do not yet. */
#define HY_REVERSE "hybrid.reverse"

/* orient.c */

void hy_orient_loops(HyArena *arena, MlirOperation function);

/* zeros.c: turns the first addition to an element into a store. */

/* With `keeps_stencils`, it leaves alone a tensor that has several stores. */
void hy_propagate_zeros(HyArena *arena, MlirOperation function, bool keeps_stencils);

/* separate.c: gives contractions and stencils nests of their own. */

void hy_separate_sums(HyArena *arena, MlirOperation function);

/* gather.c */

/* True if they are to one tensor, a constant distance apart. */
bool hy_are_neighbours(const HyAccess *a, const HyAccess *b);
/* The outermost loop along which these additions, in one block and to one tensor, overlap as a stencil's do; or null.
 */
MlirOperation hy_sliding_loop(HyArena *arena, HyAccesses stores);
/* Makes a nest that holds only such additions visit each element of the target once. */
void hy_gather_stencils(HyArena *arena, MlirOperation function);

/* reuse.c */

void hy_reuse_outputs(HyArena *arena, MlirOperation function);

/* raise.c: back to the hybrid dialect. */

void hy_raise_to_hybrid(HyArena *arena, MlirOperation function);

#endif
