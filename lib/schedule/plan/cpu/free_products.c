/* Needs: affine loops in canonical order.
 * Leaves: the sums of a sequential loop in nests of their own, as far as its dependences allow, so that they can be
 * tiled. A factorisation goes in strips, and what stays sequential in those goes in shorter ones.
 *
 *   for k:                                       separate k 96
 *     for i in range(k + 1, n):            =>    separate k:3.1 16
 *       a[i, k] /= a[k, k]                       ...
 *       for j in range(k + 1, n): a[i, j] -= a[i, k] * a[k, j]
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/strip_borders.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/split_triangle.h"
#include "target/cpu.h"

enum { STRIPS = 2, FEWEST_STRIPS = 3, LEAST_THREADS_OF_WORK = 16 };

/* The innermost updates, which do most of the loop's work. */
static HyOps deepest_updates(HyArena *arena, MlirOperation loop) {
  HyOps stores = {0};
  int depth = hy_loop_depth(loop) + 1;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (access->writes && hy_loops_around(arena, access->op, loop).count == depth &&
        hy_update_of(arena, access, &update) && update.combiner)
      HY_PUSH(arena, &stores, access->op);
  }
  return stores;
}

static bool is_plain_triangle(HyArena *arena, MlirOperation loop, MlirOperation update) {
  HyOps around = hy_loops_around(arena, update, loop);
  HY_EACH (slanted, around)
    if (hy_find_triangle(arena, *slanted, &(HyTriangle){0}))
      return true;
  return false;
}

static bool is_sequential(HyArena *arena, MlirOperation loop) {
  return hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL;
}

/* True for a free loop that a substitution starts from, as the columns of an inverse are. */
static bool bounds_a_recurrence(HyArena *arena, MlirOperation loop) {
  HyOps children = hy_child_loops(arena, loop);
  HY_EACH (child, children)
    if (hy_loop_depth(*child) && hy_bounds_use(hy_bounds(arena, *child), hy_variable(loop)) &&
        is_sequential(arena, *child))
      return true;
  return false;
}

static bool free_in(HyArena *arena, const HyCpu *cpu, MlirOperation loop, int level) {
  HyOps updates = deepest_updates(arena, loop);
  if (!hy_loop_depth(loop) || !updates.count || hy_holds_pinned(loop) || hy_has_hint(loop, "serial") ||
      hy_typical_work(arena, loop) * hy_typical_executions(arena, loop, HY_NO_OP) <
          LEAST_THREADS_OF_WORK * cpu->work_for_a_thread)
    return false;
  int followers = hy_count_followers(arena, loop);
  if (!followers || (followers == 1 && updates.count == 1 && is_plain_triangle(arena, loop, updates.items[0])))
    return false;
  bool is_ordered = is_sequential(arena, loop);
  if (!is_ordered && (level || !bounds_a_recurrence(arena, loop)))
    return false;
  HyOutcome outcome = {0};
  if (is_ordered && !level && updates.count > 1)
    outcome = hy_propose(arena, loop, &hy_separate_step, HY_OPERANDS({loop}));
  int next = outcome.taken ? level : STRIPS;
  const int64_t lengths[STRIPS] = {2 * (int64_t)cpu->triangle_rows, (cpu->triangle_rows + 2) / 3};
  for (; !outcome.taken && level < STRIPS; level++)
    if (hy_typical_trips(arena, loop) >= (double)(FEWEST_STRIPS * lengths[level])) {
      next = level + 1;
      outcome = hy_propose(arena, loop, &hy_separate_step, HY_OPERANDS({loop}, {.number = lengths[level]}));
      break;
    }
  HY_EACH (piece, outcome.made)
    if (next < STRIPS)
      free_in(arena, cpu, *piece, next);
  return outcome.taken;
}

static bool free_inside(HyArena *arena, const HyCpu *cpu, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops)
    changed |= free_in(arena, cpu, *loop, 0) || free_inside(arena, cpu, *loop);
  return changed;
}

static bool free_products(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && free_inside(arena, &cpu, function);
}

HY_PLAN_PASS(hy_cpu_free_products, "hybrid-cpu-free-products",
             "Give the sums of a factorisation or a substitution nests of their own", free_products, false);
