#include "pipeline/pipelines.h"

#include "dialect/shim.h"
#include "import/import.h"
#include "ir/diagnostics.h"
#include "lower/cpu/lowering.h"
#include "lower/gpu/lowering.h"
#include "pipeline/passes.h"
#include "pipeline/schedule_file.h"
#include "target/cpu.h"
#include "target/gpu.h"

#include <stdlib.h>
#include <string.h>

const HyPass *const *hy_passes_before(HyPipelineStage stage, bool gpu) {
  static const HyPass *const none[] = {NULL};
  const HyPass *const *const lists[] = {
      [HY_PIPELINE_HYBRID] = none,
      [HY_PIPELINE_AFFINE] = hy_neutral_passes,
      [HY_PIPELINE_SCHEDULED] = gpu ? hy_gpu_scheduling_passes : hy_cpu_scheduling_passes,
      [HY_PIPELINE_LLVM] = gpu ? hy_gpu_lowering_passes : hy_cpu_lowering_passes,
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
  bool nested = strcmp(pass->anchor, HY_BUILTIN_MODULE) != 0;
  return add_named(nested ? mlirOpPassManagerGetNestedUnder(module, hy_ref(pass->anchor)) : module, pass->name);
}

static bool add_stage(MlirOpPassManager module, HyPipelineStage stage, bool gpu) {
  for (const HyPass *const *pass = hy_passes_before(stage, gpu); *pass; pass++)
    if (!add_pass(module, *pass))
      return false;
  return true;
}

static bool add_stages(MlirOpPassManager module, HyPipelineStage from, HyPipelineStage to, bool gpu) {
  for (HyPipelineStage stage = from + 1; stage <= to; stage++)
    if (!add_stage(module, stage, gpu))
      return false;
  return true;
}

bool hy_verifies_passes(void) {
  const char *setting = getenv("HYBRID_VERIFY");
  return setting && *setting && strcmp(setting, "0") != 0;
}

bool hy_run_pipeline(MlirOperation module, HyPipelineStage from, HyPipelineStage to) {
  MlirPassManager manager =
      mlirPassManagerCreateOnOperation(mlirOperationGetContext(module), hy_ref(HY_BUILTIN_MODULE));
  mlirPassManagerEnableVerifier(manager, hy_verifies_passes());
  bool built = add_stages(mlirPassManagerGetAsOpPassManager(manager), from, to, hy_targets_gpu(module));
  if (!built)
    hy_error(mlirOperationGetLocation(module), "internal error: the pipeline names a pass that is not registered");
  bool done = built && mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
  mlirPassManagerDestroy(manager);
  return done;
}

/* Takes a module that our later passes could not read through the earlier ones again. */
static bool catch_up(HyArena *arena, MlirOperation module, HyPipelineStage stage) {
  MlirOperation foreign = hy_find_foreign(arena, module);
  if (!foreign.ptr)
    return true;
  if (stage == HY_PIPELINE_SCHEDULED)
    hy_warning(hy_unnamed(mlirOperationGetLocation(foreign)),
               "hybrid's lowering does not take '%s', so the function is scheduled anew; to keep its schedule, lower "
               "it with upstream's passes after --convert-hybrid-to-standard",
               mlirIdentifierStr(mlirOperationGetName(foreign)).data);
  return hy_import_pass.run(arena, module) && hy_run_pipeline(module, HY_PIPELINE_HYBRID, stage);
}

static bool normalise_foreign(HyArena *arena, MlirOperation module) {
  return catch_up(arena, module, HY_PIPELINE_AFFINE);
}

static bool schedule_foreign(HyArena *arena, MlirOperation module) {
  return catch_up(arena, module, HY_PIPELINE_SCHEDULED);
}

const HyPass hy_normalise_foreign = {.name = "hybrid-normalise-foreign",
                                     .summary = "Bring what upstream's passes have made to stage affine",
                                     .anchor = HY_BUILTIN_MODULE,
                                     .run = normalise_foreign};
const HyPass hy_schedule_foreign = {.name = "hybrid-schedule-foreign",
                                    .summary = "Bring what upstream's passes have made to stage scheduled",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = schedule_foreign};

/* A pipeline that is named on a command line may be given standard IR, wherever it starts. */
static bool add_importing(MlirOpPassManager module, HyPipelineStage from, HyPipelineStage to, bool gpu) {
  const HyPass *const first[] = {[HY_PIPELINE_HYBRID] = &hy_import_pass,
                                 [HY_PIPELINE_AFFINE] = &hy_normalise_foreign,
                                 [HY_PIPELINE_SCHEDULED] = &hy_schedule_foreign};
  return add_pass(module, first[from]) && add_stages(module, from, to, gpu);
}

static bool set_cpu(MlirOperation module, const char *name) {
  if (*name)
    hy_set_text_attr(module, HY_ATTR_CPU, name);
  HyCpu cpu;
  return hy_cpu_of(module, &cpu);
}

static bool add_for_cpu(MlirOpPassManager module, const char *cpu, HyPipelineStage from, HyPipelineStage to) {
  HyArena arena = {0};
  bool added = !*cpu || add_named(module, hy_format(&arena, "hybrid-set-cpu{cpu=%s}", cpu));
  hy_arena_free(&arena);
  return added && add_importing(module, from, to, false);
}

static bool build_neutral(MlirOpPassManager module) {
  return add_importing(module, HY_PIPELINE_HYBRID, HY_PIPELINE_AFFINE, false);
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

static bool set_gpu(MlirOperation module, const char *name) {
  if (*name || !hy_targets_gpu(module))
    hy_set_text_attr(module, HY_ATTR_GPU, *name ? name : HY_DEFAULT_GPU);
  HyGpu gpu;
  return hy_gpu_of(module, &gpu);
}

static bool add_for_gpu(MlirOpPassManager module, const char *arch, HyPipelineStage from, HyPipelineStage to) {
  HyArena arena = {0};
  bool added = add_named(module, *arch ? hy_format(&arena, "hybrid-set-gpu{arch=%s}", arch) : "hybrid-set-gpu");
  hy_arena_free(&arena);
  return added && add_importing(module, from, to, true);
}

static bool build_gpu_scheduling(MlirOpPassManager module, const char *arch) {
  return add_for_gpu(module, arch, HY_PIPELINE_AFFINE, HY_PIPELINE_SCHEDULED);
}

static bool build_gpu_lowering(MlirOpPassManager module, const char *arch) {
  return add_for_gpu(module, arch, HY_PIPELINE_SCHEDULED, HY_PIPELINE_LLVM);
}

static bool build_gpu_whole(MlirOpPassManager module, const char *arch) {
  return add_for_gpu(module, arch, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM);
}

void hy_register_pipelines(void) {
  hy_register_pipeline("hybrid-neutral-pipeline", "From the hybrid dialect to checked affine loops", build_neutral);
  hy_register_target_pass("hybrid-set-schedule", "Give each function the schedule in a file",
                          (HyPassOption){"file", "The schedule that later passes follow"}, hy_set_schedule);

  HyPassOption cpu = {"cpu", "The CPU to compile for: 'native', 'x86-64-v3', 'neoverse-v1', ..."};
  hy_register_target_pass("hybrid-set-cpu", "Name the CPU that later passes compile for", cpu, set_cpu);
  hy_register_target_pipeline("hybrid-cpu-scheduling-pipeline", "From affine loops to tiles, vectors and tasks", cpu,
                              build_scheduling);
  hy_register_target_pipeline("hybrid-cpu-lowering-pipeline", "From scheduled loops to the LLVM dialect", cpu,
                              build_lowering);
  hy_register_target_pipeline("hybrid-cpu-pipeline", "From the hybrid dialect to the LLVM dialect", cpu, build_whole);

  HyPassOption arch = {"arch", "The GPU to compile for, from 'sm_75' to 'sm_120'; the default is '" HY_DEFAULT_GPU "'"};
  hy_register_target_pass("hybrid-set-gpu", "Name the GPU that later passes compile for", arch, set_gpu);
  hy_register_target_pipeline("hybrid-gpu-scheduling-pipeline", "From affine loops to launches", arch,
                              build_gpu_scheduling);
  hy_register_target_pipeline("hybrid-gpu-lowering-pipeline", "From launches to the LLVM and NVVM dialects", arch,
                              build_gpu_lowering);
  hy_register_target_pipeline("hybrid-gpu-pipeline", "From the hybrid dialect to the LLVM and NVVM dialects", arch,
                              build_gpu_whole);
}
