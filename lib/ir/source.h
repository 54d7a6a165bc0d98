/* Tells a kernel at stage `hybrid` from any other function. */
#ifndef HY_IR_SOURCE_H
#define HY_IR_SOURCE_H

#include "ir/ir.h"

/* The verifier accepts any mix of dialects, but the passes know only what the front end emits. False after an error. */
bool hy_is_source_function(HyArena *arena, MlirOperation function);

#endif
