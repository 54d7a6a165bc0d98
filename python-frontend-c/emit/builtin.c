#include "python-frontend-c/emit/builtin.h"

#include "ir/builtin.h"

HyObject hy_name_builtin(HyEmitter *e, const char *function, const HyObject *arguments, int count, HyObject expansion) {
  /* No gradient passes through these, and the formulas for the sizes of results stay plain arithmetic. */
  if (expansion.known || !expansion.varies || !hy_is_real(expansion))
    return expansion;
  MlirValue *values = HY_NEW(&e->pass.arena, MlirValue, count);
  for (int i = 0; i < count; i++)
    values[i] = hy_ir_value(e, arguments[i]);
  expansion.ir = hy_builtin(hy_here(e), function, (HyValueSpan){values, count}, expansion.ir);
  return expansion;
}

HyObject hy_frozen(HyEmitter *e, HyObject x) {
  return hy_name_builtin(e, "frozen", &x, 1, x);
}
