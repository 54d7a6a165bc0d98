/* What edit to the source would let a slow loop run faster. The loops must be as the user wrote them. */
#ifndef HY_ANALYSIS_ADVICE_H
#define HY_ANALYSIS_ADVICE_H

#include "ir/loop.h"

/* NULL if the loop's iterations need not run in order. */
const char *hy_advise_on_order(HyArena *arena, MlirOperation loop);

/* NULL unless they must because each one fills the same tensor afresh. */
const char *hy_advise_on_scratch(HyArena *arena, MlirOperation loop);

/* NULL unless they need not, and something else keeps them out of vectors that an edit could remove. */
const char *hy_advise_on_lanes(HyArena *arena, MlirOperation loop);

#endif
