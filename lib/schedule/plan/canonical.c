/* The stages with nothing to choose: each takes one step wherever that applies. The steps' files have the examples. */
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"

static bool interchange(HyArena *arena, MlirOperation function) {
  return hy_propose_interchange(arena, function);
}

static bool promote(HyArena *arena, MlirOperation function) {
  return hy_propose(arena, function, &hy_promote_step, HY_NO_OPERANDS).taken;
}

static bool carry(HyArena *arena, MlirOperation function) {
  return hy_propose(arena, function, &hy_carry_step, HY_NO_OPERANDS).taken;
}

HY_PLAN_PASS(hy_interchange, "hybrid-interchange", "Put each perfect nest in canonical order", interchange, false);
HY_PLAN_PASS(hy_promote, "hybrid-promote", "Keep an element that a loop updates in a scalar", promote, false);
HY_PLAN_PASS(hy_cpu_carry_values, "hybrid-cpu-carry-values", "Keep a recurrence's latest elements in scalars", carry,
             false);
