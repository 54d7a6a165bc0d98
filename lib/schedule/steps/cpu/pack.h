/* How the step `pack` names a load: by its tensor, and its number among the loop's loads of that name. */
#ifndef HY_SCHEDULE_STEPS_CPU_PACK_H
#define HY_SCHEDULE_STEPS_CPU_PACK_H

#include "ir/access.h"

/* `_` for a tensor that the compiler made. */
const char *hy_packing_name(HyArena *arena, MlirValue tensor);
HyAccesses hy_loads_called(HyArena *arena, MlirOperation loop, const char *name);

#endif
