/* interchange: puts each perfect nest, or each inside one loop, in canonical order. The loops that are free to move
 * come first, from the longest stride to the shortest, and those that carry something come last. With the word
 * `included`, the loop that is named may move too.
 *
 *   for k: for j: for i: c[i, j] += ...    =>    for i: for j: for k: c[i, j] += ...
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/steps/steps.h"

#include <string.h>

typedef struct Level {
  MlirOperation loop;
  HyBounds bounds;
  bool free, reorderable, placed;
  double distance; /* Grows with how far its accesses move in one iteration. */
} Level;

static Level level_of(HyArena *arena, MlirOperation loop, MlirOperation root, HyAccesses accesses) {
  HyDependences dependences = hy_dependences(arena, loop, root);
  Level level = {loop, hy_bounds(arena, loop), dependences.carry == HY_INDEPENDENT, dependences.carry != HY_SEQUENTIAL};
  HY_EACH (reduction, dependences.reductions)
    level.reorderable &= reduction->update.combiner != NULL; /* Which of two equals is kept depends on the order. */
  level.distance = hy_typical_distance(arena, loop, accesses);
  return level;
}

/* It may come next if the loops that its bounds use are placed, and it overtakes none that it must follow. */
static bool is_ready(const Level *levels, int position, bool any_order) {
  for (int i = 0; i < position; i++)
    if (!levels[i].placed && (hy_bounds_use(levels[position].bounds, hy_variable(levels[i].loop)) ||
                              !(any_order || levels[i].free || levels[position].free)))
      return false;
  return !levels[position].placed;
}

/* Two iterations of a sum, such as one phase of a strided filter has, do not pay for a loop's entry and its guards. */
static bool is_brief(const Level *level) {
  return !level->free && hy_trip_count(level->bounds) == 2;
}

static bool goes_before(const Level *a, const Level *b) {
  if (a->free == b->free && is_brief(a) != is_brief(b))
    return is_brief(a);
  return a->free != b->free ? a->free : a->distance > b->distance + 0.5;
}

/* Returns the loop from which the nest is to be looked at again, or null. */
static MlirOperation reorder(HyArena *arena, HyOps nest, bool *changed) {
  HyAccesses accesses = hy_accesses_in(arena, nest.items[0]);
  Level *levels = HY_NEW(arena, Level, nest.count);
  bool any_order = true;
  for (int i = 0; i < nest.count; i++) {
    levels[i] = level_of(arena, nest.items[i], nest.items[0], accesses);
    any_order &= levels[i].reorderable;
  }
  HyOps order = {0};
  MlirOperation rest = HY_NO_OP;
  bool moved = false;
  while (order.count < nest.count) {
    Level *best = NULL;
    for (int i = 0; i < nest.count; i++)
      if (is_ready(levels, i, any_order) && (!best || goes_before(&levels[i], best)))
        best = &levels[i];
    best->placed = true;
    if (best != &levels[order.count])
      hy_remark(best->loop, "interchanged", "it is now loop %d of %d in its nest", order.count + 1, nest.count);
    moved |= best != &levels[order.count];
    rest = rest.ptr || best->reorderable ? rest : best->loop;
    HY_PUSH(arena, &order, best->loop);
  }
  if (moved)
    hy_permute(arena, order);
  *changed |= moved;
  return rest.ptr ? hy_only_child(rest) : rest;
}

static bool interchange_inside(HyArena *arena, MlirOperation parent);

/* Inside a sequential loop, which then stands still, more loops may be free. */
static bool interchange_from(HyArena *arena, MlirOperation loop) {
  bool changed = false;
  HyOps nest = hy_perfect_nest(arena, loop);
  MlirOperation last = mlirBlockGetFirstOperation(hy_body(nest.items[nest.count - 1]));
  while (nest.count > 1 && !hy_is(last, HY_AFFINE_YIELD))
    nest = hy_perfect_nest(arena, reorder(arena, nest, &changed));
  return interchange_inside(arena, hy_parent(last)) || changed;
}

static bool interchange_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps children = hy_child_loops(arena, parent);
  HY_EACH (child, children)
    changed |= interchange_from(arena, *child);
  return changed;
}

/* It takes no notice of pins, since a schedule that is given again pins more loops than it did when it was planned. */
static const char *interchange(HyStep *step) {
  MlirOperation root = step->operands.count ? step->operands.items[0].op : step->function;
  bool includes_root = step->operands.count > 1;
  if (includes_root && strcmp(step->operands.items[1].word, "included") != 0)
    return "the word after the loop can only be 'included'";
  bool changed = includes_root ? interchange_from(step->arena, root) : interchange_inside(step->arena, root);
  return changed ? NULL : "the loops are in that order already";
}

const HyStepKind hy_interchange_step = {"interchange", "[LOOP [included]]", "?lw", HY_ANY_TARGET, interchange};
