/* Which values differ between the iterations of an independent loop. */
#ifndef HY_ANALYSIS_VARIATION_H
#define HY_ANALYSIS_VARIATION_H

#include "ir/linear.h"
#include "support/map.h"

/* The loop's variable, its temporaries, the state of a scan, and all that is computed from them. A load from a fixed
 * address does not vary: were another iteration to write it, the loop would not be independent. */
typedef struct HyVariation {
  HyMap values;
} HyVariation;

HyVariation hy_variation(HyArena *arena, MlirOperation loop);
/* The same, but a temporary does not vary if every iteration would use it alike. */
HyVariation hy_variation_of_copies(HyArena *arena, MlirOperation loop);
bool hy_varies(const HyVariation *variation, MlirValue value);
bool hy_linear_varies(const HyVariation *variation, HyLinear linear);
bool hy_operands_vary(const HyVariation *variation, MlirOperation op);
/* True if the bounds of an inner loop vary in more than whether it runs at all. */
bool hy_lengths_vary(HyArena *arena, const HyVariation *variation, MlirOperation loop);

/* NULL if the loop's body can run on vectors, given that the loop is independent; otherwise why not. */
const char *hy_vector_obstacle(HyArena *arena, MlirOperation loop);

#endif
