/* Lets the tests run hand-written IR at stage `scheduled`, which the C API does not take. */
#include "driver/codegen.h"
#include "driver/executable.h"
#include "driver/pipelines.h"
#include "driver/registry.h"

#include <stdio.h>

HyExecutable *hybrid_test_compile(const char *text, bool load, bool *compiled);
bool hybrid_test_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault);
bool hybrid_test_run(const HyExecutable *executable, HySlot *slots, int threads, HyFault *fault);
void hybrid_test_free(HyExecutable *executable);

/* Errors go to stderr. Code for another CPU can be compiled without being loaded. */
HyExecutable *hybrid_test_compile(const char *text, bool load, bool *compiled) {
  HyArena arena = {0};
  MlirContext context = hy_context_create();
  MlirOperation module = mlirOperationCreateParse(context, hy_ref(text), hy_ref("kernel.mlir"));
  HyCode object;
  *compiled = module.ptr && hy_run_pipeline(module, HY_PIPELINE_SCHEDULED, HY_PIPELINE_LLVM) &&
              hy_generate_code(&arena, module, HY_CODE_OBJECT, &object);
  const char *error = NULL;
  HyExecutable *executable = *compiled && load ? hy_executable_load(&arena, object.data, object.size, &error) : NULL;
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
  return hy_executable_run(executable, slots, threads, fault);
}

void hybrid_test_free(HyExecutable *executable) {
  hy_executable_free(executable);
}
