/* What follows the colon in a field of an f-string: [[fill]align][sign][0][width][grouping][.precision][type]. */
#ifndef HY_SUPPORT_FORMAT_SPEC_H
#define HY_SUPPORT_FORMAT_SPEC_H

#include <stdbool.h>
#include <stdint.h>

enum { HY_MOST_FORMAT_PLACES = 99 };

/* A character that was left out is 0. It takes one word, so that compiled code can pass it as a constant. */
typedef struct HyFormatSpec {
  _Alignas(uint64_t) char fill;
  char align, sign, grouping, type;
  uint8_t width;
  int8_t precision; /* -1 if there is none. */
} HyFormatSpec;

typedef enum HyFormatted { HY_FORMATS_TEXT, HY_FORMATS_INTEGER, HY_FORMATS_FLOAT } HyFormatted;

/* False if Python would refuse it for such a value, and for a few rare ones that it would not. */
bool hy_parse_format_spec(const char *text, HyFormatted value, HyFormatSpec *spec);

#endif
