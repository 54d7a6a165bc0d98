/* The one definition of the pipelines, for the JIT, built libraries and hybrid-opt alike. */
#ifndef HY_PIPELINE_PIPELINES_H
#define HY_PIPELINE_PIPELINES_H

#include "ir/pass.h"

/* docs/internals/ir-contract.md says what the IR holds at each. */
typedef enum HyPipelineStage {
  HY_PIPELINE_HYBRID,
  HY_PIPELINE_AFFINE,
  HY_PIPELINE_SCHEDULED,
  HY_PIPELINE_LLVM, /* The LLVM and OpenMP dialects, ready for translation. */
} HyPipelineStage;

/* Takes a module, made in a context from hy_context_create, from one stage to a later one or the same. False means
 * that an error went to the context's diagnostic handlers. The IR is verified after each pass only if
 * hy_verifies_passes, so the caller must verify a module that it has not built itself. One that has `hybrid.gpu` takes
 * the GPU's passes. */
bool hy_run_pipeline(MlirOperation module, HyPipelineStage from, HyPipelineStage to);

/* True if HYBRID_VERIFY is set, as it is in the tests. */
bool hy_verifies_passes(void);

/* Our passes that lead to a stage from the one before it, ending with NULL. */
const HyPass *const *hy_passes_before(HyPipelineStage stage, bool gpu);

/* These head the pipelines that start after stage `hybrid`, when they are named on a command line. */
extern const HyPass hy_normalise_foreign, hy_schedule_foreign;

/* For mlirRegisterHybridPasses. */
void hy_register_pipelines(void);

#endif
