/* Runs a user's function so that neither a failure of CUDA that it ignores, nor an output that it skips, passes for a
 * result. */
#ifndef HY_CUSTOM_GUARD_H
#define HY_CUSTOM_GUARD_H

#include "custom/traits.h"

#include <hybrid/hybrid.h>

typedef struct HyGuardedCall {
  hybrid_status (*run)(void *data);
  void *data;
  const char *name, *path;
  const HyTraits *traits;
  bool is_on_gpu;
  void *stream;
  const DLTensor *outputs; /* Those to fill with zeros first. They are C-contiguous. */
  size_t output_count;
  _Atomic bool *is_known_to_write; /* Kept from call to call, and false at first. */
} HyGuardedCall;

hybrid_status hy_run_guarded(const HyGuardedCall *call);

#endif
