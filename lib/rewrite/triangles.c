#include "rewrite/triangles.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "rewrite/stress.h"
#include "support/numbers.h"

enum { FEWEST_ROWS = 96, FEWEST_LONG_ROWS = 8 };

typedef struct Triangle {
  HyArena *arena;
  HyOps nest; /* From the outermost loop that moves inside a strip down to the parent of `slanted`. */
  int rows;   /* The position of the loop that the bound follows. */
  MlirOperation slanted;
  bool upper; /* It is the upper bound that does. */
  bool grows;
  bool rows_are_free;
  bool rows_push; /* Each row updates the later ones, instead of reading the earlier ones. */
} Triangle;

static bool is_plain(HyArena *arena, MlirOperation loop, MlirOperation top) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && !hy_bounds_inside(bounds, top) &&
         hy_has_modest_bounds(arena, loop);
}

static bool find_slant(Triangle *t, MlirOperation rows) {
  HyBounds bounds = hy_bounds(t->arena, t->slanted);
  MlirValue variable = hy_variable(rows);
  if (bounds.step != 1 || bounds.lower.count != 1 || bounds.upper.count != 1 ||
      !hy_has_modest_bounds(t->arena, t->slanted))
    return false;
  t->upper = hy_linear_uses(bounds.upper.items[0], variable);
  HyLinear moving = t->upper ? bounds.upper.items[0] : bounds.lower.items[0];
  HyLinear fixed = t->upper ? bounds.lower.items[0] : bounds.upper.items[0];
  int64_t scale = hy_linear_scale_of(moving, variable);
  t->grows = (scale > 0) == t->upper;
  HyLinear rest = hy_linear_add(t->arena, moving, -scale, hy_linear_atom(t->arena, variable));
  return (scale == 1 || scale == -1) && !hy_linear_inside(fixed, t->nest.items[0]) &&
         !hy_linear_inside(rest, t->nest.items[0]);
}

/* The loop that, with the rows, spans a register tile: one of the nest, or the slanted loop itself. */
static bool has_reuse(const Triangle *t, MlirOperation rows, int *first) {
  HyOps children = hy_child_loops(t->arena, t->slanted);
  HY_EACH (child, children)
    if (hy_has_outer_product(t->arena, *child, rows, t->slanted))
      return true;
  for (int i = t->nest.count - 1; i >= 0; i--)
    if (t->nest.items[i].ptr != rows.ptr && hy_has_outer_product(t->arena, t->slanted, rows, t->nest.items[i])) {
      *first = (int)hy_min(*first, i);
      return true;
    }
  return false;
}

static bool find_triangle(HyArena *arena, MlirOperation slanted, Triangle *t) {
  MlirOperation top = hy_parent(slanted);
  if (!hy_is_loop(top) || hy_child_loops(arena, top).count > 1 || hy_trip_count(hy_bounds(arena, slanted)) >= 0)
    return false;
  while (hy_is_loop(hy_parent(top)) && hy_only_child(hy_parent(top)).ptr && hy_bounds(arena, hy_parent(top)).step == 1)
    top = hy_parent(top);
  *t = (Triangle){arena, hy_loops_around(arena, slanted, top), .slanted = slanted};
  while (t->rows < t->nest.count && !find_slant(t, t->nest.items[t->rows]))
    t->rows++;
  int first = t->rows;
  if (t->rows == t->nest.count || !has_reuse(t, t->nest.items[t->rows], &first))
    return false;
  t->nest = (HyOps){t->nest.items + first, t->nest.count - first, 0};
  t->rows -= first;
  for (int i = 0; i < t->nest.count; i++) {
    bool free = hy_is_independent(arena, t->nest.items[i], t->nest.items[0]);
    if (!is_plain(arena, t->nest.items[i], t->nest.items[0]) || (!free && i != t->rows))
      return false;
    t->rows_are_free |= free && i == t->rows;
  }
  t->rows_push = !t->rows_are_free && !t->grows && hy_is_independent(arena, slanted, slanted);
  /* The rows may be one tile of a much larger triangle. */
  double rows = hy_typical_trips(arena, t->nest.items[t->rows]);
  return rows >= (hy_stress(slanted) ? 3 : FEWEST_ROWS) ||
         (rows >= FEWEST_LONG_ROWS && hy_typical_trips(arena, slanted) >= FEWEST_ROWS);
}

/* The rectangle comes first in the triangle's own order, or by reordering a sum where the rows need that. */
static bool may_reorder(const Triangle *t) {
  if (t->rows_are_free || t->upper)
    return true;
  HyDependences dependences = hy_dependences(t->arena, t->slanted, t->slanted);
  HY_EACH (reduction, dependences.reductions)
    if (!reduction->update.combiner)
      return false;
  return dependences.carry != HY_SEQUENTIAL;
}

/* Splits the slanted loop in two, and returns the second. */
static MlirOperation split_slanted(const Triangle *t, MlirOperation strips) {
  HyArena *arena = t->arena;
  HyBounds bounds = hy_bounds(arena, t->slanted);
  HyLinear shortest_row =
      hy_linear_shift(hy_linear_atom(arena, hy_variable(strips)), t->grows ? 0 : hy_bounds(arena, strips).step - 1);
  HyBounds rectangle = hy_bounds_substitute(arena, bounds, hy_variable(t->nest.items[t->rows]), shortest_row);
  /* `j <= i` is cut at the strip's start, as `j < i` is, so that the rectangle is whole vectors wide. */
  if (t->upper && t->grows && rectangle.upper.items[0].constant == 1)
    rectangle.upper.items[0].constant = 0;
  HyBounds triangle = t->upper ? hy_bounds_from(arena, bounds, rectangle.upper.items[0])
                               : hy_bounds_below(arena, bounds, rectangle.lower.items[0]);
  bool rectangle_first = t->rows_are_free ? t->upper : !t->rows_push;
  HyBuilder b = hy_after(arena, t->slanted);
  hy_set_bounds(arena, t->slanted, rectangle_first ? rectangle : triangle);
  return hy_copy_loop(&b, t->slanted, rectangle_first ? triangle : rectangle);
}

/* The first piece of each row is to overtake the second piece of earlier rows, and all rows to run the rectangle
 * in step. */
static bool rows_may_overtake(const Triangle *t, MlirOperation second) {
  MlirOperation rows = t->nest.items[t->rows];
  HyAccesses pieces[2] = {0};
  int piece = 0;
  HY_EACH_OP (op, mlirOperationGetBlock(second)) {
    HyAccesses accesses = hy_accesses_in(t->arena, op);
    piece |= op.ptr == second.ptr;
    HY_EACH (access, accesses)
      HY_PUSH(t->arena, &pieces[piece], *access);
  }
  HyPairing earlier = {t->nest.items[0], t->nest.items[0], &(HyOrder){hy_variable(rows), hy_variable(rows), -1}, 1};
  return !hy_may_conflict(t->arena, pieces[1], pieces[0], earlier) &&
         (t->rows_push || !hy_may_conflict(t->arena, pieces[0], pieces[0], earlier));
}

/* Puts tile loops around the nest, and returns the one over strips of rows. */
static MlirOperation cut_into_strips(const Triangle *t, const HyStripSizes *sizes) {
  uint64_t stress = hy_stress(t->slanted);
  MlirOperation rows = t->nest.items[t->rows];
  int64_t strip = stress ? 2 + hy_stress_choice(&stress, 4) : sizes->rows(t->arena, rows);
  int64_t *widths = HY_NEW(t->arena, int64_t, t->nest.count);
  int64_t held = strip;
  for (int i = t->nest.count - 1; sizes->columns && i >= 0; i--)
    if (i != t->rows) {
      widths[i] = sizes->columns(t->arena, t->nest.items[i], held, t->rows_are_free);
      held *= widths[i] ? widths[i] : hy_max(1, hy_trip_count(hy_bounds(t->arena, t->nest.items[i])));
    }
  HyOps order = {0};
  for (int i = 0; i < t->nest.count; i++)
    if (widths[i])
      HY_PUSH(t->arena, &order, hy_strip_mine(t->arena, t->nest.items[i], widths[i]));
  MlirOperation strips = hy_strip_mine(t->arena, rows, strip);
  HY_PUSH(t->arena, &order, strips);
  HY_EACH (loop, t->nest)
    HY_PUSH(t->arena, &order, *loop);
  hy_permute(t->arena, order);
  return strips;
}

/* The rewrite is tried on the nest itself, with a copy beside it that stays if the analysis says no. */
static void split(const Triangle *t, const HyStripSizes *sizes) {
  HyBuilder b = hy_after(t->arena, t->nest.items[0]);
  MlirOperation original = hy_clone(&b, t->nest.items[0], &(HyMap){0});
  MlirOperation strips = cut_into_strips(t, sizes);
  MlirOperation second = split_slanted(t, strips);
  HyOps cuts = {&second, 1, 1};
  if ((!t->rows_are_free && !rows_may_overtake(t, second)) || hy_distribution_bytes(t->arena, t->nest, cuts) < 0 ||
      hy_distribution_bytes(t->arena, t->nest, cuts) > 64) {
    hy_erase(hy_statement_in(mlirOperationGetBlock(original), strips));
    return;
  }
  hy_remark(t->nest.items[t->rows], "triangular", "strips of %d rows are split into a rectangle and a triangle",
            (int)hy_bounds(t->arena, strips).step);
  HyOps pieces = hy_distribute(t->arena, t->nest, cuts);
  hy_remove_attr(hy_perfect_nest(t->arena, pieces.items[0]).items[t->rows], HY_ATTR_HINT);
  hy_erase(original);
}

bool hy_split_triangles(HyArena *arena, MlirOperation function, const HyStripSizes *sizes) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_LIST(Triangle) triangles = {0};
  HY_EACH (loop, loops) {
    Triangle t;
    bool nested = triangles.count && hy_contains(triangles.items[triangles.count - 1].nest.items[0], *loop);
    if (!nested && find_triangle(arena, *loop, &t) && may_reorder(&t))
      HY_PUSH(arena, &triangles, t);
  }
  HY_EACH (t, triangles)
    split(t, sizes);
  return triangles.count > 0;
}
