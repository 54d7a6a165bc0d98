#include "call/executable.h"

#include "call/deferred.h"
#include "call/devices.h"
#include "codegen/jit.h"
#include "load/loaded.h"
#include "runtime/cuda_call.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

struct HyExecutable {
  HyJit *jit;
  HyEntry *shapes, *run;
  const HyCudaCode *gpu_code; /* NULL for a CPU. */
  HyCudaState *gpu_state;
  const HyLoadedCode *loaded; /* In place of all those, for a built library. */
};

HyExecutable *hy_executable_load(HyArena *arena, const void *object, size_t size, const char **error) {
  HyExecutable *executable = calloc(1, sizeof *executable);
  if (!executable) {
    *error = "out of memory";
    return NULL;
  }
  executable->jit = hy_jit_load(arena, object, size, error);
  if (executable->jit)
    executable->shapes = (HyEntry *)hy_jit_find(arena, executable->jit, HY_SHAPES_SYMBOL, error);
  if (executable->shapes)
    executable->run = (HyEntry *)hy_jit_find(arena, executable->jit, HY_RUN_SYMBOL, error);
  if (executable->run)
    return executable;
  hy_executable_free(executable);
  return NULL;
}

bool hy_executable_load_gpu_code(HyArena *arena, HyExecutable *executable, const char **error) {
  *error = "out of memory";
  executable->gpu_state = calloc(1, sizeof *executable->gpu_state);
  if (executable->gpu_state)
    executable->gpu_code = hy_jit_find(arena, executable->jit, HY_CUDA_CODE_SYMBOL, error);
  return executable->gpu_code != NULL;
}

void hy_executable_free(HyExecutable *executable) {
  if (!executable)
    return;
  if (executable->gpu_state)
    hy_cuda_unload(executable->gpu_state);
  free(executable->gpu_state);
  hy_jit_free(executable->jit);
  free(executable);
}

HyExecutable *hy_executable_of_library(HyArena *arena, const HyLoadedCode *code) {
  HyExecutable *executable = HY_NEW(arena, HyExecutable, 1);
  executable->loaded = code;
  return executable;
}

static bool succeeded(const HyCall *call, HyFault *fault) {
  if (call->site)
    hy_read_fault(call->site, call->values, fault);
  return !call->site;
}

bool hy_executable_shapes(const HyExecutable *executable, HySlot *slots, HyFault *fault) {
  if (executable->loaded)
    return hy_loaded_shapes(executable->loaded, slots, fault);
  HyCall call;
  hy_call_start(&call, 1);
  hy_call_entry(executable->shapes, &call, slots);
  return succeeded(&call, fault);
}

bool hy_executable_run(const HyExecutable *executable, HySlot *slots, int threads, HyStop stop, HyFault *fault) {
  if (executable->loaded)
    return hy_loaded_run(executable->loaded, slots, NULL, fault);
  HyCall call;
  hy_call_start(&call, threads);
  call.stop = stop;
  hy_call_watched(executable->run, &call, slots);
  return succeeded(&call, fault);
}

bool hy_executable_launch(const HyExecutable *executable, HySlot *slots, HyLaunch launch, HyFault *fault) {
  if (executable->loaded) {
    hy_watch_library(executable->loaded, launch.device);
    return hy_loaded_run(executable->loaded, slots, &launch, fault);
  }
  HyCudaCall call = {.call.stop = launch.stop,
                     .code = executable->gpu_code,
                     .state = executable->gpu_state,
                     .device = launch.device,
                     .stream = launch.stream,
                     .defers_checks = launch.defers_checks};
  const hybrid_allocator *given = launch.allocator;
  if (given)
    call.allocator = (HyCudaAllocator){given->allocate, given->release, given->user, given->serves_graphs};
  hy_cuda_run(&call, executable->run, slots);
  if (call.is_first_to_defer && launch.prototype)
    hy_watch_for_faults(&call, launch.prototype);
  if (succeeded(&call.call, fault))
    return true;
  if (call.error.what) {
    fault->error = call.error.is_out_of_memory ? "MemoryError" : "RuntimeError";
    hy_describe_cuda_error(&call.error, fault->message, sizeof fault->message);
  }
  return false;
}

bool hy_executable_take_deferred(const HyExecutable *executable, HyFault *fault) {
  HyCall call;
  return executable->gpu_code && hy_cuda_take_deferred(executable->gpu_code, executable->gpu_state, &call) &&
         !succeeded(&call, fault);
}
