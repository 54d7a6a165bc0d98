#include "schedule/tiles/nests.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "schedule/tiles/evaluate.h"
#include "schedule/tiles/places.h"
#include "schedule/tiles/statistics.h"

static bool is_private(HyArena *arena, MlirValue tensor, HyOps nests) {
  HyOps users = hy_is_temporary(tensor) ? hy_users(arena, tensor) : (HyOps){0};
  HY_EACH (user, users) {
    bool is_inside = false;
    HY_EACH (nest, nests)
      is_inside |= hy_contains(*nest, *user);
    if (!is_inside)
      return false;
  }
  /* In a loop around the nests, it could bring a value from one iteration to the next. */
  return users.count && mlirOperationGetBlock(hy_definer(tensor)).ptr == mlirOperationGetBlock(nests.items[0]).ptr;
}

static HyValues private_temporaries(HyArena *arena, HyOps nests) {
  HyValues own = {0};
  HY_EACH (nest, nests) {
    HyAccessGroups groups = hy_accesses_by_tensor(arena, *nest);
    HY_EACH (group, groups)
      if (!hy_has_value(own, group->items[0].tensor) && is_private(arena, group->items[0].tensor, nests))
        HY_PUSH(arena, &own, group->items[0].tensor);
  }
  return own;
}

/* A scope with the nests, less their checks. */
static MlirOperation copy_nests(HyBuilder *b, HyOps nests) {
  MlirOperation scope = hy_build(b, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_end(b->arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  HY_EACH (nest, nests)
    hy_clone(&inside, *nest, &(HyMap){0});
  HyOps checks = hy_collect(b->arena, scope, HY_HYBRID_CHECK);
  HY_EACH (check, checks) {
    for (int i = 0; i < hy_result_count(*check); i++)
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(*check, i), hy_operand(*check, 1 + i));
    hy_erase(*check);
  }
  return scope;
}

/* The place of an old loop that runs along the same axis of an operand, for its name. */
static MlirLocation location_for(HyAlgebra *a, const HyWrite *write, int variable) {
  HyValues parts = hy_parts_of(a, write->value);
  HY_EACH (part, parts) {
    MlirOperation load = hy_formula_op(a, *part);
    for (int axis = 0; hy_is_load(load) && axis + 1 < hy_operand_count(load); axis++) {
      if (!hy_linear_scale_of(hy_linear_of(a->arena, hy_operand(load, 1 + axis)), a->variables[variable]))
        continue;
      HyAccesses accesses = hy_accesses_to(a->arena, hy_operand(load, 0), a->root);
      HY_EACH (access, accesses)
        HY_EACH (term, access->index[axis])
          if (term->scale == 1 && term->value.ptr && hy_loop_of(term->value).ptr)
            return mlirOperationGetLocation(hy_loop_of(term->value));
    }
  }
  return hy_unnamed(mlirOperationGetLocation(a->root));
}

static bool has_operand_like(HyAlgebra *a, MlirValue formula, MlirValue score) {
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts)
    if (hy_is_load(hy_formula_op(a, *part)) && hy_follows(a, *part) == hy_follows(a, score))
      return true;
  return false;
}

static HyNewNest describe(HyAlgebra *a, HyWrites writes) {
  HyNewNest nest = {.results = writes.count};
  HY_EACH (write, writes) {
    HyValues scores = hy_scores_in(a, write->value);
    HY_EACH (score, scores)
      if (!hy_has_sides_among(a, *score, hy_variables_of(write->runs))) {
        nest.sweeps = true;
        nest.repeats |= (hy_variables_of(write->runs) & hy_follows(a, write->value) & ~hy_follows(a, *score)) != 0;
        nest.saves_bytes |= !has_operand_like(a, write->value, *score);
      }
  }
  return nest;
}

/* A scalar's nest is one iteration. */
static HyNewNest emit_nest(HyBuilder b, HyAlgebra *a, HyWrites writes) {
  HyNewNest nest = describe(a, writes);
  HyRuns runs = writes.items[0].runs;
  HyPoint *host = hy_plain_point(&b, a);
  HY_LIST(HyBounds) bounds = {0};
  HY_EACH (run, runs)
    HY_PUSH(b.arena, &bounds,
            hy_bounds_between(b.arena, hy_index_at(&b, host, run->lower), hy_index_at(&b, host, run->upper), 1));
  if (!runs.count)
    HY_PUSH(b.arena, &bounds, hy_bounds_between(b.arena, hy_linear_constant(0), hy_linear_constant(1), 1));
  HyValues variables = {0};
  for (int i = 0; i < bounds.count; i++) {
    b.location = runs.count ? location_for(a, writes.items, runs.items[i].variable) : hy_unnamed(b.location);
    MlirOperation loop = hy_loop(&b, bounds.items[i]);
    nest.loop = i ? nest.loop : loop;
    HY_PUSH(b.arena, &variables, hy_variable(loop));
    b = hy_at_end(b.arena, hy_body(loop));
  }
  b.location = hy_unnamed(b.location);
  HyPoint *point = hy_plain_point(&b, a);
  for (int i = 0; i < runs.count; i++)
    hy_fix(point, a->variables[runs.items[i].variable], variables.items[i]);
  HY_EACH (write, writes) {
    HyLinear index[HY_MAX_RANK];
    for (int axis = 0; axis < write->index.count; axis++)
      index[axis] = hy_index_at(&b, point, write->index.items[axis]);
    hy_store(&b, hy_compute_at(&b, point, write->value), write->tensor, index);
  }
  return nest;
}

const char *hy_write_anew(HyBuilder *b, HyOps old, bool shares, HyNewNests *made) {
  HyValues own = private_temporaries(b->arena, old);
  MlirOperation scope = copy_nests(b, old);
  HyAlgebra *a = hy_open_algebra(b->arena, scope);
  HyWrites writes = {0}, pieces = {0};
  HyNests nests = {0};
  const char *obstacle = hy_read_tensors(a, own, &writes);
  HY_EACH (write, writes)
    if (!obstacle && !hy_definer(write->tensor).ptr) /* It may be another argument too. */
      obstacle = hy_format(b->arena, "it writes the argument '%s'", hy_tensor_name(b->arena, write->tensor));
    else if (!obstacle)
      hy_cut_at_tests(a, *write, &pieces);
  HY_EACH (piece, pieces)
    hy_split_groups(a, piece);
  obstacle = obstacle ? obstacle : hy_deal_to_nests(b, a, pieces, shares, &nests);
  HY_EACH (nest, nests)
    HY_PUSH(b->arena, made, emit_nest(*b, a, *nest));
  hy_close_algebra(a);
  hy_erase(scope);
  return obstacle;
}
