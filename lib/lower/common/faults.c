#include "lower/common/faults.h"

#include "ir/diagnostics.h"
#include "runtime/abi.h"

#include <string.h>

int64_t hy_add_site(HyArena *arena, HySites *sites, MlirOperation check) {
  const char *file = "";
  int line = 0, column = 0;
  hy_location_place(mlirOperationGetLocation(check), &file, &line, &column);
  const char *fields[] = {hy_text_attr(check, HY_ATTR_ERROR), hy_text_attr(check, HY_ATTR_MESSAGE), file,
                          hy_format(arena, "%d", line), hy_format(arena, "%d", column)};
  int64_t offset = sites->count;
  for (int field = 0; field < HY_COUNT(fields); field++)
    for (size_t i = 0, length = strlen(fields[field]); i <= length; i++)
      HY_PUSH(arena, sites, fields[field][i]);
  return offset;
}

static MlirValue first_failed_lane(HyBuilder *b, MlirValue vector, MlirValue condition) {
  if (!hy_is_vector(condition))
    return hy_get_lane(b, vector, 0);
  MlirValue lane = hy_unary(b, HY_MATH_CTTZ, hy_mask_bits(b, hy_not(b, condition)));
  HyOpParts parts = {.operands = HY_VALUES(vector, hy_convert(b, HY_ARITH_INDEX_CASTUI, lane, hy_index_type(b))),
                     .results = HY_TYPES(hy_element_type(hy_type(vector))),
                     .attributes =
                         HY_ATTRS({"static_position", mlirDenseI64ArrayGet(b->context, 1, (int64_t[]){INT64_MIN})})};
  return hy_build_value(b, HY_VECTOR_EXTRACT, parts);
}

void hy_store_fault_values(HyBuilder *b, MlirOperation check, MlirValue to, int alignment) {
  for (int i = 1; i < hy_operand_count(check) && i <= HY_FAULT_VALUES; i++) {
    MlirValue value = hy_operand(check, i);
    if (hy_is_float(hy_element_type(hy_type(value))))
      continue;
    if (hy_is_vector(value))
      value = first_failed_lane(b, value, hy_operand(check, 0));
    hy_write_aligned(b, hy_resize_integer(b, value, 128), hy_field(b, to, (size_t)(i - 1) * sizeof(__int128)),
                     alignment);
  }
}

void hy_erase_check(MlirOperation check) {
  for (int i = 0; i < hy_result_count(check); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(check, i), hy_operand(check, i + 1));
  hy_erase(check);
}
