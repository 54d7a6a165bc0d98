/* The entry points of a built library: they check a call against a description of the kernel, then make it. */
#ifndef HY_RUNTIME_LIBRARY_H
#define HY_RUNTIME_LIBRARY_H

#include "runtime/abi.h"

#include <stdbool.h>

/* Each code that an entry point returns, in order from 0: its name in the header, its error class and its meaning. */
#define HY_LIBRARY_CODES(X)                                                                                            \
  X(OK, "", "")                                                                                                        \
  X(BAD_ARGUMENT, "", "A wrong count, dtype, rank or size, a null pointer, or a written tensor that overlaps.")        \
  X(UNSUPPORTED_CPU, "", "This CPU lacks instructions that the kernel was built with.")                                \
  X(VALUE_ERROR, "ValueError", "From here on the kernel failed, and written tensors hold unspecified values.")         \
  X(INDEX_ERROR, "IndexError", "")                                                                                     \
  X(ZERO_DIVISION_ERROR, "ZeroDivisionError", "")                                                                      \
  X(ASSERTION_ERROR, "AssertionError", "")                                                                             \
  X(MEMORY_ERROR, "MemoryError", "")                                                                                   \
  X(RUNTIME_ERROR, "RuntimeError", "")

#define HY_LIBRARY_CODE_NAME(name, error, meaning) HY_LIBRARY_##name,
typedef enum HyLibraryOutcome { HY_LIBRARY_CODES(HY_LIBRARY_CODE_NAME) } HyLibraryOutcome;

/* An input or a returned tensor. The descriptions hold no pointers, so that their bytes can be copied to an object. */
typedef struct HyLibraryParameter {
  char dtype[16];
  int32_t element_bytes, rank;
  bool is_number, is_written;
  /* For an input: a size, or ~n for the library's open size n. */
  int64_t sizes[HY_SLOT_RANK];
} HyLibraryParameter;

/* What glibc calls a CPU's features: for each leaf of CPUID that it keeps, the bits of four registers. */
enum { HY_CPUID_LEAVES = 7, HY_CPUID_REGISTERS = 4 };

typedef struct HyLibrary {
  int32_t inputs, results, open_sizes;
  bool defers_checks;
  uint32_t x86_features[HY_CPUID_LEAVES][HY_CPUID_REGISTERS];
  HyLibraryParameter parameters[];
} HyLibrary;

/* Where a call on a GPU queues its work and gets its temporaries. */
typedef struct HyLibraryPlace {
  void *stream;
  const struct HyCudaAllocator *allocator; /* May be NULL. */
} HyLibraryPlace;

typedef struct HyLibraryCode {
  const HyLibrary *library;
  HyEntry *shapes, *run;
  /* All null for a CPU, whose library then carries none of the CUDA runtime. */
  HyLibraryOutcome (*run_on_gpu)(const struct HyLibraryCode *code, HySlot *slots, HyLibraryPlace place);
  bool (*read_number)(void *to, const void *from, int bytes, void *stream);
  const struct HyCudaCode *gpu_code;
  struct HyCudaState *gpu_state;
  const struct HyLibraryCode *plainer; /* NULL, or the same signature for processors that cannot run this code. */
  const struct HyLibraryCode *next;    /* NULL, or the kernel's next signature. */
  const struct HyLibraryCode *shorter; /* NULL, or the first version with some sizes fixed. `plainer` is the next. */
} HyLibraryCode;

HyLibraryOutcome hy_library_run_on_gpu(const HyLibraryCode *code, HySlot *slots, HyLibraryPlace place);
/* From the host's memory or a GPU's. */
bool hy_library_read_number(void *to, const void *from, int bytes, void *stream);

/* The calling thread's latest failed check. Later releases read this struct in a library that they load. */
typedef struct HyLastFault {
  const char *site; /* NULL if the latest call had none. */
  __int128 values[HY_FAULT_VALUES];
} HyLastFault;
const HyLastFault *hy_library_last_fault(void);

HyLibraryOutcome hy_library_outcome(const HyCall *call);
/* The memory that a slot's tensor must have to itself. */
int64_t hy_library_own_bytes(const HyLibrary *library, const HySlot *slots, int i);

/* Each takes the arguments of an exported function, every one at the start of a word. docs/libraries.md lists them. */
typedef union HyWord {
  void *pointer;
  int64_t integer;
  int32_t count;
} HyWord;
int hy_library_call(const HyLibraryCode *code, HyWord *arguments);
int hy_library_run(const HyLibraryCode *code, HyWord *arguments);
int hy_library_shapes(const HyLibraryCode *code, HyWord *arguments);
int hy_library_run_with(const HyLibraryCode *code, HyWord *arguments);
int hy_library_take_fault(const HyLibraryCode *code, HyWord *arguments);

#endif
