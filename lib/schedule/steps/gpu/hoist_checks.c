/* hoist-checks i: runs a nest's checks before it, in a copy that has nothing else. There, a loop that no check follows
 * runs once at most. After `launches` the copy is a launch of its own.
 *
 *   for i, j, k:                                for i_checks: check r[i]
 *     c[i, j] += a[check r[i], k] * ...   =>    for i, j, k: c[i, j] += a[r[i], k] * ...
 */
#include "schedule/steps/gpu/hoist_checks.h"

#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/loop_names.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static bool needs_stores(HyArena *arena, MlirOperation op, MlirOperation root, HyMap *seen) {
  if (!op.ptr || !hy_contains(root, op) || hy_map_get(seen, op.ptr))
    return false;
  hy_map_put(arena, seen, op.ptr, op.ptr);
  if (hy_is_load(op) && (hy_defined_in(hy_operand(op, 0), root) || hy_is_written_in(arena, hy_operand(op, 0), root)))
    return true;
  bool needs = needs_stores(arena, hy_parent(op), root, seen);
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirOperation definer = hy_definer(hy_operand(op, i));
    needs |= needs_stores(arena, definer, root, seen);
    for (int arm = 0; hy_is(definer, HY_SCF_IF) && arm < 2; arm++)
      needs |= needs_stores(arena, mlirBlockGetTerminator(hy_block(definer, arm)), root, seen);
  }
  return needs;
}

bool hy_can_hoist_checks(HyArena *arena, MlirOperation root) {
  HyOps checks = hy_collect(arena, root, HY_HYBRID_CHECK);
  HyMap seen = {0};
  HY_EACH (check, checks)
    if (needs_stores(arena, *check, root, &seen))
      return false;
  HyOps ops = hy_collect(arena, root, NULL);
  HY_EACH (op, ops)
    if ((hy_region_count(*op) && !hy_is_loop(*op) && !hy_is(*op, HY_SCF_IF)) || hy_is(*op, HY_MEMREF_ATOMIC_RMW))
      return false;
  return true;
}

static void keep_only_checks(HyArena *arena, MlirOperation copy) {
  HyAccesses accesses = hy_accesses_in(arena, copy);
  HY_EACH (access, accesses)
    if (access->writes)
      hy_erase(access->op);
  hy_drop_dead_code(arena, copy);
  hy_drop_dead_code(arena, copy); /* The temporaries had loads the first time. */
  HyOps loops = hy_collect(arena, copy, HY_AFFINE_FOR);
  HY_PUSH(arena, &loops, copy);
  HY_EACH (loop, loops) {
    HyBounds bounds = hy_bounds(arena, *loop);
    hy_remove_marks(*loop);
    hy_remove_attr(*loop, HY_APART);
    hy_remove_attr(*loop, HY_OWN_LAUNCH);
    hy_rename_loop(arena, *loop, hy_format(arena, "%s_checks", hy_schedule_name(*loop)));
    if (!hy_is_used(hy_variable(*loop)) && bounds.lower.count == 1 && hy_has_modest_bounds(arena, *loop))
      hy_set_bounds(arena, *loop, hy_bounds_below(arena, bounds, hy_linear_shift(bounds.lower.items[0], 1)));
  }
}

static const char *hoist_checks(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation root = step->operands.items[0].op, launch = hy_launch_around(root);
  const char *obstacle = launch.ptr ? hy_require_launch(step, &launch) : hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  if (launch.ptr && !(root = hy_nest_of(arena, launch)).ptr)
    return "its launch must be one nest";
  HyOps checks = hy_collect(arena, root, HY_HYBRID_CHECK);
  if (!checks.count || !hy_can_hoist_checks(arena, root))
    return checks.count ? "a check depends on what the nest writes" : "it has no check";
  hy_remark(root, "hoisted", "its checks run before it");
  HyBuilder b = hy_before(arena, launch.ptr ? launch : root);
  MlirOperation copy = hy_clone(&b, launch.ptr ? launch : root, &(HyMap){0});
  keep_only_checks(arena, launch.ptr ? hy_nest_of(arena, copy) : copy);
  HY_EACH (check, checks) {
    for (int i = 0; i < hy_result_count(*check); i++)
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(*check, i), hy_operand(*check, 1 + i));
    hy_erase(*check);
  }
  return NULL;
}

const HyStepKind hy_hoist_checks_step = {"hoist-checks", "LOOP", "l", HY_GPU_ONLY, hoist_checks};
