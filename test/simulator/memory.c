/* Device memory, and the detection of races. Threads run one after another, so each byte remembers who used it last,
 * and when. That finds a race whichever order would have shown it. */
#include "test/simulator/simulator.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, GARBAGE = 0xFF, LARGEST_WATCHED = 8 << 20, MOST_SHARED_BYTES = 48 << 10, LARGEST = 1 << 30 };
enum { ATOMICALLY = 0xFFFE, SEVERAL = 0xFFFF };

typedef struct History {
  uint32_t write_time, read_time;
  uint16_t writer, reader;
} History;

static HyArena arena;
static HY_LIST(Allocation) allocations; /* By address. None is used twice. */
static uint64_t next_address = GLOBAL_WINDOW;

static unsigned char shared_data[MOST_SHARED_BYTES];
static History shared_history[MOST_SHARED_BYTES];
static Allocation shared = {SHARED_WINDOW, 0, shared_data, shared_history};
static uint32_t now, launch_time, block_time;

Allocation *sim_allocate(uint64_t bytes, int device) {
  unsigned char *data = bytes <= LARGEST ? aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT) & -(uint64_t)ALIGNMENT) : NULL;
  if (!data)
    return NULL;
  HY_PUSH(&arena, &allocations, (Allocation){next_address, bytes, memset(data, GARBAGE, bytes), NULL, device});
  next_address += (bytes + (1 << 20)) & -(uint64_t)ALIGNMENT;
  return &allocations.items[allocations.count - 1];
}

static bool holds(const Allocation *allocation, uint64_t address, uint64_t bytes) {
  return address - allocation->address <= allocation->bytes &&
         bytes <= allocation->bytes - (address - allocation->address);
}

Allocation *sim_find(uint64_t address, uint64_t bytes) {
  int low = 0;
  for (int high = allocations.count; high - low > 1;) {
    int middle = (low + high) / 2;
    *(allocations.items[middle].address <= address ? &low : &high) = middle;
  }
  return allocations.count > 0 && holds(&allocations.items[low], address, bytes) ? &allocations.items[low] : NULL;
}

Allocation *sim_find_host(const void *data) {
  HY_EACH (allocation, allocations)
    if (allocation->device < 0 && allocation->data == data)
      return allocation;
  return NULL;
}

bool sim_release(uint64_t address) {
  Allocation *allocation = sim_find(address, 0);
  if (!allocation || allocation->address != address)
    return false;
  free(allocation->data);
  free(allocation->history);
  memmove(allocation, allocation + 1,
          (size_t)(allocations.items + --allocations.count - allocation) * sizeof *allocation);
  return true;
}

int sim_allocation_count(void) {
  return allocations.count;
}

void sim_begin_launch(int device) {
  shared.device = device;
  launch_time = ++now;
}

void sim_begin_block(uint32_t shared_bytes) {
  if (shared_bytes > MOST_SHARED_BYTES)
    sim_report("%u bytes of shared memory are too many", shared_bytes);
  shared.bytes = shared_bytes;
  memset(shared_data, GARBAGE, shared_bytes);
  block_time = ++now;
}

void sim_pass_barrier(void) {
  now++;
}

typedef struct Access {
  unsigned char *data;
  History *history; /* NULL where nothing can race. */
  uint16_t who;
  uint32_t since; /* Earlier accesses are over. */
  const char *space;
} Access;

static Access locate(const Thread *thread, const Instruction *at, uint64_t address, int bytes) {
  uint64_t window = address & -SHARED_WINDOW;
  const char *space = window == SHARED_WINDOW ? "shared" : "global";
  if (address & ((uint64_t)bytes - 1))
    sim_report("a misaligned access of %d bytes", bytes);
  if ((HAS(at, global) && window != GLOBAL_WINDOW) || (HAS(at, shared) && window != SHARED_WINDOW) ||
      ((HAS(at, local) || HAS(at, param)) && window != LOCAL_WINDOW))
    sim_report("an access out of bounds, in another state space");
  if (window == LOCAL_WINDOW) {
    if (address - window + (uint64_t)bytes > thread->stack_bytes)
      sim_report("a local access out of bounds");
    return (Access){thread->stack + (address - window)};
  }
  Allocation *allocation = window == SHARED_WINDOW ? &shared : sim_find(address, (uint64_t)bytes);
  if (!allocation || !holds(allocation, address, (uint64_t)bytes))
    sim_report("a %s access out of bounds", space);
  if (allocation->device >= 0 && allocation->device != shared.device)
    sim_report("an access to another device's memory");
  if (!allocation->history && allocation->device >= 0 && allocation->bytes <= LARGEST_WATCHED)
    allocation->history = calloc(allocation->bytes, sizeof(History));
  uint64_t offset = address - allocation->address;
  bool is_atomic = at->opcode == OP_atom || at->opcode == OP_red || HAS(at, relaxed) || HAS(at, volatile);
  return (Access){allocation->data + offset, allocation->history ? allocation->history + offset : NULL,
                  is_atomic ? ATOMICALLY : (uint16_t)thread->number, allocation == &shared ? block_time : launch_time,
                  space};
}

static void check_order(const Access *access, uint32_t time, uint16_t other, const char *what) {
  if (time < access->since || (other == ATOMICALLY && access->who == ATOMICALLY))
    return;
  if (time < block_time)
    sim_report("a race in global memory: %s in another block", what);
  if (time == now && other != access->who)
    sim_report("a race in %s memory: %s in another thread, with no barrier between", access->space, what);
}

void sim_load(const Thread *thread, const Instruction *at, uint64_t address, void *to, int bytes) {
  Access access = locate(thread, at, address, bytes);
  memcpy(to, access.data, (size_t)bytes);
  for (History *byte = access.history; byte && byte < access.history + bytes; byte++) {
    check_order(&access, byte->write_time, byte->writer, "a read, and a write");
    if (byte->read_time >= access.since && byte->read_time < block_time)
      continue;
    byte->reader = byte->read_time == now && byte->reader != access.who ? SEVERAL : access.who;
    byte->read_time = now;
  }
}

/* A write that changes nothing does no harm. */
void sim_store(const Thread *thread, const Instruction *at, uint64_t address, const void *from, int bytes) {
  Access access = locate(thread, at, address, bytes);
  bool changes = memcmp(access.data, from, (size_t)bytes) != 0;
  memcpy(access.data, from, (size_t)bytes);
  for (History *byte = access.history; byte && byte < access.history + bytes; byte++) {
    if (changes) {
      check_order(&access, byte->write_time, byte->writer, "a write, and a write");
      check_order(&access, byte->read_time, byte->reader, "a write, and a read");
    }
    byte->write_time = now;
    byte->writer = access.who;
  }
}
