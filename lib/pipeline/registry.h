/* The dialects and passes that the compiler knows. Any thread may call these. */
#ifndef HY_PIPELINE_REGISTRY_H
#define HY_PIPELINE_REGISTRY_H

#include "dialect/registration.h"

/* hybrid, func, arith, math, memref, affine, scf, cf, vector, omp, llvm and ub, with their conversions to the LLVM
 * dialect and its translation to LLVM IR. Free it with mlirDialectRegistryDestroy. */
MlirDialectRegistry hy_registry_create(void);

/* A context with the passes registered and no threads. Only the dialects of stage `hybrid` are loaded until a pass or
 * the parser needs more. Free it with mlirContextDestroy. */
MlirContext hy_context_create(void);

#endif
