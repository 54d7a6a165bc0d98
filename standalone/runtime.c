/* What libhybrid_runtime.a has beyond lib/runtime. */
#include <hybrid/runtime.h>

#include "runtime/cuda_call.h"
#include "runtime/fault.h"
#include "runtime/runtime.h"

#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(hybrid_slot) == sizeof(HySlot) && offsetof(hybrid_slot, same_as) == offsetof(HySlot, same_as),
               "the public slot is the one that compiled code reads");
_Static_assert(sizeof(hybrid_fault) == sizeof(HyFault), "the public fault is a copy of ours");

static bool report(const HyCall *call, const HyCudaError *error, hybrid_fault *fault) {
  if (!call->site || !fault)
    return !call->site;
  HyFault found;
  hy_read_fault(call->site, call->values, &found);
  if (error && error->what) {
    found.error = error->is_out_of_memory ? "MemoryError" : "RuntimeError";
    hy_describe_cuda_error(error, found.message, sizeof found.message);
  }
  memcpy(fault, &found, sizeof found);
  return false;
}

bool hybrid_runtime_call(hybrid_entry *entry, hybrid_slot *slots, int threads, hybrid_fault *fault) {
  HyCall call;
  hy_call_start(&call, threads);
  hy_call_entry((HyEntry *)entry, &call, (HySlot *)slots);
  return report(&call, NULL, fault);
}

typedef struct Loaded {
  struct Loaded *next;
  const hybrid_gpu_code *code;
  HyCudaState state;
} Loaded;

/* NULL if there is no memory. */
static HyCudaState *state_of(const hybrid_gpu_code *code) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static Loaded *all;
  pthread_mutex_lock(&lock);
  Loaded **place = &all;
  while (*place && (*place)->code != code)
    place = &(*place)->next;
  if (!*place)
    *place = calloc(1, sizeof **place);
  Loaded *loaded = *place;
  if (loaded)
    loaded->code = code;
  pthread_mutex_unlock(&lock);
  return loaded ? &loaded->state : NULL;
}

bool hybrid_runtime_launch(hybrid_entry *entry, const hybrid_gpu_code *code, hybrid_slot *slots, int device,
                           void *stream, hybrid_fault *fault) {
  HyCudaCall call = {.code = (const HyCudaCode *)code, .state = state_of(code), .device = device, .stream = stream};
  if (!call.state) {
    if (fault)
      *fault = (hybrid_fault){"MemoryError", "", 0, 0, "there is no memory to load the code"};
    return false;
  }
  hy_cuda_run(&call, (HyEntry *)entry, (HySlot *)slots);
  return report(&call.call, &call.error, fault);
}
