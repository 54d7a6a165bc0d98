/* Needs: affine loops with their checks settled.
 * Leaves: `if x[j] > top: top = x[j]; best = j` in place of `if x[j] > x[best]: best = j`, which makes it a reduction.
 *
 *   for j:                           top = x[best]
 *     if x[j] > x[best]:       =>    for j:
 *       best = j                       if x[j] > top: top = x[j]; best = j
 */
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"

enum { LONGEST_BODY = 64 };

typedef struct Search {
  MlirOperation loop, check;
  HyOps chain;   /* From the load of `best` to that of `x[best]`, last first. */
  HyAccess held; /* `x[best]`. */
  int axis;
} Search;

static bool is_cast(MlirOperation op) {
  return hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_TRUNCI) || hy_is(op, HY_ARITH_EXTSI);
}

static MlirValue before_casts(HyArena *arena, MlirValue value, HyOps *casts) {
  for (; is_cast(hy_definer(value)) && hy_bits(hy_type(value)) >= 32; value = hy_operand(hy_definer(value), 0))
    HY_PUSH(arena, casts, hy_definer(value));
  return value;
}

/* The check must say only that the index is within the axis, which holds for one that was used already. */
static bool checks_only_the_axis(HyArena *arena, const Search *search) {
  MlirOperation compare = hy_definer(hy_operand(search->check, 0));
  HyLinear size;
  for (int i = 2; i < hy_operand_count(search->check); i++)
    if (hy_defined_in(hy_operand(search->check, i), search->loop))
      return false;
  return hy_is(compare, HY_ARITH_CMPI) && hy_int_attr(compare, HY_ATTR_PREDICATE, 0) == HY_ULT &&
         hy_same(hy_operand(compare, 0), hy_operand(search->check, 1)) &&
         !hy_defined_in(hy_operand(compare, 1), search->loop) && hy_users(arena, hy_result(search->check)).count == 1 &&
         hy_find_size(arena, search->held.tensor, search->axis, &size) &&
         hy_linear_equal(size, hy_linear_of(arena, hy_operand(compare, 1)));
}

/* The scalar that holds the load's one changing index, or null. */
static MlirValue find_best(HyArena *arena, Search *search) {
  search->axis = -1;
  for (int axis = 0; axis < search->held.rank; axis++)
    if (hy_linear_inside(search->held.index[axis], search->loop)) {
      if (search->axis >= 0)
        return HY_NO_VALUE;
      search->axis = axis;
    }
  HyLinear index = search->axis < 0 ? (HyLinear){0} : search->held.index[search->axis];
  if (index.count != 1 || index.constant || index.items[0].scale != 1 || !index.items[0].value.ptr)
    return HY_NO_VALUE;
  search->check = hy_definer(index.items[0].value);
  if (!hy_is(search->check, HY_HYBRID_CHECK) || hy_result_count(search->check) != 1 ||
      !checks_only_the_axis(arena, search))
    return HY_NO_VALUE;
  HY_PUSH(arena, &search->chain, search->check);
  HY_PUSH(arena, &search->chain, hy_definer(hy_operand(search->check, 0)));
  MlirOperation load = hy_definer(before_casts(arena, hy_operand(search->check, 1), &search->chain));
  if (!load.ptr || !hy_is_load(load) || hy_parent(load).ptr != search->loop.ptr || hy_rank(hy_operand(load, 0)))
    return HY_NO_VALUE;
  HY_PUSH(arena, &search->chain, load);
  return hy_defined_in(hy_operand(load, 0), search->loop) ? HY_NO_VALUE : hy_operand(load, 0);
}

/* The element at the index that `store` records, if the loop's body has loaded it by then. */
static MlirValue find_candidate(HyArena *arena, const Search *search, MlirOperation store) {
  MlirValue place = before_casts(arena, hy_operand(store, 0), &(HyOps){0});
  if (!mlirTypeIsAIndex(hy_type(place)))
    return HY_NO_VALUE;
  HyRange range = hy_value_range(place);
  if (hy_bits(hy_type(hy_operand(store, 0))) < 64 && (range.low < INT32_MIN || range.high > INT32_MAX))
    return HY_NO_VALUE;
  HyAccess wanted = search->held;
  HyLinear *index = hy_copy(arena, wanted.index, sizeof(HyLinear) * (size_t)wanted.rank);
  index[search->axis] = hy_linear_of(arena, place);
  wanted.index = index;
  bool passed_held = false;
  HY_EACH_OP (op, hy_body(search->loop)) {
    HyAccess access;
    if (hy_contains(op, store))
      break;
    passed_held |= op.ptr == search->held.op.ptr;
    if (hy_access_of(arena, op, &access) && hy_same_address(&access, &wanted))
      wanted.op = op;
  }
  return passed_held && wanted.op.ptr != search->held.op.ptr ? hy_result(wanted.op) : HY_NO_VALUE;
}

static void keep(HyArena *arena, const Search *search, MlirOperation store, MlirValue candidate) {
  hy_remark(search->loop, "kept", "the best element of '%s' is kept beside its index",
            hy_tensor_name(arena, search->held.tensor));
  HyBuilder b = hy_before(arena, search->loop);
  MlirValue top = hy_temporary(&b, hy_type(candidate), 0, NULL);
  HyBounds bounds = hy_bounds(arena, search->loop);
  MlirValue runs = hy_within_bounds(&b, hy_lower_bound(&b, bounds), bounds);
  b = hy_at_end(arena, hy_body(hy_if(&b, runs, (HyTypeSpan){0}, false)));
  HyMap map = {0};
  for (int i = search->chain.count - 1; i >= 0; i--)
    hy_clone(&b, search->chain.items[i], &map);
  HyLinear *index = hy_copy(arena, search->held.index, sizeof(HyLinear) * (size_t)search->held.rank);
  index[search->axis] = hy_linear_atom(arena, hy_mapped(&map, hy_result(search->check)));
  hy_store(&b, hy_load(&b, search->held.tensor, index), top, NULL);
  b = hy_before(arena, store);
  hy_store(&b, candidate, top, NULL);
  b = hy_before(arena, search->held.op);
  hy_replace(search->held.op, hy_load(&b, top, NULL));
  hy_erase(search->check);
}

static bool keep_best_in(HyArena *arena, MlirOperation loop) {
  HyOps statements = hy_statements(arena, hy_body(loop));
  if (statements.count > LONGEST_BODY)
    return false;
  HY_EACH (op, statements) {
    Search search = {loop};
    MlirValue best =
        hy_is_load(*op) && hy_access_of(arena, *op, &search.held) ? find_best(arena, &search) : HY_NO_VALUE;
    if (!best.ptr || hy_defined_in(search.held.tensor, loop) || hy_is_written_in(arena, search.held.tensor, loop))
      continue;
    HyAccesses accesses = hy_accesses_to(arena, best, loop);
    if (accesses.count != 2 || !accesses.items[1].writes)
      continue;
    MlirValue candidate = find_candidate(arena, &search, accesses.items[1].op);
    if (candidate.ptr) {
      keep(arena, &search, accesses.items[1].op, candidate);
      return true;
    }
  }
  return false;
}

static bool keep_best_value(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= keep_best_in(arena, *loop);
  return changed;
}

HY_EDIT_PASS(hy_keep_best_value, "hybrid-keep-best-value", "Keep the element that a search compares with in a scalar",
             keep_best_value, false);
