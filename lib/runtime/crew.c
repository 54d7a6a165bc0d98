#include "runtime/crew.h"

#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdatomic.h>
#include <stdbool.h>

/* A waiting thread spins, then offers its processor to others, and at last sleeps. Times are in nanoseconds. */
enum { SPINS = 64, YIELDING = 2000000, NAP = 25000000, LINE_PAIR = 128 };

/* To gather or dismiss helpers takes microseconds, unless they must wait for a processor. Calls then go without them
 * for a multiple of the time that was lost. The multiple grows while that keeps happening. */
enum { STALL = 1000000, FIRST_PATIENCE = 2, MOST_PATIENCE = 64, LONGEST_SOLO = 250000000, CALM = 50000000 };

/* The caller posts a job, whoever takes it does it, and the seat is then idle again. */
enum { IDLE, POSTED, TAKEN, DISMISSED, LEFT };

struct HySeat {
  _Alignas(LINE_PAIR) _Atomic int32_t state;
  _Atomic int32_t sleepers;
  HyJob *job;
  void *data;
  int32_t seats;
};

static bool is_passive;
static _Thread_local int64_t solo_until, last_stall, patience;

static void read_settings(void) {
  const char *policy = getenv("OMP_WAIT_POLICY"), *spins = getenv("GOMP_SPINCOUNT");
  is_passive = spins ? strcmp(spins, "0") == 0 : policy && strncasecmp(policy, "passive", strlen("passive")) == 0;
}
HY_RUN_FROM(".init_array", read_settings);

static int64_t now(void) {
  HyTime time = {0};
  clock_gettime(HY_CLOCK_MONOTONIC, &time);
  return (time.seconds * 1000000000) + time.nanoseconds;
}

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

static void set_state(HySeat *seat, int32_t state) {
  seat->state = state;
  if (seat->sleepers)
    syscall(HY_SYS_FUTEX, &seat->state, (long)HY_FUTEX_WAKE_PRIVATE, 2L);
}

/* Waits until the state is another. The calling thread goes on asking whether to stop. */
static void await_change(HySeat *seat, int32_t state, bool polls) {
  for (int64_t start = 0; !is_passive;) {
    for (int spin = 0; spin < SPINS; spin++) {
      if (seat->state != state)
        return;
      relax();
    }
    start = start ? start : now();
    sched_yield();
    if (now() - start > YIELDING)
      break;
  }
  seat->sleepers++;
  while (seat->state == state) {
    syscall(HY_SYS_FUTEX, &seat->state, (long)HY_FUTEX_WAIT_PRIVATE, (long)state, polls ? &(HyTime){0, NAP} : NULL);
    if (polls)
      hy_call_poll();
  }
  seat->sleepers--;
}

static bool take(HySeat *seat, int32_t number) {
  int32_t posted = POSTED;
  if (seat->state != POSTED || !atomic_compare_exchange_strong(&seat->state, &posted, TAKEN))
    return false;
  seat->job(seat->data, number, seat->seats);
  set_state(seat, IDLE);
  return true;
}

static void help(void *seats) {
  int32_t number = omp_get_thread_num();
  HySeat *seat = (HySeat *)seats + number;
  for (int32_t state; (state = seat->state) != DISMISSED;)
    if (state == POSTED)
      take(seat, number);
    else
      await_change(seat, state, false);
  set_state(seat, LEFT);
}

static void gather(HyCrew *crew, int32_t threads) {
  int64_t start = now();
  void *memory = NULL;
  if (start < solo_until || posix_memalign(&memory, LINE_PAIR, (size_t)threads * sizeof(HySeat)))
    return;
  crew->seats = __builtin_memset(memory, 0, (size_t)threads * sizeof(HySeat));
  GOMP_parallel_start(help, memory, (unsigned)threads);
  crew->size = omp_get_num_threads();
  crew->lost = now() - start;
}

void hy_crew_run(HyCrew *crew, int32_t threads, HyJob *job, void *data) {
  if (!crew->seats)
    gather(crew, threads);
  int32_t seats = !crew->seats ? 1 : crew->size < threads ? crew->size : threads;
  for (int32_t i = 1; i < seats; i++) {
    crew->seats[i].job = job;
    crew->seats[i].data = data;
    crew->seats[i].seats = seats;
    set_state(&crew->seats[i], POSTED);
  }
  job(data, 0, seats);
  for (int32_t i = seats - 1; i > 0; i--)
    take(&crew->seats[i], i);
  for (int32_t i = 1; i < seats; i++)
    if (crew->seats[i].state == TAKEN)
      await_change(&crew->seats[i], TAKEN, true);
}

static void note_stall(int64_t end, int64_t lost) {
  bool recurs = last_stall && end - lost - solo_until < CALM;
  patience = !recurs ? 0 : !patience ? FIRST_PATIENCE : 4 * patience;
  patience = patience < MOST_PATIENCE ? patience : MOST_PATIENCE;
  solo_until = end + (patience * lost < LONGEST_SOLO ? patience * lost : LONGEST_SOLO);
  last_stall = end;
}

void hy_crew_dismiss(HyCrew *crew) {
  if (!crew->seats)
    return;
  int64_t start = now();
  for (int32_t i = 1; i < crew->size; i++)
    set_state(&crew->seats[i], DISMISSED);
  for (int32_t i = 1; i < crew->size && !is_passive; i++) /* A helper may need this very processor. */
    await_change(&crew->seats[i], DISMISSED, false);
  GOMP_parallel_end();
  free(crew->seats);
  int64_t end = now();
  if (crew->lost + end - start > STALL)
    note_stall(end, crew->lost + end - start);
  *crew = (HyCrew){0};
}
