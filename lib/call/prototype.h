/* What a program takes and returns, and the checks of a call against that. */
#ifndef HY_CALL_PROTOTYPE_H
#define HY_CALL_PROTOTYPE_H

#include "api/sources.h"
#include "api/values.h"

typedef struct HyAxis {
  int formal, axis;
} HyAxis;

/* A parameter, with the type that it was given. */
typedef struct HyFormal {
  const char *name;
  HyArgument type;
  int slot; /* -1 for a constant. */
  bool is_written;
  /* Set by hy_prototype_finish. */
  DLDataType dtype;
  HyAxis equal_to[HY_MAX_RANK]; /* The first axis with the same size name, which may be itself. */
} HyFormal;

/* Shared by a program and its executables, and unchanged once finished. Everything in it lives in its arena. */
typedef struct HyPrototype {
  HyArena arena;
  _Atomic int references;
  const char *name;
  const char *file; /* Where the function is defined. */
  int line;
  HySources sources;
  HY_LIST(HyFormal) formals;
  HY_LIST(HyReturned) results;
  bool returns_tuple;
  int argument_slots; /* Set by hy_prototype_finish. */
} HyPrototype;

HyPrototype *hy_prototype_create(void);
void hy_prototype_finish(HyPrototype *prototype);
HyPrototype *hy_prototype_retain(HyPrototype *prototype);
void hy_prototype_release(HyPrototype *prototype);

/* Records a failure at the function's definition. */
hybrid_status hy_prototype_fail(const HyPrototype *prototype, hybrid_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The value at a position, which is the default past the last one. */
const hybrid_value *hy_value_at(const hybrid_value *values, size_t count, int position);

/* Whether the value has the type, whatever its sizes are named. */
bool hy_formal_accepts(const HyFormal *formal, const hybrid_value *value);
bool hy_prototype_accepts(const HyPrototype *prototype, const hybrid_value *arguments, size_t count);
/* The same, with the reason. */
hybrid_status hy_prototype_check(const HyPrototype *prototype, const hybrid_value *arguments, size_t count);

/* Refuses a tensor that may be written if it is read-only or shares memory. The arguments have the right kinds and
 * ranks. `outputs` may be NULL. With `allows_aliases`, those that were compiled as one array must be one. */
hybrid_status hy_prototype_check_writes(const HyPrototype *prototype, const hybrid_value *arguments,
                                        const DLTensor *outputs, bool strides_count_bytes, bool allows_aliases);

/* True for a result that the caller allocates. */
static inline bool hy_result_is_new(const HyPrototype *prototype, int position) {
  return prototype->results.items[position].argument < 0 && prototype->results.items[position].same_as == position;
}

#endif
