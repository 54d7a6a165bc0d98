/* Distributes loops where that gives a nest the shape that tiling needs. */
#ifndef HY_REWRITE_EXPOSE_H
#define HY_REWRITE_EXPOSE_H

#include "ir/ir.h"

/* `budget` is the most memory for values that must then be kept from one piece to the next; a loop that would need
 * more is split into strips first. With 0, only what needs no memory is done. True if it changed anything. */
bool hy_expose_nests(HyArena *arena, MlirOperation function, double budget);

/* Moves the loads and cheap arithmetic that stand before the loop's one inner loop into it, if it holds nothing else.
 * Code generation hoists them again. True if anything moved. */
bool hy_sink_statements(HyArena *arena, MlirOperation loop);

#endif
