/* Asynchronous copies, and their groups. */
#include "test/simulator/simulator.h"

#include <string.h>

enum { CHUNK = 16 };

/* The operands are the target, the source, the size, and perhaps how much of it to read. The rest becomes zero.
 * Unlike a store, it needs no proxy fence before a wgmma: Triton's code has none. */
static void copy(Thread *thread, const Instruction *at) {
  const uint64_t *registers = thread->registers;
  uint64_t to = sim_shared_address(sim_operand(registers, at, 0)), from = sim_operand(registers, at, 1);
  uint32_t bytes = (uint32_t)sim_operand(registers, at, 2), taken = (uint32_t)sim_operand(registers, at, at->count - 1);
  if ((bytes != CHUNK && (HAS(at, cg) || (bytes != 4 && bytes != 8))) || taken > bytes)
    sim_report("cp.async cannot copy %u of %u bytes", taken, bytes);
  unsigned char data[CHUNK] = {0};
  sim_check_alignment(to | (taken ? from : 0), (int)bytes);
  if (taken)
    memcpy(data, sim_read((Accessor){thread}, from, taken), taken);
  sim_write((Accessor){thread, sim_unit(&thread->copier, "cp.async")}, to, data, bytes);
}

void sim_begin_bulk_copy(Thread *thread, const Instruction *at, Accessor *reader, Accessor *writer) {
  if (HAS(at, bulk_group)) {
    *reader = (Accessor){thread, sim_unit(&thread->bulk_reader, "a bulk copy"), .needs_fence = true};
    *writer = (Accessor){thread, sim_unit(&thread->bulk_writer, "a bulk copy")};
  } else {
    Actor unit = sim_mbarrier_unit(thread, sim_address(thread->registers, at, at->count - 1));
    *reader = *writer = (Accessor){thread, unit, .needs_fence = true};
  }
}

static void copy_in_bulk(Thread *thread, const Instruction *at) {
  uint64_t places[] = {sim_operand(thread->registers, at, 0), sim_operand(thread->registers, at, 1)};
  uint32_t bytes = (uint32_t)sim_operand(thread->registers, at, 2);
  places[HAS(at, bulk_group)] = sim_shared_address(places[HAS(at, bulk_group)]);
  sim_check_alignment(places[0] | places[1] | bytes, CHUNK);
  Accessor reader, writer;
  sim_begin_bulk_copy(thread, at, &reader, &writer);
  sim_write(writer, places[0], sim_read(reader, places[1], bytes), bytes);
  if (!HAS(at, bulk_group))
    sim_complete_bytes(thread, sim_address(thread->registers, at, 3), bytes);
}

void sim_step_copies(Thread *thread, const Function *kernel, const Instruction *at) {
  uint64_t left = at->count > 0 ? at->operands[0].number : 0;
  if (HAS(at, bulk_group))
    thread->last_bulk_store = sim_times.now;
  switch (at->opcode) {
  case OP_copy:
    copy(thread, at);
    break;
  case OP_copy_bulk:
    copy_in_bulk(thread, at);
    break;
  case OP_copy_box:
    sim_copy_box(thread, kernel, at);
    break;
  case OP_copies_arrive:
    sim_step_mbarrier(thread, at);
    break;
  case OP_commit_bulk:
    sim_commit_group(&thread->bulk_copies);
    break;
  case OP_wait_bulk:
    sim_wait_for_groups(&thread->bulk_copies, left, thread->number, thread->bulk_reader);
    if (!HAS(at, read))
      sim_wait_for_groups(&thread->bulk_copies, left, thread->number, thread->bulk_writer);
    break;
  default:
    if (at->opcode != OP_wait_copies)
      sim_commit_group(&thread->copies);
    if (at->opcode != OP_commit_copies)
      sim_wait_for_groups(&thread->copies, left, thread->number, thread->copier);
  }
}
