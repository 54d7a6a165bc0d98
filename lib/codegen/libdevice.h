/* Finds NVIDIA's maths library for GPUs, which its licence keeps out of ours. */
#ifndef HY_CODEGEN_LIBDEVICE_H
#define HY_CODEGEN_LIBDEVICE_H

#include "support/arena.h"

/* The path of libdevice.10.bc, or NULL. $HYBRID_LIBDEVICE, if it is set, is the answer whether or not it exists. */
const char *hy_find_libdevice(HyArena *arena);

#endif
