/* How compiled code is called. The lowering passes lay out their loads and stores from these structs. */
#ifndef HY_RUNTIME_ABI_H
#define HY_RUNTIME_ABI_H

#include "runtime/print.h"

#include <stdbool.h>
#include <stdint.h>

enum { HY_SLOT_RANK = 8, HY_FAULT_VALUES = 16 };

/* A call has one slot for each argument of the kernel's function, then one for each value that it returns. */
typedef struct HySlot {
  union {
    void *data;      /* A tensor: the element whose indices are all 0. It needs no alignment. */
    int64_t integer; /* A weak integer, or a bool as 0 or 1. */
    double real;     /* A weak float. */
  };
  /* Only what the tensor's type leaves open is read. Strides count elements. */
  int64_t sizes[HY_SLOT_RANK];
  int64_t strides[HY_SLOT_RANK];
  /* For a result: the earlier slot that holds the same tensor, or -1 if the caller must allocate it. */
  int64_t same_as;
} HySlot;

/* How a caller stops a call. Only the thread that made the call asks. */
typedef struct HyStop {
  bool (*is_wanted)(void *user); /* May be NULL. */
  void *user;
} HyStop;

/* The state of one call, shared by its threads. */
typedef struct HyCall {
  int64_t threads;
  /* NULL, or the first fault's error class, message, file, line and column: five strings, one after another. */
  const char *site;
  __int128 values[HY_FAULT_VALUES];
  /* Compiled code reads nothing from here on. */
  HyPrinter printer; /* It passes the address of this. */
  HyStop stop;
  int64_t polls;         /* By the calling thread. */
  int64_t next_question; /* When to ask, in nanoseconds; 0 until the clock has been read. */
  const void *caller;    /* Stands for the thread that made the call. */
} HyCall;

typedef void HyEntry(HyCall *call, HySlot *slots);

/* The two symbols that an object defines, each a HyEntry. */
#define HY_SHAPES_SYMBOL "hybrid_shapes"
#define HY_RUN_SYMBOL "hybrid_run"

#endif
