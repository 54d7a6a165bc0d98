#include "analysis/statements.h"

#include "analysis/bounds.h"

/* The pairs of accesses that one loop may ask isl about. */
enum { QUESTIONS = 1500 };

typedef struct Reader {
  HyArena *arena;
  MlirOperation loop;
  HyLinears borders;
  HyMap sides; /* By access: for each axis and border, a bit for lying below it and one for lying beyond. */
  int questions;
} Reader;

static void add_needs(const Reader *r, MlirOperation op, HyMap *seen, HyAccesses *loads) {
  if (!op.ptr || !hy_contains(r->loop, op) || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(r->arena, seen, op.ptr, op.ptr);
  HyAccess access;
  if (hy_access_of(r->arena, op, &access))
    HY_PUSH(r->arena, loads, access);
  for (int i = 0; i < hy_operand_count(op); i++)
    add_needs(r, hy_definer(hy_operand(op, i)), seen, loads);
  for (int arm = 0; hy_result_count(op) && arm < hy_region_count(op); arm++)
    add_needs(r, mlirBlockGetTerminator(hy_block(op, arm)), seen, loads);
  add_needs(r, hy_parent(op), seen, loads);
}

static const uint64_t *sides_of(Reader *r, const HyAccess *access) {
  uint64_t *sides = hy_map_get(&r->sides, access->op.ptr);
  if (sides)
    return sides;
  sides = HY_NEW(r->arena, uint64_t, 2);
  for (int axis = 0, bit = 0; axis < access->rank; axis++)
    for (int i = 0; i < r->borders.count && bit < 64; i++, bit++) {
      HyLinear index = access->index[axis], border = r->borders.items[i];
      sides[0] |= (uint64_t)hy_known_at_most(r->arena, hy_linear_shift(index, 1), border) << bit;
      sides[1] |= (uint64_t)hy_known_at_most(r->arena, border, index) << bit;
    }
  hy_map_put(r->arena, &r->sides, access->op.ptr, sides);
  return sides;
}

static bool lie_apart(Reader *r, const HyAccess *a, const HyAccess *b) {
  const uint64_t *one = sides_of(r, a), *two = sides_of(r, b);
  return (one[0] & two[1]) || (one[1] & two[0]);
}

static bool is_in_update(const HyStatement *statement, const HyAccess *access) {
  return statement->is_update && (access->writes || access->op.ptr == statement->update.load.op.ptr);
}

/* True for two copies of one update, which a loop that was cut has made. */
static bool are_one_reduction(const HyStatement *a, const HyStatement *b) {
  MlirOperation stores[] = {a->accesses.items[0].op, b->accesses.items[0].op};
  for (int i = 0; i < 2; i++)
    if (hy_is_ordered_by_hint(stores[i], hy_enclosing(stores[i], HY_FUNC_FUNC)))
      return false;
  return a->is_update && b->is_update && a->update.combiner == b->update.combiner && !a->update.is_ordered &&
         !b->update.is_ordered && hy_parent(stores[0]).ptr != hy_parent(stores[1]).ptr &&
         mlirLocationEqual(mlirOperationGetLocation(stores[0]), mlirOperationGetLocation(stores[1]));
}

static bool must_precede(Reader *r, const HyStatement *first, const HyStatement *second) {
  bool commute = are_one_reduction(first, second);
  HY_EACH (a, first->accesses)
    HY_EACH (b, second->accesses) {
      if (!hy_same(a->tensor, b->tensor) || !(a->writes || b->writes) ||
          (commute && is_in_update(first, a) && is_in_update(second, b)) || lie_apart(r, a, b))
        continue;
      if (r->questions-- <= 0 || hy_may_precede(r->arena, a, b, r->loop))
        return true;
    }
  return false;
}

static void add_order(HyStatements statements, int first, int second) {
  HyStatementSet earlier = statements.items[first].after | (UINT64_C(1) << first);
  for (int i = 0; i < statements.count; i++)
    if (i == second || (statements.items[i].after >> second & 1))
      statements.items[i].after |= earlier;
}

HyStatements hy_read_statements(HyArena *arena, MlirOperation loop, HyLinears borders) {
  Reader r = {arena, loop, borders, .questions = QUESTIONS};
  HyStatements statements = {0};
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops) {
    if (hy_is_speculatable(*op) || hy_is_load(*op) || hy_is_loop(*op) || hy_name_starts(*op, "scf.") ||
        hy_is(*op, HY_AFFINE_YIELD) || hy_is(*op, HY_MEMREF_ALLOCA))
      continue;
    if (!hy_is_store(*op) || statements.count == HY_MOST_STATEMENTS)
      return (HyStatements){0};
    HyStatement statement = {.depth = hy_loops_around(arena, *op, loop).count};
    add_needs(&r, *op, &(HyMap){0}, &statement.accesses);
    statement.is_update = hy_update_of(arena, statement.accesses.items, &statement.update) && statement.update.combiner;
    HY_PUSH(arena, &statements, statement);
  }
  for (int second = 0; second < statements.count; second++)
    for (int first = statements.count - 1; first >= 0; first--)
      if (first != second && !(statements.items[second].after >> first & 1) &&
          must_precede(&r, &statements.items[first], &statements.items[second]))
        add_order(statements, first, second);
  return statements;
}
