/* For other MLIR projects, which link the static archives: CMake's Hybrid::dialect and Hybrid::passes. */
#ifndef HYBRID_DIALECT_REGISTRATION_H
#define HYBRID_DIALECT_REGISTRATION_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Hybrid, hybrid);

/* Makes hybrid's passes and pipelines, and the upstream passes that they use, known by name. Any thread may call it,
 * and only the first call does anything. */
void mlirRegisterHybridPasses(void);

#ifdef __cplusplus
}
#endif

#endif
