#include "schedule/gpu/states.h"

#include "analysis/bounds.h"
#include "ir/diagnostics.h"

/* A multiprocessor's registers. */
enum { MOST_STATE_BYTES = 256 * 1024 };

/* True if the index follows only values that are made in the loop, and not its variable. */
static bool moves_within(HyArena *arena, HyLinear index, MlirOperation loop) {
  HyValues values = {0};
  hy_linear_values(arena, index, &values);
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr || !hy_defined_in(*value, loop) || hy_same(*value, hy_variable(loop)))
      return false;
  return true;
}

static bool stands_still(HyArena *arena, HyAccesses accesses, int axis, MlirOperation loop) {
  HyLinear index = accesses.items[0].index[axis], size;
  HY_EACH (access, accesses)
    if (!hy_linear_equal(access->index[axis], index))
      return false;
  return !hy_linear_inside(index, loop) && hy_find_size(arena, accesses.items[0].tensor, axis, &size) &&
         hy_known_nonnegative(arena, index) && hy_known_at_most(arena, index, hy_linear_shift(size, -1));
}

bool hy_read_state(HyArena *arena, MlirOperation loop, MlirValue tensor, HyState *state) {
  *state = (HyState){hy_accesses_to(arena, tensor, loop), .elements = 1};
  if (hy_defined_in(tensor, loop) || !hy_is_written_in(arena, tensor, loop) || hy_rank(tensor) > HY_MAX_RANK)
    return false;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    if (stands_still(arena, state->accesses, axis, loop))
      continue;
    int64_t size = hy_static_size(tensor, axis);
    HY_EACH (access, state->accesses)
      if (!moves_within(arena, access->index[axis], loop))
        return false;
    if (size < 1 || size > MOST_STATE_BYTES / hy_bytes(hy_type(tensor)) / state->elements)
      return false;
    state->elements *= size;
    state->sizes[state->rank] = hy_linear_constant(size);
    state->axes[state->rank++] = axis;
  }
  state->is_own =
      hy_is_temporary(tensor) && mlirOperationGetBlock(hy_definer(tensor)).ptr == mlirOperationGetBlock(loop).ptr;
  return state->rank > 0;
}

/* Slices */

typedef struct Search {
  HyArena *arena;
  MlirBlock block;
  HyBounds bounds;
  HySlices *slices;
  bool has_grown;
} Search;

HyOps hy_sliced_statements(HyArena *arena, const HySlices *slices) {
  HyOps statements = {0};
  for (MlirOperation op = slices->first; op.ptr != hy_next(slices->last).ptr; op = hy_next(op))
    HY_PUSH(arena, &statements, op);
  return statements;
}

static MlirOperation sliced_loop_around(const HySlices *slices, MlirOperation op) {
  HY_EACH (loop, slices->loops)
    if (hy_contains(*loop, op))
      return *loop;
  return HY_NO_OP;
}

static const HyCut *cut_of(const HySlices *slices, MlirValue tensor) {
  HY_EACH (cut, slices->cuts)
    if (hy_same(cut->tensor, tensor))
      return cut;
  return NULL;
}

static MlirOperation loop_along(const HyAccess *access, int axis) {
  HyLinear index = access->index[axis];
  bool is_plain = index.count == 1 && !index.constant && index.items[0].scale == 1 && index.items[0].value.ptr;
  return is_plain ? hy_loop_of(index.items[0].value) : HY_NO_OP;
}

static void take_in_users(Search *s, MlirValue tensor) {
  HySlices *slices = s->slices;
  HyOps users = hy_users(s->arena, tensor);
  HY_EACH (user, users) {
    MlirOperation statement = hy_statement_in(s->block, *user);
    if (!statement.ptr)
      continue;
    MlirOperation *end = mlirOperationIsBeforeInBlock(statement, slices->first)  ? &slices->first
                         : mlirOperationIsBeforeInBlock(slices->last, statement) ? &slices->last
                                                                                 : NULL;
    if (end)
      *end = statement;
    s->has_grown |= end != NULL;
  }
}

/* False for a tensor that is declared further out. */
static bool claim(Search *s, MlirValue tensor) {
  if (!hy_is_temporary(tensor) || !hy_statement_in(s->block, hy_definer(tensor)).ptr)
    return false;
  HY_EACH (known, s->slices->temporaries)
    if (hy_same(*known, tensor))
      return true;
  if (mlirOperationGetBlock(hy_definer(tensor)).ptr == s->block.ptr)
    HY_PUSH(s->arena, &s->slices->temporaries, tensor);
  take_in_users(s, tensor);
  return true;
}

/* A store in a sliced loop must keep to that loop's index along some axis. */
static bool add_cut(Search *s, const HyAccess *store, MlirOperation loop) {
  for (int axis = store->rank - 1; axis >= 0; axis--)
    if (loop_along(store, axis).ptr == loop.ptr) {
      HY_PUSH(s->arena, &s->slices->cuts, (HyCut){store->tensor, axis});
      /* The slices then join the band around them. */
      if (!claim(s, store->tensor) && hy_is_loop(mlirBlockGetParentOperation(s->block)))
        take_in_users(s, store->tensor);
      return s->has_grown = true;
    }
  return false;
}

/* Any other access to that tensor must keep to the index of a loop like it. */
static bool add_loop(Search *s, const HyAccess *access, int axis) {
  MlirOperation loop = loop_along(access, axis), known = sliced_loop_around(s->slices, access->op);
  if (known.ptr || !loop.ptr)
    return known.ptr && known.ptr == loop.ptr;
  HY_EACH (other, s->slices->loops)
    if (hy_contains(loop, *other))
      return false;
  if (!hy_statement_in(s->block, loop).ptr || hy_has_hint(loop, "serial") ||
      !hy_bounds_equal(hy_bounds(s->arena, loop), s->bounds))
    return false;
  HY_PUSH(s->arena, &s->slices->loops, loop);
  return s->has_grown = true;
}

static bool take_access(Search *s, const HyAccess *access, bool is_settled) {
  const HyCut *cut = cut_of(s->slices, access->tensor);
  MlirOperation loop = sliced_loop_around(s->slices, access->op);
  if (cut)
    return add_loop(s, access, cut->axis);
  if (!access->writes || (loop.ptr && hy_defined_in(access->tensor, loop)))
    return true;
  return loop.ptr ? add_cut(s, access, loop) : !is_settled || claim(s, access->tensor);
}

/* A store outside the sliced loops is judged only once they are all known. */
static const char *grow(Search *s) {
  for (bool is_settled = false;; is_settled = !s->has_grown) {
    s->has_grown = false;
    HyOps statements = hy_sliced_statements(s->arena, s->slices);
    HY_EACH (statement, statements) {
      HyAccesses accesses = hy_accesses_in(s->arena, *statement);
      HY_EACH (access, accesses)
        if (!take_access(s, access, is_settled))
          return hy_format(s->arena, "the slices would share '%s'", hy_tensor_name(s->arena, access->tensor));
    }
    if (is_settled && !s->has_grown)
      return NULL;
  }
}

static bool is_used_later(HyArena *arena, MlirOperation op, MlirOperation last) {
  for (int i = 0; i < hy_result_count(op); i++) {
    HyOps users = hy_users(arena, mlirOperationGetResult(op, i));
    HY_EACH (user, users)
      if (mlirOperationIsBeforeInBlock(last, hy_statement_in(mlirOperationGetBlock(last), *user)))
        return true;
  }
  return false;
}

const char *hy_find_slices(HyArena *arena, MlirOperation inner, MlirOperation outer, HySlices *slices) {
  Search s = {arena, mlirOperationGetBlock(outer), hy_bounds(arena, inner), slices};
  *slices = (HySlices){outer, outer};
  if (inner.ptr == outer.ptr || !hy_contains(outer, inner))
    return "the first loop must lie inside the second";
  if (hy_trip_count(s.bounds) < 1 || hy_bounds_values(arena, s.bounds).count || hy_has_hint(inner, "serial"))
    return "the first loop must have constant bounds, and not be 'serial'";
  HY_PUSH(arena, &slices->loops, inner);
  const char *obstacle = grow(&s);
  HyOps statements = obstacle ? (HyOps){0} : hy_sliced_statements(arena, slices);
  HY_EACH (op, statements)
    if (hy_is(*op, HY_HYBRID_OUTPUT_TENSOR) || hy_is(*op, HY_FUNC_RETURN) || is_used_later(arena, *op, slices->last))
      return "a value that each slice would compute is used after them";
  return obstacle;
}
