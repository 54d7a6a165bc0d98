#include "call/deferred.h"

#include "api/binding.h"
#include "api/error.h"
#include "call/devices.h"
#include "load/loaded.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct Watch {
  struct Watch *next;
  struct HyCudaMailbox *mailbox; /* NULL for a library, which is never unloaded. */
  HyPrototype *prototype;
  HyLoadedCode library;
  char sites[];
} Watch;

/* Like the mailboxes, these are never freed, so a reader needs no lock. */
static Watch *_Atomic watches;

static void add_watch(Watch *watch) {
  while (!atomic_compare_exchange_weak(&watches, &watch->next, watch)) {
  }
}

void hy_watch_for_faults(const HyCudaCall *call, HyPrototype *prototype) {
  size_t bytes = (size_t)(call->code->ptx - call->code->sites);
  Watch *watch = malloc(sizeof *watch + bytes);
  if (!watch)
    return; /* The kernel's next call still raises the fault. */
  *watch = (Watch){watches, call->mailbox, hy_prototype_retain(prototype)};
  memcpy(watch->sites, (const char *)call->code + call->code->sites, bytes);
  add_watch(watch);
}

/* The library has a runtime of its own, and hybrid_synchronize waits only for the devices that ours has entered. */
static void enter_once(int device) {
  HyCudaError error = {0};
  HyCudaDevice *gpu = hy_cuda_device(device, &error);
  HyCudaVisit visit;
  if (gpu && !hy_cuda_entered_device(device) && hy_cuda_enter(&visit, gpu, &error))
    hy_cuda_leave(&visit);
}

void hy_watch_library(const HyLoadedCode *code, int device) {
  enter_once(device);
  for (const Watch *known = watches; known; known = known->next)
    if (known->library.take_fault == code->take_fault)
      return;
  Watch *watch = code->take_fault ? malloc(sizeof *watch) : NULL;
  if (!watch)
    return;
  HyPrototype *place = hy_prototype_create();
  place->file = hy_format(&place->arena, "%s", code->prototype->file);
  place->line = code->prototype->line;
  *watch = (Watch){watches, NULL, place, {.last_fault = code->last_fault, .take_fault = code->take_fault}};
  add_watch(watch);
}

hybrid_status hy_defers_all_checks(bool *defers) {
  if (hy_cuda_read_checks(defers))
    return HYBRID_OK;
  return hy_fail(HYBRID_VALUE_ERROR, "HYBRID_CHECKS must be 'immediate' or 'deferred', not '%s'",
                 getenv("HYBRID_CHECKS"));
}

hybrid_status hy_raise_fault(const HyPrototype *prototype, const HyFault *fault) {
  HyArena arena = {0};
  HyDiagnostic diagnostic =
      *fault->file ? hy_sources_diagnostic(&arena, &prototype->sources, fault->file, fault->line, fault->column)
                   : hy_sources_diagnostic(&arena, &prototype->sources, prototype->file, prototype->line, 0);
  diagnostic.error = fault->error;
  diagnostic.message = fault->message;
  hybrid_status status = hy_fail_one(diagnostic);
  hy_arena_free(&arena);
  return status;
}

bool hybrid_private_has_deferred_checks(void) {
  return watches != NULL;
}

hybrid_status hybrid_private_take_deferred_fault(void) {
  for (const Watch *watch = watches; watch; watch = watch->next) {
    HyCall call;
    HyFault fault;
    if (hy_loaded_take_deferred(&watch->library, &fault))
      return hy_raise_fault(watch->prototype, &fault);
    if (watch->mailbox && hy_cuda_take_fault(watch->sites, watch->mailbox, &call)) {
      hy_read_fault(call.site, call.values, &fault);
      return hy_raise_fault(watch->prototype, &fault);
    }
  }
  return HYBRID_OK;
}

hybrid_status hybrid_synchronize(void) {
  HyCudaError error = {0};
  for (int ordinal = 0; ordinal < HY_CUDA_DEVICES; ordinal++) {
    HyCudaDevice *gpu = hy_cuda_entered_device(ordinal);
    HyCudaVisit visit;
    if (gpu && hy_cuda_enter(&visit, gpu, &error)) {
      (void)hy_cuda_succeeded(gpu->driver, &error, "cuCtxSynchronize", gpu->driver->cuCtxSynchronize());
      hy_cuda_leave(&visit);
    }
  }
  return error.what ? hy_fail_cuda(&error) : hybrid_private_take_deferred_fault();
}
