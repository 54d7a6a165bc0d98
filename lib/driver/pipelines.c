#include "driver/pipelines.h"

#include "dialect/shim.h"
#include "ir/diagnostics.h"
#include "passes/lower/lowering.h"
#include "target/cpu.h"

#include <string.h>

const HyPass *const *hy_passes_before(HyPipelineStage stage) {
  static const HyPass *const none[] = {NULL};
  const HyPass *const *const lists[] = {
      [HY_PIPELINE_HYBRID] = none,
      [HY_PIPELINE_AFFINE] = hy_neutral_passes,
      [HY_PIPELINE_SCHEDULED] = hy_cpu_scheduling_passes,
      [HY_PIPELINE_LLVM] = hy_cpu_lowering_passes,
  };
  return lists[stage];
}

static void discard(MlirStringRef text, void *data) {
  (void)text;
  (void)data;
}

static bool add_named(MlirOpPassManager manager, const char *passes) {
  return mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(manager, hy_ref(passes), discard, NULL));
}

static bool add_pass(MlirOpPassManager module, const HyPass *pass) {
  bool nested = strcmp(pass->anchor, "builtin.module") != 0;
  return add_named(nested ? mlirOpPassManagerGetNestedUnder(module, hy_ref(pass->anchor)) : module, pass->name);
}

static bool add_stage(MlirOpPassManager module, HyPipelineStage stage) {
  if (stage == HY_PIPELINE_LLVM)
    return add_named(module, hy_cpu_lowering_pipeline);
  for (const HyPass *const *pass = hy_passes_before(stage); *pass; pass++)
    if (!add_pass(module, *pass))
      return false;
  return true;
}

static bool add_stages(MlirOpPassManager module, HyPipelineStage from, HyPipelineStage to) {
  for (HyPipelineStage stage = from + 1; stage <= to; stage++)
    if (!add_stage(module, stage))
      return false;
  return true;
}

bool hy_run_pipeline(MlirOperation module, HyPipelineStage from, HyPipelineStage to) {
  MlirPassManager manager = mlirPassManagerCreateOnOperation(mlirOperationGetContext(module), hy_ref("builtin.module"));
  mlirPassManagerEnableVerifier(manager, hy_has_attr(module, "hybrid.stress"));
  bool built = add_stages(mlirPassManagerGetAsOpPassManager(manager), from, to);
  if (!built)
    hy_error(mlirOperationGetLocation(module), "internal error: the pipeline names a pass that is not registered");
  bool done = built && mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
  mlirPassManagerDestroy(manager);
  return done;
}

static bool set_cpu(MlirOperation module, const char *name) {
  if (*name)
    hy_set_text_attr(module, "hybrid.cpu", name);
  HyCpu cpu;
  return hy_cpu_of(module, &cpu);
}

static bool add_for_cpu(MlirOpPassManager module, const char *cpu, HyPipelineStage from, HyPipelineStage to) {
  HyArena arena = {0};
  bool added = !*cpu || add_named(module, hy_format(&arena, "hybrid-set-cpu{cpu=%s}", cpu));
  hy_arena_free(&arena);
  return added && add_stages(module, from, to);
}

static bool build_neutral(MlirOpPassManager module) {
  return add_stages(module, HY_PIPELINE_HYBRID, HY_PIPELINE_AFFINE);
}

static bool build_scheduling(MlirOpPassManager module, const char *cpu) {
  return add_for_cpu(module, cpu, HY_PIPELINE_AFFINE, HY_PIPELINE_SCHEDULED);
}

static bool build_lowering(MlirOpPassManager module, const char *cpu) {
  return add_for_cpu(module, cpu, HY_PIPELINE_SCHEDULED, HY_PIPELINE_LLVM);
}

static bool build_whole(MlirOpPassManager module, const char *cpu) {
  return add_for_cpu(module, cpu, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM);
}

void hy_register_pipelines(void) {
  hy_register_cpu_pass("hybrid-set-cpu", "Name the CPU that later passes compile for", set_cpu);
  hy_register_pipeline("hybrid-neutral-pipeline", "From the hybrid dialect to checked affine loops", build_neutral);
  hy_register_cpu_pipeline("hybrid-cpu-scheduling-pipeline", "From affine loops to tiles, vectors and tasks",
                           build_scheduling);
  hy_register_cpu_pipeline("hybrid-cpu-lowering-pipeline", "From scheduled loops to the LLVM dialect", build_lowering);
  hy_register_cpu_pipeline("hybrid-cpu-pipeline", "From the hybrid dialect to the LLVM dialect", build_whole);
}
