/* NumPy's .npy format, versions 1 to 3. A two-byte void is a bfloat16, a one-byte void a float8_e4m3fn and a one-byte
 * float a float8_e5m2, since that is how NumPy saves ml_dtypes' types. */
#ifndef HY_TOOLS_HYBRID_NPY_H
#define HY_TOOLS_HYBRID_NPY_H

#include "tools/hybrid/array.h"

enum { NPY_MAX_PROBLEM = 256, NPY_MAX_HEADER = 320 };

/* Copies the data into a new array, in this machine's byte order. On failure, `problem` says what is wrong. */
bool npy_read(const char *file, size_t size, Array *array, char problem[NPY_MAX_PROBLEM]);

/* What goes before the array's data in a file. Returns its length. */
size_t npy_write_header(const Array *array, char header[NPY_MAX_HEADER]);

#endif
