/* A dense array that the tool owns. */
#ifndef HY_TOOLS_HYBRID_ARRAY_H
#define HY_TOOLS_HYBRID_ARRAY_H

#include <hybrid/hybrid.h>

#include <stdio.h>

typedef struct Array {
  DLDataType dtype;
  int rank;
  int64_t shape[HYBRID_MAX_RANK];
  bool column_major;
  /* Set by array_measure. */
  int64_t strides[HYBRID_MAX_RANK];
  size_t bytes;
  char *data; /* From array_allocate; free it with free(). */
} Array;

/* False if the size overflows. */
bool array_measure(Array *array);
/* For a measured array. False if there is not enough memory. */
bool array_allocate(Array *array);

/* Makes `corner` a copy of the first `shape[axis]` elements along each axis. False if there is not enough memory. */
bool array_cut(const Array *array, const int64_t *shape, Array *corner);

/* The dtype, or for complex numbers that of the real and the imaginary part. */
DLDataType array_part_type(const Array *array);

/* It points into `array`. */
DLTensor array_as_tensor(Array *array);

/* Floats from 0 up to 1, integers from 0 to 9, or either bool: the same for the same seed, on any machine. */
void array_fill_randomly(Array *array, uint64_t seed);

/* The type and the values, with the middle of each long axis left out. */
void array_print(const Array *array, FILE *stream);

#endif
