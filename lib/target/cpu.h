/* What the scheduler and the code generator know about a CPU. */
#ifndef HY_TARGET_CPU_H
#define HY_TARGET_CPU_H

#include "support/arena.h"

#include <mlir-c/IR.h>

#include <stdbool.h>
#include <stdint.h>

/* What a core does in one cycle, and what a few things cost it in cycles. */
typedef struct HyCpuRates {
  double arithmetic, memory_slots, instructions;
  double streamed_bytes; /* From memory. */
  double cached_vectors; /* From the second cache. */
  double float_latency, store_to_load;
  double loop_step, loop_entry, lane_merge, call, scattered_store;
  double line_visits[3]; /* A lane's visit to a line of its own, in each cache. */
} HyCpuRates;

typedef struct HyCpu {
  const char *name;     /* LLVM's name for it. */
  const char *triple;   /* LLVM's target triple. */
  const char *features; /* LLVM's feature string, as "+avx2,+fma,...". */
  int vector_bits;
  int vector_registers;
  bool is_for_library;     /* Its code may use only the features that a built library can test for. */
  bool masked_memory;      /* It has masked loads and stores for 32- and 64-bit lanes. */
  bool fused_multiply_add; /* On x86, with the float16 conversions too. */
  int64_t l1_bytes;        /* The data caches of one core. */
  int64_t l2_bytes;
  int64_t l3_bytes; /* Its share of the cache beyond those. */
  int cores;        /* How many threads work is cut for. Any number of them can run it. */
  int glibc;        /* This machine's, as 28 for 2.28. It says which maths functions have vector forms. */
  int line_bytes;
  int streams; /* How many runs through memory its prefetchers follow at once. */
  HyCpuRates rates;
  /* The sizes from which a transformation pays. */
  double work_for_a_thread; /* In vector operations, to wake one more. */
  double least_reuse;       /* How often a panel must be read to be worth a place in the cache. */
  int triangle_rows;        /* In one strip of a triangle. */
  int terms_in_a_row;       /* Of a sum, in one accumulator. With 256 equal ones, float32 is off by up to 4e-6. */
} HyCpu;

/* The CPU whose code runs on every machine of this one's architecture. */
#ifdef __aarch64__
#define HY_PLAIN_CPU "aarch64"
#else
#define HY_PLAIN_CPU "x86-64"
#endif

/* "native" is this machine. False if the name is not known. The strings last as long as the process. */
bool hy_cpu_named(const char *name, HyCpu *cpu);

/* For a feature as LLVM spells it: "+avx2". */
bool hy_cpu_has(const HyCpu *cpu, const char *feature);

/* Text that is equal for two CPUs only if they get the same code. The disk cache's key holds it. */
const char *hy_cpu_identity(HyArena *arena, const HyCpu *cpu);

/* "native, x86-64, ...", for messages. */
const char *hy_cpu_names(HyArena *arena);

/* The CPU named by the enclosing module's `hybrid.cpu` attribute, or this machine, with the changes in
 * `hybrid.machine`. Reports a name that is not known. */
bool hy_cpu_of(MlirOperation op, HyCpu *cpu);

#endif
