#include "ir/builtin.h"

#include <string.h>

MlirValue hy_builtin(HyBuilder *b, const char *function, HyValueSpan arguments, MlirValue expansion) {
  HyValues operands = {0};
  for (int i = 0; i < arguments.count; i++)
    HY_PUSH(b->arena, &operands, arguments.items[i]);
  HY_PUSH(b->arena, &operands, expansion);
  HyOpParts parts = {.operands = {operands.items, operands.count},
                     .results = HY_TYPES(hy_type(expansion)),
                     .attributes = HY_ATTRS({HY_ATTR_FUNCTION, hy_string_attr(b, function)})};
  return hy_build_value(b, HY_HYBRID_BUILTIN, parts);
}

bool hy_is_builtin(MlirOperation op, const char *function, int argument_count) {
  return hy_is(op, HY_HYBRID_BUILTIN) && hy_operand_count(op) == argument_count + 1 &&
         strcmp(hy_text_attr(op, HY_ATTR_FUNCTION), function) == 0;
}

MlirValue hy_expansion(MlirOperation builtin) {
  return hy_operand(builtin, hy_operand_count(builtin) - 1);
}
