/* The faults that calls on a GPU have not waited for. They outlive their kernels, since a graph may still run the code.
 */
#ifndef HY_CALL_DEFERRED_H
#define HY_CALL_DEFERRED_H

#include "call/prototype.h"
#include "runtime/cuda_call.h"
#include "runtime/fault.h"

/* For the first call that has deferred the checks of its code on its device. */
void hy_watch_for_faults(const HyCudaCall *call, HyPrototype *prototype);
/* For each call of a built library, which decides for itself whether to defer. */
struct HyLoadedCode;
void hy_watch_library(const struct HyLoadedCode *code, int device);

/* Whether HYBRID_CHECKS defers every kernel's checks. It fails if that has no meaning. */
hybrid_status hy_defers_all_checks(bool *defers);

/* Makes the fault the last error, with its line of the source. */
hybrid_status hy_raise_fault(const HyPrototype *prototype, const HyFault *fault);

#endif
