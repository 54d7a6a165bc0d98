/* reorder i k j: the loops take each other's places in their nest, in this order from the outside. Statements that
 * stand between them move inward, or get loops of their own, which are named as `j_before` and `j_after`. Where the
 * bounds of one loop use another, as in a triangle or after `skew`, all get new bounds that keep the same iterations.
 *
 *   for i:                          for i:
 *     for j:                          for j_before: c[i, j] = 0
 *       c[i, j] = 0           =>      for k:
 *       for k: c[i, j] += ...           for j: c[i, j] += ...
 */
#include "analysis/order.h"
#include "rewrite/distribute.h"
#include "rewrite/nest.h"
#include "rewrite/rescan.h"
#include "rewrite/sink.h"
#include "schedule/loop_names.h"
#include "schedule/rehearsal.h"
#include "schedule/steps/steps.h"

#include <math.h>

static int position_in(HyOps loops, MlirOperation loop) {
  for (int i = 0; i < loops.count; i++)
    if (loops.items[i].ptr == loop.ptr)
      return i;
  return -1;
}

/* Gives the loops from the outermost that is named to the innermost, and for each place the one that is to take it. */
static const char *read_order(const HyStep *step, HyOps *nest, int **order) {
  MlirOperation outermost = step->operands.items[0].op;
  MlirOperation innermost = outermost;
  HY_EACH (operand, step->operands) {
    outermost = hy_contains(operand->op, outermost) ? operand->op : outermost;
    innermost = hy_contains(innermost, operand->op) ? operand->op : innermost;
  }
  *nest = hy_loops_around(step->arena, innermost, outermost);
  HY_PUSH(step->arena, nest, innermost);
  bool *named = HY_NEW(step->arena, bool, nest->count);
  HY_EACH (operand, step->operands) {
    int position = position_in(*nest, operand->op);
    if (position < 0 || named[position])
      return position < 0 ? "the loops do not lie inside one another" : "a loop is named twice";
    named[position] = true;
  }
  *order = HY_NEW(step->arena, int, nest->count);
  for (int place = 0, next = 0; place < nest->count; place++)
    (*order)[place] = named[place] ? position_in(*nest, step->operands.items[next++].op) : place;
  return NULL;
}

/* Gives the statements beside the next loop a copy each of the loop at `level`, and updates the nest. */
static const char *set_apart(HyArena *arena, HyOps nest, int level) {
  MlirOperation loop = nest.items[level];
  MlirOperation holder = hy_statement_in(hy_body(loop), nest.items[level + 1]);
  int own = mlirBlockGetFirstOperation(hy_body(loop)).ptr != holder.ptr;
  HyOps cuts = {0};
  HY_PUSH(arena, &cuts, holder);
  if (!hy_is(hy_next(holder), HY_AFFINE_YIELD))
    HY_PUSH(arena, &cuts, hy_next(holder));
  const char *name = hy_schedule_name(loop);
  const char *obstacle = hy_distribution_obstacle(arena, (HyOps){&loop, 1}, cuts);
  if (obstacle)
    return hy_format(arena, "the other statements in '%s' cannot be set apart, since %s", name, obstacle);
  HyOps pieces = hy_distribute(arena, (HyOps){&loop, 1}, cuts);
  for (int i = 0; i < pieces.count; i++)
    if (i != own)
      hy_rename_loop(arena, pieces.items[i], hy_format(arena, "%s_%s", name, i < own ? "before" : "after"));
  hy_sink_into_child(arena, pieces.items[own], INFINITY);
  if (!hy_only_child(pieces.items[own]).ptr)
    return hy_format(arena, "a branch, a temporary or a loaded bound stands between '%s' and the loop inside it", name);
  nest.items[level] = pieces.items[own];
  return NULL;
}

/* From the inside out. What sinks into one loop goes on into those that are already perfect. */
static const char *make_perfect(HyArena *arena, HyOps nest, int first, int last) {
  for (int level = last - 1; level >= first; level--) {
    MlirOperation child = nest.items[level + 1];
    if (hy_only_child(nest.items[level]).ptr == child.ptr)
      continue;
    bool sinks =
        hy_child_loops(arena, nest.items[level]).count == 1 && hy_sink_into_child(arena, nest.items[level], INFINITY);
    /* The loops further in are found again by their depth, since setting apart copies them. */
    HyOps inside = hy_collect(arena, nest.items[level + 1], HY_AFFINE_FOR);
    int *ranks = HY_NEW(arena, int, nest.count);
    for (int i = level + 2; i < nest.count; i++)
      ranks[i] = position_in(inside, nest.items[i]);
    const char *obstacle = sinks && hy_only_child(nest.items[level]).ptr ? NULL : set_apart(arena, nest, level);
    if (obstacle)
      return obstacle;
    nest.items[level + 1] = hy_only_child(nest.items[level]);
    inside = hy_collect(arena, nest.items[level + 1], HY_AFFINE_FOR);
    for (int i = level + 2; i < nest.count; i++)
      nest.items[i] = inside.items[ranks[i]];
    for (int i = level + 1; i < last; i++)
      if (!hy_only_child(nest.items[i]).ptr && !hy_sink_into_child(arena, nest.items[i], INFINITY))
        return hy_format(arena, "the bounds of '%s' are computed inside the nest", hy_schedule_name(nest.items[i + 1]));
  }
  return NULL;
}

static bool bounds_look_inward(HyArena *arena, HyOps order) {
  for (int outer = 0; outer < order.count; outer++)
    for (int inner = outer + 1; inner < order.count; inner++)
      if (hy_bounds_use(hy_bounds(arena, order.items[outer]), hy_variable(order.items[inner])))
        return true;
  return false;
}

static const char *permute(HyArena *arena, HyOps nest, HyOps order) {
  if (bounds_look_inward(arena, order))
    return hy_rescan(arena, nest, order, (HyLinears){0});
  hy_permute(arena, order);
  return NULL;
}

static const char *rearrange(HyStep *step, HyOps nest, const int *order, const int *places) {
  HyArena *arena = step->arena;
  /* The loops that stay where they are, at either end, may keep their other statements. */
  int first = 0;
  int last = nest.count - 1;
  while (first < last && order[first] == first)
    first++;
  while (first < last && order[last] == last)
    last--;
  const char *obstacle = make_perfect(arena, nest, first, last);
  HyOps moved = {0};
  for (int place = first; place <= last; place++)
    HY_PUSH(arena, &moved, nest.items[order[place]]);
  if (obstacle || (obstacle = hy_order_obstacle(arena, (HyOps){nest.items + first, moved.count}, moved)))
    return obstacle;
  if (moved.count > 1 && (obstacle = permute(arena, (HyOps){nest.items + first, moved.count}, moved)))
    return obstacle;
  for (int i = 0; i < step->operands.count; i++) {
    HY_PUSH(arena, &step->made, nest.items[places[i]]);
    if (step->is_given)
      hy_set_flag(nest.items[places[i]], HY_ATTR_PINNED);
  }
  return NULL;
}

/* Only a perfect nest can be judged, and the planner goes on after a refusal, which is not recorded. */
static const char *rehearse(HyStep trial, HyOps nest, const int *order, const int *places) {
  HyOps copies = {0}, inside = hy_collect(trial.arena, nest.items[0], HY_AFFINE_FOR);
  MlirOperation copy = hy_begin_rehearsal(trial.arena, nest.items[0]), stage = hy_parent(copy);
  HyOps copied = hy_collect(trial.arena, copy, HY_AFFINE_FOR);
  HY_EACH (loop, nest)
    HY_PUSH(trial.arena, &copies, loop == nest.items ? copy : copied.items[position_in(inside, *loop)]);
  const char *obstacle = rearrange(&trial, copies, order, places);
  hy_erase(stage);
  return obstacle;
}

static const char *reorder(HyStep *step) {
  HyOps nest;
  int *order = NULL;
  const char *obstacle = read_order(step, &nest, &order);
  if (obstacle)
    return obstacle;
  int *places = HY_NEW(step->arena, int, step->operands.count);
  for (int i = 0; i < step->operands.count; i++)
    places[i] = position_in(nest, step->operands.items[i].op);
  if (!step->is_given && hy_perfect_nest(step->arena, nest.items[0]).count < nest.count)
    obstacle = rehearse(*step, nest, order, places);
  return obstacle ? obstacle : rearrange(step, nest, order, places);
}

const HyStepKind hy_reorder_step = {"reorder", "LOOP LOOP...", "ll*", HY_ANY_TARGET, reorder};
