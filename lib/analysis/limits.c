#include "analysis/limits.h"

#include "analysis/system.h"

bool hy_limit_is_implied(HyArena *arena, HyLinears limits, int position) {
  HySystem system = {.arena = arena, .use_ranges = true};
  const HyFormula *formula = hy_less(&system, HY_SHARED, limits.items[position], HY_SHARED, hy_linear_constant(0));
  for (int i = 0; i < limits.count; i++)
    if (i != position)
      formula =
          hy_both(&system, formula, hy_less(&system, HY_SHARED, hy_linear_constant(-1), HY_SHARED, limits.items[i]));
  return !hy_may_hold(&system, formula);
}
