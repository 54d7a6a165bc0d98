/* How a failed `hybrid.check` is described, on any target. */
#ifndef HY_LOWER_COMMON_FAULTS_H
#define HY_LOWER_COMMON_FAULTS_H

#include "lower/common/emit.h"

typedef HY_LIST(char) HySites; /* What HyCall.site points into. */

/* Gives the offset of the check's site. */
int64_t hy_add_site(HyArena *arena, HySites *sites, MlirOperation check);

/* Writes the numbers of its message to an array like HyCall.values. */
void hy_store_fault_values(HyBuilder *b, MlirOperation check, MlirValue to, int alignment);

/* For when a branch has taken its place. */
void hy_erase_check(MlirOperation check);

#endif
