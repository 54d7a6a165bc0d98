/* Puts the loops of perfect nests in canonical order. */
#ifndef HY_REWRITE_INTERCHANGE_H
#define HY_REWRITE_INTERCHANGE_H

#include "ir/ir.h"

/* For every nest inside `parent`, which itself stands still. True if a loop moved. */
bool hy_interchange_inside(HyArena *arena, MlirOperation parent);

#endif
