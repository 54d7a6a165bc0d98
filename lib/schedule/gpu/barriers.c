/* Two statements need a barrier between them if different members of a team may touch one element, and one writes. */
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"

enum { MOST_PENDING = 48 };

typedef struct Statement {
  MlirOperation op;
  HyRole role;
  HyAccesses accesses; /* Those that other members can see. */
  bool writes;
} Statement;

typedef HY_LIST(Statement) Statements;

static Statement read_statement(HyArena *arena, const HyMapping *mapping, MlirOperation op) {
  Statement statement = {op, hy_role_of(arena, mapping, op)};
  HyAccesses accesses = hy_accesses_in(arena, op);
  HY_EACH (access, accesses)
    if (!hy_is_replicated(arena, mapping, access->tensor) && hy_owned_axis(arena, mapping, access->tensor) < 0 &&
        !(statement.role == HY_SPREAD && hy_defined_in(access->tensor, op))) {
      HY_PUSH(arena, &statement.accesses, *access);
      statement.writes |= access->writes;
    }
  return statement;
}

/* True if each member gets the same iterations of both. */
static bool are_dealt_alike(HyArena *arena, const HySpread *a, const HySpread *b) {
  if (a->loops.count != b->loops.count || a->layout.fast != b->layout.fast || a->layout.lanes != b->layout.lanes)
    return false;
  for (int i = 0; i < a->loops.count; i++)
    if (!hy_bounds_equal(hy_bounds(arena, a->loops.items[i]), hy_bounds(arena, b->loops.items[i])))
      return false;
  return true;
}

static bool conflict(HyArena *arena, const HyMapping *mapping, const Statement *a, const Statement *b) {
  if ((!a->writes && !b->writes) || (a->role == HY_LEADER && b->role == HY_LEADER))
    return false;
  const HySpread *first = hy_spread_at(mapping, a->op);
  const HySpread *second = hy_spread_at(mapping, b->op);
  if (!first || !second || !are_dealt_alike(arena, first, second))
    return hy_may_conflict(arena, a->accesses, b->accesses, (HyPairing){a->op, b->op, NULL, 0});
  for (int i = 0; i < first->loops.count; i++)
    for (int sign = -1; sign <= 1; sign += 2) {
      HyOrder order = {hy_variable(first->loops.items[i]), hy_variable(second->loops.items[i]), sign};
      if (hy_may_conflict(arena, a->accesses, b->accesses, (HyPairing){a->op, b->op, &order, 1}))
        return true;
    }
  return false;
}

/* An array that the loop declares is the same shared memory in each iteration. */
static bool iterations_meet(HyArena *arena, const Statement *loop) {
  HY_EACH (access, loop->accesses)
    if (hy_defined_in(access->tensor, loop->op))
      return true;
  HyOrder order = {hy_variable(loop->op), hy_variable(loop->op), -1};
  return hy_may_conflict(arena, loop->accesses, loop->accesses, (HyPairing){loop->op, loop->op, &order, 1});
}

/* Returns whether anything is left that no barrier follows. */
static bool place_in(HyArena *arena, const HyMapping *mapping, MlirBlock block) {
  Statements pending = {0};
  HyOps ops = hy_statements(arena, block);
  HY_EACH (op, ops) {
    if (hy_is_pure(*op))
      continue;
    Statement statement = read_statement(arena, mapping, *op);
    if (!statement.accesses.count)
      continue;
    bool waits = pending.count >= MOST_PENDING;
    HY_EACH (earlier, pending)
      waits = waits || conflict(arena, mapping, earlier, &statement);
    if (waits) {
      HyBuilder b = hy_before(arena, *op);
      hy_barrier(&b);
      pending.count = 0;
    }
    for (int region = 0; statement.role == HY_TOGETHER && region < hy_region_count(*op) && hy_block(*op, region).ptr;
         region++) {
      HyBuilder end = hy_at_end(arena, hy_block(*op, region));
      if (place_in(arena, mapping, end.block) && hy_is_loop(*op) && statement.writes &&
          iterations_meet(arena, &statement))
        hy_barrier(&end);
    }
    HY_PUSH(arena, &pending, statement);
  }
  return pending.count > 0;
}

void hy_place_barriers(HyArena *arena, const HyMapping *mapping) {
  place_in(arena, mapping, hy_body(mapping->body));
}
