/* Needs: scheduled affine loops.
 * Leaves: one plain loop for each `while` whose rounds and iterations nothing counts. A tape or a random number does.
 *
 *   for round in 0 .. 30:  {hybrid.endless}         while is_open():
 *     for _ in 0 .. length if is_open() else 0:  =>   body
 *       body
 */
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/rounds.h"
#include "lower/common/passes.h"

/* The loop inside, if the body has nothing else but loads and arithmetic before it. */
static MlirOperation inner_loop(HyArena *arena, MlirOperation outer) {
  HyOps statements = hy_statements(arena, hy_body(outer));
  if (!statements.count)
    return HY_NO_OP;
  MlirOperation last = statements.items[--statements.count];
  HY_EACH (op, statements)
    if (!hy_is_pure(*op) && !hy_is_load(*op))
      return HY_NO_OP;
  if (!hy_is(last, HY_HYBRID_SCOPE))
    return last;
  MlirOperation first = mlirBlockGetFirstOperation(hy_body(last));
  return hy_next(first).ptr ? HY_NO_OP : first;
}

static bool only_sets_length(HyArena *arena, MlirValue value, MlirOperation loop, HyGate gate) {
  HyOps users = hy_users(arena, value);
  HY_EACH (user, users)
    if (user->ptr != loop.ptr && (!hy_is_pure(*user) || !only_sets_length(arena, hy_result(*user), loop, gate)))
      return false;
  return !hy_same(value, gate.is_open);
}

/* Runs what stands before the inner loop once more. */
static MlirValue ask_again(HyBuilder *b, MlirOperation outer, HyGate gate, HyMap *copies) {
  HY_EACH_OP (op, hy_body(outer))
    if (hy_is_pure(op) || hy_is_load(op))
      hy_clone(b, op, copies);
  return hy_mapped(copies, gate.is_open);
}

/* With the test at the end, LLVM turns each store to the flag into a jump out of the loop. */
static void join(HyArena *arena, MlirOperation outer, MlirOperation inner, HyGate gate) {
  HyBuilder b = hy_before(arena, outer);
  mlirValueReplaceAllUsesOfWith(hy_variable(outer), hy_index(&b, 0));
  b = hy_at_end(arena, hy_body(hy_if(&b, ask_again(&b, outer, gate, &(HyMap){0}), (HyTypeSpan){0}, false)));
  MlirOperation repeat = hy_build(&b, HY_SCF_WHILE, (HyOpParts){.regions = 2});
  HyBuilder step = hy_at_start(arena, hy_add_block(repeat, 0, (HyTypeSpan){0}));
  HyMap copies = {0};
  ask_again(&step, outer, gate, &copies);
  MlirOperation scope = hy_build(&step, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_end(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  hy_clone_block(&inside, hy_body(inner), &copies);
  hy_build(&step, HY_SCF_CONDITION, (HyOpParts){.operands = HY_VALUES(ask_again(&step, outer, gate, &(HyMap){0}))});
  HyBuilder between = hy_at_start(arena, hy_add_block(repeat, 1, (HyTypeSpan){0}));
  hy_yield(&between, (HyValueSpan){0});
  hy_erase(outer);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps loops = hy_collect(arena, module, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation outer = loops.items[i];
    MlirOperation inner =
        hy_has_attr(outer, HY_ENDLESS) && !hy_result_count(outer) ? inner_loop(arena, outer) : HY_NO_OP;
    HyGate gate;
    if (inner.ptr && hy_read_gate(arena, inner, &gate) && !hy_is_used(hy_variable(inner)) &&
        only_sets_length(arena, hy_variable(outer), inner, gate))
      join(arena, outer, inner, gate);
  }
  return true;
}

const HyPass hy_join_rounds = {.name = "hybrid-join-rounds",
                               .summary = "Make one loop of the rounds of a while",
                               .anchor = HY_BUILTIN_MODULE,
                               .run = run};
