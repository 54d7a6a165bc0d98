#include "runtime/quota.h"
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdbool.h>

/* In processors; 0 for none. Threads beyond it would only use up the time sooner, and then all stand still. */
static int quota;

static void read_quota(void) {
  quota = getenv("OMP_NUM_THREADS") ? 0 : hy_processor_quota("");
}
HY_RUN_FROM(".init_array", read_quota);

/* libgomp ends the threads that a smaller team leaves out, so if we can we use the same number as its other users. */
static int usual_threads(void) {
  int threads = omp_get_max_threads();
  return quota && quota < threads ? quota : threads;
}

void hy_call_start(HyCall *call, int threads) {
  call->threads = threads > 0 ? threads : usual_threads();
  call->site = NULL;
  call->printer.count = 0;
  call->stop = (HyStop){0};
}

void hy_call_fail(HyCall *call, const char *site, const __int128 *values) {
  /* Nobody reads the fault until the threads have joined. */
  const char *none = NULL;
  if (!__atomic_compare_exchange_n(&call->site, &none, site, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return;
  for (int i = 0; i < HY_FAULT_VALUES; i++)
    call->values[i] = values[i];
}
