/* Whether one access may come before another to the same element. What is not disproved counts as possible. */
#include "analysis/dependence.h"
#include "autodiff/steps.h"

/* How many pairs of executions one question gives to the dependence analysis. */
enum { BUDGET = 64 };

static bool may_meet(HyAccess first, HyAccess second, HyPairing pairing, int *budget) {
  if (!first.rank || (*budget)-- <= 0)
    return true;
  HyArena arena = {0};
  bool meets = hy_may_conflict(&arena, (HyAccesses){&first, 1, 1}, (HyAccesses){&second, 1, 1}, pairing);
  hy_arena_free(&arena);
  return meets;
}

/* At each level, the second may stand in a later statement, or in a later iteration of the loop that holds both. */
static bool may_precede(const HyAccess *first, const HyAccess *second, MlirOperation root, int *budget) {
  if ((!first->writes && !second->writes) || !hy_same(first->tensor, second->tensor))
    return false;
  MlirOperation declaration = hy_definer(first->tensor);
  MlirBlock home = declaration.ptr ? mlirOperationGetBlock(declaration) : mlirBlockArgumentGetOwner(first->tensor);
  for (MlirOperation level = first->op; level.ptr != root.ptr; level = hy_parent(level)) {
    MlirBlock block = mlirOperationGetBlock(level);
    MlirOperation other = hy_statement_in(block, second->op);
    if (other.ptr && other.ptr != level.ptr && mlirOperationIsBeforeInBlock(level, other) &&
        may_meet(*first, *second, (HyPairing){level, other}, budget))
      return true;
    if (block.ptr == home.ptr)
      break;
    MlirOperation loop = hy_parent(level);
    if (other.ptr && hy_is_loop(loop) &&
        may_meet(*first, *second, (HyPairing){loop, loop, &(HyOrder){hy_variable(loop), hy_variable(loop), -1}, 1},
                 budget))
      return true;
  }
  return false;
}

bool hy_any_before(HyAccesses others, const HyAccess *access, MlirOperation root) {
  int budget = BUDGET;
  HY_EACH (other, others)
    if ((!root.ptr || hy_contains(root, other->op)) && may_precede(other, access, root, &budget))
      return true;
  return false;
}

bool hy_any_after(HyAccesses others, const HyAccess *access, MlirOperation root) {
  int budget = BUDGET;
  for (int i = others.count - 1; i >= 0; i--)
    if ((!root.ptr || hy_contains(root, others.items[i].op)) && may_precede(access, &others.items[i], root, &budget))
      return true;
  return false;
}

HyAccesses hy_only_stores(HyArena *arena, HyAccesses accesses) {
  HyAccesses stores = {0};
  HY_EACH (access, accesses)
    if (access->writes)
      HY_PUSH(arena, &stores, *access);
  return stores;
}
