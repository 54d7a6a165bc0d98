#include "runtime/join.h"

#include "runtime/runtime.h"
#include "runtime/system.h"

/* A thread spins before it sleeps, for as long as libgomp's do by default. */
enum { SPINS = 300000, CROWDED_SPINS = 100, NAP_NANOSECONDS = 25000000 };

static bool is_passive;
static int processors;

static void read_settings(void) {
  const char *policy = getenv("OMP_WAIT_POLICY"), *spins = getenv("GOMP_SPINCOUNT");
  is_passive = spins ? strcmp(spins, "0") == 0 : policy && strncasecmp(policy, "passive", strlen("passive")) == 0;
  processors = omp_get_num_procs();
}
HY_RUN_FROM(".init_array", read_settings);

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

void hy_join_arrive(HyJoin *join, int32_t helpers) {
  if (atomic_fetch_add(&join->arrived, 1) + 1 == helpers && join->has_sleeper)
    syscall(HY_SYS_FUTEX, &join->arrived, (long)HY_FUTEX_WAKE_PRIVATE, 1L);
}

void hy_join_await(HyJoin *join, int32_t helpers) {
  for (int spins = is_passive ? 0 : helpers < processors ? SPINS : CROWDED_SPINS; spins > 0; spins--) {
    if (atomic_load_explicit(&join->arrived, memory_order_relaxed) == helpers)
      return;
    relax();
  }
  join->has_sleeper = true;
  for (int32_t arrived = join->arrived; arrived < helpers && hy_call_poll(); arrived = join->arrived)
    syscall(HY_SYS_FUTEX, &join->arrived, (long)HY_FUTEX_WAIT_PRIVATE, (long)arrived, &(HyTime){0, NAP_NANOSECONDS});
}
