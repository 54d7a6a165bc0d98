#include "ir/math_mode.h"

#include "ir/diagnostics.h"

#include <string.h>

static bool read_mode(MlirOperation op, HyMathMode *mode) {
  static const char *const names[] = {
      [HY_MATH_EXACT] = "exact", [HY_MATH_DEFAULT] = "default", [HY_MATH_FAST] = "fast"};
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  const char *name = module.ptr && hy_has_attr(module, HY_ATTR_MATH) ? hy_text_attr(module, HY_ATTR_MATH) : "default";
  for (int i = 0; name && i < HY_COUNT(names); i++)
    if (strcmp(name, names[i]) == 0) {
      *mode = (HyMathMode)i;
      return true;
    }
  return false;
}

HyMathMode hy_math_mode(MlirOperation op) {
  HyMathMode mode;
  return read_mode(op, &mode) ? mode : HY_MATH_EXACT;
}

bool hy_check_math_mode(MlirOperation op) {
  if (read_mode(op, &(HyMathMode){0}))
    return true;
  hy_error(mlirOperationGetLocation(hy_enclosing(op, HY_BUILTIN_MODULE)),
           "'hybrid.math' must be \"exact\", \"default\" or \"fast\"");
  return false;
}

bool hy_has_fast_math_flag(MlirOperation op, const char *flag) {
  return hy_attr_says(op, HY_ATTR_FASTMATH, flag) || hy_attr_says(op, HY_ATTR_FASTMATH, "<fast>");
}

void hy_allow_fusing(MlirOperation op) {
  static const char *const others[] = {"reassoc", "nnan", "ninf", "nsz", "arcp", "afn"};
  HyArena arena = {0};
  const char *list = "contract";
  bool has_others = hy_has_attr(op, HY_ATTR_FASTMATH) && !hy_attr_says(op, HY_ATTR_FASTMATH, "<none>");
  for (int i = 0; has_others && i < HY_COUNT(others); i++)
    if (hy_has_fast_math_flag(op, others[i]))
      list = hy_format(&arena, "%s,%s", list, others[i]);
  const char *text = hy_format(&arena, "#arith.fastmath<%s>", list);
  hy_set_attr(op, HY_ATTR_FASTMATH, mlirAttributeParseGet(mlirOperationGetContext(op), hy_ref(text)));
  hy_arena_free(&arena);
}
