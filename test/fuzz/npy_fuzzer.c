/* Whatever the bytes, the .npy reader gives a reason or an array; and an array survives being written and read again.
 */
#include "tools/hybrid/npy.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool same_array(const Array *a, const Array *b) {
  return a->dtype.code == b->dtype.code && a->dtype.bits == b->dtype.bits && a->rank == b->rank &&
         a->column_major == b->column_major && memcmp(a->shape, b->shape, sizeof a->shape) == 0 &&
         memcmp(a->data, b->data, a->bytes) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Array first;
  char problem[NPY_MAX_PROBLEM];
  if (!npy_read((const char *)data, size, &first, problem)) {
    if (!problem[0])
      abort();
    return 0;
  }
  char *file = malloc(NPY_MAX_HEADER + first.bytes);
  size_t header = npy_write_header(&first, file);
  memcpy(file + header, first.data, first.bytes);
  Array second;
  if (!npy_read(file, header + first.bytes, &second, problem) || !same_array(&first, &second))
    abort();
  free(second.data);
  free(file);
  free(first.data);
  return 0;
}
