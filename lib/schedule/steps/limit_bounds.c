#include "schedule/steps/limit_bounds.h"

#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

/* No loop ends that has more iterations, and the largest skew of one that has fewer is far from overflow. */
static const int64_t LIMIT = INT64_C(1) << 48;

static HyValues unlimited_values(HyArena *arena, MlirOperation loop) {
  HyValues all = hy_bounds_values(arena, hy_bounds(arena, loop));
  HyValues values = {0};
  HY_EACH (value, all)
    if (!hy_linear_fits(hy_linear_atom(arena, *value)))
      HY_PUSH(arena, &values, *value);
  return values;
}

static HyOps with_root(HyArena *arena, MlirOperation root, const char *name) {
  HyOps ops = hy_collect(arena, root, name);
  HY_PUSH(arena, &ops, root);
  return ops;
}

/* The copy will hardly ever run, so no time is spent on scheduling it. */
static void keep_plain_copy(HyBuilder b, MlirOperation nest) {
  HyOps loops = with_root(b.arena, hy_clone(&b, nest, &(HyMap){0}), HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    hy_remove_marks(*loop);
    hy_remove_attr(*loop, HY_ATTR_PINNED);
    hy_set_text_attr(*loop, HY_ATTR_HINT, "serial");
    hy_rename_loop(b.arena, *loop, hy_format(b.arena, "%s_long", hy_schedule_name(*loop)));
  }
}

static void substitute(HyArena *arena, MlirOperation nest, MlirValue value, MlirValue by) {
  HyOps ops = with_root(arena, nest, NULL);
  HY_EACH (op, ops) {
    if (hy_is_loop(*op) && hy_bounds_use(hy_bounds(arena, *op), value))
      hy_set_bounds(arena, *op, hy_bounds_substitute(arena, hy_bounds(arena, *op), value, hy_linear_atom(arena, by)));
    for (int i = 0; i < hy_operand_count(*op); i++)
      if (hy_same(hy_operand(*op, i), value))
        mlirOperationSetOperand(*op, i, by);
  }
}

/* One test serves every bound in the nest that is known before it. */
static void limit_nest(HyArena *arena, MlirOperation nest) {
  HyBuilder b = hy_before(arena, nest);
  MlirValue are_within = hy_bool(&b, true);
  MlirOperation branch = hy_if(&b, are_within, (HyTypeSpan){0}, true);
  keep_plain_copy(hy_at_end(arena, hy_block(branch, 1)), nest);
  b = hy_at_end(arena, hy_body(branch));
  hy_insert(&b, nest);
  b = hy_before(arena, branch);
  HyOps loops = with_root(arena, nest, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyValues values = unlimited_values(arena, *loop);
    HY_EACH (value, values) {
      if (hy_defined_in(*value, nest))
        continue;
      MlirValue clamped = hy_binary(&b, HY_ARITH_MAXSI, *value, hy_index(&b, -LIMIT));
      clamped = hy_binary(&b, HY_ARITH_MINSI, clamped, hy_index(&b, LIMIT));
      are_within = hy_binary(&b, HY_ARITH_ANDI, are_within, hy_cmpi(&b, HY_EQ, clamped, *value));
      substitute(arena, nest, *value, clamped);
    }
  }
  mlirOperationSetOperand(branch, 0, are_within);
}

void hy_limit_bounds(HyArena *arena, MlirOperation loop) {
  HyValues values = unlimited_values(arena, loop);
  HY_EACH (value, values)
    if (hy_loop_of(*value).ptr)
      hy_limit_bounds(arena, hy_loop_of(*value));
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_PUSH(arena, &around, loop);
  HY_EACH (nest, around) {
    values = unlimited_values(arena, loop);
    bool is_known = false;
    HY_EACH (value, values)
      is_known |= !hy_defined_in(*value, *nest) && !hy_loop_of(*value).ptr;
    if (is_known)
      limit_nest(arena, *nest);
  }
}

static const char *limit(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  if (hy_has_modest_bounds(step->arena, loop))
    return "it has a known limit already";
  hy_limit_bounds(step->arena, loop);
  return NULL;
}

const HyStepKind hy_limit_step = {"limit", "LOOP", "l", HY_ANY_TARGET, limit};
