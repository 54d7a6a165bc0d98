/* Which accesses a thread knows to be over, by vector clocks.
 *
 * An asynchronous instruction takes effect at once, but in the name of a unit: a thread's cp.async queue, an mbarrier,
 * a warpgroup's tensor cores. Only a wait teaches a thread that the unit is done, and barriers pass that on. So a
 * missing wait is a race like any other. Time never goes back, and so no clock has to be cleared for a new block. */
#include "test/simulator/simulator.h"

#include <string.h>

Times sim_times;

/* The actors are the threads, the same again for their writes as the asynchronous proxy sees them, the earlier blocks
 * as one, and the units. */
static int threads, actors;
static const char *names[MOST_ACTORS];

static Clock known[MOST_THREADS];
static Clock observed; /* By any thread. */
static Clock settled;  /* By all, since the last full barrier. */

typedef struct Publication {
  uint32_t block_time, until;
} Publication;
static HyArena arena;
static HY_LIST(Publication) publications;

static Actor earlier_blocks(void) {
  return (Actor)(2 * threads);
}

void sim_order_launch(void) {
  sim_times.launch = ++sim_times.now;
  publications.count = 0;
}

void sim_order_block(int count) {
  threads = count;
  actors = earlier_blocks() + 1;
  sim_times.block = sim_times.barrier = ++sim_times.now;
}

void sim_pass_barrier(void) {
  sim_times.barrier = ++sim_times.now;
  sim_copy_clock(&settled, &observed);
}

bool sim_is_unit(Actor actor) {
  return actor > earlier_blocks();
}

Actor sim_unit(Actor *unit, const char *name) {
  if (!*unit && actors == MOST_ACTORS)
    sim_report("the simulator cannot follow this many asynchronous units");
  if (!*unit)
    names[ *unit = (Actor)actors++] = name;
  return *unit;
}

const char *sim_unit_name(Actor unit) {
  return names[unit];
}

static uint32_t later(uint32_t one, uint32_t other) {
  return one > other ? one : other;
}

static void merge(Clock *restrict into, const Clock *restrict from) {
  for (int i = 0, count = actors; i < count; i++)
    into->over[i] = later(into->over[i], from->over[i]);
}

static void learn(int thread, int actor, uint32_t time) {
  known[thread].over[actor] = later(known[thread].over[actor], time);
  observed.over[actor] = later(observed.over[actor], time);
}

static bool knows(int thread, int actor, uint32_t time) {
  return known[thread].over[actor] >= time || settled.over[actor] >= time;
}

void sim_release_to(Clock *clock, int thread) {
  merge(clock, &known[thread]);
  clock->over[thread] = sim_times.now++;
}

void sim_acquire_from(const Clock *clock, int thread) {
  merge(&known[thread], clock);
  merge(&observed, clock);
}

void sim_copy_clock(Clock *to, const Clock *from) {
  memcpy(to->over, from->over, (size_t)actors * sizeof *to->over);
}

/* Coarser than the rest: any thread publishes all that its block has done, to any later block that acquires. */
void sim_release_block(void) {
  if (publications.count == 0 || publications.items[publications.count - 1].block_time != sim_times.block)
    HY_PUSH(&arena, &publications, (Publication){sim_times.block});
  publications.items[publications.count - 1].until = sim_times.now++;
}

void sim_acquire_blocks(int thread) {
  learn(thread, earlier_blocks(), sim_times.now);
}

static bool is_published(uint32_t time) {
  int last = publications.count - 1;
  while (last >= 0 && publications.items[last].block_time > time)
    last--;
  return last >= 0 && time <= publications.items[last].until;
}

void sim_fence_proxy(int thread) {
  for (int writer = 0; writer < threads; writer++)
    learn(thread, threads + writer, later(known[thread].over[writer], sim_times.barrier - 1));
  learn(thread, threads + thread, sim_times.now++);
}

bool sim_is_over(int thread, Actor actor, uint32_t time) {
  if (time < sim_times.block)
    return knows(thread, earlier_blocks(), sim_times.block) && is_published(time);
  return actor == thread || (actor < threads && time < sim_times.barrier) || knows(thread, actor, time);
}

bool sim_is_fenced(int thread, Actor writer, uint32_t time) {
  return knows(thread, threads + writer, time);
}

void sim_commit_group(Groups *groups) {
  groups->times[groups->count++ % HY_COUNT(groups->times)] = sim_times.now++;
}

uint32_t sim_wait_for_groups(const Groups *groups, uint64_t left, int thread, Actor unit) {
  if (left >= HY_COUNT(groups->times))
    sim_report("the simulator cannot leave this many groups running");
  uint32_t time = left < groups->count ? groups->times[(groups->count - 1 - left) % HY_COUNT(groups->times)] : 0;
  if (unit)
    learn(thread, unit, time);
  return time;
}
