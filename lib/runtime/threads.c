/* Parallel regions. The `omp` dialect calls LLVM's runtime, but the pool worth sharing is libgomp's, which PyTorch
 * uses. A region holds one loop, with a step and a chunk of 1 and no barrier. */
#include "runtime/crew.h"
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

/* LLVM's number for a dynamic schedule, and the bits that hold it. Any other is dealt round-robin. */
enum { DYNAMIC_SCHEDULE = 35, SCHEDULE_BITS = 0xFF };

typedef struct Team {
  HyRegionBody *body;
  void *captured;
  HyCall *call;
  atomic_ullong claimed; /* Iterations of a dynamic loop that some thread has taken. */
} Team;

/* A thread's part in a region. */
typedef struct Share {
  Team *team;
  int32_t number, team_size;
  uint64_t first, last; /* Of the iterations that this thread may yet take. */
  bool is_dynamic;
} Share;

typedef struct Member {
  Share share;
  HyCrew *crew;      /* That of the call which this thread is making. */
  int32_t requested; /* The size of the next team that this thread starts. */
  bool pool_ended, pool_lost;
} Member;

static _Thread_local Member this_thread;

/* Looked up once, because a libgomp from before GCC 9 lacks it. */
static union {
  void *address;
  int (*call)(int kind);
} end_pool;

/* A thread's pool does not survive a fork, and libgomp would wait for it for ever. So end it first; parent and child
 * each start another when they need one. Failing that, the child's thread works alone. */
static void before_fork(void) {
  this_thread.pool_ended = !this_thread.pool_lost && end_pool.address && end_pool.call(HY_OMP_PAUSE_SOFT) == 0;
}

static void in_child(void) {
  this_thread.pool_lost = !this_thread.pool_ended;
}

static void watch_forks(void) {
  void *library = dlopen("libgomp.so.1", HY_RTLD_LAZY | HY_RTLD_NOLOAD);
  if (library) {
    end_pool.address = dlsym(library, "omp_pause_resource_all");
    dlclose(library);
  }
  pthread_atfork(before_fork, NULL, in_child);
}
HY_RUN_FROM(".init_array", watch_forks);

/* The thread may be in another team already, if the function that says whether to stop that call has made this one. */
static void work(Team *team, int32_t number, int32_t team_size) {
  Share outer = this_thread.share;
  this_thread.share = (Share){team, number, team_size};
  int32_t zero = 0;
  team->body(&number, &zero, team->captured);
  this_thread.share = outer;
}

static void work_in_seat(void *data, int32_t seat, int32_t seats) {
  Team *team = data;
  HyCall *own = hy_call_current();
  hy_call_adopt(team->call);
  work(team, seat, seats);
  hy_call_adopt(own);
}

#ifdef __clang__
/* That sanitizer reads a tag from just before the callee, where compiled code may have no page. */
__attribute__((no_sanitize("function")))
#endif
void hy_call_entry(HyEntry *entry, HyCall *call, HySlot *slots) {
  HyCrew crew = {0};
  HyCrew *outer = this_thread.crew;
  this_thread.crew = &crew;
  entry(call, slots);
  if (!this_thread.pool_lost) /* A signal handler may have forked. */
    hy_crew_dismiss(&crew);
  this_thread.crew = outer;
}

/* NOLINTBEGIN(misc-unused-parameters): LLVM fixes these signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int32_t hy_omp_thread_number(void *place) {
  return 0;
}

void hy_omp_request_threads(void *place, int32_t thread, int32_t count) {
  this_thread.requested = count;
}

void hy_omp_fork(void *place, int32_t count, HyRegionBody *body, ...) {
  va_list arguments;
  va_start(arguments, body);
  Team team = {.body = body, .captured = count > 0 ? va_arg(arguments, void *) : NULL, .call = hy_call_current()};
  va_end(arguments);
  if (this_thread.requested <= 1 || !this_thread.crew || this_thread.share.team_size > 1 || this_thread.pool_lost)
    work(&team, 0, 1);
  else
    hy_crew_run(this_thread.crew, this_thread.requested, work_in_seat, &team);
}

void hy_omp_loop_start(void *place, int32_t thread, int32_t schedule, uint64_t first, uint64_t last, int64_t step,
                       int64_t chunk) {
  Share *share = &this_thread.share;
  share->is_dynamic = (schedule & SCHEDULE_BITS) == DYNAMIC_SCHEDULE && share->team_size > 1;
  share->first = first + (share->is_dynamic ? 0 : (uint64_t)share->number);
  share->last = last;
}

int32_t hy_omp_loop_next(void *place, int32_t thread, int32_t *is_last, uint64_t *first, uint64_t *last,
                         uint64_t *stride) {
  Share *share = &this_thread.share;
  *first = share->first;
  if (share->is_dynamic)
    *first += atomic_fetch_add_explicit(&share->team->claimed, 1, memory_order_relaxed);
  else
    share->first += (uint64_t)share->team_size;
  *last = *first;
  return *first <= share->last && hy_call_poll();
}

/* NOLINTEND(misc-unused-parameters) */
