/* A kernel's `print`. Compiled code sends numbered records of two words, and the text is made here. */
#ifndef HY_RUNTIME_PRINT_H
#define HY_RUNTIME_PRINT_H

#include "support/format_spec.h"

#include <stddef.h>

/* The lowest byte of a record's head, which is never 0. */
typedef enum HyRecordKind {
  HY_RECORD_TEXT = 1, /* The other bytes of the head and then the bits, lowest first, up to any NUL. */
  HY_RECORD_FLUSH,
  HY_RECORD_FORMAT, /* The bits are a HyFormatSpec for the next number. */
  /* The bits are the size of an array's next axis. After the last, the elements that NumPy shows follow, twice. */
  HY_RECORD_AXIS,
  HY_RECORD_ARRAY, /* It comes between the two times. */
  /* The bits are a number. A float is a double, and the head's second byte has the bits of its own significand, or 0 if
   * it is not one of NumPy's own floats. */
  HY_RECORD_BOOL,
  HY_RECORD_SIGNED,
  HY_RECORD_UNSIGNED,
  HY_RECORD_FLOAT,
  HY_RECORD_PART /* Of a complex number: the real one, and then the other. */
} HyRecordKind;

typedef struct HyRecord {
  uint64_t head, bits;
} HyRecord;

enum {
  HY_RECORD_TEXT_BYTES = sizeof(HyRecord) - 1,
  HY_GPU_RECORDS = 1 << 20, /* How many one call on a GPU has room for. */
  /* NumPy shows only so many items at each end of an axis, if the array has more than so many elements. */
  HY_EDGE_ITEMS = 3,
  HY_MOST_SHOWN_ELEMENTS = 1000,
  HY_MOST_PRINTED_AXES = 8
};

/* What decides how the numbers of an array, or one part of each, line up. */
typedef struct HyColumn {
  double least, most;   /* Of the finite magnitudes but 0. */
  int whole, fraction;  /* The most characters on each side of the point. */
  int places, exponent; /* The same in scientific notation: after the point, and in the exponent. */
  bool has_minus, has_non_finite, has_negative_infinity;
} HyColumn;

typedef struct HyPrintedArray {
  int rank; /* 0 outside an array. */
  bool is_measured;
  int64_t sizes[HY_MOST_PRINTED_AXES], at[HY_MOST_PRINTED_AXES];
  HyColumn columns[2];
  int line, owed; /* The line's length, and the spaces at its end that are not yet written. */
} HyPrintedArray;

/* The state of one call's output. Only `count` need be 0 at the start. */
typedef struct HyPrinter {
  int64_t count; /* Of the records so far; -1 once the output has refused some text. */
  bool has_format, has_real_part;
  HyFormatSpec format;
  double real_part;
  HyPrintedArray array;
} HyPrinter;

/* Prints a record, unless it has been already, and gives the next position. It gives -1 if the output fails. */
int64_t hy_print(HyPrinter *printer, int64_t position, uint64_t head, uint64_t bits);

/* Where a thread's calls print. A length of 0 asks it to flush. Without a function, that is C's `stdout`. */
typedef struct HyOutput {
  bool (*write)(void *user, const char *text, size_t length);
  void *user;
} HyOutput;

/* Gives the output that the thread had. */
HyOutput hy_redirect_output(HyOutput output);

#endif
