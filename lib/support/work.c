#include "support/work.h"

#include "support/assert.h"

#include <setjmp.h>

enum { MOST_ARENAS = 16 };

typedef struct Meter {
  struct Meter *outer;
  int64_t *allowance, first;
  int shields, arena_count;
  HyArena *arenas[MOST_ARENAS];
  jmp_buf exit;
} Meter;

static _Thread_local Meter *running;

bool hy_work_within(int64_t *allowance, void (*task)(void *data), void *data) {
  Meter meter = {.outer = running, .first = *allowance};
  meter.allowance = allowance;
  if (setjmp(meter.exit))
    return false;
  running = &meter;
  task(data);
  running = meter.outer;
  return true;
}

bool hy_is_overworked(void) {
  return running && *running->allowance < 0;
}

void hy_renew_work(void) {
  if (running)
    *running->allowance = running->first;
}

void hy_count_work(int64_t units) {
  if (running)
    *running->allowance -= units;
}

void hy_spend_work(int64_t units) {
  Meter *meter = running;
  if (!meter)
    return;
  *meter->allowance -= units;
  if (*meter->allowance >= 0 || meter->shields)
    return;
  running = meter->outer;
  for (int i = 0; i < meter->arena_count; i++)
    hy_arena_free(meter->arenas[i]);
  longjmp(meter->exit, 1);
}

void hy_shield_work(void) {
  if (running)
    running->shields++;
}

void hy_unshield_work(void) {
  if (running)
    running->shields--;
}

void hy_adopt_arena(HyArena *arena) {
  if (!running || running->shields)
    return;
  HY_ASSERT(running->arena_count < MOST_ARENAS);
  running->arenas[running->arena_count++] = arena;
}

void hy_disown_arena(HyArena *arena) {
  for (int i = 0; running && i < running->arena_count; i++)
    if (running->arenas[i] == arena)
      running->arenas[i] = running->arenas[--running->arena_count];
}
