#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdbool.h>

void hy_call_start(HyCall *call, int threads) {
  /* libgomp ends the threads that a smaller team leaves out, so we use the same number as its other users. */
  call->threads = threads > 0 ? threads : omp_get_max_threads();
  call->site = NULL;
  call->stop = (HyStop){0};
}

#ifdef __clang__
/* That sanitizer reads a tag from just before the callee, where compiled code may have no page. */
__attribute__((no_sanitize("function")))
#endif
void hy_call_entry(HyEntry *entry, HyCall *call, HySlot *slots) {
  entry(call, slots);
}

void hy_call_fail(HyCall *call, const char *site, const __int128 *values) {
  /* Nobody reads the fault until the threads have joined. */
  const char *none = NULL;
  if (!__atomic_compare_exchange_n(&call->site, &none, site, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return;
  for (int i = 0; i < HY_FAULT_VALUES; i++)
    call->values[i] = values[i];
}
