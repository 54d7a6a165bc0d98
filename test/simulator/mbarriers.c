/* Barriers in shared memory. A phase ends when it has had all its arrivals and all the bytes that it expects. */
#include "test/simulator/simulator.h"

#include <string.h>

enum { MOST_MBARRIERS = 128, MOST_COUNT = (1 << 20) - 1 };

typedef struct Mbarrier {
  uint64_t address;               /* 0 once it is invalid. */
  int64_t count, arrivals, bytes; /* The last two are those still to come. */
  uint32_t phase, last_copy;
  Actor unit;
  bool is_awaited;           /* Its last copy. */
  Clock gathered, completed; /* By the current phase, and by those before it. */
} Mbarrier;

static Mbarrier mbarriers[MOST_MBARRIERS];
static int mbarrier_count;

void sim_forget_mbarriers(void) {
  mbarrier_count = 0;
}

static Mbarrier *lying_at(uint64_t address) {
  for (int i = 0; i < mbarrier_count; i++)
    if (mbarriers[i].address == address)
      return &mbarriers[i];
  return NULL;
}

/* Its bytes hold its address, which shows whether something else has been stored there. */
static Mbarrier *find(const Thread *thread, uint64_t address) {
  Mbarrier *mbarrier = lying_at(address);
  if (!mbarrier || memcmp(sim_read((Accessor){thread}, address, sizeof address), &address, sizeof address) != 0)
    sim_report("an mbarrier that has not been initialised, or has been overwritten");
  return mbarrier;
}

static void initialise(const Thread *thread, uint64_t address, uint32_t count) {
  if (count == 0 || count > MOST_COUNT)
    sim_report("an mbarrier cannot count to %u", count);
  sim_check_alignment(address, sizeof address);
  sim_write((Accessor){thread}, address, &address, sizeof address);
  Mbarrier *mbarrier = lying_at(address) ? lying_at(address) : lying_at(0);
  if (!mbarrier && mbarrier_count == MOST_MBARRIERS)
    sim_report("the simulator cannot follow this many mbarriers");
  if (!mbarrier) {
    mbarrier = &mbarriers[mbarrier_count++];
    mbarrier->unit = 0;
  }
  mbarrier->address = address;
  mbarrier->count = mbarrier->arrivals = count;
  mbarrier->bytes = mbarrier->phase = 0;
  mbarrier->is_awaited = true;
}

static void count_down(Mbarrier *mbarrier, int64_t arrivals, int64_t bytes) {
  mbarrier->arrivals -= arrivals;
  mbarrier->bytes -= bytes;
  if (mbarrier->arrivals < 0)
    sim_report("more arrivals at an mbarrier than its phase counts");
  if (mbarrier->bytes > MOST_COUNT || mbarrier->bytes < -MOST_COUNT)
    sim_report("more bytes than an mbarrier can count");
  if (mbarrier->arrivals > 0 || mbarrier->bytes != 0)
    return;
  mbarrier->phase++;
  mbarrier->arrivals = mbarrier->count;
  sim_copy_clock(&mbarrier->completed, &mbarrier->gathered);
}

Actor sim_mbarrier_unit(const Thread *thread, uint64_t address) {
  return sim_unit(&find(thread, address)->unit, "a bulk copy");
}

void sim_complete_bytes(const Thread *thread, uint64_t address, uint64_t bytes) {
  Mbarrier *mbarrier = find(thread, address);
  mbarrier->gathered.over[mbarrier->unit] = mbarrier->last_copy = sim_times.now++;
  mbarrier->is_awaited = false;
  count_down(mbarrier, 0, (int64_t)bytes);
}

static void check_awaited(const Mbarrier *mbarrier) {
  if (!mbarrier->is_awaited)
    sim_report("a bulk copy outlives its mbarrier, with no wait between");
}

void sim_check_mbarriers(void) {
  for (int i = 0; i < mbarrier_count; i++)
    check_awaited(&mbarriers[i]);
}

/* The operands are the token, the mbarrier, and perhaps a number of arrivals or of bytes. */
static void arrive(Thread *thread, const Instruction *at, Mbarrier *mbarrier) {
  int64_t number = at->count > 2 ? (uint32_t)sim_operand(thread->registers, at, 2) : 1;
  thread->registers[at->operands[0].reg] = mbarrier->phase;
  if (!HAS(at, relaxed))
    sim_release_to(&mbarrier->gathered, thread->number);
  count_down(mbarrier, HAS(at, expect_tx) ? 1 : number, HAS(at, expect_tx) ? -number : 0);
}

/* A token is the number of a phase, so it has a parity too. */
static bool wait(Thread *thread, const Instruction *at, Mbarrier *mbarrier) {
  if ((sim_operand(thread->registers, at, 2) ^ mbarrier->phase) % 2 == 0)
    return false;
  thread->registers[at->operands[0].reg] = true;
  sim_acquire_from(&mbarrier->completed, thread->number);
  mbarrier->is_awaited |= mbarrier->unit && mbarrier->completed.over[mbarrier->unit] >= mbarrier->last_copy;
  return true;
}

bool sim_step_mbarrier(Thread *thread, const Instruction *at) {
  bool waits = at->opcode == OP_try_wait || at->opcode == OP_test_wait;
  uint64_t address = sim_address(thread->registers, at, waits || at->opcode == OP_arrive);
  if (at->opcode == OP_init) {
    initialise(thread, address, (uint32_t)sim_operand(thread->registers, at, 1));
    return true;
  }
  Mbarrier *mbarrier = find(thread, address);
  if (waits)
    return wait(thread, at, mbarrier);
  if (at->opcode == OP_arrive) {
    arrive(thread, at, mbarrier);
  } else if (at->opcode == OP_expect) {
    count_down(mbarrier, 0, -(int64_t)(uint32_t)sim_operand(thread->registers, at, 1));
  } else if (at->opcode == OP_copies_arrive) {
    mbarrier->gathered.over[sim_unit(&thread->copier, "cp.async")] = sim_times.now++;
    count_down(mbarrier, HAS(at, noinc), 0);
  } else {
    check_awaited(mbarrier);
    sim_write((Accessor){thread}, address, &(uint64_t){UINT64_MAX}, sizeof address);
    mbarrier->address = 0;
  }
  return true;
}
