/* Needs: affine loops as the user nested them, with private temporaries declared inside.
 * Leaves: no hint but `serial`, since every loop is scheduled by its dependences. A wrong hint gets a warning.
 *
 *   for i in parallel(n): y[i] = x[i]        =>   for i in range(n): y[i] = x[i]
 *   for i in parallel(n): y[i + 1] = y[i]    =>   the same, and a warning that names both accesses
 */
#include "analysis/order.h"
#include "analysis/ragged.h"
#include "ir/diagnostics.h"
#include "ir/rounds.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

static bool check_hints(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    const char *hint = hy_has_hint(*loop, "serial") ? NULL : hy_text_attr(*loop, HY_ATTR_HINT);
    if (!hint && (!hy_explaining(*loop) || hy_has_attr(*loop, HY_ENDLESS)))
      continue;
    if (hy_is_round(arena, *loop)) {
      hy_remark(*loop, "reason", "it runs in order, until its condition fails");
      continue;
    }
    HyDependences dependences = hy_dependences(arena, *loop, *loop);
    if (dependences.carry == HY_SEQUENTIAL) {
      hy_remark(*loop, "reason", "%s", hy_describe_dependence(arena, &dependences));
      if (hint && !dependences.undecided && !dependences.by_mode && !hy_find_ragged(arena, *loop, &(HyRagged){0}))
        hy_warning(mlirOperationGetLocation(*loop), "loop '%s' cannot be '%s', and runs as 'range': %s",
                   hy_loop_name(*loop), hint, hy_describe_dependence(arena, &dependences));
    }
    if (hint)
      hy_remove_attr(*loop, HY_ATTR_HINT);
  }
  return false;
}

HY_EDIT_PASS(hy_check_hints, "hybrid-check-hints", "Check loop hints against the dependences", check_hints, false);
