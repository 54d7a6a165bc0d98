/* reload i k+2: from that statement on, a value that loop `i` stores, to a tensor that it touches nowhere else, is read
 * back from there. A `distribute` at that place then need not keep it.
 *
 *   y[i] = s                  y[i] = s
 *   top = max(top, s)    =>   top = max(top, y[i])
 */
#include "ir/access.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

/* Returns the load, which stands just before `cut`. */
static MlirOperation read_back(HyArena *arena, const HyAccess *store, MlirOperation cut) {
  MlirValue value = hy_operand(store->op, 0);
  HyOps users = hy_users(arena, value);
  HyBuilder b = hy_before(arena, cut);
  MlirValue loaded = hy_load(&b, store->tensor, store->index);
  HY_EACH (user, users) {
    MlirOperation statement = hy_statement_in(b.block, *user);
    bool is_later = statement.ptr && mlirOperationIsBeforeInBlock(hy_definer(loaded), statement);
    for (int i = 0; is_later && i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), value))
        mlirOperationSetOperand(*user, i, loaded);
  }
  return hy_definer(loaded);
}

static const char *reload(HyStep *step) {
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  MlirOperation root = step->operands.items[0].op;
  MlirOperation cut = step->operands.items[1].op;
  if (!hy_contains(root, hy_parent(cut)))
    return "the statement must lie inside the loop";
  HyAccessGroups groups = hy_accesses_by_tensor(step->arena, root);
  HY_EACH (group, groups) {
    const HyAccess *store = group->items;
    if (group->count == 1 && store->writes && mlirOperationGetBlock(store->op).ptr == mlirOperationGetBlock(cut).ptr &&
        mlirOperationIsBeforeInBlock(store->op, cut) && !hy_defined_in(store->tensor, root))
      cut = read_back(step->arena, store, cut);
  }
  if (cut.ptr == step->operands.items[1].op.ptr)
    return "no store before the statement is the loop's only access to its tensor";
  HY_PUSH(step->arena, &step->made, cut);
  return NULL;
}

const HyStepKind hy_reload_step = {"reload", "LOOP STATEMENT", "ls", HY_GPU_ONLY, reload};
