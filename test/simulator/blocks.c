/* Runs a launch: block after block, and in a block each thread until it has to wait for others. */
#include "test/simulator/simulator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
  MOST_LOCAL_BYTES = 512 << 10,
  NAMED_BARRIERS = 16,
  BLOCK_REGISTERS = 65536,
  MOST_REGISTERS = 256,
  FEWEST_REGISTERS = 24
};

jmp_buf sim_escape;
char sim_report_text[512];

/* What a report points at. */
static const Launch *running;
static const Thread *current;

void sim_point_at(const Thread *thread) {
  current = thread;
}

void sim_report(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(sim_report_text, sizeof sim_report_text / 2, format, arguments);
  va_end(arguments);
  if (running && current)
    snprintf(sim_report_text + length, sizeof sim_report_text / 2, ", at PTX line %d of %.100s, block %d, thread %d",
             current->next->line, running->kernel->name, (int)current->registers[BLOCK], current->number);
  longjmp(sim_escape, 1);
}

typedef struct Warpgroup {
  Actor unit;
  int registers; /* Of each thread. */
} Warpgroup;

typedef struct Block {
  Thread *threads;
  int count, spare_registers;
  Warpgroup warpgroups[MOST_THREADS / WARPGROUP];
  uint32_t arrivals[NAMED_BARRIERS];
} Block;

static bool is_at(const Thread *thread, const Instruction *at) {
  return thread->state == STOPPED && thread->next == at;
}

static bool are_all_at(const Block *block, int first, int count, const Instruction *at) {
  for (int i = first; i < first + count; i++)
    if (i >= block->count || !is_at(&block->threads[i], at))
      return false;
  return true;
}

static void resume(Thread *threads, int count) {
  for (Thread *thread = threads; thread < threads + count; thread++) {
    thread->state = RUNNING;
    thread->next++;
  }
}

/* Each of these does the instruction and gives true if all the threads that it needs are there. */

static bool meet_lanes(Block *block, const Thread *thread) {
  const Instruction *at = thread->next;
  bool has_mask = at->opcode != OP_ldmatrix && at->opcode != OP_stmatrix && at->opcode != OP_mma;
  uint32_t mask = has_mask ? (uint32_t)sim_operand(thread->registers, at, at->count - 1) : UINT32_MAX;
  int first = thread->number & -LANES;
  if (!(mask >> (thread->number - first) & 1))
    sim_report("a lane that is not in its instruction's mask");
  for (int lane = 0; lane < LANES; lane++) {
    if (at->opcode == OP_warp_bar && (first + lane >= block->count || block->threads[first + lane].state >= RETURNED))
      mask &= ~(UINT32_C(1) << lane);
    if (mask >> lane & 1 && !are_all_at(block, first + lane, 1, at))
      return false;
  }
  sim_step_warp(block->threads + first, mask, at);
  for (int lane = 0; lane < LANES; lane++)
    if (mask >> lane & 1)
      resume(block->threads + first + lane, 1);
  return true;
}

/* A warpgroup gets more registers only once another has given them up. */
static bool set_registers(Block *block, Warpgroup *group, const Instruction *at) {
  int wanted = (int)at->operands[0].number, more = wanted - group->registers;
  if (wanted % 8 || wanted < FEWEST_REGISTERS || wanted > MOST_REGISTERS || (HAS(at, inc) ? more < 0 : more > 0))
    sim_report("setmaxnreg cannot go from %d registers to %d", group->registers, wanted);
  if (more > block->spare_registers)
    return false;
  block->spare_registers -= more;
  group->registers = wanted;
  return true;
}

static bool meet_warpgroup(Block *block, const Thread *thread) {
  const Instruction *at = thread->next;
  Warpgroup *group = &block->warpgroups[thread->number / WARPGROUP];
  int first = thread->number & -WARPGROUP;
  if (thread->number % WARPGROUP != WARPGROUP - 1 || !are_all_at(block, first, WARPGROUP, at))
    return false;
  if (at->opcode != OP_setmaxnreg)
    sim_step_warpgroup(block->threads + first, &group->unit, at);
  else if (!set_registers(block, group, at))
    return false;
  resume(block->threads + first, WARPGROUP);
  return true;
}

/* `bar.sync name, count` or `bar.arrive name, count`. Warps may come by different instructions. */
static bool meet_by_name(Block *block, const Thread *thread) {
  static Clock clocks[NAMED_BARRIERS], none;
  const Instruction *at = thread->next;
  uint32_t name = (uint32_t)sim_operand(thread->registers, at, 0),
           count = (uint32_t)sim_operand(thread->registers, at, 1);
  int first = thread->number & -LANES;
  if (name >= NAMED_BARRIERS || count % LANES)
    sim_report("there is no barrier %u for %u threads", name, count);
  if (!are_all_at(block, first, LANES, at))
    return false;
  for (int i = first; i < first + LANES; i++) {
    sim_release_to(&clocks[name], i);
    block->threads[i].state = AT_NAMED_BARRIER;
  }
  if (HAS(at, arrive))
    resume(block->threads + first, LANES);
  if ((block->arrivals[name] += LANES) < count)
    return true;
  for (Thread *each = block->threads; each < block->threads + block->count; each++) {
    if (each->state == AT_NAMED_BARRIER && (uint32_t)sim_operand(each->registers, each->next, 0) == name) {
      sim_acquire_from(&clocks[name], each->number);
      resume(each, 1);
    }
  }
  block->arrivals[name] = 0;
  sim_copy_clock(&clocks[name], &none);
  return true;
}

static bool is_full_barrier(const Instruction *at) {
  return at->opcode == OP_bar && at->count == (HAS(at, red) ? 3 : 1);
}

/* Warps with roles meet from different instructions. At barrier 0, that is taken for divergence. */
static bool shares_barrier(const Thread *thread, const Thread *other) {
  const Instruction *at = other->next;
  if (thread->state != STOPPED || !is_full_barrier(thread->next) || HAS(at, red) || HAS(thread->next, red))
    return is_at(thread, at);
  uint32_t name = (uint32_t)sim_operand(other->registers, at, 0);
  return thread->next == at || (name && name == (uint32_t)sim_operand(thread->registers, thread->next, 0));
}

/* All must be at one barrier, but for those that failed a check, which only a barrier that counts them lets pass. */
static bool meet_block(Block *block) {
  const Thread *end = block->threads + block->count, *first = block->threads;
  while (first < end && first->state == EXITED)
    first++;
  if (first == end || !is_full_barrier(first->next))
    return false;
  const Instruction *at = first->next;
  uint64_t votes = 0, voters = 0;
  for (const Thread *thread = block->threads; thread < end; thread++) {
    if (!shares_barrier(thread, first) && (thread->state != EXITED || !HAS(at, red)))
      return false;
    voters += thread->state == STOPPED;
    votes += thread->state == STOPPED && sim_operand(thread->registers, at, at->count - 1) & 1;
  }
  for (Thread *thread = block->threads; thread < end; thread++) {
    if (thread->state == STOPPED && HAS(at, red))
      thread->registers[at->operands[0].reg] = HAS(at, popc) ? votes : HAS(at, and) ? votes == voters : votes > 0;
    resume(thread, thread->state == STOPPED);
  }
  sim_pass_barrier();
  return true;
}

static bool is_mbarrier_wait(const Instruction *at) {
  return at->opcode == OP_try_wait || at->opcode == OP_test_wait;
}

static bool is_for_warpgroup(const Instruction *at) {
  return at->opcode >= OP_wgmma || at->opcode == OP_setmaxnreg;
}

static bool meet(Block *block, Thread *thread) {
  const Instruction *at = thread->next;
  current = thread;
  if (is_mbarrier_wait(at)) {
    resume(thread, sim_step_mbarrier(thread, at));
    return thread->state == RUNNING;
  }
  if (at->opcode == OP_bar && HAS(at, red) && !is_full_barrier(at))
    sim_report("the simulator reduces only at barriers for the whole block");
  if (at->opcode == OP_bar)
    return !is_full_barrier(at) && meet_by_name(block, thread);
  return is_for_warpgroup(at) ? meet_warpgroup(block, thread) : meet_lanes(block, thread);
}

/* True if it got any further. */
static bool run_warp(Block *block, int first) {
  Thread *warp = block->threads + first,
         *end = block->threads + (first + LANES < block->count ? first + LANES : block->count);
  for (bool has_moved = false;; has_moved = true) {
    bool moves = false;
    for (Thread *thread = warp; thread < end; thread++) {
      moves |= thread->state == RUNNING;
      if (thread->state == RUNNING)
        sim_run_thread(thread, running->kernel);
    }
    for (Thread *thread = warp; thread < end; thread++)
      moves |= thread->state == STOPPED && meet(block, thread);
    if (!moves)
      return has_moved;
  }
}

/* Nothing can move. Of several reasons, that of the smallest company is most likely the cause of the others. */
static void check_end(const Block *block) {
  static const char *const reasons[] = {NULL,
                                        "a divergent barrier",
                                        "a named barrier that too few threads reach",
                                        "a divergent wgmma, or a setmaxnreg that is never granted",
                                        "a divergent shuffle or tensor-core instruction",
                                        "a wait for an mbarrier's phase that never ends"};
  int worst = 0;
  for (const Thread *thread = block->threads; thread < block->threads + block->count; thread++) {
    const Instruction *at = thread->next;
    int reason = is_mbarrier_wait(at) ? 5 : is_for_warpgroup(at) ? 3 : 4;
    if (thread->state >= RETURNED || at->opcode == OP_bar)
      reason = thread->state >= RETURNED ? 0 : 1 + (thread->state == AT_NAMED_BARRIER);
    if (reason > worst) {
      worst = reason;
      current = thread;
    }
  }
  if (worst)
    sim_report("%s", reasons[worst]);
  for (current = block->threads; current < block->threads + block->count; current++)
    if (current->bulk_reader && !sim_is_over(current->number, current->bulk_reader, current->last_bulk_store))
      sim_report("a bulk copy outlives its block, with no wait between");
  current = block->threads;
  sim_check_mbarriers();
}

static void run_block(Thread *threads, int count) {
  const Function *kernel = running->kernel;
  int registers = (int)(kernel->most_registers ? kernel->most_registers : BLOCK_REGISTERS / kernel->most_threads);
  Block block = {threads, count};
  for (int i = 0; i < HY_COUNT(block.warpgroups); i++)
    block.warpgroups[i].registers = (registers < MOST_REGISTERS ? registers : MOST_REGISTERS) & -8;
  for (bool moves = true; moves;) {
    moves = false;
    for (int first = 0; first < count; first += LANES)
      moves |= run_warp(&block, first);
    moves |= meet_block(&block);
  }
  check_end(&block);
}

uint32_t sim_dynamic_offset(const Function *kernel) {
  uint32_t alignment = kernel->module->dynamic_alignment ? kernel->module->dynamic_alignment : 1;
  return (kernel->shared_bytes + alignment - 1) & -alignment;
}

static void start_thread(Thread *thread, uint64_t block) {
  const Function *kernel = running->kernel;
  uint64_t number = (uint64_t)thread->number;
  uint64_t fixed[FIXED_REGISTERS] = {
      [FRAME] = LOCAL_WINDOW,  [DYNAMIC_SHARED] = FIRST_SHARED_ADDRESS + sim_dynamic_offset(kernel),
      [THREAD] = number,       [LANE] = number % LANES,
      [WARP] = number / LANES, [THREADS] = running->threads};
  for (int axis = 0; axis < 3; block /= running->blocks[axis++]) {
    fixed[BLOCK + axis] = block % running->blocks[axis];
    fixed[BLOCKS + axis] = running->blocks[axis];
  }
  memset(thread->registers, GARBAGE, kernel->registers * sizeof *fixed);
  memcpy(thread->registers, fixed, sizeof fixed);
  memcpy(thread->stack, running->frame, kernel->frame_bytes);
  thread->state = RUNNING;
  thread->next = kernel->code.items;
  thread->copier = thread->bulk_reader = thread->bulk_writer = 0;
  thread->copies.count = thread->bulk_copies.count = thread->products.count = 0;
  thread->last_product = thread->done_product = sim_times.block;
  thread->is_fenced = false;
}

static void run_blocks(HyArena *arena, const Launch *launch) {
  const Function *kernel = launch->kernel;
  uint64_t stack_bytes = kernel->frame_bytes;
  HY_EACH (function, kernel->module->functions)
    stack_bytes += (*function)->is_kernel ? 0 : (*function)->frame_bytes;
  if (stack_bytes > MOST_LOCAL_BYTES)
    sim_report("a thread of %s has too much local memory", kernel->name);
  Thread *threads = HY_NEW(arena, Thread, launch->threads);
  for (uint32_t i = 0; i < launch->threads; i++)
    threads[i] = (Thread){.number = (int)i,
                          .registers = HY_NEW(arena, uint64_t, kernel->registers),
                          .stack = hy_alloc(arena, stack_bytes),
                          .stack_bytes = stack_bytes,
                          .held = kernel->module->is_specific ? HY_NEW(arena, Hold, kernel->registers) : NULL};
  sim_order_launch();
  /* Last first, since code that depends on the order most likely expects the other one. */
  for (uint64_t block = (uint64_t)launch->blocks[0] * launch->blocks[1] * launch->blocks[2]; block-- > 0;) {
    sim_order_block((int)launch->threads);
    sim_begin_block(kernel->module->device,
                    launch->dynamic_bytes ? sim_dynamic_offset(kernel) + launch->dynamic_bytes : kernel->shared_bytes);
    sim_forget_mbarriers();
    for (uint32_t i = 0; i < launch->threads; i++)
      start_thread(&threads[i], block);
    run_block(threads, (int)launch->threads);
  }
}

bool sim_run(const Launch *launch) {
  static HyArena arena;
  running = launch;
  current = NULL;
  volatile bool done = false;
  if (!setjmp(sim_escape)) {
    run_blocks(&arena, launch);
    done = true;
  }
  running = NULL;
  current = NULL;
  hy_arena_free(&arena);
  return done;
}
