/* split-triangle k 48: cuts a triangular contraction into strips of rows. In each, the part that all rows have is a
 * rectangular nest, which tiles like any other, and only a small triangle is left on each slanted side. The rows may
 * depend on each other, as in substitution, if they do so only through the triangle or through earlier strips. Further
 * operands are tiles for the nest's other loops, with 0 for none.
 *
 *   for i: for j:                      for i_o in range(0, n, 48):
 *     for k in range(i): ...     =>      for i: for j: for k in range(i_o): ...
 *                                        for i: for j: for k in range(i_o, i): ...
 */
#include "schedule/steps/split_triangle.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"

enum { LOWER, UPPER };

static bool is_plain(HyArena *arena, MlirOperation loop, MlirOperation top) {
  HyBounds bounds = hy_bounds(arena, loop);
  return bounds.step == 1 && bounds.lower.count == 1 && !hy_bounds_inside(bounds, top) &&
         hy_has_modest_bounds(arena, loop);
}

/* The rate at which the bounds on one side follow the rows: 1, -1, or 0 if none does. False if they do in other ways.
 */
static bool read_slope(const HyTriangle *t, HyLinears side, MlirValue variable, int64_t *slope) {
  *slope = 0;
  HY_EACH (bound, side) {
    int64_t scale = hy_linear_scale_of(*bound, variable);
    HyLinear rest = hy_linear_add(t->arena, *bound, -scale, hy_linear_atom(t->arena, variable));
    if (scale < -1 || scale > 1 || scale * *slope < 0 || hy_linear_inside(rest, t->nest.items[0]))
      return false;
    *slope = scale ? scale : *slope;
  }
  return true;
}

static bool find_slant(HyTriangle *t, MlirOperation rows) {
  HyBounds bounds = hy_bounds(t->arena, t->slanted);
  return bounds.step == 1 && hy_has_modest_bounds(t->arena, t->slanted) &&
         read_slope(t, bounds.lower, hy_variable(rows), &t->slopes[LOWER]) &&
         read_slope(t, bounds.upper, hy_variable(rows), &t->slopes[UPPER]) && (t->slopes[LOWER] || t->slopes[UPPER]);
}

/* True if later rows reach further on that side. */
static bool grows(const HyTriangle *t, int side) {
  return t->slopes[side] == (side == UPPER ? 1 : -1);
}

/* The loop that, with the rows, spans a register tile: one of the nest, or the slanted loop itself. */
static bool has_reuse(const HyTriangle *t, MlirOperation rows, int *first) {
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

bool hy_find_triangle(HyArena *arena, MlirOperation slanted, HyTriangle *t) {
  MlirOperation top = hy_parent(slanted);
  if (!hy_is_loop(top) || hy_child_loops(arena, top).count > 1)
    return false;
  while (hy_is_loop(hy_parent(top)) && hy_only_child(hy_parent(top)).ptr && hy_bounds(arena, hy_parent(top)).step == 1)
    top = hy_parent(top);
  *t = (HyTriangle){arena, hy_loops_around(arena, slanted, top), .slanted = slanted};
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
  t->rows_push =
      !t->rows_are_free && !grows(t, LOWER) && !grows(t, UPPER) && hy_is_independent(arena, slanted, slanted);
  return t->rows_are_free || !t->slopes[LOWER] || !t->slopes[UPPER];
}

/* The rectangle comes first in the triangle's own order, or by reordering a sum where the rows need that. */
static bool may_reorder(const HyTriangle *t) {
  if (t->rows_are_free || t->slopes[UPPER])
    return true;
  HyDependences dependences = hy_dependences(t->arena, t->slanted, t->slanted);
  HY_EACH (reduction, dependences.reductions)
    if (!reduction->update.combiner)
      return false;
  return dependences.carry != HY_SEQUENTIAL;
}

/* Where the slanted bounds on one side stand for the strip's shortest row. */
static HyLinears edges_of(const HyTriangle *t, HyLinears bounds, int side, MlirOperation strips) {
  HyArena *arena = t->arena;
  MlirValue row = hy_variable(t->nest.items[t->rows]);
  HyLinear shortest = hy_linear_shift(hy_linear_atom(arena, hy_variable(strips)),
                                      grows(t, side) ? 0 : hy_bounds(arena, strips).step - 1);
  HyLinears edges = {0};
  HY_EACH (bound, bounds) {
    /* `j <= i` is cut at the strip's start, as `j < i` is, so that the rectangle is whole vectors wide. */
    int64_t slack = hy_linear_uses(*bound, row) && bound->constant == 1 && side == UPPER && grows(t, side);
    HY_PUSH(arena, &edges, hy_linear_shift(hy_linear_substitute(arena, *bound, row, shortest), -slack));
  }
  return edges;
}

/* Splits the slanted loop into the rectangle and a triangle on each slanted side, and returns all but the first. */
static HyOps split_slanted(const HyTriangle *t, MlirOperation strips) {
  HyArena *arena = t->arena;
  HyBounds bounds = hy_bounds(arena, t->slanted);
  HyBounds rectangle = {edges_of(t, bounds.lower, LOWER, strips), edges_of(t, bounds.upper, UPPER, strips), 1};
  HyBuilder b = hy_before(arena, t->nest.items[0]);
  HyLinear start = hy_lower_bound(&b, rectangle);
  rectangle.lower = (HyLinears){hy_copy(arena, &start, sizeof start), 1, 1};
  HyBounds before = t->slopes[LOWER] ? hy_bounds_below(arena, bounds, start) : bounds;
  HyBounds after = t->slopes[UPPER] ? hy_bounds_from(arena, bounds, hy_upper_bound(&b, rectangle)) : bounds;
  HY_LIST(HyBounds) parts = {0};
  if (t->slopes[LOWER] && t->slopes[UPPER]) {
    HY_PUSH(arena, &parts, before);
    after = hy_bounds_from(arena, after, start);
  }
  HyBounds triangle = t->slopes[UPPER] ? after : before;
  bool rectangle_first = t->rows_are_free ? t->slopes[UPPER] != 0 : !t->rows_push;
  HY_PUSH(arena, &parts, rectangle_first ? rectangle : triangle);
  HY_PUSH(arena, &parts, rectangle_first ? triangle : rectangle);
  b = hy_after(arena, t->slanted);
  HyOps later = {0};
  for (int i = 1; i < parts.count; i++)
    HY_PUSH(arena, &later, hy_copy_loop(&b, t->slanted, parts.items[i]));
  hy_set_bounds(arena, t->slanted, parts.items[0]);
  return later;
}

/* The first piece of each row is to overtake the second piece of earlier rows, and all rows to run the rectangle
 * in step. */
static bool rows_may_overtake(const HyTriangle *t, MlirOperation second) {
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

static MlirOperation cut(HyArena *arena, MlirOperation loop, int64_t length) {
  MlirOperation tiles = hy_strip_mine(arena, loop, length);
  hy_rename_loop(arena, tiles, hy_format(arena, "%s_o", hy_schedule_name(loop)));
  return tiles;
}

/* Puts tile loops around the nest, and returns the one over strips of rows. */
static MlirOperation cut_into_strips(const HyTriangle *t, HyStepOperands operands) {
  HyOps order = {0};
  for (int i = 0, next = 2; i < t->nest.count && next < operands.count; i++) {
    int64_t width = i == t->rows ? 0 : operands.items[next++].number;
    if (width > 0)
      HY_PUSH(t->arena, &order, cut(t->arena, t->nest.items[i], width));
  }
  MlirOperation strips = cut(t->arena, t->nest.items[t->rows], operands.items[1].number);
  HY_PUSH(t->arena, &order, strips);
  HY_EACH (loop, t->nest)
    HY_PUSH(t->arena, &order, *loop);
  hy_permute(t->arena, order);
  return strips;
}

/* The rewrite is tried on a copy of the nest, which takes its place if the analysis agrees. */
static const char *split_triangle(HyStep *step) {
  enum { MOST_BYTES_KEPT = 64 };
  HyArena *arena = step->arena;
  HyTriangle t;
  if (!hy_find_triangle(arena, step->operands.items[0].op, &t) || !may_reorder(&t))
    return "it is not the inner loop of a contraction, with bounds that follow a loop around it";
  if (step->operands.count - 1 > t.nest.count)
    return hy_format(arena, "the nest has only %d other loop%s to tile", t.nest.count - 1,
                     t.nest.count == 2 ? "" : "s");
  MlirOperation original = t.nest.items[0];
  HyBuilder b = hy_before(arena, original);
  t.nest = (HyOps){hy_perfect_nest(arena, hy_clone(&b, original, &(HyMap){0})).items, t.nest.count};
  t.slanted = hy_child_loops(arena, t.nest.items[t.nest.count - 1]).items[0];
  MlirOperation strips = cut_into_strips(&t, step->operands);
  HyOps cuts = split_slanted(&t, strips);
  double bytes = hy_distribution_bytes(arena, t.nest, cuts);
  if ((!t.rows_are_free && !rows_may_overtake(&t, cuts.items[0])) || bytes < 0 || bytes > MOST_BYTES_KEPT) {
    hy_erase(hy_statement_in(mlirOperationGetBlock(original), strips));
    return "the rectangle cannot run apart from the triangle";
  }
  hy_remark(t.nest.items[t.rows], "triangular", "strips of %d rows are split into a rectangle and a triangle",
            (int)hy_bounds(arena, strips).step);
  HyOps pieces = hy_distribute(arena, t.nest, cuts);
  hy_remove_attr(hy_perfect_nest(arena, pieces.items[0]).items[t.rows], HY_ATTR_HINT);
  hy_erase(original);
  return NULL;
}

const HyStepKind hy_split_triangle_step = {"split-triangle", "LOOP ROWS [TILE...]", "ln?i*", HY_ANY_TARGET,
                                           split_triangle};
