/* One ARG of `hybrid run`. */
#ifndef HY_TOOLS_HYBRID_ARGUMENT_H
#define HY_TOOLS_HYBRID_ARGUMENT_H

#include "tools/hybrid/array.h"

enum { MAX_TUPLE_ITEMS = 16 };

/* What a value points to. Start from zero, and afterwards free `array.data`. */
typedef struct Argument {
  Array array;
  DLTensor tensor;
  hybrid_value items[MAX_TUPLE_ITEMS];
} Argument;

/* Says why if it fails. */
bool parse_argument(const char *text, uint64_t seed, Argument *argument, hybrid_value *value);

#endif
