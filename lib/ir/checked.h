/* An index that is checked where it is used is the check's result, so that nothing moves the access before it. These
 * look through that, for questions about which element it is. */
#ifndef HY_IR_CHECKED_H
#define HY_IR_CHECKED_H

#include "ir/access.h"

/* The value that went into the checks which gave this one. */
MlirValue hy_unchecked(MlirValue value);

HyAccess hy_without_checks(HyArena *arena, const HyAccess *access);

#endif
