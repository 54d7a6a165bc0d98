/* Runs a launch: block after block, and in a block each thread until it has to wait for others. */
#include "test/simulator/simulator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LANES = 32, GARBAGE = 0xFF, MOST_LOCAL_BYTES = 512 << 10 };

jmp_buf sim_escape;
char sim_report_text[512];

/* What a report points at. */
static const Launch *running;
static const Thread *current;
static int current_line;

void sim_report(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(sim_report_text, sizeof sim_report_text / 2, format, arguments);
  va_end(arguments);
  if (running && current)
    snprintf(sim_report_text + length, sizeof sim_report_text / 2, ", at PTX line %d of %.100s, block %d, thread %d",
             current_line, running->kernel->name, (int)current->registers[BLOCK], current->number);
  longjmp(sim_escape, 1);
}

/* One thread */

static void move(uint64_t *registers, const Instruction *at) {
  int sources = at->count - at->leading, parts = at->leading > sources ? at->leading : sources;
  if (parts == 1) {
    registers[at->operands[0].reg] = sim_operand(registers, at, 1);
    return;
  }
  Type part = {'b', (uint8_t)(at->type.bits / parts)};
  uint64_t whole = sources == 1 ? sim_operand(registers, at, at->leading) : 0;
  for (int i = 0; sources > 1 && i < parts; i++)
    whole |= sim_extend(part, sim_operand(registers, at, 1 + i)) << i * part.bits;
  for (int i = 0; i < at->leading; i++)
    registers[at->operands[i].reg] = whole >> i * part.bits;
}

static void load_or_store(const Thread *thread, uint64_t *registers, const Instruction *at) {
  unsigned char data[32];
  size_t bytes = at->type.bits / 8, count = (size_t)at->count - 1;
  if (at->opcode == OP_st) {
    for (size_t i = 0; i < count; i++)
      memcpy(data + i * bytes, &(uint64_t){sim_operand(registers, at, 1 + (int)i)}, bytes);
    sim_store(thread, at, sim_operand(registers, at, 0), data, (int)(count * bytes));
    return;
  }
  sim_load(thread, at, sim_operand(registers, at, (int)count), data, (int)(count * bytes));
  for (size_t i = 0; i < count; i++) {
    uint64_t value = 0;
    memcpy(&value, data + i * bytes, bytes);
    registers[at->operands[i].reg] = sim_extend(at->type, value);
  }
}

static uint64_t compute(const Instruction *at, const uint64_t *x, bool *carry) {
  if (sim_is_float(at->type) || sim_is_float(at->source))
    return sim_compute_float(at, x);
  if (at->type.is_pair) {
    Instruction single = *at;
    single.type.is_pair = false;
    uint64_t upper[4] = {x[0] >> 16, x[1] >> 16};
    return (uint16_t)compute(&single, x, carry) | compute(&single, upper, carry) << 16;
  }
  return at->opcode == OP_cvt ? sim_extend(at->source, x[0]) : sim_compute_integer(at, x, carry);
}

static void update(Thread *thread, uint64_t *registers, const Instruction *at) {
  static const Opcode opcodes[] = {[MODIFIER_add] = OP_add, [MODIFIER_min] = OP_min, [MODIFIER_max] = OP_max,
                                   [MODIFIER_and] = OP_and, [MODIFIER_or] = OP_or,   [MODIFIER_xor] = OP_xor};
  int first = at->opcode == OP_atom, bytes = at->type.bits / 8;
  uint64_t address = sim_operand(registers, at, first), x[4] = {0, sim_operand(registers, at, first + 1)},
           result = x[1];
  sim_load(thread, at, address, &x[0], bytes);
  if (HAS(at, cas))
    result = x[0] == sim_extend(at->type, x[1]) ? sim_operand(registers, at, first + 2) : x[0];
  for (int modifier = MODIFIER_add; modifier < HY_COUNT(opcodes); modifier++) {
    /* The hardware flushes subnormals in global memory. */
    uint64_t flushes = sim_is_float(at->type) && bytes == 4 && address >= GLOBAL_WINDOW;
    if (at->modifiers >> modifier & 1)
      result =
          compute(&(Instruction){opcodes[modifier], at->type, .modifiers = flushes << MODIFIER_ftz}, x, &thread->carry);
  }
  sim_store(thread, at, address, &result, bytes);
  if (first)
    registers[at->operands[0].reg] = x[0];
}

static const Instruction *proceed(Thread *thread, const Function *function, uint64_t *registers, const Instruction *at);

static void call(Thread *thread, const Function *caller, const uint64_t *outer, const Instruction *at) {
  const Function *callee = at->callee;
  uint64_t registers[callee->registers];
  memset(registers, GARBAGE, sizeof registers);
  memcpy(registers, outer, FIXED_REGISTERS * sizeof *registers);
  registers[FRAME] += caller->frame_bytes;
  unsigned char *frame = thread->stack + (registers[FRAME] - LOCAL_WINDOW);
  const Parameter *parameters = callee->parameters.items;
  for (int i = callee->has_result; i < at->count; i++)
    memcpy(frame + parameters[i].offset, thread->stack + (sim_operand(outer, at, i) - LOCAL_WINDOW),
           parameters[i].bytes);
  if (proceed(thread, callee, registers, callee->code.items)->opcode != OP_ret)
    sim_report("the simulator lets only kernels wait or exit");
  if (callee->has_result)
    memcpy(thread->stack + (sim_operand(outer, at, 0) - LOCAL_WINDOW), frame + parameters[0].offset,
           parameters[0].bytes);
}

static void assign(Thread *thread, uint64_t *registers, const Instruction *at) {
  uint64_t x[4] = {0}, result = 0;
  for (int i = 1; i < at->count && i <= HY_COUNT(x); i++)
    x[i - 1] = sim_operand(registers, at, i);
  if (at->opcode == OP_setp && at->type.is_pair) { /* It sets two predicates. */
    registers[at->operands[1].reg] = sim_compare(at, x[1] >> at->type.bits, x[2] >> at->type.bits);
    result = sim_compare(at, x[1], x[2]);
  } else if (at->opcode == OP_setp) {
    result = sim_compare(at, x[0], x[1]);
  } else if (at->opcode == OP_selp) {
    result = x[2] & 1 ? x[0] : x[1];
  } else {
    result = at->opcode == OP_cvta ? x[0] : compute(at, x, &thread->carry);
  }
  registers[at->operands[0].reg] = at->opcode == OP_cvt ? sim_extend(at->type, result) : result;
}

/* Gives the instruction that the thread cannot do alone, or that ends it. */
static const Instruction *proceed(Thread *thread, const Function *function, uint64_t *registers,
                                  const Instruction *at) {
  for (;; at++) {
    if (at->guard != ZERO && (registers[at->guard] & 1) == at->is_negated)
      continue;
    current_line = at->line;
    switch (at->opcode) {
    case OP_mov:
      move(registers, at);
      break;
    case OP_ld:
    case OP_st:
      load_or_store(thread, registers, at);
      break;
    case OP_atom:
    case OP_red:
      update(thread, registers, at);
      break;
    case OP_bra:
      at = function->code.items + at->operands[0].number - 1;
      break;
    case OP_brx:
      at = function->code.items[at->operands[1].number].operands[(uint32_t)sim_operand(registers, at, 0)].number +
           function->code.items - 1;
      break;
    case OP_call:
      call(thread, function, registers, at);
      break;
    case OP_membar:
    case OP_fence:
    case OP_table:
      break;
    case OP_trap:
      sim_report("a trap, which poisons the context");
    case OP_ret:
    case OP_exit:
    case OP_bar:
    case OP_barrier:
    case OP_shfl:
    case OP_ldmatrix:
    case OP_mma:
      return at;
    default:
      assign(thread, registers, at);
    }
  }
}

static void run_thread(Thread *thread) {
  current = thread;
  thread->next = proceed(thread, running->kernel, thread->registers, thread->next);
  Opcode opcode = thread->next->opcode;
  if (opcode == OP_ret || opcode == OP_exit)
    thread->state = opcode == OP_ret ? RETURNED : EXITED;
  else
    thread->state = opcode == OP_bar || opcode == OP_barrier ? AT_BARRIER : AT_WARP_STEP;
}

/* Threads together */

/* The instruction at which some of the threads are in that state, or NULL. All must be there, but for those that
 * failed a check, which only a barrier that counts them lets pass. */
static const Instruction *meet(Thread *threads, int count, unsigned state) {
  const Instruction *at = NULL;
  for (int i = 0; !at && i < count; i++)
    at = threads[i].state == state ? threads[i].next : NULL;
  for (int i = 0; at && i < count; i++) {
    current = &threads[i];
    current_line = at->line;
    if (threads[i].next == at)
      threads[i].state = RUNNING;
    else if (threads[i].state != EXITED || !HAS(at, popc))
      sim_report("a divergent %s", state == AT_BARRIER ? "barrier" : "shuffle or tensor-core instruction");
  }
  return at;
}

static void run_warp(Thread *warp, int count) {
  for (;;) {
    for (int lane = 0; lane < count; lane++)
      if (warp[lane].state == RUNNING)
        run_thread(&warp[lane]);
    const Instruction *at = meet(warp, count, AT_WARP_STEP);
    if (!at)
      return;
    if (count < LANES)
      sim_report("a shuffle or tensor-core instruction in part of a warp");
    sim_step_warp(warp, at);
    for (int lane = 0; lane < LANES; lane++)
      warp[lane].next++;
  }
}

static void run_block(Thread *threads, int count) {
  for (;;) {
    for (int first = 0; first < count; first += LANES)
      run_warp(threads + first, count - first < LANES ? count - first : LANES);
    const Instruction *at = meet(threads, count, AT_BARRIER);
    if (!at)
      return;
    uint64_t votes = 0;
    for (int i = 0; HAS(at, popc) && i < count; i++)
      votes += threads[i].state == RUNNING && sim_operand(threads[i].registers, at, at->count - 1) & 1;
    for (int i = 0; i < count; i++) {
      if (threads[i].state == RUNNING && HAS(at, popc))
        threads[i].registers[at->operands[0].reg] = votes;
      threads[i].next += threads[i].state == RUNNING;
    }
    sim_pass_barrier();
  }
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
                          .stack_bytes = stack_bytes};
  sim_begin_launch(kernel->module->device);
  /* Last first, since code that depends on the order most likely expects the other one. */
  for (uint32_t block = launch->blocks; block-- > 0;) {
    sim_begin_block(kernel->shared_bytes);
    for (uint32_t i = 0; i < launch->threads; i++) {
      uint64_t fixed[FIXED_REGISTERS] = {[FRAME] = LOCAL_WINDOW,
                                         [THREAD] = i,
                                         [BLOCK] = block,
                                         [THREADS] = launch->threads,
                                         [BLOCKS] = launch->blocks};
      memset(threads[i].registers, GARBAGE, kernel->registers * sizeof *fixed);
      memcpy(threads[i].registers, fixed, sizeof fixed);
      memcpy(threads[i].stack, launch->frame, kernel->frame_bytes);
      threads[i].state = RUNNING;
      threads[i].next = kernel->code.items;
    }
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
