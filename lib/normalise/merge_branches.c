/* Needs: affine loops with their checks settled.
 * Leaves: one store after an `if` whose arms both ended by storing to one element, so that the element is seen to be
 * written; and an `if` for `x = e if e > x else x`, so that it is seen to be a reduction. A half-precision scalar of
 * one iteration becomes the results of the branches that assign it.
 *
 *   if c: y[i] = a             =>    y[i] = a if c else b
 *   else: y[i] = b
 *
 *   top = e if e > top else top    =>    if e > top: top = e
 */
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/loop.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* The arm's stores, to addresses made outside the branch, that nothing later in the arm touches the tensor after. */
static HyAccesses final_stores(HyArena *arena, MlirOperation branch, int arm) {
  enum { MOST = 16 };
  HyAccesses stores = {0};
  HyMap touched = {0};
  HyOps statements = hy_statements(arena, hy_block(branch, arm));
  for (int i = statements.count - 1; i >= 0 && stores.count < MOST; i--) {
    HyAccesses accesses = hy_accesses_in(arena, statements.items[i]);
    HY_EACH (access, accesses) {
      if (hy_is_store(statements.items[i]) && !hy_map_get(&touched, access->tensor.ptr) &&
          !hy_address_inside(access, branch))
        HY_PUSH(arena, &stores, *access);
      hy_map_put(arena, &touched, access->tensor.ptr, access->tensor.ptr);
    }
  }
  return stores;
}

static bool sink_stores(HyArena *arena, MlirOperation branch) {
  if (hy_result_count(branch) || !hy_block(branch, 1).ptr)
    return false;
  HyAccesses finals[2] = {final_stores(arena, branch, 0), final_stores(arena, branch, 1)};
  HyAccesses sunk[2] = {0};
  HY_LIST(MlirType) types = {0};
  HY_EACH (first, finals[0])
    HY_EACH (second, finals[1])
      /* An update that leaves its arm would no longer be seen as one. */
      if (hy_same_address(first, second) && !hy_is_read_in(arena, first->tensor, branch)) {
        HY_PUSH(arena, &sunk[0], *first);
        HY_PUSH(arena, &sunk[1], *second);
        HY_PUSH(arena, &types, hy_type(hy_operand(first->op, 0)));
      }
  if (!types.count)
    return false;
  HyBuilder b = hy_before(arena, branch);
  MlirOperation merged = hy_if(&b, hy_operand(branch, 0), (HyTypeSpan){types.items, types.count}, true);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(arena, hy_block(merged, arm));
    HyValues values = {0};
    HY_EACH (store, sunk[arm]) {
      HY_PUSH(arena, &values, hy_operand(store->op, 0));
      hy_erase(store->op);
    }
    hy_move_block(&inside, hy_block(branch, arm));
    hy_yield(&inside, (HyValueSpan){values.items, values.count});
  }
  for (int i = 0; i < types.count; i++)
    hy_store(&b, mlirOperationGetResult(merged, i), sunk[0].items[i].tensor, sunk[0].items[i].index);
  hy_erase(branch);
  return true;
}

/* A store of `select(c, e, x)` to where `x` was just loaded from happens only if `c`. */
static bool guard_store(HyArena *arena, MlirOperation op) {
  MlirOperation select = hy_definer(hy_operand(op, 0));
  HyAccess store;
  HyAccess load;
  if (!hy_is(select, HY_ARITH_SELECT) || hy_users(arena, hy_result(select)).count > 1 ||
      !hy_access_of(arena, op, &store))
    return false;
  MlirOperation old = hy_definer(hy_operand(select, 2));
  if (!old.ptr || !hy_is_load(old) || !hy_access_of(arena, old, &load) || !hy_same_address(&load, &store) ||
      mlirOperationGetBlock(old).ptr != mlirOperationGetBlock(op).ptr || hy_address_inside(&store, hy_parent(op)))
    return false;
  for (MlirOperation between = hy_next(old); between.ptr != op.ptr; between = hy_next(between))
    if (!hy_is_pure(between) && !hy_is_load(between))
      return false;
  HyBuilder b = hy_before(arena, op);
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_operand(select, 0), (HyTypeSpan){0}, false)));
  mlirOperationSetOperand(op, 0, hy_operand(select, 1));
  hy_insert(&b, op);
  return true;
}

static MlirValue forward_through(HyArena *arena, MlirBlock block, MlirValue scalar, MlirValue value);

/* Gives the branch one more result, the scalar's value after it. */
static MlirValue forward_through_branch(HyArena *arena, MlirOperation branch, MlirValue scalar, MlirValue value) {
  HY_LIST(MlirType) types = {0};
  for (int i = 0; i <= hy_result_count(branch); i++)
    HY_PUSH(arena, &types, hy_type(i < hy_result_count(branch) ? mlirOperationGetResult(branch, i) : value));
  HyBuilder b = hy_before(arena, branch);
  MlirOperation wider = hy_if(&b, hy_operand(branch, 0), (HyTypeSpan){types.items, types.count}, true);
  for (int arm = 0; arm < 2; arm++) {
    MlirBlock old = hy_block(branch, arm);
    MlirValue *results = HY_NEW(arena, MlirValue, types.count);
    results[types.count - 1] = old.ptr ? forward_through(arena, old, scalar, value) : value;
    for (int i = 0; i < types.count - 1; i++)
      results[i] = hy_operand(mlirBlockGetTerminator(old), i);
    HyBuilder inside = hy_at_end(arena, hy_block(wider, arm));
    if (old.ptr)
      hy_move_block(&inside, old);
    hy_yield(&inside, (HyValueSpan){results, types.count});
  }
  for (int i = 0; i < types.count - 1; i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(branch, i), mlirOperationGetResult(wider, i));
  hy_erase(branch);
  return mlirOperationGetResult(wider, types.count - 1);
}

/* Replaces the block's accesses to a scalar that holds `value` at its start, and returns what it holds at its end. */
static MlirValue forward_through(HyArena *arena, MlirBlock block, MlirValue scalar, MlirValue value) {
  HY_EACH_OP (op, block) {
    if (hy_is_pure(op) || !hy_accesses_to(arena, scalar, op).count)
      continue;
    if (hy_is_load(op)) {
      hy_replace(op, value);
    } else if (hy_is_store(op)) {
      value = hy_operand(op, 0);
      hy_erase(op);
    } else {
      value = forward_through_branch(arena, op, scalar, value);
    }
  }
  return value;
}

/* A half-precision sum must be seen as one even where it passes through a scalar that branches assign, since it would
 * otherwise be rounded at each step. */
static bool forward_half(HyArena *arena, MlirOperation declaration) {
  MlirValue scalar = hy_result(declaration);
  MlirOperation loop = hy_enclosing(declaration, HY_AFFINE_FOR);
  if (!loop.ptr || hy_rank(scalar) || !hy_is_float(hy_type(scalar)) || hy_bits(hy_type(scalar)) > 16)
    return false;
  HyOps users = hy_users(arena, scalar);
  HY_EACH (user, users)
    if (hy_enclosing(*user, HY_AFFINE_FOR).ptr != loop.ptr)
      return false;
  HyBuilder b = hy_before(arena, declaration);
  forward_through(arena, mlirOperationGetBlock(declaration), scalar, hy_zero(&b, hy_element_type(hy_type(scalar))));
  return true;
}

static bool merge_branches(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps declarations = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (declaration, declarations)
    changed |= forward_half(arena, *declaration);
  HyOps branches = hy_collect(arena, function, HY_SCF_IF);
  for (int i = branches.count - 1; i >= 0; i--)
    changed |= sink_stores(arena, branches.items[i]);
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    changed |= hy_is_store(*op) && guard_store(arena, *op);
  return changed;
}

HY_EDIT_PASS(hy_merge_branches, "hybrid-merge-branches", "Put conditional stores in the form that later passes read",
             merge_branches, false);
