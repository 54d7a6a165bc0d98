/* Simpler values for single operations. */
#ifndef HY_REWRITE_FOLD_H
#define HY_REWRITE_FOLD_H

#include "ir/builder.h"

/* A value equal to the result of a pure operation, or null. It is an older value, or a constant made at `b`. */
MlirValue hy_fold(HyBuilder *b, MlirOperation op);

#endif
