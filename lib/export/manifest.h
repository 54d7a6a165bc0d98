/* What a shared library says about its kernels, so that hybrid_library_load needs no header. Later releases must go on
 * reading it. It is a list of strings, each with its NUL, that starts with the format and ends with an empty one:
 *
 *   "kernel", its name, the start of its C functions' names, "cpu" or "cuda", file, line, "tuple" or "single"
 *   "read", "written", "fixed" or "default", then a parameter's name and its type as in a signature
 *   "result", its dtype, its rank, the parameter that it is or -1, and the first result that is the same tensor;
 *     then perhaps "number" or "scalar" for a weak or typed one, "shape", or "cut" and the result that has its shape
 *
 * A kernel has one such group for each signature. */
#ifndef HY_EXPORT_MANIFEST_H
#define HY_EXPORT_MANIFEST_H

#include "call/prototype.h"

#define HY_MANIFEST_SYMBOL "hybrid_manifest"
#define HY_MANIFEST_FORMAT "hybrid library 1"
/* A function that gives the calling thread's HyLastFault. */
#define HY_LAST_FAULT_SYMBOL "hybrid_last_fault"

/* Starts the manifest too, if it is empty. */
void hy_add_to_manifest(HyText *manifest, const HyPrototype *prototype, const char *name, const char *symbol,
                        bool is_for_gpu);

#endif
