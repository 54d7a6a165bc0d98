#include "analysis/distance.h"

#include "analysis/system.h"
#include "support/numbers.h"

/* For one question: the pairs of accesses that are looked at, and those that are measured. */
enum { PAIR_BUDGET = 400, MEASURE_BUDGET = 24 };

static HyLinears variables_of(HyArena *arena, HyOps loops) {
  HyLinears variables = {0};
  HY_EACH (loop, loops)
    HY_PUSH(arena, &variables, hy_linear_atom(arena, hy_variable(*loop)));
  return variables;
}

static const HyRange *measure(HyArena *arena, const HyDistance *pair, HyPairing pairing, const HyLinears variables[2]) {
  HySystem system = {.arena = arena};
  HySide one = {1, pairing.first_root};
  HySide two = {2, pairing.second_root};
  const HyFormula *formula = hy_domain(&system, one, pair->first.op, HY_NO_OP);
  formula = hy_both(&system, formula, hy_domain(&system, two, pair->second.op, pairing.second_root));
  for (int axis = 0; axis < pair->first.rank; axis++)
    formula = hy_both(&system, formula, hy_equal(&system, one, pair->first.index[axis], two, pair->second.index[axis]));
  for (int i = 0; i < pairing.order_count; i++)
    formula = hy_both(&system, formula, hy_ordered(&system, one, two, pairing.orders[i]));
  return hy_measure(&system, formula, one, variables[0], two, variables[1]);
}

HyDistances hy_distances(HyArena *arena, HyPairing pairing, HyOps first_loops, HyOps second_loops) {
  HyDistances distances = {0};
  HyAccesses ones = hy_accesses_in(arena, pairing.first_root);
  HyAccesses twos = hy_accesses_in(arena, pairing.second_root);
  if (!hy_may_conflict(arena, ones, twos, pairing)) /* This is much quicker than asking about each pair. */
    return distances;
  HyLinears variables[] = {variables_of(arena, first_loops), variables_of(arena, second_loops)};
  int pairs = 0;
  HY_EACH (one, ones)
    HY_EACH (two, twos) {
      if (!hy_same(one->tensor, two->tensor) || !(one->writes || two->writes))
        continue;
      bool is_spent = ++pairs > PAIR_BUDGET || distances.count == MEASURE_BUDGET;
      if (!is_spent && !hy_may_conflict(arena, (HyAccesses){one, 1, 1}, (HyAccesses){two, 1, 1}, pairing))
        continue;
      HyDistance distance = {*one, *two};
      distance.along = is_spent ? NULL : measure(arena, &distance, pairing, variables);
      HY_PUSH(arena, &distances, distance);
      if (is_spent)
        return distances;
    }
  return distances;
}

int64_t hy_least_skew(HyDistances distances, int outer, int inner) {
  int64_t factor = 0;
  HY_EACH (distance, distances) {
    if (!distance->along || distance->along[inner].low == INT64_MIN)
      return -1;
    factor = hy_max(factor, hy_ceil_div(-distance->along[inner].low, hy_max(distance->along[outer].low, 1)));
  }
  return factor;
}
