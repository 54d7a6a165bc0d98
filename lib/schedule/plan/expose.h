/* Proposes to distribute loops where that gives a nest the shape that tiling needs. */
#ifndef HY_SCHEDULE_PLAN_EXPOSE_H
#define HY_SCHEDULE_PLAN_EXPOSE_H

#include "ir/ir.h"

/* `budget` is the most memory for values that must then be kept from one piece to the next; a loop that would need
 * more is split into strips first. With 0, only what needs no memory is done. True if it changed anything. */
bool hy_expose_nests(HyArena *arena, MlirOperation function, double budget);

#endif
