#include "ir/dtypes.h"

static const struct {
  HyDtype dtype;
  MlirType (*get)(MlirContext);
  bool (*is)(MlirType);
} floats[] = {
    {HY_FLOAT32, mlirF32TypeGet, mlirTypeIsAF32},
    {HY_FLOAT64, mlirF64TypeGet, mlirTypeIsAF64},
    {HY_FLOAT16, mlirF16TypeGet, mlirTypeIsAF16},
    {HY_BFLOAT16, mlirBF16TypeGet, mlirTypeIsABF16},
    {HY_FLOAT8_E4M3FN, mlirFloat8E4M3FNTypeGet, mlirTypeIsAFloat8E4M3FN},
    {HY_FLOAT8_E5M2, mlirFloat8E5M2TypeGet, mlirTypeIsAFloat8E5M2},
};

MlirType hy_type_of_dtype(MlirContext context, HyDtype dtype) {
  for (int i = 0; i < HY_COUNT(floats); i++)
    if (floats[i].dtype == dtype)
      return floats[i].get(context);
  return mlirIntegerTypeGet(context, (unsigned)hy_dtype_bits(dtype));
}

static int find_float(MlirType type) {
  int row = 0;
  while (row < HY_COUNT(floats) && !floats[row].is(type))
    row++;
  return row;
}

bool hy_is_float_dtype(MlirType type) {
  return find_float(type) < HY_COUNT(floats);
}

HyDtype hy_float_dtype(MlirType type) {
  int row = find_float(hy_element_type(type));
  HY_ASSERT(row < HY_COUNT(floats));
  return floats[row].dtype;
}
