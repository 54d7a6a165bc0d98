/* Runs one thread for as long as it needs no other. */
#include "test/simulator/simulator.h"

#include <math.h>
#include <string.h>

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

/* Blocks order their accesses with a fence, or with an access that acquires or releases. */
static void order_blocks(const Thread *thread, const Instruction *at) {
  bool is_both = at->opcode == OP_membar || at->opcode == OP_fence || HAS(at, acq_rel);
  if ((is_both || HAS(at, acquire)) && !HAS(at, cta))
    sim_acquire_blocks(thread->number);
  if ((is_both || HAS(at, release)) && !HAS(at, cta))
    sim_release_block();
}

static void load_or_store(const Thread *thread, uint64_t *registers, const Instruction *at) {
  bool orders = HAS(at, acquire) || HAS(at, release), stores = at->opcode == OP_st;
  Accessor by = {thread, .is_atomic = orders || HAS(at, relaxed) || HAS(at, volatile)};
  size_t bytes = at->type.bits / 8, count = (size_t)at->count - 1;
  uint64_t address = sim_address(registers, at, stores ? 0 : (int)count);
  unsigned char data[32 + sizeof(uint64_t)]; /* With room to move each element as a whole register. */
  sim_check_alignment(address, (int)(count * bytes));
  if (stores) {
    for (size_t i = 0; i < count; i++)
      memcpy(data + i * bytes, &(uint64_t){sim_operand(registers, at, 1 + (int)i)}, sizeof(uint64_t));
    sim_write(by, address, data, count * bytes);
  } else {
    memcpy(data, sim_read(by, address, count * bytes), count * bytes);
    for (size_t i = 0; i < count; i++) {
      uint64_t value;
      memcpy(&value, data + i * bytes, sizeof value);
      registers[at->operands[i].reg] = sim_extend(at->type, value);
    }
  }
  if (orders)
    order_blocks(thread, at);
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
  return sim_compute_integer(at, x, carry);
}

Opcode sim_operation_of(const Instruction *at) {
  static const Opcode opcodes[] = {[MODIFIER_add] = OP_add, [MODIFIER_min] = OP_min, [MODIFIER_max] = OP_max,
                                   [MODIFIER_and] = OP_and, [MODIFIER_or] = OP_or,   [MODIFIER_xor] = OP_xor};
  for (int modifier = MODIFIER_add; modifier < HY_COUNT(opcodes); modifier++)
    if (at->modifiers >> modifier & 1)
      return opcodes[modifier];
  return OP_nothing;
}

/* `x` has what memory holds, and the operands. */
static uint64_t updated(Thread *thread, const Instruction *at, bool is_global, const uint64_t *x) {
  if (HAS(at, cas))
    return x[0] == sim_extend(at->type, x[1]) ? x[2] : x[0];
  if (HAS(at, inc))
    return x[0] >= (uint32_t)x[1] ? 0 : x[0] + 1;
  if (HAS(at, dec))
    return x[0] == 0 || x[0] > (uint32_t)x[1] ? x[1] : x[0] - 1;
  /* The hardware flushes subnormals in global memory. */
  Modifiers flushes = sim_is_float(at->type) && at->type.bits == 32 && is_global;
  Instruction step = {sim_operation_of(at), at->type, .modifiers = flushes << MODIFIER_ftz};
  return step.opcode == OP_nothing ? x[1] : compute(&step, x, &thread->carry);
}

static void update(Thread *thread, uint64_t *registers, const Instruction *at) {
  Accessor by = {thread, .is_atomic = true};
  int first = at->opcode == OP_atom ? at->leading : 0, count = at->count - first - 1 - HAS(at, cas);
  size_t bytes = (size_t)(at->type.bits / 8) << at->type.is_pair;
  uint64_t address = sim_address(registers, at, first);
  sim_check_alignment(address, count * (int)bytes);
  for (int i = 0; i < count; i++, address += bytes) {
    uint64_t x[4] = {0, sim_operand(registers, at, first + 1 + i), sim_operand(registers, at, at->count - 1)};
    memcpy(&x[0], sim_read(by, address, bytes), bytes);
    sim_write(by, address, &(uint64_t){updated(thread, at, address >= GLOBAL_WINDOW, x)}, bytes);
    if (first)
      registers[at->operands[i].reg] = x[0];
  }
  order_blocks(thread, at);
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
  } else if (at->opcode == OP_cvta && HAS(at, shared)) {
    result = HAS(at, to) ? x[0] - SHARED_WINDOW : sim_shared_address(x[0]);
  } else {
    result = at->opcode == OP_cvta ? x[0] : compute(at, x, &thread->carry);
  }
  registers[at->operands[0].reg] = at->opcode == OP_cvt ? sim_extend(at->type, result) : result;
}

static float single(const uint64_t *registers, const Instruction *at, int position) {
  float value;
  memcpy(&value, &(uint32_t){(uint32_t)sim_operand(registers, at, position)}, sizeof value);
  return value;
}

/* A short way for the sums and products that are most of any kernel. */
static bool assign_plainly(uint64_t *registers, const Instruction *at) {
  if (at->modifiers || at->type.is_pair || (sim_is_float(at->type) && at->type.bits != 32))
    return false;
  uint64_t *result = &registers[at->operands[0].reg];
  if (sim_is_float(at->type)) {
    float x = single(registers, at, 1), y = single(registers, at, 2);
    *result = sim_encode(at->type, at->opcode == OP_fma   ? fmaf(x, y, single(registers, at, 3))
                                   : at->opcode == OP_add ? x + y
                                                          : x * y);
  } else { /* A product of integers always has a modifier. */
    *result = sim_operand(registers, at, 1) + sim_operand(registers, at, 2);
  }
  return true;
}

/* Gives the instruction that the thread cannot do alone, or that ends it. */
static const Instruction *proceed(Thread *thread, const Function *function, uint64_t *registers,
                                  const Instruction *at) {
  for (;; at++) {
    if (at->guard != ZERO && (registers[at->guard] & 1) == at->is_negated)
      continue;
    thread->next = at;
    if (thread->last_product > thread->done_product && registers == thread->registers)
      sim_check_registers(thread, at);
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
      order_blocks(thread, at);
      break;
    case OP_proxy_fence:
      sim_fence_proxy(thread->number);
      break;
    case OP_copy_box ... OP_copy:
      sim_step_copies(thread, function, at);
      break;
    case OP_init ... OP_test_wait:
      if (!sim_step_mbarrier(thread, at))
        return at;
      break;
    case OP_table:
    case OP_nothing:
      break;
    case OP_trap:
      sim_report("a trap, which poisons the context");
    case OP_ret:
    case OP_exit:
    case OP_warp_bar:
    case OP_bar ... OP_setmaxnreg:
    case OP_wgmma ... OP_wgmma_wait:
      return at;
    case OP_add:
    case OP_mul:
    case OP_fma:
      if (!assign_plainly(registers, at))
        assign(thread, registers, at);
      break;
    default:
      assign(thread, registers, at);
    }
  }
}

void sim_run_thread(Thread *thread, const Function *kernel) {
  sim_point_at(thread);
  Opcode opcode = proceed(thread, kernel, thread->registers, thread->next)->opcode;
  thread->state = opcode == OP_ret ? RETURNED : opcode == OP_exit ? EXITED : STOPPED;
}
