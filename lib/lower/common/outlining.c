#include "lower/common/outlining.h"

#include "ir/clone.h"
#include "runtime/abi.h"

#include <stddef.h>

/* The values from above that the body uses, in order of first use. */
static HyValues find_captures(HyArena *arena, MlirOperation op) {
  HyValues captures = {0};
  HyMap seen = {0};
  HyOps ops = hy_collect(arena, op, NULL);
  HY_EACH (inner, ops) {
    for (int i = 0; i < hy_operand_count(*inner); i++) {
      MlirValue value = hy_operand(*inner, i);
      if (hy_defined_in(value, op) || hy_map_get(&seen, value.ptr))
        continue;
      hy_map_put(arena, &seen, value.ptr, value.ptr);
      HY_PUSH(arena, &captures, value);
    }
  }
  return captures;
}

HyValues hy_outline(HyArena *arena, MlirOperation op, MlirValue call, const char *name) {
  HyBuilder b = hy_after(arena, hy_enclosing(op, HY_FUNC_FUNC));
  MlirOperation function = hy_add_function(&b, name, HY_TYPES(hy_type(call)), false);
  MlirBlock body = hy_body(function);
  b = hy_at_end(arena, body);
  HyMap map = {0};
  HyValues arguments = {0};
  HY_PUSH(arena, &arguments, call);
  HyValues captures = find_captures(arena, op);
  HY_EACH (value, captures) {
    if (hy_is(hy_definer(*value), HY_ARITH_CONSTANT)) {
      hy_clone(&b, hy_definer(*value), &map);
      continue;
    }
    if (hy_same(*value, call)) {
      hy_map_value(arena, &map, call, mlirBlockGetArgument(body, 0));
      continue;
    }
    HY_PUSH(arena, &arguments, *value);
    hy_map_value(arena, &map, *value, mlirBlockAddArgument(body, hy_type(*value), mlirValueGetLocation(*value)));
  }
  HyValues own = hy_values_made_by(arena, op);
  HY_EACH (value, own)
    hy_map_value(arena, &map, *value, mlirBlockAddArgument(body, hy_type(*value), b.location));
  hy_update_function_type(arena, function);
  hy_clone_block(&b, hy_body(op), &map);
  return arguments;
}

/* A call keeps only its first fault, so this check reports the callee's. */
void hy_return_if_failed(HyBuilder *b, MlirValue call) {
  MlirValue site = hy_read(b, hy_field(b, call, offsetof(HyCall, site)), hy_int_type(b, 64));
  hy_check(b, hy_cmpi(b, HY_EQ, site, hy_i64(b, 0)), "RuntimeError", "a part of the kernel failed", (HyValueSpan){0},
           0);
}
