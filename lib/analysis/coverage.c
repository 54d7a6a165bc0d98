#include "analysis/coverage.h"

#include "analysis/system.h"

/* How many sets of writes one question may build, and how far back it looks for a store to the very address. */
enum { SET_BUDGET = 96, LOOK_BACK = 64 };

typedef struct Question {
  HyArena *arena;
  isl_ctx *context;
  int budget;
} Question;

static bool follows_its_store(const HyAccess *read, const HyAccess *first) {
  for (const HyAccess *write = read; write-- > first && read - write < LOOK_BACK;)
    if (write->writes && hy_same_address(write, read) &&
        hy_statement_in(mlirOperationGetBlock(write->op), read->op).ptr)
      return true;
  return false;
}

/* Removes from `wanted` the cases in which some execution of `write` inside `root` writes the element `index`. With
 * `earlier`, the root is a loop around the reader, and only its earlier iterations count. */
static __isl_give isl_set *remove_written(Question *q, __isl_take isl_set *wanted, const HyAccess *write,
                                          MlirOperation root, bool earlier, const HyLinear *index) {
  if (!wanted || isl_set_plain_is_empty(wanted) == isl_bool_true)
    return wanted;
  if (q->budget-- <= 0)
    return isl_set_free(wanted);
  HySystem system = {.arena = q->arena};
  HySide side = {1, root};
  const HyFormula *formula = hy_domain(&system, side, write->op, root);
  for (int axis = 0; axis < write->rank; axis++)
    formula = hy_both(&system, formula,
                      index ? hy_equal(&system, side, write->index[axis], HY_SHARED, index[axis])
                            : hy_equal_to_named(&system, hy_format(q->arena, "%d", axis), side, write->index[axis]));
  if (earlier) {
    HyLinear variable = hy_linear_atom(q->arena, hy_variable(root));
    formula = hy_both(&system, formula, hy_less(&system, side, variable, HY_SHARED, variable));
  }
  return system.inexact ? wanted : isl_set_subtract(wanted, hy_solutions(&system, q->context, formula));
}

static bool is_empty(__isl_take isl_set *set) {
  bool empty = isl_set_is_empty(set) == isl_bool_true;
  isl_set_free(set);
  return empty;
}

static bool is_covered(Question *q, const HyAccess *read, HyAccesses accesses, MlirOperation root) {
  HySystem system = {.arena = q->arena};
  const HyFormula *domain = hy_domain(&system, HY_SHARED, read->op, HY_NO_OP);
  isl_set *wanted = hy_solutions(&system, q->context, domain);
  for (MlirOperation level = read->op; level.ptr != root.ptr; level = hy_parent(level)) {
    MlirOperation parent = hy_parent(level);
    HY_EACH (write, accesses) {
      MlirOperation statement = write->writes ? hy_statement_in(mlirOperationGetBlock(level), write->op) : HY_NO_OP;
      if (statement.ptr && statement.ptr != level.ptr && write < read)
        wanted = remove_written(q, wanted, write, statement, false, read->index);
      if (statement.ptr && parent.ptr != root.ptr && hy_is_loop(parent))
        wanted = remove_written(q, wanted, write, parent, true, read->index);
    }
  }
  return is_empty(wanted);
}

bool hy_reads_follow_writes(HyArena *arena, HyAccesses accesses, MlirOperation root) {
  Question q = {arena, NULL, SET_BUDGET};
  bool covered = true;
  HY_EACH (read, accesses)
    if (covered && !read->writes && !follows_its_store(read, accesses.items)) {
      q.context = q.context ? q.context : hy_isl_context();
      covered = q.budget-- > 0 && is_covered(&q, read, accesses, root);
    }
  if (q.context)
    hy_isl_finish(q.context);
  return covered;
}

static __isl_give isl_set *box(Question *q, int rank, const HyLinear *low, const HyLinear *high) {
  HySystem system = {.arena = q->arena};
  const HyFormula *formula = NULL;
  for (int axis = 0; axis < rank; axis++)
    formula =
        hy_both(&system, formula, hy_named_between(&system, hy_format(q->arena, "%d", axis), low[axis], high[axis]));
  return hy_solutions(&system, q->context, formula);
}

bool hy_writes_cover(HyArena *arena, HyAccesses accesses, MlirOperation root, const HyLinear *low,
                     const HyLinear *high) {
  if (!accesses.count)
    return false;
  Question q = {arena, hy_isl_context(), SET_BUDGET};
  isl_set *wanted = box(&q, accesses.items[0].rank, low, high);
  HY_EACH (write, accesses) {
    MlirOperation statement = write->writes ? hy_statement_in(hy_body(root), write->op) : HY_NO_OP;
    if (statement.ptr)
      wanted = remove_written(&q, wanted, write, statement, false, NULL);
  }
  bool covered = is_empty(wanted);
  hy_isl_finish(q.context);
  return covered;
}
