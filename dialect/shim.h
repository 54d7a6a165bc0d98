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

/* Makes an LLVMValueRef weak, and not known to be in this object. */
void hy_make_preemptible(void *global);

/* The pass registry is global and has no lock. Every string and `data` must last as long as the process. */
void hy_register_pass(MlirPass (*create)(const void *data), const void *data);
void hy_register_pipeline(const char *name, const char *summary, bool (*build)(MlirOpPassManager module));

typedef struct HyPassOption {
  const char *name, *help;
} HyPassOption;

/* A pipeline and a module pass with one option, as `cpu=NAME`; `value` is empty where it is not given. */
void hy_register_target_pipeline(const char *name, const char *summary, HyPassOption option,
                                 bool (*build)(MlirOpPassManager module, const char *value));
void hy_register_target_pass(const char *name, const char *summary, HyPassOption option,
                             bool (*run)(MlirOperation module, const char *value));

/* MLIR's own passes that our pipelines run. */
void hy_register_upstream_passes(void);
/* The others that hybrid-opt offers. A compilation does without, since registering them takes time. */
void hy_register_more_upstream_passes(void);
/* What those passes and the translation to LLVM IR need of each dialect. */
void hy_register_upstream_extensions(MlirDialectRegistry registry);

/* A schedule's text may call for the GPU's dialect in the middle of a pass, when an opt tool has other threads at
 * work. And only a dialect that is loaded has its attributes verified. */
void hy_load_dialects_early(MlirDialectRegistry registry);

/* MLIR's opt driver, which returns an exit status. Standard output is written directly. The text for a file named
 * with -o goes to `save`, and only if the run succeeds. */
int hy_run_opt(int argc, char **argv, MlirDialectRegistry registry, const char *overview, const char *version,
               bool (*save)(const char *path, const void *data, size_t bytes));

#ifdef __cplusplus
}
#endif

#endif
