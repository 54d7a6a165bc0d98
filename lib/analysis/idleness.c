#include "analysis/idleness.h"

#include "analysis/estimate.h"
#include "analysis/variation.h"

#include <math.h>

enum { LONGEST_TEST = 96 };

typedef enum Outcome { IDLE, DEPENDS, BUSY } Outcome;

typedef struct Walk {
  HyArena *arena;
  MlirOperation loop;
  HyVariation data; /* What is made of elements that move with the loop. */
  int length;
} Walk;

bool hy_is_testable(HyArena *arena, MlirOperation loop, MlirOperation op) {
  HyAccess access;
  if (!hy_access_of(arena, op, &access))
    return hy_is(op, HY_SCF_IF) || hy_is(op, HY_HYBRID_CHECK) || hy_is(op, HY_MEMREF_ALLOCA) || hy_is_pure(op);
  double stride = fabs(hy_stride(arena, &access, hy_variable(loop)));
  return !access.writes && !hy_defined_in(access.tensor, loop) && (stride == 0 || stride == 1);
}

static Outcome outcome_of(Walk *w, MlirBlock block);

/* A condition that every iteration has alike, such as a flag's, may be the busier way throughout. */
static Outcome outcome_of_branch(Walk *w, MlirOperation branch) {
  Outcome first = outcome_of(w, hy_block(branch, 0)), second = outcome_of(w, hy_block(branch, 1));
  if (first != second && hy_varies(&w->data, hy_operand(branch, 0)))
    return DEPENDS;
  return first > second ? first : second;
}

static bool gives_data(const Walk *w, MlirOperation op) {
  if (hy_is_load(op))
    return hy_stride(w->arena, hy_accesses_in(w->arena, op).items, hy_variable(w->loop)) != 0;
  for (int arm = 0; hy_result_count(op) && arm < hy_region_count(op); arm++)
    if (hy_operands_vary(&w->data, mlirBlockGetTerminator(hy_block(op, arm))))
      return true;
  return hy_operands_vary(&w->data, op);
}

static Outcome outcome_of(Walk *w, MlirBlock block) {
  Outcome outcome = IDLE;
  HyOps statements = block.ptr ? hy_statements(w->arena, block) : (HyOps){0};
  HY_EACH (op, statements) {
    w->length++;
    Outcome own = !hy_is_testable(w->arena, w->loop, *op) ? BUSY
                  : hy_is(*op, HY_SCF_IF)                 ? outcome_of_branch(w, *op)
                                                          : IDLE;
    if (own == BUSY)
      return BUSY;
    outcome = own == DEPENDS ? own : outcome;
    for (int i = 0; i < hy_result_count(*op) && gives_data(w, *op); i++)
      hy_map_put(w->arena, &w->data.values, mlirOperationGetResult(*op, i).ptr, op->ptr);
  }
  return outcome;
}

bool hy_idles_on_data(HyArena *arena, MlirOperation loop) {
  Walk walk = {arena, loop};
  return outcome_of(&walk, hy_body(loop)) == DEPENDS && walk.length <= LONGEST_TEST;
}
