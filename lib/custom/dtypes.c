/* The dtypes that a user's own code may take. */
#include "api/values.h"
#include "custom/binding.h"

#include <string.h>

static const struct {
  const char *name;
  DLDataType type;
} complex_types[] = {{"complex64", {kDLComplex, 64, 1}}, {"complex128", {kDLComplex, 128, 1}}};

const char *hybrid_private_foreign_dtype_name(DLDataType dtype) {
  for (int i = 0; i < HY_COUNT(complex_types); i++)
    if (hy_same_dlpack(dtype, complex_types[i].type))
      return complex_types[i].name;
  return hybrid_dtype_name(dtype);
}

bool hybrid_private_foreign_dtype_from_name(const char *name, DLDataType *dtype) {
  for (int i = 0; i < HY_COUNT(complex_types); i++)
    if (strcmp(name, complex_types[i].name) == 0) {
      *dtype = complex_types[i].type;
      return true;
    }
  return hybrid_dtype_from_name(name, dtype);
}
