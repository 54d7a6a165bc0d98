/* Needs: affine loops as the user nested them, with private temporaries declared inside.
 * Leaves: no hint but `serial`, since every loop is scheduled by its dependences. A wrong hint gets a warning. */
#include "analysis/dependence.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/math_mode.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

static const char *describe_access(HyArena *arena, const HyAccess *access) {
  const char *file = NULL;
  int line = 0;
  int column = 0;
  hy_location_place(mlirOperationGetLocation(access->op), &file, &line, &column);
  return hy_format(arena, "the %s '%s' at %d:%d", access->writes ? "write to" : "read of",
                   hy_tensor_name(arena, access->tensor), line, column);
}

static const char *describe(HyArena *arena, const HyDependences *dependences) {
  if (!dependences->first.op.ptr)
    return "it is serial";
  if (dependences->by_mode)
    return hy_format(
        arena,
        hy_math_mode(dependences->first.op) == HY_MATH_EXACT
            ? "the math mode 'exact' keeps the updates of '%s' in order"
            : "partial products of '%s' could overflow or vanish; write the loop with 'reduce' if they cannot",
        hy_tensor_name(arena, dependences->first.tensor));
  if (dependences->undecided)
    return hy_format(arena, "it has too many accesses to '%s' to compare",
                     hy_tensor_name(arena, dependences->first.tensor));
  const char *first = describe_access(arena, &dependences->first);
  return hy_format(arena, "%s and %s in another iteration may touch the same element", first,
                   describe_access(arena, &dependences->second));
}

static bool check_hints(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    const char *hint = hy_has_hint(*loop, "serial") ? NULL : hy_text_attr(*loop, HY_ATTR_HINT);
    if (!hint && !hy_explaining(*loop))
      continue;
    HyDependences dependences = hy_dependences(arena, *loop, *loop);
    if (dependences.carry == HY_SEQUENTIAL) {
      hy_remark(*loop, "reason", "%s", describe(arena, &dependences));
      if (hint && !dependences.undecided && !dependences.by_mode)
        hy_warning(mlirOperationGetLocation(*loop), "loop '%s' cannot be '%s', and runs as 'range': %s",
                   hy_loop_name(*loop), hint, describe(arena, &dependences));
    }
    if (hint)
      hy_remove_attr(*loop, HY_ATTR_HINT);
  }
  return false;
}

HY_EDIT_PASS(hy_check_hints, "hybrid-check-hints", "Check loop hints against the dependences", check_hints, false);
