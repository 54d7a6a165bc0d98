/* Heap temporaries. Fresh memory costs a page fault every 4 KiB, so released buffers are kept: first by the function
 * that used them, which needs no atomics, then in a bounded pool. The pool has no lock for a fork to inherit. */
#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdatomic.h>
#include <stdbool.h>

/* A buffer of order n holds 2^n bytes. One too large for the pool has its exact size. */
enum { SMALLEST_ORDER = 8, LARGEST_SPARE_ORDER = 20, HUGE_PAGE_ORDER = 22, LARGEST_POOLED_ORDER = 27 };
enum { POOL_SLOTS = 256, POOL_BYTES = 256 << 20, PAGE_BYTES = 4096, ORDER_MASK = HY_SCRATCH_ALIGNMENT - 1 };

struct HyBuffer {
  HyBuffer *next;
  unsigned order;
  _Alignas(HY_SCRATCH_ALIGNMENT) char data[];
};

/* Each slot is NULL, or points `order` bytes into a buffer, so that a search need not read buffers it does not own. */
static _Atomic(char *) pool[POOL_SLOTS];
static atomic_llong pooled_bytes;
static atomic_uint next_victim;

static unsigned order_in(const char *entry) {
  return (uintptr_t)entry & ORDER_MASK;
}

static HyBuffer *leave_pool(char *entry) {
  atomic_fetch_sub(&pooled_bytes, 1LL << order_in(entry));
  return (HyBuffer *)(entry - order_in(entry));
}

static void evict(unsigned slot) {
  char *entry = atomic_exchange(&pool[slot], NULL);
  if (entry)
    free(leave_pool(entry));
}

/* A thread searches from a slot that its stack's address picks, and so tends to find what is still in its caches. */
static unsigned home_slot(const HyScratch *scratch) {
  return (unsigned)(((uintptr_t)scratch >> 23) * 37 * 8);
}

static HyBuffer *take_from_pool(const HyScratch *scratch, unsigned order) {
  for (unsigned i = 0; i < POOL_SLOTS; i++) {
    _Atomic(char *) *slot = &pool[(home_slot(scratch) + i) % POOL_SLOTS];
    char *entry = atomic_load_explicit(slot, memory_order_relaxed);
    if (order_in(entry) == order && atomic_compare_exchange_strong(slot, &entry, NULL))
      return leave_pool(entry);
  }
  return NULL;
}

static void give_to_pool(const HyScratch *scratch, HyBuffer *buffer) {
  if (buffer->order > LARGEST_POOLED_ORDER) {
    free(buffer);
    return;
  }
  char *entry = (char *)buffer + buffer->order;
  atomic_fetch_add(&pooled_bytes, 1LL << buffer->order);
  for (unsigned i = 0; i < POOL_SLOTS && atomic_load(&pooled_bytes) > POOL_BYTES; i++)
    evict(atomic_fetch_add(&next_victim, 1) % POOL_SLOTS);
  for (unsigned i = 0; i < POOL_SLOTS; i++) {
    _Atomic(char *) *slot = &pool[(home_slot(scratch) + i) % POOL_SLOTS];
    char *empty = NULL;
    if (!atomic_load_explicit(slot, memory_order_relaxed) && atomic_compare_exchange_strong(slot, &empty, entry))
      return;
  }
  char *displaced = atomic_exchange(&pool[atomic_fetch_add(&next_victim, 1) % POOL_SLOTS], entry);
  if (displaced)
    free(leave_pool(displaced));
}

void hy_scratch_empty_pool(void) {
  for (unsigned slot = 0; slot < POOL_SLOTS; slot++)
    evict(slot);
}
HY_RUN_FROM(".fini_array", hy_scratch_empty_pool);

static HyBuffer *take_spare(HyScratch *scratch, unsigned order) {
  for (HyBuffer **link = &scratch->spare; *link; link = &(*link)->next) {
    HyBuffer *buffer = *link;
    if (buffer->order == order) {
      *link = buffer->next;
      return buffer;
    }
  }
  return NULL;
}

static HyBuffer *allocate(unsigned order, uint64_t bytes) {
  size_t capacity = order > LARGEST_POOLED_ORDER ? bytes : (size_t)1 << order;
  void *memory = NULL;
  if (posix_memalign(&memory, HY_SCRATCH_ALIGNMENT, sizeof(HyBuffer) + capacity) != 0)
    return NULL;
  if (order >= HUGE_PAGE_ORDER) {
    size_t skipped = -(uintptr_t)memory % PAGE_BYTES;
    madvise((char *)memory + skipped, (bytes - skipped) / PAGE_BYTES * PAGE_BYTES, HY_MADV_HUGEPAGE);
  }
  HyBuffer *buffer = memory;
  buffer->order = order;
  return buffer;
}

void *hy_scratch_acquire(HyScratch *scratch, uint64_t bytes) {
  if (bytes > INT64_MAX / 2)
    return NULL;
  unsigned order = bytes <= 1U << SMALLEST_ORDER ? SMALLEST_ORDER : 64 - (unsigned)__builtin_clzll(bytes - 1);
  HyBuffer *buffer = take_spare(scratch, order);
  if (!buffer)
    buffer = take_from_pool(scratch, order);
  if (!buffer)
    buffer = allocate(order, bytes);
  if (!buffer)
    return NULL;
  buffer->next = scratch->live;
  scratch->live = buffer;
  return buffer->data;
}

void hy_scratch_release(HyScratch *scratch) {
  HyBuffer *buffer = scratch->live;
  scratch->live = buffer->next;
  if (buffer->order > LARGEST_SPARE_ORDER) {
    give_to_pool(scratch, buffer);
    return;
  }
  buffer->next = scratch->spare;
  scratch->spare = buffer;
}

void hy_scratch_close(HyScratch *scratch) {
  while (scratch->live)
    hy_scratch_release(scratch);
  while (scratch->spare) {
    HyBuffer *buffer = scratch->spare;
    scratch->spare = buffer->next;
    give_to_pool(scratch, buffer);
  }
}
