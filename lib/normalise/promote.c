/* Needs: affine loops in canonical order.
 * Leaves: a scalar in place of each element that a loop writes again and again, so that `c[i, j] +=` and `s +=` are one
 * thing to later passes, and both end up in a register. */
#include "rewrite/promote.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

HY_EDIT_PASS(hy_promote, "hybrid-promote", "Keep an element that a loop updates in a scalar", hy_promote_inside, false);
