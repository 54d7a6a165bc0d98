/* Lets the tests run hand-written IR at stage `scheduled`, which the C API does not take. */
#include "call/executable.h"
#include "codegen/codegen.h"
#include "pipeline/pipelines.h"
#include "pipeline/registry.h"
#include "runtime/quota.h"
#include "target/gpu.h"

#include <stdio.h>

HyExecutable *hybrid_test_compile(const char *text, char *assembly, size_t capacity);
bool hybrid_test_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault);
bool hybrid_test_run(const HyExecutable *executable, HySlot *slots, int threads, HyFault *fault);
bool hybrid_test_launch(const HyExecutable *executable, HySlot *slots, HyFault *fault);
void hybrid_test_free(HyExecutable *executable);
int hybrid_test_processor_quota(const char *root);

/* Errors go to stderr. With room for assembly it writes that, and loads nothing. */
HyExecutable *hybrid_test_compile(const char *text, char *assembly, size_t capacity) {
  HyArena arena = {0};
  MlirContext context = hy_context_create();
  MlirOperation module = mlirOperationCreateParse(context, hy_ref(text), hy_ref("kernel.mlir"));
  HyCode code;
  bool compiled = module.ptr && hy_run_pipeline(module, HY_PIPELINE_SCHEDULED, HY_PIPELINE_LLVM) &&
                  hy_generate_code(&arena, module, assembly ? HY_CODE_ASSEMBLY : HY_CODE_OBJECT, &code);
  if (compiled && assembly)
    snprintf(assembly, capacity, "%s", code.data);
  const char *error = NULL;
  HyExecutable *executable = compiled && !assembly ? hy_executable_load(&arena, code.data, code.size, &error) : NULL;
  if (executable && hy_targets_gpu(module) && hy_executable_load_gpu_code(&arena, executable, &error))
    error = NULL;
  if (error)
    fprintf(stderr, "%s\n", error);
  if (module.ptr)
    mlirOperationDestroy(module);
  mlirContextDestroy(context);
  hy_arena_free(&arena);
  return executable;
}

bool hybrid_test_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault) {
  return hy_executable_shapes(executable, slots, fault);
}

bool hybrid_test_run(const HyExecutable *executable, HySlot *slots, int threads, HyFault *fault) {
  return hy_executable_run(executable, slots, threads, (HyStop){0}, fault);
}

bool hybrid_test_launch(const HyExecutable *executable, HySlot *slots, HyFault *fault) {
  return hy_executable_launch(executable, slots, (HyLaunch){0}, fault);
}

void hybrid_test_free(HyExecutable *executable) {
  hy_executable_free(executable);
}

int hybrid_test_processor_quota(const char *root) {
  return hy_processor_quota(root);
}
