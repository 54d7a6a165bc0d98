/* Device memory, and the detection of races. Threads run one after another, so each byte remembers who used it last,
 * and when. That finds a race whichever order would have shown it. */
#include "test/simulator/simulator.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, LARGEST_WATCHED = 8 << 20, LARGEST = 1 << 30 };

typedef struct History {
  uint32_t write_time, read_time;
  uint32_t reads; /* The latest since the write, in `reads`. */
  Actor writer;
  bool is_atomic;      /* The write. */
  bool has_plain_read; /* In this launch. It outlasts the list. */
} History;

/* Bytes that the same actors have read share their list. */
typedef struct Read {
  uint32_t time, earlier;
  uint32_t later; /* The last to be put before it, which the next byte most likely needs too. */
  Actor reader;
  bool is_atomic;
} Read;

static HyArena arena;
static HY_LIST(Allocation) allocations; /* By address. None is used twice. */
static uint64_t next_address = GLOBAL_WINDOW;

static unsigned char shared_data[MOST_SHARED_BYTES];
static History shared_history[MOST_SHARED_BYTES];
static Allocation shared = {SHARED_WINDOW + FIRST_SHARED_ADDRESS, 0, shared_data, shared_history};

static HY_LIST(Read) reads; /* The first stands for none. */
static uint32_t reads_time; /* Earlier lists are gone. */
static bool has_unit_reads; /* Which may outlast a barrier. */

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

static void forget_reads(void) {
  reads.count = 0;
  HY_PUSH(&arena, &reads, (Read){0});
  reads_time = sim_times.barrier;
}

void sim_begin_block(int device, uint32_t shared_bytes) {
  shared.device = device;
  shared.bytes = shared_bytes;
  memset(shared_data, GARBAGE, shared_bytes);
  has_unit_reads = false;
  forget_reads();
}

uint64_t sim_address(const uint64_t *registers, const Instruction *at, int position) {
  uint64_t address = sim_operand(registers, at, position), window = address & -SHARED_WINDOW;
  if (HAS(at, shared))
    return sim_shared_address(address);
  if ((HAS(at, global) && window != GLOBAL_WINDOW) || ((HAS(at, local) || HAS(at, param)) && window != LOCAL_WINDOW))
    sim_report("an access out of bounds, in another state space");
  return address;
}

void sim_check_alignment(uint64_t address, int bytes) {
  if (address & ((uint64_t)bytes - 1))
    sim_report("a misaligned access of %d bytes", bytes);
}

typedef struct Access {
  Accessor by;
  unsigned char *data;
  History *history; /* NULL where nothing can race. */
  uint32_t since;   /* Earlier accesses are over. */
  const char *space;
} Access;

static Access locate(Accessor by, uint64_t address, uint64_t bytes) {
  uint64_t window = address & -SHARED_WINDOW;
  const char *space = window == SHARED_WINDOW ? "shared" : "global";
  if (window == LOCAL_WINDOW) {
    if (address - window + bytes > by.thread->stack_bytes)
      sim_report("a local access out of bounds");
    return (Access){by, by.thread->stack + (address - window)};
  }
  uint64_t needed = by.is_atomic && bytes == WORD_BYTES ? 1 : bytes; /* A narrow element is updated in its word. */
  Allocation *allocation = window == SHARED_WINDOW ? &shared : sim_find(address, needed);
  if (!allocation || !holds(allocation, address, needed))
    sim_report("a %s access out of bounds", space);
  if (allocation->device >= 0 && allocation->device != shared.device)
    sim_report("an access to another device's memory");
  if (!allocation->history && allocation->device >= 0 && allocation->bytes <= LARGEST_WATCHED)
    allocation->history = calloc(allocation->bytes + WORD_BYTES, sizeof(History));
  if (!has_unit_reads && reads_time < sim_times.barrier)
    forget_reads();
  uint64_t offset = address - allocation->address;
  return (Access){by, allocation->data + offset, allocation->history ? allocation->history + offset : NULL,
                  allocation == &shared ? sim_times.block : sim_times.launch, space};
}

static void check_order(const Access *access, uint32_t time, Actor other, bool is_atomic, const char *what) {
  if (time < access->since || (is_atomic && access->by.is_atomic) ||
      sim_is_over(access->by.thread->number, other, time))
    return;
  if (time < sim_times.block)
    sim_report("a race in global memory: %s in another block", what);
  if (sim_is_unit(other))
    sim_report("a race in %s memory: %s by %s, with no wait between", access->space, what, sim_unit_name(other));
  sim_report("a race in %s memory: %s in another thread, with no barrier between", access->space, what);
}

static Actor actor_of(Accessor by) {
  return by.unit ? by.unit : (Actor)by.thread->number;
}

static uint32_t with_read(uint32_t list, Accessor by) {
  Read read = {sim_times.now, list, 0, actor_of(by), by.is_atomic};
  for (uint32_t same = list, tries = 0; tries < 2; same = reads.items[list].later, tries++)
    if (reads.items[same].time == read.time && reads.items[same].reader == read.reader &&
        reads.items[same].is_atomic == read.is_atomic)
      return same;
  HY_PUSH(&arena, &reads, read);
  return reads.items[list].later = (uint32_t)reads.count - 1;
}

static void note_read(const Access *access, History *byte) {
  check_order(access, byte->write_time, byte->writer, byte->is_atomic, "a read, and a write");
  if (access->by.needs_fence && byte->write_time >= sim_times.block && !sim_is_unit(byte->writer) &&
      !sim_is_fenced(access->by.thread->number, byte->writer, byte->write_time))
    sim_report("%s reads what a thread wrote, with no fence.proxy.async between", sim_unit_name(access->by.unit));
  bool was_read = byte->read_time >= access->since;
  byte->has_plain_read = (was_read && byte->has_plain_read) || !access->by.is_atomic;
  if (was_read && byte->read_time < sim_times.block) /* An earlier block's read is the one to keep. */
    return;
  byte->reads = with_read(byte->read_time >= reads_time ? byte->reads : 0, access->by);
  byte->read_time = sim_times.now;
}

static void check_write(const Access *access, const History *byte) {
  check_order(access, byte->write_time, byte->writer, byte->is_atomic, "a write, and a write");
  if (byte->read_time < sim_times.block)
    check_order(access, byte->read_time, 0, !byte->has_plain_read, "a write, and a read");
  for (uint32_t i = byte->read_time >= reads_time ? byte->reads : 0; i; i = reads.items[i].earlier)
    check_order(access, reads.items[i].time, reads.items[i].reader, reads.items[i].is_atomic, "a write, and a read");
}

/* A thread's write that changes nothing does no harm, unless a unit may still be writing there. */
static void note_write(const Access *access, History *byte, bool changes) {
  if (changes || access->by.unit || (byte->write_time >= sim_times.block && sim_is_unit(byte->writer))) {
    check_write(access, byte);
    byte->read_time = 0;
  }
  byte->write_time = sim_times.now;
  byte->writer = actor_of(access->by);
  byte->is_atomic = access->by.is_atomic;
}

/* Neighbours mostly have the same history, and are judged once. */
static void note(const Access *access, uint64_t bytes, bool writes, bool changes) {
  for (History *byte = access->history, *end = byte ? byte + bytes : NULL; byte != end;) {
    History before = *byte;
    if (writes)
      note_write(access, byte, changes);
    else
      note_read(access, byte);
    History after = *byte;
    while (++byte != end && memcmp(byte, &before, sizeof before) == 0)
      *byte = after;
  }
}

const unsigned char *sim_read(Accessor by, uint64_t address, uint64_t bytes) {
  Access access = locate(by, address, bytes);
  has_unit_reads |= by.unit != 0;
  note(&access, bytes, false, false);
  return access.data;
}

void sim_write(Accessor by, uint64_t address, const void *from, uint64_t bytes) {
  Access access = locate(by, address, bytes);
  note(&access, bytes, true, memcmp(access.data, from, bytes) != 0);
  memcpy(access.data, from, bytes);
}
