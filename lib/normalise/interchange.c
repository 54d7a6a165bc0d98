/* Needs: affine loops.
 * Leaves: each perfect nest in canonical order, whichever order it was written in: the loops that are free to move
 * come first, from the longest stride to the shortest, and those that carry something come last. */
#include "rewrite/interchange.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

HY_EDIT_PASS(hy_interchange, "hybrid-interchange", "Put each perfect nest in canonical order", hy_interchange_inside,
             false);
