#include "pipeline/registry.h"

#include "autodiff/batch.h"
#include "autodiff/jvp.h"
#include "dialect/shim.h"
#include "import/import.h"
#include "lower/standard/passes.h"
#include "pipeline/budget.h"
#include "pipeline/passes.h"
#include "pipeline/pipelines.h"

#include <mlir-c/Dialect/Affine.h>
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/MemRef.h>
#include <mlir-c/Dialect/NVVM.h>
#include <mlir-c/Dialect/OpenMP.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/UB.h>
#include <mlir-c/Dialect/Vector.h>

#include <pthread.h>

/* The first few are those of a program. The rest load when a pass runs, which for a cache hit is never. */
enum { SOURCE_DIALECTS = 6 };
static MlirDialectHandle (*const dialects[])(void) = {
    mlirGetDialectHandle__hybrid__, mlirGetDialectHandle__func__,   mlirGetDialectHandle__arith__,
    mlirGetDialectHandle__math__,   mlirGetDialectHandle__memref__, mlirGetDialectHandle__scf__,
    mlirGetDialectHandle__affine__, mlirGetDialectHandle__cf__,     mlirGetDialectHandle__vector__,
    mlirGetDialectHandle__omp__,    mlirGetDialectHandle__llvm__,   mlirGetDialectHandle__ub__,
};

/* Loading these takes as long as all the others, so a compilation for the CPU does without. */
static MlirDialectHandle (*const gpu_dialects[])(void) = {mlirGetDialectHandle__gpu__, mlirGetDialectHandle__nvvm__};

static void ignore(void *pass) {
  (void)pass;
}

static void *share(void *pass) {
  return pass;
}

static void run_pass(MlirOperation op, MlirExternalPass external, void *data) {
  if (!hy_run_pass(data, op))
    mlirExternalPassSignalFailure(external);
}

/* A pass may build operations of any dialect, so each depends on all that its target has. */
static MlirPass create_pass_with(const HyPass *pass, int gpu_dialect_count) {
  MlirDialectHandle handles[HY_COUNT(dialects) + HY_COUNT(gpu_dialects)];
  int count = HY_COUNT(dialects) + gpu_dialect_count;
  for (int i = 0; i < count; i++)
    handles[i] = i < HY_COUNT(dialects) ? dialects[i]() : gpu_dialects[i - HY_COUNT(dialects)]();
  MlirExternalPassCallbacks callbacks = {.construct = ignore, .destruct = ignore, .clone = share, .run = run_pass};
  return mlirCreateExternalPass(mlirTypeIDCreate(pass), hy_ref(pass->name), hy_ref(pass->name), hy_ref(pass->summary),
                                hy_ref(pass->anchor), count, handles, callbacks, (void *)pass);
}

static MlirPass create_pass(const void *pass) {
  return create_pass_with(pass, 0);
}

static MlirPass create_gpu_pass(const void *pass) {
  return create_pass_with(pass, HY_COUNT(gpu_dialects));
}

static bool is_among(const HyPass *pass, const HyPass *const *passes) {
  while (*passes && *passes != pass)
    passes++;
  return *passes;
}

/* A pass that a CPU's pipeline runs too must not make it load the GPU's dialects. */
static void register_stage(HyPipelineStage stage) {
  const HyPass *const *for_cpu = hy_passes_before(stage, false);
  for (const HyPass *const *pass = for_cpu; *pass; pass++)
    if ((*pass)->run)
      hy_register_pass(create_pass, *pass);
  for (const HyPass *const *pass = hy_passes_before(stage, true); *pass; pass++)
    if ((*pass)->run && !is_among(*pass, for_cpu))
      hy_register_pass(create_gpu_pass, *pass);
}

static void register_everything(void) {
  hy_register_upstream_passes();
  for (HyPipelineStage stage = HY_PIPELINE_AFFINE; stage <= HY_PIPELINE_LLVM; stage++)
    register_stage(stage);
  hy_register_pass(create_pass, &hy_import_pass);
  hy_register_pass(create_gpu_pass, &hy_normalise_foreign);
  hy_register_pass(create_gpu_pass, &hy_schedule_foreign);
  hy_register_pass(create_gpu_pass, &hy_convert_to_standard);
  hy_register_pass(create_pass, &hy_vjp_pass);
  hy_register_pass(create_pass, &hy_jvp_pass);
  hy_register_pass(create_pass, &hy_batch_pass);
  hy_register_pass(create_gpu_pass, &hy_plan_schedule);
  hy_register_pipelines();
}

void mlirRegisterHybridPasses(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_everything);
}

MlirDialectRegistry hy_registry_create(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  for (int i = 0; i < HY_COUNT(dialects); i++)
    mlirDialectHandleInsertDialect(dialects[i](), registry);
  for (int i = 0; i < HY_COUNT(gpu_dialects); i++)
    mlirDialectHandleInsertDialect(gpu_dialects[i](), registry);
  hy_register_upstream_extensions(registry);
  return registry;
}

MlirContext hy_context_create(void) {
  mlirRegisterHybridPasses();
  MlirDialectRegistry registry = hy_registry_create();
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  for (int i = 0; i < SOURCE_DIALECTS; i++)
    mlirDialectHandleLoadDialect(dialects[i](), context);
  return context;
}
