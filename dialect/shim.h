/* The few things that MLIR's C API lacks. */
#ifndef HY_DIALECT_SHIM_H
#define HY_DIALECT_SHIM_H

#include "dialect/registration.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

void hy_emit_diagnostic(MlirLocation at, MlirDiagnosticSeverity severity, const char *text);

/* Adds to those that `to` has, and replaces any of the same name. */
void hy_copy_discardable_attributes(MlirOperation from, MlirOperation to);

/* The pass registry is global and has no lock. Every string and `data` must last as long as the process. */
void hy_register_pass(MlirPass (*create)(const void *data), const void *data);
void hy_register_pipeline(const char *name, const char *summary, bool (*build)(MlirOpPassManager module));
/* The same, with the option `cpu=NAME`; `cpu` is empty where it is not given. */
void hy_register_cpu_pipeline(const char *name, const char *summary,
                              bool (*build)(MlirOpPassManager module, const char *cpu));
/* A module pass with the option `cpu=NAME`. */
void hy_register_cpu_pass(const char *name, const char *summary, bool (*run)(MlirOperation module, const char *cpu));

/* MLIR's own passes for the dialects in use, and their conversions to the LLVM dialect. */
void hy_register_upstream_passes(void);
/* What those passes and the translation to LLVM IR need of each dialect. */
void hy_register_upstream_extensions(MlirDialectRegistry registry);

/* MLIR's opt driver, which returns an exit status. Standard output is written directly. The text for a file named
 * with -o goes to `save`, and only if the run succeeds. */
int hy_run_opt(int argc, char **argv, MlirDialectRegistry registry, const char *overview, const char *version,
               bool (*save)(const char *path, const void *data, size_t bytes));

#ifdef __cplusplus
}
#endif

#endif
