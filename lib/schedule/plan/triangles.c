#include "schedule/plan/triangles.h"

#include "analysis/estimate.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/split_triangle.h"
#include "support/numbers.h"

enum { FEWEST_LONG_ROWS = 8 };

/* The rows may be one tile of a much larger triangle. */
static bool is_large(const HyTriangle *t, int fewest) {
  double rows = hy_typical_trips(t->arena, t->nest.items[t->rows]);
  return rows >= fewest || (rows >= FEWEST_LONG_ROWS && hy_typical_trips(t->arena, t->slanted) >= fewest);
}

static bool propose(const HyTriangle *t, const HyStripSizes *sizes) {
  int64_t held = sizes->rows(t->arena, t->nest.items[t->rows]);
  HyStepOperands operands = {HY_NEW(t->arena, HyStepOperand, t->nest.count + 1),
                             sizes->columns ? t->nest.count + 1 : 2};
  operands.items[0].op = t->slanted;
  operands.items[1].number = held;
  for (int i = t->nest.count - 1, at = t->nest.count; sizes->columns && i >= 0; i--)
    if (i != t->rows) {
      int64_t width = sizes->columns(t->arena, t->nest.items[i], held, t->rows_are_free);
      operands.items[at--].number = width;
      held *= width ? width : hy_max(1, hy_trip_count(hy_bounds(t->arena, t->nest.items[i])));
    }
  return hy_propose(t->arena, t->slanted, &hy_split_triangle_step, operands).taken;
}

static bool is_in_marked_launch(MlirOperation op) {
  while (op.ptr && !hy_has_attr(op, HY_OWN_LAUNCH))
    op = hy_parent(op);
  return op.ptr != NULL;
}

bool hy_split_triangles(HyArena *arena, MlirOperation function, const HyStripSizes *sizes) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_LIST(HyTriangle) triangles = {0};
  HY_EACH (loop, loops) {
    HyTriangle t;
    bool nested = triangles.count && hy_contains(triangles.items[triangles.count - 1].nest.items[0], *loop);
    if (!nested && hy_find_triangle(arena, *loop, &t) && is_large(&t, sizes->fewest_rows) &&
        !hy_holds_pinned(t.nest.items[0]) && !is_in_marked_launch(*loop))
      HY_PUSH(arena, &triangles, t);
  }
  bool changed = false;
  HY_EACH (t, triangles)
    changed |= propose(t, sizes);
  return changed;
}
