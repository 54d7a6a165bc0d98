/* Moves statements into the loop that follows them, so that a nest becomes perfect. Code generation hoists them again.
 */
#ifndef HY_REWRITE_SINK_H
#define HY_REWRITE_SINK_H

#include "ir/ir.h"

/* The work that costs nothing worth counting when it is done in each iteration. */
enum { HY_CHEAP_TO_SINK = 10 };

/* True if the block ends with a loop, after nothing but loads and arithmetic, of at most that weight, that could move
 * into it. With no limit to the weight, checks may move into a loop that is sure to run. */
bool hy_can_sink(HyArena *arena, MlirBlock block, double most_weight);

/* Moves what stands before the loop's one inner loop into it. True if anything moved. */
bool hy_sink_statements(HyArena *arena, MlirOperation loop, double most_weight);

/* The same, after moving in the branches without `else` that stand around that inner loop. */
bool hy_sink_into_child(HyArena *arena, MlirOperation loop, double most_weight);

#endif
