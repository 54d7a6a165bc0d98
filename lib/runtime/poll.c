/* Stopping a call. Its threads poll every few milliseconds. The one that made it also asks the caller, and records a
 * wish to stop as the call's fault, which the others then see. */
#include "runtime/runtime.h"
#include "runtime/system.h"

/* In nanoseconds. An answer may be slow, as when Python waits for its lock, so asking gets a fixed share of the time.
 */
enum { SHORTEST_PAUSE = 50000000, LONGEST_PAUSE = 400000000, PAUSE_PER_QUESTION = 100 };

static const char stopped_site[] = "KeyboardInterrupt\0the kernel was stopped before it finished\0\0"
                                   "0\0"
                                   "0";

static _Thread_local HyCall *current;

void hy_call_watched(HyEntry *entry, HyCall *call, HySlot *slots) {
  HyCall *outer = current;
  call->caller = &current;
  call->polls = call->next_question = 0;
  current = call;
  hy_call_entry(entry, call, slots);
  current = outer;
}

HyCall *hy_call_current(void) {
  return current;
}

void hy_call_adopt(HyCall *call) {
  current = call;
}

static int64_t read_clock(int clock) {
  HyTime time = {0};
  clock_gettime(clock, &time);
  return time.seconds * 1000000000 + time.nanoseconds;
}

static void ask(HyCall *call) {
  int64_t before = read_clock(HY_CLOCK_MONOTONIC);
  /* This replaces a fault that has arrived meanwhile, since the caller has been promised a stop. */
  if (call->stop.is_wanted(call->stop.user))
    __atomic_store_n(&call->site, stopped_site, __ATOMIC_RELAXED);
  int64_t after = read_clock(HY_CLOCK_MONOTONIC), pause = (after - before) * PAUSE_PER_QUESTION;
  call->next_question = after + (pause < SHORTEST_PAUSE  ? SHORTEST_PAUSE
                                 : pause > LONGEST_PAUSE ? LONGEST_PAUSE
                                                         : pause);
}

static bool has_ended(const HyCall *call) {
  return __atomic_load_n(&call->site, __ATOMIC_RELAXED) != NULL;
}

int32_t hy_call_poll(void) {
  HyCall *call = current;
  if (!call)
    return true;
  /* A short call polls only once, before its task, and so never reads a clock. */
  if (call->caller == &current && call->stop.is_wanted && !has_ended(call) && call->polls++ > 0) {
    /* The coarse clock takes only a few nanoseconds to read. */
    int64_t now = read_clock(HY_CLOCK_MONOTONIC_COARSE);
    if (!call->next_question)
      call->next_question = now + SHORTEST_PAUSE;
    else if (now >= call->next_question)
      ask(call);
  }
  return !has_ended(call);
}
