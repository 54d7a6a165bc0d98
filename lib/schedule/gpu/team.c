#include "schedule/gpu/team.h"

#include "ir/diagnostics.h"
#include "ir/range.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "support/numbers.h"

/* A member's share is written out if it is this short, so that what it loads can stay in registers. */
enum { MOST_WRITTEN_OUT = 32, MOST_STEPS = 16, MOST_GUARDED_STEPS = 4, MOST_OPERATIONS = 1200 };

typedef struct Step {
  MlirOperation op;
  HyRole role;
} Step;

typedef HY_LIST(Step) Steps;

static void find_steps(HyArena *arena, const HyMapping *mapping, MlirOperation parent, Steps *steps) {
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++)
    HY_EACH_OP (op, hy_block(parent, region)) {
      HyRole role = hy_is_pure(op) ? HY_UNIFORM : hy_role_of(arena, mapping, op);
      if (role == HY_TOGETHER)
        find_steps(arena, mapping, op, steps);
      else if (role != HY_UNIFORM)
        HY_PUSH(arena, steps, (Step){op, role});
    }
}

static void share_array(HyArena *arena, const HyTeam *team, MlirValue array) {
  int rank = hy_rank(array);
  int64_t *sizes = HY_NEW(arena, int64_t, rank + 1);
  sizes[0] = team->mapping->teams;
  for (int axis = 0; axis < rank; axis++)
    sizes[axis + 1] = hy_static_size(array, axis);
  HyBuilder b = hy_before(arena, hy_definer(array));
  MlirValue shared = hy_shared_temporary(&b, hy_element_type(hy_type(array)), rank + 1, sizes);
  HyAccesses accesses = hy_accesses_to(arena, array, team->mapping->body);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access); /* Its index may have been loaded from the same array. */
    HyLinear *index = HY_NEW(arena, HyLinear, rank + 1);
    index[0] = team->number;
    for (int axis = 0; axis < rank; axis++)
      index[axis + 1] = access->index[axis];
    hy_redirect(arena, access->op, shared, index, true);
  }
}

/* The index is a constant in each copy of a spread that is written out, so LLVM can give the elements registers. */
static MlirValue keep_own_part(HyArena *arena, const HyMapping *mapping, MlirValue array, int axis) {
  HyAccesses accesses = hy_accesses_to(arena, array, mapping->body);
  int64_t lanes = 1;
  HY_EACH (spread, mapping->spreads)
    lanes = hy_contains(spread->loops.items[0], accesses.items[0].op) ? spread->layout.lanes : lanes;
  HyBuilder b = hy_before(arena, hy_definer(array));
  HyLinear *sizes = hy_sizes(&b, array);
  sizes[axis] = hy_linear_constant(hy_ceil_div(sizes[axis].constant, lanes * mapping->members) * lanes);
  MlirValue part = hy_temporary(&b, hy_element_type(hy_type(array)), hy_rank(array), sizes);
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access);
    HyLinear *index = hy_copy(arena, access->index, sizeof(HyLinear) * (size_t)access->rank);
    HyLinear lane = hy_linear_add(arena, index[axis], -lanes, hy_linear_floordiv(arena, index[axis], lanes));
    index[axis] = hy_linear_add(arena, lane, lanes, hy_linear_floordiv(arena, index[axis], lanes * mapping->members));
    hy_redirect(arena, access->op, part, index, true);
  }
  return part;
}

static bool uses_any(HyArena *arena, MlirOperation loop, HyValues tensors) {
  HY_EACH (tensor, tensors)
    if (hy_accesses_to(arena, *tensor, loop).count)
      return true;
  return false;
}

/* With no `operations`, the share is written out however long it is. */
static void deal(HyBuilder b, const HyTeam *team, const HySpace *space, int operations, bool jam) {
  int members = team->mapping->members;
  int64_t steps = hy_ceil_div(hy_range_of(space->total).high, members);
  int lanes = space->layout.lanes;
  if (steps > 1 && operations &&
      (steps > (space->total.count ? MOST_GUARDED_STEPS : MOST_STEPS) || steps * lanes > MOST_WRITTEN_OUT ||
       steps * lanes * operations > MOST_OPERATIONS)) {
    MlirOperation loop = hy_loop(&b, hy_bounds_between(b.arena, team->member, space->total, members));
    hy_emit_position(hy_at_end(b.arena, hy_body(loop)), space, hy_linear_atom(b.arena, hy_variable(loop)), jam);
    return;
  }
  for (int64_t step = 0; step < steps; step++) {
    HyLinear position = hy_linear_shift(team->member, step * members);
    hy_emit_position(hy_open_guard(&b, hy_below(&b, position, space->total)), space, position, jam);
  }
}

static void remark_on(const HyTeam *team, const HySpread *spread) {
  HY_EACH (loop, spread->loops)
    hy_remark(*loop, "parallel", "among the %d threads of a team", team->mapping->members);
  if (spread->layout.lanes > 1)
    hy_remark(spread->loops.items[spread->layout.wide], "vectorized", "%d", spread->layout.lanes);
  if (!spread->dependences.reductions.count)
    return;
  if (team->mapping->across)
    hy_remark(spread->loops.items[0], "columns", "partial results meet in shared memory");
  else
    hy_remark(spread->loops.items[0], "shuffles", "partial results meet by shuffles%s",
              team->mapping->members > HY_WARP_THREADS ? " and in shared memory" : "");
}

static void spread_out(HyArena *arena, const HyTeam *team, const HySpread *spread, HyValues parts) {
  MlirOperation root = spread->loops.items[0];
  int count = spread->dependences.reductions.count;
  HyLinear own = hy_linear_constant(0);
  remark_on(team, spread);
  HyBuilder b = hy_before(arena, root);
  HyLinear time =
      hy_linear_add(arena, hy_linear_atom(arena, hy_variable(root)), -1, hy_lower_bound(&b, hy_bounds(arena, root)));
  HyPartials *partials = HY_NEW(arena, HyPartials, count);
  for (int i = 0; i < count; i++) {
    partials[i] = hy_make_partials(&b, &spread->dependences.reductions.items[i], hy_linear_constant(2));
    hy_reset_partial(b, &partials[i], own);
  }
  for (int i = 0; i < count; i++)
    hy_use_partial(arena, &partials[i], root, own, time);
  int operations = uses_any(arena, root, parts) ? 0 : hy_collect(arena, root, NULL).count;
  HyBuilder active = hy_open_guard(&b, team->is_active);
  HySpace space = hy_space(&active, spread->loops, root, spread->layout);
  HySpace rest;
  bool has_rest = hy_split_rest(&active, &space, &rest);
  deal(active, team, &space, operations, !count);
  if (has_rest)
    deal(active, team, &rest, operations, !count);
  if (count)
    hy_merge_team(&b, team, partials, count);
  for (int i = 0; i < count; i++)
    hy_finish_partials(b, &partials[i], own);
  hy_erase(root);
}

bool hy_form_team(HyArena *arena, const HyTeam *team) {
  const HyMapping *mapping = team->mapping;
  Steps steps = {0};
  find_steps(arena, mapping, mapping->body, &steps);
  HyValues arrays = hy_team_arrays(arena, mapping);
  hy_place_barriers(arena, mapping);
  HY_EACH (step, steps)
    if (step->role == HY_LEADER) {
      HyBuilder b = hy_before(arena, step->op);
      b = hy_open_guard(&b, hy_and(&b, team->is_active, hy_below(&b, team->member, hy_linear_constant(1))));
      hy_insert(&b, step->op);
    }
  HyValues parts = {0};
  HyOps declared = hy_collect(arena, mapping->body, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, declared) {
    int axis = hy_owned_axis(arena, mapping, hy_result(*temporary));
    if (axis >= 0)
      HY_PUSH(arena, &parts, keep_own_part(arena, mapping, hy_result(*temporary), axis));
  }
  HY_EACH (array, arrays)
    share_array(arena, team, *array);
  HY_EACH (spread, mapping->spreads)
    spread_out(arena, team, spread, parts);
  HyOps temporaries = hy_collect(arena, mapping->body, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    if (hy_is_shared(hy_result(*temporary)))
      return true;
  return false;
}
